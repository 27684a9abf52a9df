#include "tests/unit/render/picture.h"

#include "render/picture/draw/strip.h"

Picture *
picture_new (WeftRecording *recording, const WeftFilter *filter, int width, const char *theme)
{
  return picture_of_view (&weft_report_view, recording, filter, width, theme);
}

Picture *
picture_of_view (const WeftView *view, WeftRecording *recording, const WeftFilter *filter, int width,
                 const char *theme)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (WeftTimeline) timeline =
      weft_timeline_new (recording, filter != NULL ? filter : &WEFT_FILTER_ALL, &error);
  g_autoptr (WeftDiagnosis) diagnosis = timeline != NULL ? weft_diagnosis_new (timeline, &error) : NULL;
  g_autoptr (WeftPage) page = NULL;
  g_autofree char *png_path = scratch_path ("picture.png");
  g_autofree char *svg_path = scratch_path ("picture.svg");
  Picture *self = g_new0 (Picture, 1);
  char *png;
  gsize size;

  assert_no_error (error);
  self->canvas = weft_canvas_new (width, theme, &error);
  assert_no_error (error);
  page = view->lay_out (diagnosis, self->canvas, &error);
  assert_no_error (error);
  ck_assert (weft_page_save (page, png_path, NULL) && weft_page_save (page, svg_path, NULL));

  ck_assert (g_file_get_contents (png_path, &png, &size, NULL));
  ck_assert (g_file_get_contents (svg_path, &self->svg, NULL, NULL));
  self->png = g_bytes_new_take (png, size);
  self->image = cairo_image_surface_create_from_png (png_path);
  ck_assert_int_eq (cairo_image_surface_get_width (self->image), width);
  return self;
}

void
picture_free (Picture *self)
{
  weft_canvas_free (self->canvas);
  cairo_surface_destroy (self->image);
  g_bytes_unref (self->png);
  g_free (self->svg);
  g_free (self);
}

WeftColor
image_pixel (cairo_surface_t *image, int x, int y)
{
  const guchar *row =
      cairo_image_surface_get_data (image) + (gsize) y * cairo_image_surface_get_stride (image);

  return ((const guint32 *) row)[x] & 0xffffff;
}

void
image_shares (cairo_surface_t *image, const WeftTheme *theme, cairo_rectangle_int_t box,
              double shares[WEFT_N_STATE_COLORS])
{
  cairo_surface_flush (image);
  memset (shares, 0, WEFT_N_STATE_COLORS * sizeof *shares);
  for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
    {
      int n_pixels = 0;

      for (int y = box.y; y < box.y + box.height; y++)
        for (int x = box.x; x < box.x + box.width; x++)
          n_pixels +=
              image_pixel (image, x, y) == theme->state[color]
              || (weft_state_color_is_hatched (color) && image_pixel (image, x, y) == theme->hatching[color]);
      shares[color] = (double) n_pixels * (weft_state_color_is_thin (color) ? WEFT_THIN_DIVISOR : 1)
                      / box.width / box.height;
    }
}

static gboolean
row_has_states (const Picture *self, int y)
{
  for (int x = 0; x < self->canvas->plot_width; x++)
    for (WeftStateColor color = 0; color < WEFT_N_STATE_COLORS; color++)
      if (!weft_state_color_is_hatched (color) && !weft_state_color_is_thin (color)
          && image_pixel (self->image, self->canvas->plot_left + x, y) == self->canvas->theme.state[color])
        return TRUE;
  return FALSE;
}

cairo_rectangle_int_t
picture_find_band (const Picture *self, int index)
{
  cairo_rectangle_int_t band = { self->canvas->plot_left, 0, self->canvas->plot_width, 0 };

  for (int y = 0; y < cairo_image_surface_get_height (self->image); y++)
    if (row_has_states (self, y))
      band.y = y - band.height++;
    else if (band.height > 0 && index-- == 0)
      return band;
    else
      band.height = 0;
  ck_abort_msg ("the picture has too few bands");
}

void
builder_enter (Builder *builder, gint64 time_ns, int tid, WeftState state)
{
  static const char *const calls[WEFT_N_STATES] = {
    [WEFT_STATE_SYNC] = "futex",      [WEFT_STATE_IO] = "fsync",
    [WEFT_STATE_SLEEP] = "nanosleep", [WEFT_STATE_MEMORY] = WEFT_SYSCALL_PAGE_FAULT,
    [WEFT_STATE_POLL] = "epoll_wait",
  };

  if (calls[state] != NULL)
    builder_block (builder, time_ns, tid, &(BuilderWait){ .syscall = calls[state] });
  else
    builder_out (builder, time_ns, tid,
                 state == WEFT_STATE_READY ? WEFT_SCHED_PREEMPTED : WEFT_SCHED_STOPPED);
}
