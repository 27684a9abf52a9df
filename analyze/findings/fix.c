#include "analyze/findings/fix.h"

#include <math.h>

#include "analyze/findings/detectors.h"
#include "analyze/stacks/call-site.h"
#include "analyze/timeline/cores.h"
#include "analyze/waits/spins.h"

/* A finding with more is about a family of locks, which are taken in the same calls. */
#define MAX_CUT_SITES 4096

/* The samples that a fix takes away. */
typedef struct
{
  const WeftFinding *finding;
  WeftOutlook outlook;
  GHashTable *calls;      /* the program's frames that make the waits and end them */
  GHashTable *own_frames; /* by stack, since finding one compares many names */
} Cut;

/* The CPUs that the busy threads may use. Where their masks differ, they are taken not to overlap. */
static double
count_cpus (const WeftDiagnosis *diagnosis)
{
  const WeftCpuLimits *limits = weft_cores_limits (weft_timeline_cores (diagnosis->timeline));
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  g_autoptr (GHashTable) masks = g_hash_table_new (NULL, NULL);
  gint64 n_cpus = 0;

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];
      const WeftMask *mask = weft_cpu_limits_mask (limits, total->thread,
                                                   total->start_ns + (total->end_ns - total->start_ns) / 2);

      if (weft_diagnosis_minds (diagnosis, total->state_ns[WEFT_STATE_RUNNING], WEFT_LITTLE)
          && g_hash_table_add (masks, (gpointer) mask))
        n_cpus += mask != NULL ? mask->n_cpus : weft_diagnosis_n_cpus (diagnosis);
    }
  return (double) (n_cpus > 0 ? MIN (n_cpus, weft_diagnosis_n_cpus (diagnosis))
                              : weft_diagnosis_n_cpus (diagnosis));
}

/* Threads meet at a lock by chance, unless it has a standing queue; and so do fellows in any wait but a
 * barrier. */
static gboolean
is_by_chance (const WeftDiagnosis *diagnosis, const WeftSite *site)
{
  const WeftWaitTotal *wait = site->waits->pdata[0];
  const WeftThread *waker =
      wait->wakers != NULL ? ((const WeftWakerTotal *) wait->wakers->pdata[0])->waker.thread : NULL;

  if (site->lock != NULL)
    return !WEFT_IS (WEFT_MOST, site->lock->contended_ns, weft_diagnosis_elapsed_ns (diagnosis));
  /* Work that a dispatcher hands on comes from clients, who ask again once they are served. */
  if (site->purpose == WEFT_PURPOSE_IDLE && waker != NULL && waker->selected
      && weft_waits_mostly_rests (diagnosis->waits, waker))
    return TRUE;
  /* A brief join of a thread that mostly rests is its shutdown. */
  if (site->cause->kind == WEFT_KIND_JOIN && waker != NULL && waker->selected)
    return !weft_diagnosis_minds (diagnosis, site->total_ns, WEFT_NOTABLE)
           && !WEFT_IS (WEFT_MOST, weft_waits_working_ns (diagnosis->waits, waker),
                        waker->end_ns - waker->start_ns);
  return waker != NULL && waker->selected && !site->is_barrier
         && weft_kind_class (site->cause->kind) != WEFT_CLASS_RESULT
         && !weft_diagnosis_minds (diagnosis, site->total_ns, WEFT_MUCH)
         && weft_waits_role (diagnosis->waits, waker) == weft_waits_role (diagnosis->waits, wait->thread);
}

WeftChange
weft_change_none (const WeftDiagnosis *diagnosis)
{
  const GPtrArray *sites = weft_waits_sites (diagnosis->waits);
  const double n_cpus = count_cpus (diagnosis);
  const double busy_cpus = (double) weft_summary_total (diagnosis->summary)->state_ns[WEFT_STATE_RUNNING]
                           / (double) weft_diagnosis_elapsed_ns (diagnosis);
  guint8 *treatments = g_new0 (guint8, sites->len + 1);

  for (guint i = 0; i < sites->len; i++)
    treatments[i] = is_by_chance (diagnosis, sites->pdata[i]) ? WEFT_TREAT_CAP : WEFT_TREAT_KEEP;
  /* The scheduler often leaves a woken thread behind its waker, though another CPU is idle. */
  return (WeftChange){ n_cpus,
                       { [WEFT_READY_SIBLINGS] = n_cpus > 1 ? MAX (1 - busy_cpus / n_cpus, 0) : 0,
                         [WEFT_READY_OTHERS] = 1,
                         [WEFT_READY_QUOTA] = 1,
                         [WEFT_READY_WAKEUP] = 1 },
                       treatments };
}

WeftChange
weft_change_endless_cpus (const WeftDiagnosis *diagnosis)
{
  WeftChange self = weft_change_none (diagnosis);

  self.n_cpus = G_MAXINT;
  self.delays[WEFT_READY_OTHERS] = self.delays[WEFT_READY_QUOTA] = 0;
  return self;
}

void
weft_change_clear (WeftChange *self)
{
  g_free ((gpointer) self->treatments);
  g_free ((gpointer) self->cpu_scales);
}

/* Data still has to be copied once it comes without a wait. */
static void
add_calls (const Cut *self, const WeftSite *site)
{
  if (self->outlook != WEFT_OUTLOOK_HIGH && site->purpose == WEFT_PURPOSE_DEVICE
      && site->cause->kind != WEFT_KIND_FSYNC)
    return;
  for (guint i = 0; i < site->waits->len; i++)
    {
      const WeftWaitTotal *wait = site->waits->pdata[i];

      g_hash_table_add (self->calls, (gpointer) weft_stack_own_frame (wait->cause->stack));
      for (guint k = 0; wait->wakers != NULL && k < wait->wakers->len; k++)
        if (((const WeftWakerTotal *) wait->wakers->pdata[k])->waker.thread != NULL)
          g_hash_table_add (self->calls, (gpointer) weft_stack_own_frame (
                                             ((const WeftWakerTotal *) wait->wakers->pdata[k])->waker.stack));
    }
  g_hash_table_remove (self->calls, NULL);
}

static gpointer
find_own_frame (const Cut *self, const WeftStack *stack)
{
  gpointer frame;

  if (!g_hash_table_lookup_extended (self->own_frames, stack, NULL, &frame))
    {
      frame = (gpointer) weft_stack_own_frame (stack);
      g_hash_table_insert (self->own_frames, (gpointer) stack, frame);
    }
  return frame;
}

/* A library's call that holds a lock of its own also does work, which its replacement may or may not need. */
static gboolean
is_cut (const Cut *self, const WeftThread *thread, const WeftTimedSample *sample)
{
  const WeftFinding *finding = self->finding;
  const WeftSpinRole role =
      weft_spins_classify (weft_waits_spins (finding->diagnosis->waits), thread, sample->stack).role;
  const WeftKernelLock *kernel_lock =
      finding->lock != NULL ? finding->lock->site->cause->kernel_lock : finding->kernel_lock;

  /* The call's own work in the kernel stays. */
  if (kernel_lock != NULL)
    return weft_sample_kernel_lock (sample) == kernel_lock;
  if (finding->kind == WEFT_FINDING_SPINNING && role != WEFT_SPIN_NONE && role != WEFT_SPIN_BARRIER)
    return TRUE;
  return (sample->kernel != NULL || role != WEFT_SPIN_NONE || self->outlook != WEFT_OUTLOOK_LOW)
         && g_hash_table_size (self->calls) > 0
         && g_hash_table_contains (self->calls, find_own_frame (self, sample->stack));
}

/* The share of @role's CPU time that is left. Waits also cost time away from their calls, in retries, cold
 * caches and extra writes: taken to be from nothing up to as much again as their time in the kernel. */
static double
measure_rest (const Cut *self, const WeftRole *role)
{
  const WeftFinding *finding = self->finding;
  const double optimism = (double) self->outlook / WEFT_OUTLOOK_HIGH;
  double n_samples = 0;
  double n_cut = 0;
  double n_in_kernel = 0;
  double n_left;

  for (guint i = 0; i < role->threads->len; i++)
    {
      const GArray *samples = weft_turns_samples (finding->diagnosis->turns, role->threads->pdata[i]);

      for (guint k = 0; samples != NULL && k < samples->len; k++)
        {
          const WeftTimedSample *sample = &g_array_index (samples, WeftTimedSample, k);
          const gboolean cut = is_cut (self, role->threads->pdata[i], sample);

          n_samples++;
          n_cut += cut;
          n_in_kernel += cut && sample->kernel != NULL && sample->kernel->lock == NULL;
        }
    }
  if (n_samples < WEFT_MANY)
    return 1;
  /* The one wake-up that stays costs more alone than as one of a batch. */
  if (finding->kind == WEFT_FINDING_THUNDERING_HERD)
    return 1
           - (1 + optimism) / 2 * n_cut / n_samples * (double) finding->herd.n_futile
                 / (double) finding->herd.n_woken;
  /* Two standard errors either way. */
  n_left =
      CLAMP (n_samples - n_cut + (2 - 4 * optimism) * sqrt (n_cut * (1 - n_cut / n_samples)), 1, n_samples);
  return MAX (n_left - optimism * optimism * n_in_kernel, (1 - optimism * WEFT_NEARLY_ALL) * n_left)
         / n_samples;
}

/* A fix also saves the CPU time of going to sleep, of waking, and of spinning. */
static double *
scale_cpu_time (const WeftFinding *finding, WeftOutlook outlook, const GPtrArray *sites)
{
  const GPtrArray *roles = weft_waits_roles (finding->diagnosis->waits);
  g_autoptr (GHashTable) calls = g_hash_table_new (NULL, NULL);
  g_autoptr (GHashTable) own_frames = g_hash_table_new (NULL, NULL);
  const Cut cut = { finding, outlook, calls, own_frames };
  double *scales = g_new0 (double, weft_timeline_threads (finding->diagnosis->timeline)->len);

  for (guint i = 0; i < MIN (sites->len, MAX_CUT_SITES); i++)
    add_calls (&cut, sites->pdata[i]);
  for (guint i = 0; i < roles->len; i++)
    {
      const WeftRole *role = roles->pdata[i];
      const double scale = measure_rest (&cut, role);

      for (guint k = 0; k < role->threads->len; k++)
        scales[((const WeftThread *) role->threads->pdata[k])->index] = scale;
    }
  /* A stage that costs nothing shows the next limit. */
  if (finding->kind == WEFT_FINDING_BOTTLENECK_THREAD)
    scales[((const WeftThread *) finding->culprits->pdata[0])->index] = 0;
  /* A loop hands its long jobs to another thread. */
  for (guint i = 0; finding->kind == WEFT_FINDING_LOOP_STALL && i < finding->culprits->len; i++)
    scales[((const WeftThread *) finding->culprits->pdata[i])->index] *= 1 - finding->stalls.cpu_share;
  return scales;
}

/* Sleeps that grow longer are retries of something that others hold, and the fix is to need it no more. */
static WeftTreatment
choose_treatment (const WeftFinding *finding, const WeftSite *site, WeftOutlook outlook)
{
  if (finding->kind == WEFT_FINDING_THUNDERING_HERD)
    return WEFT_TREAT_KEEP;
  if (finding->kind == WEFT_FINDING_SLEEP_POLLING
      && (outlook == WEFT_OUTLOOK_LOW || !weft_site_backs_off (site)))
    return WEFT_TREAT_WAKE;
  return WEFT_TREAT_DROP;
}

/* Returns: (transfer container): the finding's sites, and the locks whose holders wait in them. At best, the
 * fix of a lock also ends its holder's wait for a device. */
static GPtrArray *
list_fixed_sites (const WeftFinding *finding, WeftOutlook outlook)
{
  const WeftWaits *waits = finding->diagnosis->waits;
  const GPtrArray *locks = weft_locks_list (finding->diagnosis->locks);
  const WeftLockDelay *own = weft_finding_is_contention (finding) ? finding->contention.delay : NULL;
  GPtrArray *sites = g_ptr_array_copy (finding->sites, NULL, NULL);

  if (own != NULL && outlook == WEFT_OUTLOOK_HIGH
      && weft_waits_purpose (waits, own->cause) == WEFT_PURPOSE_DEVICE)
    g_ptr_array_add (sites, (gpointer) weft_waits_site (waits, own->cause));
  for (guint i = 0; finding->kind == WEFT_FINDING_SLOW_IO && outlook != WEFT_OUTLOOK_LOW
                    && i < MIN (locks->len, WEFT_MANY);
       i++)
    {
      const WeftLock *lock = locks->pdata[i];
      const WeftLockDelay *delay =
          lock->delays->len > 0 ? &g_array_index (lock->delays, WeftLockDelay, 0) : NULL;

      if (delay != NULL && WEFT_IS (WEFT_MUCH, delay->blamed_ns, lock->wait_ns)
          && g_ptr_array_find (finding->sites, weft_waits_site (waits, delay->cause), NULL))
        g_ptr_array_add (sites, (gpointer) lock->site);
    }
  return sites;
}

static gboolean
is_ended_locally (const WeftSite *site)
{
  const GPtrArray *wakers = ((const WeftWaitTotal *) site->waits->pdata[0])->wakers;

  return wakers != NULL && ((const WeftWakerTotal *) wakers->pdata[0])->waker.source == WEFT_WAKER_PROCESS;
}

WeftChange
weft_change_fix (const WeftFinding *finding, WeftOutlook outlook)
{
  const WeftDiagnosis *diagnosis = finding->diagnosis;
  const GPtrArray *sites = weft_waits_sites (diagnosis->waits);
  g_autoptr (GPtrArray) fixed = list_fixed_sites (finding, outlook);
  WeftChange self = weft_change_none (diagnosis);
  guint8 *treatments = (guint8 *) self.treatments;

  if (weft_finding_lacks_cpu (finding))
    {
      self.n_cpus = (double) weft_diagnosis_n_cpus (diagnosis);
      self.delays[finding->kind == WEFT_FINDING_CPU_THROTTLING ? WEFT_READY_QUOTA : WEFT_READY_OTHERS] = 0;
      return self;
    }
  for (guint i = 0; outlook == WEFT_OUTLOOK_HIGH && i < sites->len; i++)
    {
      const WeftSite *site = sites->pdata[i];

      /* A client on this machine may have been slowed by the fault too, and wakes sooner once it is kept
       * busy. */
      if (site->lock != NULL || (weft_cause_listens (site->cause) && is_ended_locally (site)))
        treatments[i] = site->lock != NULL ? WEFT_TREAT_CAP : WEFT_TREAT_HALVE;
    }
  for (guint i = 0; i < fixed->len; i++)
    {
      const WeftSite *site = fixed->pdata[i];

      treatments[site->index] = (guint8) choose_treatment (finding, site, outlook);
    }
  self.cpu_scales = scale_cpu_time (finding, outlook, fixed);
  return self;
}
