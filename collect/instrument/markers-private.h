/* Shared by markers-areas.c (which areas are read), markers.c (when) and markers-entries.c (what their
 * entries mean). */
#pragma once

#include "collect/instrument/calls.h"
#include "collect/instrument/markers-ring.h"
#include "collect/instrument/markers.h"

struct WeftMarkers
{
  WeftSourceContext *context;
  WeftCallSource *calls; /* NULL outside Trace mode */
  gint64 created_ns;
  GPtrArray *listeners;
  GArray *callers;    /* connections that have sent nothing yet */
  GPtrArray *areas;   /* WeftMarkerArea, oldest first */
  GPtrArray *active;  /* the WeftMarkerRings in this drain */
  GHashTable *series; /* name -> string */
  gint64 latest_ns;   /* no entry in this drain can be later */
  gint64 drained_ns;
  gint64 period_ns;
  guint n_marks_left; /* this and the next two bound the work of a drain */
  guint n_visits_left;
  guint n_searches_left;
  guint64 n_lost;
  guint64 n_lost_told; /* in records */
  guint64 n_refused_controls;
  guint n_complaints;
  pid_t last_complained_of;
  guint n_found_late;
  gboolean saw_damage;
};

typedef struct
{
  WeftAreaHeader *header;
  guint64 inode;
  pid_t pid;
  gboolean has_own_ids; /* the process is in another pid namespace */
  gboolean is_recorded; /* it has been seen in the table */
  gboolean was_found_late;
  gboolean is_held;          /* unread, until its process has joined */
  WeftTracedProgram *traced; /* or NULL */
  gint64 earliest_ns;        /* that an entry can have */
  gint64 taken_ns;
  gint64 replaced_ns; /* when the process, after an exec, had another; or G_MAXINT64 */
  guint32 n_unplaced; /* as last read */
  GPtrArray *rings;   /* WeftMarkerRing */
} WeftMarkerArea;

typedef struct
{
  WeftMarkers *markers;
  WeftMarkerArea *area;
  WeftRingReader reader;
  pid_t own_tid; /* the thread of the last entry, as the program numbers it */
  pid_t tid;     /* and as we do, or 0 */
  GArray *open_spans;
  guint64 n_untold; /* lost marks of that thread that no record tells of yet */
} WeftMarkerRing;

void weft_markers_open_areas (WeftMarkers *self);
void weft_markers_close_areas (WeftMarkers *self);
void weft_markers_take_announcements (WeftMarkers *self);
/* Makes readers for the rings that the program has begun to use. */
void weft_markers_add_new_rings (WeftMarkers *self, WeftMarkerArea *area);

/* Returns: (transfer full): a reader of that ring of @area, for weft_marker_ring_ops. */
WeftMarkerRing *weft_marker_ring_new (WeftMarkers *markers, WeftMarkerArea *area, guint32 index);
void weft_marker_ring_free (gpointer ring);

extern const WeftRingOps weft_marker_ring_ops;
