/* Plays a script forwards with something changed. Threads that can run share the CPUs equally, a wait that a
 * thread ended lasts until that thread reaches the same point in its work, and any other as long as it did.
 */
#pragma once

#include "analyze/graph/script.h"

typedef enum
{
  WEFT_TREAT_KEEP,
  WEFT_TREAT_CAP,   /* it lasts no longer than it did: the two threads met there by chance */
  WEFT_TREAT_HALVE, /* one for the clock or the outside takes half as long */
  WEFT_TREAT_WAKE,  /* a polling loop is woken instead */
  WEFT_TREAT_DROP,
} WeftTreatment;

typedef struct
{
  double n_cpus;
  double delays[WEFT_N_READY_REASONS]; /* how much of the recorded time without a CPU stays; the replay works
                                          out the rest */
  const guint8 *treatments;            /* WeftTreatments by the index of a site */
  const double *cpu_scales;            /* by thread index, or NULL for 1 */
} WeftChange;

/* Times from the script's start. */
typedef struct
{
  double done_ns; /* see WeftActor */
  double end_ns;
} WeftFinish;

/* Returns: (transfer full): one for each actor. */
WeftFinish *weft_replay (const WeftScript *script, const WeftChange *change);
