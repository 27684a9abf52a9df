/* What a provider is. To add one: its ops in a file, its kinds in trace/events.h, a row in names.c. */
#pragma once

#include "collect/engines/perf/thread-events.h"
#include "collect/providers/providers.h"
#include "trace/events.h"

typedef struct WeftProvider WeftProvider;

/* Any function may be NULL. */
typedef struct
{
  const char *name;
  const char *alias;
  /* Leaves nothing behind when it fails. */
  gboolean (*start) (WeftProvider *self, GError **error);
  /* Hears of changes to the targets. Those that were there before its start are found, more than once. */
  void (*notice) (WeftProvider *self, const WeftChange *change);
  /* Brings `n_lost` and `n_unfinished` up to date. */
  void (*count_loss) (WeftProvider *self);
  void (*stop) (WeftProvider *self);
} WeftProviderOps;

/* It lasts from the first time that it is named to the end of the recording. */
struct WeftProvider
{
  const WeftProviderOps *ops;
  WeftSourceContext *context;
  char *name;
  guint number; /* from 1 */
  gboolean is_on;
  gboolean was_on;
  WeftProviderFilter filter;
  gpointer state;
  guint64 n_lost;
  guint64 n_unfinished; /* operations whose end it has not seen */
  WeftThreadBudget budget;
  const char *limit; /* a sentence on what it lacks, or NULL */
};

extern const WeftProviderOps weft_process_provider, weft_thread_provider, weft_image_provider,
    weft_disk_provider, weft_file_provider, weft_hardfault_provider, weft_pagefault_provider,
    weft_network_provider, weft_registry_provider, weft_runtime_provider, weft_markers_provider,
    weft_tracepoint_provider;

/* @context must outlive the result. */
WeftProviders *weft_providers_new (WeftSourceContext *context);

/* @name is as typed. @spelling: (out) (transfer full): its proper form. */
const WeftProviderOps *weft_provider_look_up (const char *name, char **spelling, GError **error);
/* Returns: (transfer full): the few of @names that are most like @name, with commas between them. */
char *weft_provider_nearest (const char *name, const GPtrArray *names);
/* NULL if it has never been named, or if @self is NULL. */
WeftProvider *weft_providers_find (const WeftProviders *self, const WeftProviderOps *ops);

/* Writes @record, an event of @task, unless that is NULL or paused. @object may be NULL. */
void weft_provider_put (WeftProvider *self, const WeftTask *task, const char *object, WeftRecord *record);

#define WEFT_EVENT(time_ns, ...) (&(WeftRecord){ WEFT_RECORD_EVENT, (time_ns), .event = { 0, __VA_ARGS__ } })

/* For the source of markers, which runs whether or not that provider is on. */
gboolean weft_markers_provider_keeps (const WeftProviders *providers, guint category, guint importance);
void weft_markers_provider_put (const WeftProviders *providers, const WeftTask *task, const WeftRecord *mark);
