#include "render/picture/model/row-layout.h"

#include <math.h>

#include "analyze/stacks/role.h"
#include "render/picture/model/binner.h"

#define SHORT_LIFE_DIVISOR 20 /* a short life is less than this part of the range */
#define MINOR_DIVISOR 10      /* and it needs this part of the foremost thread's work to earn a row */
#define MAX_PACKED_ROWS 16
#define MIN_FOLDED 3           /* idle threads; fewer save no room */
#define MIN_POOL 5             /* fewer lanes are taken in at a glance, and show who takes which turn */
#define MAX_POOLS_OF_ROLE 4    /* bounds the search */
#define MAX_UNLIKENESS 0.15    /* the part of the range that two threads of a pool may spend differently */
#define MAX_ACCUSED_THREADS 16 /* of the first finding */
#define MAX_SUSPECT_THREADS 2  /* of each further one */

typedef struct
{
  guint roomy;       /* up to this many threads each get a row */
  guint short_lived; /* unless more than this many are short-lived, as a script's helpers are */
  guint own;         /* this and the rest apply when rows are scarce */
  guint always_own;  /* the first in rank keep a row however briefly they lived */
  guint packed;
  guint merged; /* beside one row each for culprits and for stuck threads */
} Limits;

static const Limits limits_by_detail[] = {
  [WEFT_ROWS_BRIEF] = { 32, 12, 20, 4, 8, 4 },
  [WEFT_ROWS_FULL] = { WEFT_MAX_ROWS, 24, 56, 8, MAX_PACKED_ROWS, 6 },
};

/* The claim to a row, strongest first. */
typedef enum
{
  CLAIM_CULPRIT,
  CLAIM_ACCUSED,
  CLAIM_BUSIEST_OF_ROLE,
  CLAIM_IN_FINDING,
  CLAIM_NONE,
} Claim;

/* Threads of different standing never share a row. */
typedef enum
{
  STANDING_PLAIN,
  STANDING_STUCK,
  STANDING_CULPRIT,
} Standing;

typedef struct Card
{
  const WeftThread *thread;
  gint64 life_ns;
  gint64 working_ns;
  guint process; /* the index of its process's first selected thread */
  guint role;    /* the same of its name's role, in any process */
  Claim claim;
  Standing standing;
  gboolean is_idle;
  gboolean has_marks;
  struct Card *leader; /* the first of its pool, or NULL */
  WeftRow *row;        /* that it leads */
} Card;

typedef struct
{
  WeftRows *rows;
  const Limits *limits;
  gint64 range_ns;
  Card *cards;         /* by thread index */
  GPtrArray *selected; /* Cards, in order of start */
} Layout;

/* Takes @key. Returns the index that came first with it. */
static guint
first_index (GHashTable *firsts, char *key, const WeftThread *thread)
{
  const WeftThread *first = g_hash_table_lookup (firsts, key);

  first = first != NULL ? first : thread;
  g_hash_table_insert (firsts, key, (gpointer) first);
  return first->index;
}

static void
write_cards (Layout *layout, const WeftDiagnosis *diagnosis)
{
  const GPtrArray *totals = weft_summary_threads (diagnosis->summary);
  g_autoptr (GHashTable) processes = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr (GHashTable) roles = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; i < totals->len; i++)
    {
      const WeftThreadTotal *total = totals->pdata[i];
      const WeftThread *thread = total->thread;

      layout->cards[thread->index] = (Card){
        .thread = thread,
        .life_ns = total->end_ns - total->start_ns,
        .working_ns = weft_waits_working_ns (diagnosis->waits, thread),
        .process = first_index (processes, g_strdup_printf ("%d", thread->pid), thread),
        .role = first_index (roles, weft_role_of_name (thread->role), thread),
        .claim = weft_waits_is_stuck (diagnosis->waits, thread) ? CLAIM_IN_FINDING : CLAIM_NONE,
        .standing = weft_waits_is_stuck (diagnosis->waits, thread) ? STANDING_STUCK : STANDING_PLAIN,
      };
      g_ptr_array_add (layout->selected, &layout->cards[thread->index]);
    }
  layout->rows->n_processes = g_hash_table_size (processes);
}

static void
mark_findings (Layout *layout, const GPtrArray *findings)
{
  for (guint i = 0; i < findings->len; i++)
    {
      const WeftFinding *finding = findings->pdata[i];
      const GPtrArray *threads = finding->threads;
      const guint n_accused = i == 0 ? MAX_ACCUSED_THREADS : MAX_SUSPECT_THREADS;

      for (guint j = 0; j < threads->len; j++)
        {
          Card *card = &layout->cards[((const WeftThread *) threads->pdata[j])->index];

          card->claim = MIN (card->claim, j < n_accused ? CLAIM_ACCUSED : CLAIM_IN_FINDING);
        }
      for (guint j = 0; j < finding->culprits->len; j++)
        {
          Card *card = &layout->cards[((const WeftThread *) finding->culprits->pdata[j])->index];

          card->claim = MIN (card->claim, i == 0 ? CLAIM_CULPRIT : CLAIM_IN_FINDING);
          card->standing = i == 0 ? STANDING_CULPRIT : card->standing;
        }
    }
}

static int
compare_rank (gconstpointer left, gconstpointer right)
{
  const Card *a = *(const Card *const *) left;
  const Card *b = *(const Card *const *) right;

  return a->claim != b->claim ? WEFT_DESCENDING (b->claim, a->claim)
                              : WEFT_DESCENDING (a->working_ns, b->working_ns);
}

static int
compare_place (gconstpointer left, gconstpointer right)
{
  const Card *a = *(const Card *const *) left;
  const Card *b = *(const Card *const *) right;

  if (a->process != b->process)
    return WEFT_DESCENDING (b->process, a->process);
  return a->role != b->role ? WEFT_DESCENDING (b->role, a->role)
                            : WEFT_DESCENDING (b->thread->index, a->thread->index);
}

static void
mark_idle (Layout *layout, const WeftDiagnosis *diagnosis)
{
  g_autoptr (GPtrArray) idle = g_ptr_array_new ();

  for (guint i = 0; i < layout->selected->len; i++)
    {
      Card *card = layout->selected->pdata[i];

      if (card->claim == CLAIM_NONE && !card->has_marks
          && weft_waits_thread_is_idle (diagnosis->waits, card->thread))
        g_ptr_array_add (idle, card);
    }
  for (guint i = 0; idle->len >= MIN_FOLDED && i < idle->len; i++)
    ((Card *) idle->pdata[i])->is_idle = TRUE;
}

static gboolean
lives_through (const Layout *layout, const Card *card, int divisor)
{
  return card->life_ns >= layout->range_ns / divisor;
}

static gboolean
needs_row (const Layout *layout, const Card *card)
{
  return !card->is_idle && layout->rows->by_thread[card->thread->index] == NULL;
}

/* Adds the time of @thread, times @sign. */
static void
add_colors (const WeftDiagnosis *diagnosis, const WeftThread *thread, double sign, double *color_ns)
{
  const gint64 *state_ns = weft_summary_thread (diagnosis->summary, thread)->state_ns;
  const GPtrArray *waits = weft_waits_of_thread (diagnosis->waits, thread);
  const gint64 spun_ns = weft_spinning_ns (diagnosis, thread);

  color_ns[WEFT_STATE_COLOR_RUNNING] += sign * (double) (state_ns[WEFT_STATE_RUNNING] - spun_ns);
  color_ns[WEFT_STATE_COLOR_SPINNING] += sign * (double) spun_ns;
  color_ns[WEFT_STATE_COLOR_READY] += sign * (double) state_ns[WEFT_STATE_READY];
  for (guint i = 0; i < waits->len; i++)
    color_ns[weft_state_color_of_total (diagnosis, waits->pdata[i])] +=
        sign * (double) ((const WeftWaitTotal *) waits->pdata[i])->total_ns;
}

static gboolean
are_alike (const Layout *layout, const WeftDiagnosis *diagnosis, const Card *a, const Card *b)
{
  double color_ns[WEFT_N_STATE_COLORS] = { 0 };
  double unlike_ns = fabs ((double) (a->life_ns - b->life_ns));

  add_colors (diagnosis, a->thread, 1, color_ns);
  add_colors (diagnosis, b->thread, -1, color_ns);
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    unlike_ns += fabs (color_ns[color]);
  /* Time that moves from one colour to another counts in both. */
  return a->standing == b->standing && unlike_ns / 2 <= MAX_UNLIKENESS * (double) layout->range_ns;
}

/* Spans and marks are drawn beneath their own thread's lane. */
static void
find_pools (Layout *layout, const WeftDiagnosis *diagnosis, const GPtrArray *fellows)
{
  g_autoptr (GPtrArray) left = g_ptr_array_new ();

  for (guint i = 0; i < fellows->len; i++)
    {
      Card *card = &layout->cards[((const WeftThread *) fellows->pdata[i])->index];

      if (!card->is_idle && !card->has_marks && lives_through (layout, card, 2))
        g_ptr_array_add (left, card);
    }
  for (guint n_tries = 0; n_tries < MAX_POOLS_OF_ROLE && left->len >= MIN_POOL; n_tries++)
    {
      g_autoptr (GPtrArray) pool = g_ptr_array_new ();
      Card *leader = left->pdata[0];
      guint n_left = 0;

      for (guint i = 0; i < left->len; i++)
        if (are_alike (layout, diagnosis, leader, left->pdata[i]))
          g_ptr_array_add (pool, left->pdata[i]);
        else
          left->pdata[n_left++] = left->pdata[i];
      g_ptr_array_set_size (left, (int) n_left);
      for (guint i = 0; pool->len >= MIN_POOL && i < pool->len; i++)
        {
          ((Card *) pool->pdata[i])->leader = leader;
          leader->claim = MIN (leader->claim, ((Card *) pool->pdata[i])->claim);
        }
    }
}

/* Makes the row at @slot if it has none yet. */
static void
place (Layout *layout, const Card *card, WeftRowKind kind, WeftRow **slot)
{
  if (*slot == NULL)
    {
      *slot = &layout->rows->row[layout->rows->n_rows++];
      **slot = (WeftRow){ kind, card->thread, g_ptr_array_new (), card->thread->pid,
                          card->standing == STANDING_CULPRIT };
    }
  (*slot)->pid = (*slot)->pid == card->thread->pid ? card->thread->pid : 0;
  g_ptr_array_add ((*slot)->threads, (gpointer) card->thread);
  layout->rows->by_thread[card->thread->index] = *slot;
  layout->rows->n_threads[kind]++;
}

static void
keep_strongest (const Layout *layout, GPtrArray *cards)
{
  g_autoptr (GHashTable) roles = g_hash_table_new (NULL, NULL);
  const guint max_kept = cards->len > layout->limits->roomy ? layout->limits->own : cards->len;
  guint n_kept = 0;

  g_ptr_array_sort (cards, compare_rank);
  for (guint i = 0; i < cards->len; i++)
    {
      Card *card = cards->pdata[i];

      if (lives_through (layout, card, SHORT_LIFE_DIVISOR)
          && g_hash_table_add (roles, GUINT_TO_POINTER (card->role)))
        card->claim = MIN (card->claim, CLAIM_BUSIEST_OF_ROLE);
    }
  g_ptr_array_sort (cards, compare_rank);
  for (guint i = 0; i < cards->len && n_kept < max_kept; i++)
    {
      Card *card = cards->pdata[i];
      const gboolean matters =
          card->claim <= CLAIM_ACCUSED
          || card->working_ns >= ((const Card *) cards->pdata[0])->working_ns / MINOR_DIVISOR;

      if ((i < layout->limits->always_own && matters) || lives_through (layout, card, SHORT_LIFE_DIVISOR))
        cards->pdata[n_kept++] = card;
    }
  g_ptr_array_set_size (cards, (int) n_kept);
}

static void
place_own_rows (Layout *layout)
{
  g_autoptr (GPtrArray) own = g_ptr_array_new ();
  guint n_short_lived = 0;

  for (guint i = 0; i < layout->selected->len; i++)
    {
      Card *card = layout->selected->pdata[i];

      if (!needs_row (layout, card) || (card->leader != NULL && card->leader != card))
        continue;
      g_ptr_array_add (own, card);
      n_short_lived += !lives_through (layout, card, SHORT_LIFE_DIVISOR);
    }
  if (own->len > layout->limits->roomy || n_short_lived > layout->limits->short_lived)
    keep_strongest (layout, own);
  g_ptr_array_sort (own, compare_place);
  for (guint i = 0; i < own->len; i++)
    {
      Card *card = own->pdata[i];

      place (layout, card, card->leader != NULL ? WEFT_ROW_POOL : WEFT_ROW_THREAD, &card->row);
    }
  for (guint i = 0; i < layout->selected->len; i++)
    {
      const Card *card = layout->selected->pdata[i];

      if (needs_row (layout, card) && card->leader != NULL && card->leader->row != NULL)
        place (layout, card, WEFT_ROW_POOL, &card->leader->row);
    }
}

static void
merge_standing (Layout *layout, Standing standing)
{
  WeftRow *row = NULL;

  for (guint i = 0; i < layout->selected->len; i++)
    {
      const Card *card = layout->selected->pdata[i];

      if (needs_row (layout, card) && card->standing == standing)
        place (layout, card, WEFT_ROW_MERGED, &row);
    }
}

/* Each thread that lives less than the range over @divisor takes the first new row that is free when it
 * starts. Returns the number of rows made. */
static guint
pack (Layout *layout, int divisor, guint max_rows)
{
  const guint n_rows_before = layout->rows->n_rows;
  WeftRow *rows[MAX_PACKED_ROWS] = { NULL };
  gint64 free_ns[MAX_PACKED_ROWS] = { 0 };

  for (guint i = 0; i < layout->selected->len; i++)
    {
      const Card *card = layout->selected->pdata[i];
      guint slot = 0;

      if (!needs_row (layout, card) || card->standing != STANDING_PLAIN
          || lives_through (layout, card, divisor))
        continue;
      while (slot < max_rows && free_ns[slot] > card->thread->start_ns)
        slot++;
      if (slot == max_rows)
        continue;
      place (layout, card, WEFT_ROW_PACKED, &rows[slot]);
      free_ns[slot] = card->thread->end_ns;
    }
  return layout->rows->n_rows - n_rows_before;
}

/* Returns the role that most of the threads without a row have. */
static guint
find_commonest_role (const Layout *layout, guint n_cards)
{
  g_autofree guint *counts = g_new0 (guint, n_cards);
  guint best = 0;

  for (guint i = 0; i < layout->selected->len; i++)
    {
      const Card *card = layout->selected->pdata[i];

      if (needs_row (layout, card) && ++counts[card->role] > counts[best])
        best = card->role;
    }
  return best;
}

/* One row for each of the commonest roles; the last takes whatever is left. */
static void
merge_rest (Layout *layout, guint n_cards)
{
  for (guint n_left = layout->limits->merged; n_left > 0; n_left--)
    {
      const guint role = find_commonest_role (layout, n_cards);
      WeftRow *row = NULL;

      for (guint i = 0; i < layout->selected->len; i++)
        {
          const Card *card = layout->selected->pdata[i];

          if (needs_row (layout, card) && (card->role == role || n_left == 1))
            place (layout, card, WEFT_ROW_MERGED, &row);
        }
    }
}

void
weft_rows_lay_out (WeftRows *rows, const WeftDiagnosis *diagnosis, WeftRowsDetail detail)
{
  const WeftTimeline *timeline = diagnosis->timeline;
  const GArray *marks = weft_marks_list (diagnosis->marks);
  const GPtrArray *roles = weft_waits_roles (diagnosis->waits);
  const guint n_cards = weft_timeline_threads (timeline)->len;
  g_autofree Card *cards = g_new0 (Card, n_cards);
  g_autoptr (GPtrArray) selected = g_ptr_array_new ();
  Layout layout = { rows, &limits_by_detail[detail],
                    weft_timeline_to_ns (timeline) - weft_timeline_from_ns (timeline), cards, selected };
  WeftRow *idle_row = NULL;
  guint n_packed_rows;

  rows->by_thread = g_new0 (WeftRow *, n_cards);
  write_cards (&layout, diagnosis);
  mark_findings (&layout, diagnosis->findings);
  for (guint i = 0; i < marks->len; i++)
    if (g_array_index (marks, WeftMark, i).thread != NULL)
      cards[g_array_index (marks, WeftMark, i).thread->index].has_marks = TRUE;
  if (detail == WEFT_ROWS_BRIEF)
    mark_idle (&layout, diagnosis);
  for (guint i = 0; detail == WEFT_ROWS_BRIEF && i < roles->len; i++)
    find_pools (&layout, diagnosis, ((const WeftRole *) roles->pdata[i])->threads);
  place_own_rows (&layout);
  /* The briefest go first, or a few longer lives would take their rows and the work would seem to stop. */
  n_packed_rows = pack (&layout, SHORT_LIFE_DIVISOR, layout.limits->packed);
  pack (&layout, 2, layout.limits->packed - n_packed_rows);
  merge_standing (&layout, STANDING_CULPRIT);
  merge_standing (&layout, STANDING_STUCK);
  merge_rest (&layout, n_cards);
  for (guint i = 0; i < selected->len; i++)
    if (((const Card *) selected->pdata[i])->is_idle)
      place (&layout, selected->pdata[i], WEFT_ROW_IDLE, &idle_row);
}
