/* Counts samples by function. */
#pragma once

#include "trace/dictionary.h"

typedef struct WeftProfile WeftProfile;

typedef struct
{
  const char *function; /* NULL for all the unnamed code of the module */
  const char *module;   /* NULL outside any module, and for samples without a stack */
  guint64 self_samples;
  guint64 total_samples; /* a sample counts once, however often its stack holds the function */
  const char *build_id;  /* of the module, or NULL */
} WeftFunctionTotal;

typedef void (*WeftProfileFunc) (gpointer data, const WeftStack *stack, guint64 n_samples);

WeftProfile *weft_profile_new (void);
void weft_profile_free (WeftProfile *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeftProfile, weft_profile_free)

/* @stack must outlive the profile and its functions. */
void weft_profile_add (WeftProfile *self, const WeftStack *stack);
/* Returns: (transfer full): WeftFunctionTotals, most self samples first. */
GPtrArray *weft_profile_functions (const WeftProfile *self);
/* Each stack once, in no order. */
void weft_profile_foreach (const WeftProfile *self, WeftProfileFunc func, gpointer data);

/* For hash tables of WeftFunctionTotals, by function and module. */
guint weft_function_hash (gconstpointer key);
gboolean weft_function_equal (gconstpointer left, gconstpointer right);
