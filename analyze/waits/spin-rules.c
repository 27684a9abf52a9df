#include "analyze/waits/spin-rules.h"

#include <fnmatch.h>

#include "analyze/stacks/call-site.h"

extern const char weft_data_spin_rules[];

struct WeftSpinRules
{
  GStrv functions[WEFT_SPIN_NONE]; /* each may be NULL */
  GStrv modules[WEFT_SPIN_NONE];
  GHashTable *roles;   /* WeftFrame -> its role */
  GHashTable *classes; /* WeftStack -> WeftSpinClass */
};

WeftSpinRules *
weft_spin_rules_new (gboolean by_function)
{
  static const char *const groups[WEFT_SPIN_NONE] = {
    [WEFT_SPIN_WAIT] = "wait",      [WEFT_SPIN_YIELD] = "yield",     [WEFT_SPIN_UNLOCK] = "spin unlock",
    [WEFT_SPIN_LOCK] = "spin lock", [WEFT_SPIN_TRY] = "try",         [WEFT_SPIN_MUTEX] = "mutex",
    [WEFT_SPIN_POLL] = "poll",      [WEFT_SPIN_BARRIER] = "barrier",
  };
  WeftSpinRules *self = g_new0 (WeftSpinRules, 1);
  g_autoptr (GKeyFile) table = g_key_file_new ();

  self->roles = g_hash_table_new (NULL, NULL);
  self->classes = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  if (!g_key_file_load_from_data (table, weft_data_spin_rules, (gsize) -1, G_KEY_FILE_NONE, NULL))
    g_assert_not_reached ();
  for (WeftSpinRole role = 0; role < WEFT_SPIN_NONE; role++)
    {
      if (by_function)
        self->functions[role] = g_key_file_get_string_list (table, groups[role], "function", NULL, NULL);
      self->modules[role] = g_key_file_get_string_list (table, groups[role], "unnamed", NULL, NULL);
    }
  return self;
}

void
weft_spin_rules_free (WeftSpinRules *self)
{
  for (WeftSpinRole role = 0; role < WEFT_SPIN_NONE; role++)
    {
      g_strfreev (self->functions[role]);
      g_strfreev (self->modules[role]);
    }
  g_hash_table_unref (self->roles);
  g_hash_table_unref (self->classes);
  g_free (self);
}

static WeftSpinRole
match (const WeftSpinRules *self, const WeftFrame *frame)
{
  /* A parameter's type says nothing about what the function does. */
  g_autofree char *label = weft_frame_label (frame);
  const char *name = frame->function != NULL ? label : weft_base_name (frame->module);

  for (WeftSpinRole role = 0; name != NULL && role < WEFT_SPIN_NONE; role++)
    {
      char **pattern = frame->function != NULL ? self->functions[role] : self->modules[role];

      for (; pattern != NULL && *pattern != NULL; pattern++)
        if (fnmatch (*pattern, name, 0) == 0)
          return role;
    }
  return WEFT_SPIN_NONE;
}

static WeftSpinRole
find_role (WeftSpinRules *self, const WeftFrame *frame)
{
  gpointer role;

  if (!g_hash_table_lookup_extended (self->roles, frame, NULL, &role))
    {
      role = GUINT_TO_POINTER (match (self, weft_frame_original (frame)));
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
  WeftSpinRole outermost = WEFT_SPIN_NONE;

  for (guint i = 0; i < stack->n_frames; i++)
    {
      const WeftFrame *frame = stack->frames[i];
      const WeftSpinRole role = find_role (self, frame);

      /* A barrier's library also calls the program's work, which may be in the runtime. */
      if (role == WEFT_SPIN_BARRIER && frame->function == NULL && i > 0 && class.role == WEFT_SPIN_NONE)
        break;
      if (role != WEFT_SPIN_NONE)
        {
          class.role = class.role != WEFT_SPIN_NONE && class.role != WEFT_SPIN_BARRIER ? class.role : role;
          class.frame = i;
          outermost = role;
        }
      else if (!weft_frame_is_runtime (frame) && (!frame->inlined || class.role != WEFT_SPIN_NONE))
        break;
      else if (class.role == WEFT_SPIN_NONE)
        class.deep |= !frame->inlined;
    }
  if (outermost == WEFT_SPIN_BARRIER)
    class.role = WEFT_SPIN_BARRIER;
  return class.role == WEFT_SPIN_NONE && stack->n_frames > 0 ? classify_loop (stack) : class;
}

WeftSpinClass
weft_spin_rules_classify (WeftSpinRules *self, const WeftStack *stack)
{
  WeftSpinClass *known = g_hash_table_lookup (self->classes, stack);

  if (known == NULL)
    {
      known = g_new (WeftSpinClass, 1);
      *known = classify (self, stack);
      g_hash_table_insert (self->classes, (gpointer) stack, known);
    }
  return *known;
}
