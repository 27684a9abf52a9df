/* Short names for frames and stacks. All text that is returned as new has been made printable. */
#pragma once

#include "trace/dictionary.h"

/* For asking about many frames of one stack. Start with `{ stack }`. */
typedef struct
{
  const WeftStack *stack;
  guint n_native; /* this many of the innermost frames are known to be no generated code of the program's */
} WeftStackScan;

/* Returns: (transfer none): what follows the last slash of @path; NULL for NULL. */
const char *weft_base_name (const char *path);
/* @text may be NULL. @prefixes ends in NULL. */
gboolean weft_has_any_prefix (const char *text, const char *const *prefixes);

/* Returns: (transfer full): the function without its parameters, or else as in "libz.so.1+0x4a10"; never "".
 */
char *weft_frame_label (const WeftFrame *frame);

/* Returns: (transfer full): the same with no arguments of templates, as in "Queue<…>::pop". */
char *weft_frame_short_label (const WeftFrame *frame);
/* Returns: (transfer full): that of @function, or as in "unnamed code in libz.so.1". Both may be NULL. */
char *weft_function_label (const char *function, const char *module);

/* Returns: (transfer full): only the source line of weft_call_site(), as in "ledger.c:41"; or "". */
char *weft_call_line (const WeftStack *stack);
/* Returns: (transfer full): only its functions, as in "post ← serve". */
char *weft_call_functions (const WeftStack *stack, guint n_functions);

/* Returns: (transfer full): where the program itself made the call, as in "post ← serve ledger.c:41": up to
 * @n_functions functions from the innermost one outside libc and the language runtimes, then the source line
 * of the first. "" for an empty stack. */
char *weft_call_site (const WeftStack *stack, guint n_functions);

/* Remembers weft_call_site(), for stacks that come up again and again. */
typedef struct WeftCallSites WeftCallSites;

WeftCallSites *weft_call_sites_new (guint n_functions);
void weft_call_sites_free (WeftCallSites *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftCallSites, weft_call_sites_free)
/* Returns: (transfer none): equal texts are one pointer. */
const char *weft_call_sites_get (WeftCallSites *self, const WeftStack *stack);

/* Whether such a @site is in generated code that has no name. */
gboolean weft_site_is_nameless (const char *site);

/* Whether @frame is in libc or a language's runtime rather than in the program's own code. */
gboolean weft_frame_is_runtime (const WeftFrame *frame);
/* Whether it is of a managed language, or other code that is in no file. */
gboolean weft_frame_is_generated (const WeftFrame *frame);
/* The opposite for a frame of a stack, but stricter: where the program's code is generated, the native code
 * of its virtual machine is not the program's. */
gboolean weft_stack_scan_is_own (WeftStackScan *scan, guint index);
/* The innermost such frame, or the number of frames if there is none. */
guint weft_stack_first_own (const WeftStack *stack);
/* That frame itself, or NULL. */
const WeftFrame *weft_stack_own_frame (const WeftStack *stack);
/* The frame that a sample counts for: the innermost, but for unnamed code of an interpreter what that runs.
 */
guint weft_stack_first_running (const WeftStack *stack);
/* Returns: (transfer full): the frames of @stack from @frame outwards; free it with g_free(). */
WeftStack *weft_stack_outer (const WeftStack *stack, guint frame);

/* For hash tables of WeftStacks in which those with the same functions and lines are one. */
guint weft_stack_hash (gconstpointer key);
gboolean weft_stack_equal (gconstpointer left, gconstpointer right);
