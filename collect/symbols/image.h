/* An ELF file in memory, which needs no descriptor. libelf writes to the section headers, so each thread has
 * an image of its own. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <glib.h>

typedef struct WeftImage WeftImage;

/* Call once before the rest. From then on a mapped file that someone truncates reads as zeros in this
 * process, where it would have raised SIGBUS. */
void weft_image_init (void);

/* Each returns (transfer full) an image, or NULL for what is not ELF. */
WeftImage *weft_image_new (int fd);
WeftImage *weft_image_new_vdso (void);
/* The file of symbols that Fedora and RHEL pack into @outer's .gnu_debugdata, known as MiniDebugInfo. */
WeftImage *weft_image_new_embedded (const WeftImage *outer);
void weft_image_free (WeftImage *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftImage, weft_image_free)

/* FALSE once the file has been overwritten in place. Makes no system call. */
gboolean weft_image_is_intact (const WeftImage *self);
/* Returns: (transfer full): the build id in hexadecimal, or NULL. */
char *weft_image_build_id (const WeftImage *self);

/* The image owns what these return. */
Elf *weft_image_elf (const WeftImage *self);
/* NULL unless the file holds all @size bytes. */
const guint8 *weft_image_bytes (const WeftImage *self, guint64 offset, gsize size);
/* The same by an ELF address, as they are before any relocation. */
const guint8 *weft_image_data (const WeftImage *self, guint64 elf_address, gsize size);
/* Whether it defines a dynamic symbol of that name, which stripping leaves. It goes through all of them. */
gboolean weft_image_find_export (const WeftImage *self, const char *name, GElf_Sym *symbol);
/* The same for any symbol of a file that is not stripped. */
gboolean weft_image_find_symbol (const WeftImage *self, const char *name, GElf_Sym *symbol);
gsize weft_image_size (const WeftImage *self);
/* NULL unless the section has contents. */
Elf_Scn *weft_image_section (const WeftImage *self, const char *name);
/* Whether it has the section ".debug_" @kind, compressed or not. */
gboolean weft_image_has_dwarf (const WeftImage *self, const char *kind);
/* How many bytes weft_image_dwarf() would unpack. */
guint64 weft_image_unpacked_size (const WeftImage *self, const char *const *wanted);
/* libdw unpacks every compressed section at once, so it is shown only the @wanted ones: a list that ends with
 * NULL, of names without ".debug_". NULL when the first of them is missing. Only the first call's list
 * counts. */
Dwarf *weft_image_dwarf (WeftImage *self, const char *const *wanted);

/* Both are FALSE outside the executable segments. */
gboolean weft_image_code_address (const WeftImage *self, guint64 offset, guint64 *elf_address);
/* What to add to an ELF address to get the address in a process that maps this part of the file at @start. */
gboolean weft_image_load_bias (const WeftImage *self, guint64 start, guint64 offset, guint64 size,
                               guint64 *bias);
gboolean weft_image_has_data_at (const WeftImage *self, guint64 elf_address);

/* Returns: (transfer full): the executable segments as a recording stores them, since a debug file's own
 * headers have lost their offsets. */
char *weft_image_segments (const WeftImage *self);
/* weft_image_code_address() for such a text. */
gboolean weft_segments_find (const char *segments, guint64 offset, guint64 *elf_address);

/* Returns: (transfer full): @bytes in hexadecimal. */
char *weft_build_id_text (const guint8 *bytes, gsize size);
