/* Switches providers on and off, and passes on what they need to hear. */
#include "collect/providers/provider.h"
#include "trace/util/error.h"
#include "trace/util/text.h"

#define MAX_ON 64

struct WeftProviders
{
  WeftSourceContext *context;
  GPtrArray *all;
  guint n_on;
  WeftProvider *latest; /* to have been started, until it has settled */
};

static void
provider_free (gpointer data)
{
  g_free (((WeftProvider *) data)->name);
  g_free (data);
}

static void
on_change (gpointer data, const WeftChange *change)
{
  const WeftProviders *self = data;

  for (guint i = 0; i < self->all->len; i++)
    {
      WeftProvider *provider = self->all->pdata[i];

      if (provider->is_on && provider->ops->notice != NULL)
        provider->ops->notice (provider, change);
    }
}

WeftProviders *
weft_providers_new (WeftSourceContext *context)
{
  WeftProviders *self = g_new0 (WeftProviders, 1);

  self->context = context;
  self->all = g_ptr_array_new_with_free_func (provider_free);
  weft_tasks_listen (context->tasks, on_change, self);
  return self;
}

void
weft_providers_free (WeftProviders *self)
{
  if (self == NULL)
    return;
  weft_providers_stop_all (self);
  weft_tasks_stop_listening (self->context->tasks, self);
  g_ptr_array_unref (self->all);
  g_free (self);
}

WeftProvider *
weft_providers_find (const WeftProviders *self, const WeftProviderOps *ops)
{
  for (guint i = 0; self != NULL && i < self->all->len; i++)
    if (((WeftProvider *) self->all->pdata[i])->ops == ops)
      return self->all->pdata[i];
  return NULL;
}

void
weft_provider_put (WeftProvider *self, const WeftTask *task, const char *object, WeftRecord *record)
{
  if (task == NULL || task->muted)
    return;
  record->event.tid = task->tid;
  if (object != NULL)
    record->event.object = weft_definitions_string (self->context->definitions, object);
  weft_tasks_put (self->context->tasks, record);
}

static void
show_threads (WeftProvider *provider)
{
  g_autoptr (GPtrArray) list = weft_tasks_list (provider->context->tasks);

  for (guint i = 0; i < list->len && provider->ops->notice != NULL; i++)
    provider->ops->notice (provider, &(WeftChange){ WEFT_CHANGE_FOUND, 0, list->pdata[i] });
}

static WeftProvider *
find_or_add (WeftProviders *self, const char *name, GError **error)
{
  g_autofree char *spelling = NULL;
  const WeftProviderOps *ops = weft_provider_look_up (name, &spelling, error);
  WeftProvider *provider;

  if (ops == NULL)
    return NULL;
  for (guint i = 0; i < self->all->len; i++)
    if (g_ascii_strcasecmp (((WeftProvider *) self->all->pdata[i])->name, spelling) == 0)
      return self->all->pdata[i];
  provider = g_new (WeftProvider, 1);
  *provider = (WeftProvider){ ops, self->context, g_steal_pointer (&spelling), self->all->len + 1 };
  g_ptr_array_add (self->all, provider);
  return provider;
}

static void
count_loss (WeftProvider *provider)
{
  if (provider->is_on && provider->ops->count_loss != NULL)
    provider->ops->count_loss (provider);
}

static void
switch_off (WeftProviders *self, WeftProvider *provider)
{
  if (!provider->is_on)
    return;
  count_loss (provider);
  if (provider->ops->stop != NULL)
    provider->ops->stop (provider);
  provider->is_on = FALSE;
  self->n_on--;
}

static gboolean
announce (WeftProviders *self, WeftProvider *provider, GError **error)
{
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint i = 0; i < self->all->len; i++)
    {
      const WeftProvider *other = self->all->pdata[i];

      if (other->was_on || other == provider)
        g_string_append_printf (names, "%s%s", names->len > 0 ? "," : "", other->name);
    }
  provider->was_on |= weft_writer_add_providers (self->context->writer, names->str, error);
  return provider->was_on;
}

static gboolean
switch_on (WeftProviders *self, WeftProvider *provider, GError **error)
{
  if (self->n_on == MAX_ON)
    return weft_fail (error, WEFT_ERROR_FAILED, "at most %d providers can be on; switch one off", MAX_ON);
  if (provider->ops->start != NULL && !provider->ops->start (provider, error))
    {
      g_prefix_error (error, "cannot switch on %s: ", provider->name);
      return FALSE;
    }
  provider->is_on = TRUE;
  self->n_on++;
  if (!announce (self, provider, error))
    {
      switch_off (self, provider);
      return FALSE;
    }
  show_threads (provider);
  self->latest = provider;
  return TRUE;
}

gboolean
weft_providers_start (WeftProviders *self, const char *name, WeftProviderFilter filter, GError **error)
{
  const guint n_before = self->all->len;
  WeftProvider *provider = find_or_add (self, name, error);

  if (provider == NULL)
    return FALSE;
  provider->filter = filter;
  if (provider->is_on || switch_on (self, provider, error))
    return TRUE;
  g_ptr_array_set_size (self->all, (int) n_before);
  return FALSE;
}

void
weft_providers_settle (WeftProviders *self)
{
  if (self->latest != NULL && self->latest->is_on)
    show_threads (self->latest);
  self->latest = NULL;
}

gboolean
weft_providers_stop (WeftProviders *self, const char *name, GError **error)
{
  const guint n_before = self->all->len;
  WeftProvider *provider = find_or_add (self, name, error);

  if (provider == NULL)
    return FALSE;
  switch_off (self, provider);
  if (self->all->len == n_before || provider->ops != &weft_tracepoint_provider)
    return TRUE;
  g_ptr_array_set_size (self->all, (int) n_before);
  return weft_fail (error, WEFT_ERROR_FAILED,
                    "%s has not been on; `weft status` lists the providers that are", name);
}

void
weft_providers_stop_all (WeftProviders *self)
{
  for (guint i = 0; i < self->all->len; i++)
    switch_off (self, self->all->pdata[i]);
}

static void
write_unfinished (const WeftProvider *provider)
{
  g_autofree char *count = weft_text_count (provider->n_unfinished);
  g_autofree char *limit = g_strdup_printf (
      "The provider %s saw no end to %s of the operations that it saw begin, so its counts lack them.",
      provider->name, count);

  if (provider->n_unfinished > 0)
    weft_writer_add_limit (provider->context->writer, limit);
}

void
weft_providers_write_limits (WeftProviders *self)
{
  for (guint i = 0; i < self->all->len; i++)
    {
      WeftProvider *provider = self->all->pdata[i];
      g_autofree char *consequence = g_strdup_printf ("have no %s events", provider->name);
      g_autofree char *count = NULL;
      g_autofree char *loss = NULL;

      count_loss (provider);
      count = weft_text_count (provider->n_lost);
      loss = g_strdup_printf (
          "The provider %s has lost %s events since it was first on, so its counts may be too "
          "low. A larger --buffer-size loses fewer.",
          provider->name, count);
      if (provider->n_lost > 0)
        weft_writer_add_limit (self->context->writer, loss);
      write_unfinished (provider);
      if (provider->limit != NULL)
        weft_writer_add_limit (self->context->writer, provider->limit);
      weft_thread_events_finish (&provider->budget, self->context, consequence);
    }
}

gboolean
weft_providers_had_tracepoint (const WeftProviders *self)
{
  return weft_providers_find (self, &weft_tracepoint_provider) != NULL;
}

GVariant *
weft_providers_describe (const WeftProviders *self)
{
  GVariantBuilder list;

  g_variant_builder_init (&list, G_VARIANT_TYPE (WEFT_PROVIDERS_TYPE));
  for (guint i = 0; i < self->all->len; i++)
    {
      WeftProvider *provider = self->all->pdata[i];

      count_loss (provider);
      if (provider->is_on)
        g_variant_builder_add (&list, "(stut)", provider->name, provider->filter.flags,
                               provider->filter.level, provider->n_lost);
    }
  return g_variant_builder_end (&list);
}
