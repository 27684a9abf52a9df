/* The writing side of the dictionary: gives each distinct thing an id and defines it on first use. */
#pragma once

#include "trace/writer.h"

typedef struct WeftDefinitions WeftDefinitions;

/* @writer must outlive the result, and have its store by now if it is to have one. */
WeftDefinitions *weft_definitions_new (WeftWriter *writer);
void weft_definitions_free (WeftDefinitions *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftDefinitions, weft_definitions_free)

/* NULL is string 0. */
guint32 weft_definitions_string (WeftDefinitions *self, const char *text);
/* The same for the name of a thread or process, less any arguments in it. */
guint32 weft_definitions_task_name (WeftDefinitions *self, const char *name);
/* @build_id is in hexadecimal, or NULL. */
guint32 weft_definitions_module (WeftDefinitions *self, const char *path, const char *build_id);
/* The same with its executable @segments, as docs/format.md spells them, or NULL. */
guint32 weft_definitions_elf_module (WeftDefinitions *self, const char *path, const char *build_id,
                                     const char *segments, gboolean is_go);
/* Module 0 makes @offset a plain address. @is_new may be NULL. */
guint32 weft_definitions_location (WeftDefinitions *self, guint32 module, guint64 offset, gboolean is_data,
                                   gboolean *is_new);
/* The location of the code that a signal handler returns to. */
guint32 weft_definitions_signal_return (WeftDefinitions *self, guint32 module, guint64 offset,
                                        gboolean *is_new);
/* An address of generated code can stand for many things, so each @version of it is a location of its own. */
guint32 weft_definitions_jit_location (WeftDefinitions *self, guint32 module, guint64 address,
                                       guint64 version, gboolean *is_new);
/* The stack that @caller becomes with one more frame at its inner end. */
guint32 weft_definitions_stack (WeftDefinitions *self, guint32 caller, guint32 location);
/* The same if it is defined already, and otherwise 0. */
guint32 weft_definitions_find_stack (WeftDefinitions *self, guint32 caller, guint32 location);
/* How many stacks are kept in memory, where each caller is one too. */
guint weft_definitions_n_stacks (const WeftDefinitions *self);

/* The ids of files count up. */
guint32 weft_definitions_last_file (const WeftDefinitions *self);
guint32 weft_definitions_file (WeftDefinitions *self, WeftFileType type, const char *name, guint64 device,
                               guint64 inode);
guint32 weft_definitions_socket (WeftDefinitions *self, WeftSocketRole role, const char *name, guint64 device,
                                 guint64 inode);

/* With a window, an id lasts until the second sweep after it was last asked for, put or kept. Whoever caches
 * ids must keep or forget them after every sweep. Without one, such a file only leaves the memory, and gets
 * another id if it is met again. Returns FALSE if a snapshot has put the sweep off. */
gboolean weft_definitions_sweep (WeftDefinitions *self);
void weft_definitions_keep (WeftDefinitions *self, WeftRecordType type, guint64 id);
gboolean weft_definitions_has (const WeftDefinitions *self, WeftRecordType type, guint32 id);
