/* Goroutines park inside the process, where the kernel sees nothing of it, so they are sampled. */
#include "collect/kernel/clock.h"
#include "collect/runtimes/go/sampler.h"
#include "collect/runtimes/go/threads.h"

/* The host waits longer where a sample costs more. */
#define PERIOD_NS (10 * WEFT_NS_PER_MS)
#define MAX_LENGTH_NS (2 * WEFT_NS_PER_S)

typedef struct
{
  WeftGoSampler *sampler;
  WeftGoThreads *threads;
  gint64 sampled_ns;
} Reader;

static gpointer
examine (const WeftImage *image, const char *path, char **limit)
{
  WeftGoLayout *layout = weft_go_layout_new (image);

  if (layout == NULL && weft_image_is_go (image))
    *limit =
        g_strdup_printf ("The goroutines of “%s” were not sampled: Weft reads 64-bit programs from Go 1.18 "
                         "on, and did not find the runtime's tables in this one.",
                         path);
  return layout;
}

static gpointer
open_reader (WeftRuntimeHost *host, gconstpointer layout, guint64 bias)
{
  const Reader self = { weft_go_sampler_new (host, layout, bias), weft_go_threads_new (host, layout, bias),
                        weft_now_ns () };

  weft_go_threads_publish (self.threads);
  return g_memdup2 (&self, sizeof self);
}

static void
close_reader (gpointer data)
{
  weft_go_sampler_free (((Reader *) data)->sampler);
  weft_go_threads_free (((Reader *) data)->threads);
  g_free (data);
}

static gboolean
read_stack (gpointer data, const WeftStackSight *sight, WeftMixedStack *out)
{
  return weft_go_threads_stack (((Reader *) data)->threads, sight, out);
}

static gint64
take_sample (gpointer data)
{
  Reader *self = data;
  const gint64 now_ns = weft_now_ns ();

  if (weft_go_sampler_find_list (self->sampler))
    {
      weft_go_threads_publish (self->threads);
      weft_go_sampler_take (self->sampler, now_ns, MIN (now_ns - self->sampled_ns, MAX_LENGTH_NS));
    }
  self->sampled_ns = now_ns;
  return PERIOD_NS;
}

const WeftRuntimeOps weft_go_ops = {
  .module = "[go]",
  .only_continues = TRUE,
  .examine = examine,
  .free_layout = (GDestroyNotify) weft_go_layout_free,
  .open = open_reader,
  .close = close_reader,
  .stack = read_stack,
  .poll = take_sample,
};
