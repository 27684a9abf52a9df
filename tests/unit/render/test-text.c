#include "render/picture/draw/label.h"
#include "render/picture/draw/svg.h"
#include "tests/unit/render/picture.h"

static const struct
{
  const char *name;
  const char *in_svg;
} hostile[] = {
  { "</desc><a b=\"&", "&lt;/desc&gt;&lt;a b=&quot;&amp;" },
  { "\033[31mred\nline", "\\x1b[31mred\\nline" },
  { "日本語の名前", "日本語の名前" },
  { "日本語\xe5\x90", "日本語\xef\xbf\xbd" },
  { "مرحبا بالعالم", "مرحبا بالعالم" },
  { "a\u0301\u0302\u0303\u0304\u0306\u0307\u0308", "a\u0301\u0302" },
  { "id=\"surface7 #image9", "id=&quot;surface7 #image9" },
};

static WeftRecording *
record_name (const char *name)
{
  g_autoptr (Builder) builder = builder_new ("names");

  weft_writer_set_text (builder->writer, WEFT_PROPERTY_COMMAND, name);
  builder_born (builder, 0, 100, name);
  builder_born (builder, 0, 101, "other");
  /* The verdict on several idle threads names none. */
  for (int tid = 100; tid <= 101; tid++)
    {
      builder_in (builder, tid * 10, tid);
      builder_block (builder, tid * 10 + 5, tid, &(BuilderWait){ "nanosleep" });
    }
  return builder_finish (builder, MS);
}

static void
assert_well_formed (const char *svg)
{
  static const GMarkupParser parser = { NULL };
  g_autoptr (GMarkupParseContext) context = g_markup_parse_context_new (&parser, 0, NULL, NULL);
  g_autoptr (GError) error = NULL;
  const char *control = svg;

  if (g_markup_parse_context_parse (context, svg, -1, &error))
    g_markup_parse_context_end_parse (context, &error);
  assert_no_error (error);
  ck_assert (g_utf8_validate (svg, -1, NULL));
  /* GMarkup lets through the control characters that XML forbids. */
  while ((guchar) *control >= ' ' || *control == '\n')
    control++;
  ck_assert_int_eq (*control, '\0');
}

/* Everything but the title and the label column must be as it is with a plain name. */
START_TEST (a_hostile_name_changes_only_its_own_label)
{
  g_autoptr (WeftRecording) plain_recording = record_name ("plain");
  g_autoptr (Picture) plain = picture_new (plain_recording, NULL, 800, "light");
  g_autoptr (WeftRecording) recording = record_name (hostile[_i].name);
  g_autoptr (Picture) picture = picture_new (recording, NULL, 800, "light");
  g_autofree char *title = g_strconcat ("<title>", hostile[_i].in_svg, NULL);
  g_autoptr (GString) titled = g_string_new ("<svg></svg>");
  const int height = cairo_image_surface_get_height (plain->image);
  int n_changed = 0;

  ck_assert_int_eq (cairo_image_surface_get_height (picture->image), height);
  for (int y = 50; y < height; y++)
    for (int x = plain->canvas->plot_left - 36; x < 800; x++)
      n_changed += image_pixel (picture->image, x, y) != image_pixel (plain->image, x, y);
  ck_assert_int_eq (n_changed, 0);
  assert_well_formed (picture->svg);
  assert_contains (picture->svg, "<title>Idle: the program is waiting for work</title>");
  weft_svg_finish (titled, hostile[_i].name, hostile[_i].name);
  assert_well_formed (titled->str);
  assert_contains (titled->str, title);
}
END_TEST

START_TEST (a_long_label_stays_inside_its_box)
{
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (800, "light", NULL);
  g_autoptr (GString) text = g_string_new (NULL);
  cairo_surface_t *image = cairo_image_surface_create (CAIRO_FORMAT_RGB24, 200, 60);
  cairo_t *cr = cairo_create (image);
  const int bottom = 20 + weft_font_line_height (WEFT_FONT_BODY);
  int n_pixels[2] = { 0 };

  while (text->len < 60000)
    g_string_append (text, hostile[_i].name);
  weft_label_draw_below (&(WeftLabel){ text->str, WEFT_FONT_BODY, 0xffffff, 100, .keep_end = TRUE }, canvas,
                         cr, 50, 20);
  cairo_surface_flush (image);
  for (int y = 0; y < 60; y++)
    for (int x = 0; x < 200; x++)
      n_pixels[x >= 48 && x < 152 && y >= 20 && y < bottom] += image_pixel (image, x, y) != 0;
  ck_assert_int_eq (n_pixels[FALSE], 0);
  ck_assert_int_gt (n_pixels[TRUE], 50);
  cairo_destroy (cr);
  cairo_surface_destroy (image);
}
END_TEST

START_TEST (the_svg_stands_alone)
{
  g_autoptr (WeftRecording) recording = record_name ("plain");
  g_autoptr (Picture) picture = picture_new (recording, NULL, 800, "dark");
  g_autofree char *size =
      g_strdup_printf ("width=\"800px\" height=\"%dpx\"", cairo_image_surface_get_height (picture->image));

  assert_contains (picture->svg, size);
  ck_assert (g_regex_match_simple ("<rect x=\"0\" y=\"0\" width=\"800\"[^>]*fill-opacity[:=\"]+1",
                                   picture->svg, 0, 0));
  ck_assert (!g_regex_match_simple ("<script|<text|font-family|href=\"(?!#|data:)", picture->svg, 0, 0));
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, a_hostile_name_changes_only_its_own_label, 0, G_N_ELEMENTS (hostile));
  tcase_add_loop_test (tests, a_long_label_stays_inside_its_box, 0, G_N_ELEMENTS (hostile));
  tcase_add_test (tests, the_svg_stands_alone);
}
