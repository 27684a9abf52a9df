#include "analyze/findings/spin-rules.h"

#include <fnmatch.h>
#include <string.h>

#include "analyze/stacks/call-site.h"

/* Without debug symbols the body of pthread_mutex_unlock has no name. glibc keeps it this near to the rest.
 */
#define MUTEX_CODE_BYTES 8192

extern const char weft_data_spin_rules[];

typedef struct
{
  WeftSpinClass class;
  gboolean is_final; /* a stack without a role can get one when a mutex has been met */
} Known;

struct WeftSpinRules
{
  GStrv patterns[WEFT_SPIN_NONE];
  const WeftFrame *mutex; /* in the first function of a mutex that was met */
  GHashTable *roles;      /* WeftFrame -> its role */
  GHashTable *classes;    /* WeftStack -> Known */
};

WeftSpinRules *
weft_spin_rules_new (GError **error)
{
  static const char *const groups[WEFT_SPIN_NONE] = {
    [WEFT_SPIN_WAIT] = "wait",      [WEFT_SPIN_YIELD] = "yield", [WEFT_SPIN_UNLOCK] = "spin unlock",
    [WEFT_SPIN_LOCK] = "spin lock", [WEFT_SPIN_TRY] = "try",     [WEFT_SPIN_MUTEX] = "mutex",
  };
  g_autoptr (WeftSpinRules) self = g_new0 (WeftSpinRules, 1);
  g_autoptr (GKeyFile) table = g_key_file_new ();

  self->roles = g_hash_table_new (NULL, NULL);
  self->classes = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  if (!g_key_file_load_from_data (table, weft_data_spin_rules, (gsize) -1, G_KEY_FILE_NONE, error))
    return NULL;
  for (WeftSpinRole role = 0; role < WEFT_SPIN_NONE; role++)
    {
      self->patterns[role] = g_key_file_get_string_list (table, groups[role], "function", NULL, error);
      if (self->patterns[role] == NULL)
        return NULL;
    }
  return g_steal_pointer (&self);
}

void
weft_spin_rules_free (WeftSpinRules *self)
{
  if (self == NULL)
    return;
  for (WeftSpinRole role = 0; role < WEFT_SPIN_NONE; role++)
    g_strfreev (self->patterns[role]);
  g_hash_table_unref (self->roles);
  g_hash_table_unref (self->classes);
  g_free (self);
}

static WeftSpinRole
match (const WeftSpinRules *self, const WeftFrame *frame)
{
  /* A parameter's type says nothing about what the function does. */
  g_autofree char *name = weft_frame_label (weft_frame_original (frame));

  for (WeftSpinRole role = 0; frame->function != NULL && role < WEFT_SPIN_NONE; role++)
    for (char **pattern = self->patterns[role]; *pattern != NULL; pattern++)
      if (fnmatch (*pattern, name, 0) == 0)
        return role;
  return WEFT_SPIN_NONE;
}

static WeftSpinRole
find_role (WeftSpinRules *self, const WeftFrame *frame)
{
  gpointer role;

  if (!g_hash_table_lookup_extended (self->roles, frame, NULL, &role))
    {
      role = GUINT_TO_POINTER (match (self, frame));
      g_hash_table_insert (self->roles, (gpointer) frame, role);
    }
  return GPOINTER_TO_UINT (role);
}

/* Inlined library code, such as std::atomic's, is no place to look at. */
static WeftSpinClass
classify_loop (const WeftStack *stack)
{
  const WeftSpinLoop loop = stack->frames[0]->loop;
  WeftSpinClass class = { loop == WEFT_LOOP_WAITS ? WEFT_SPIN_WAIT : WEFT_SPIN_LOCK, .is_loop = TRUE };

  if (loop == WEFT_LOOP_NONE)
    return (WeftSpinClass){ WEFT_SPIN_NONE };
  while (class.frame + 1 < stack->n_frames && stack->frames[class.frame]->inlined
         && weft_frame_is_runtime (stack->frames[class.frame]))
    class.frame++;
  return class;
}

/* The program's own work is no spinning, whatever its callers are named, so the search ends there. */
static WeftSpinClass
classify (WeftSpinRules *self, const WeftStack *stack)
{
  WeftSpinClass class = { WEFT_SPIN_NONE };

  for (guint i = 0; i < stack->n_frames; i++)
    {
      const WeftFrame *frame = stack->frames[i];
      const WeftSpinRole role = find_role (self, frame);

      if (role != WEFT_SPIN_NONE)
        {
          class.role = class.role != WEFT_SPIN_NONE ? class.role : role;
          class.frame = i;
          if ((role == WEFT_SPIN_MUTEX || role == WEFT_SPIN_TRY) && self->mutex == NULL
              && strstr (weft_frame_original (frame)->function, "mutex") != NULL)
            self->mutex = frame;
        }
      else if (!weft_frame_is_runtime (frame) && (!frame->inlined || class.role != WEFT_SPIN_NONE))
        break;
      else if (class.role == WEFT_SPIN_NONE)
        class.deep |= !frame->inlined;
    }
  return class.role == WEFT_SPIN_NONE && stack->n_frames > 0 ? classify_loop (stack) : class;
}

static WeftSpinClass
classify_unnamed (const WeftSpinRules *self, const WeftStack *stack)
{
  guint n_inside = 0;
  const WeftFrame *entry;

  while (n_inside < stack->n_frames && g_strcmp0 (stack->frames[n_inside]->module, self->mutex->module) == 0)
    n_inside++;
  entry = n_inside > 0 && n_inside < stack->n_frames ? stack->frames[n_inside - 1] : NULL;
  if (entry == NULL || entry->function != NULL
      || MAX (entry->offset, self->mutex->offset) - MIN (entry->offset, self->mutex->offset)
             > MUTEX_CODE_BYTES)
    return (WeftSpinClass){ WEFT_SPIN_NONE };
  return (WeftSpinClass){ WEFT_SPIN_MUTEX, n_inside - 1, n_inside > 1 };
}

WeftSpinClass
weft_spin_rules_classify (WeftSpinRules *self, const WeftStack *stack)
{
  Known *known = g_hash_table_lookup (self->classes, stack);

  if (known == NULL)
    {
      known = g_new (Known, 1);
      known->class = classify (self, stack);
      known->is_final = known->class.role != WEFT_SPIN_NONE;
      g_hash_table_insert (self->classes, (gpointer) stack, known);
    }
  if (!known->is_final && self->mutex != NULL)
    *known = (Known){ classify_unnamed (self, stack), TRUE };
  return known->class;
}
