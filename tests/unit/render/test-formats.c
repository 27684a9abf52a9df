/* Every view in every format, read by other people's programs. */
#include <stdio.h>
#include <unistd.h>

#include "render/html/html.h"
#include "tests/unit/render/relay.h"

#define N_WITHOUT_CJK 4

static const char *const hostile[] = {
  "</desc><a b=\"&", "<script>x", "\033[31mred\nline", "]]>--\xef\xbf\xbf", "日本語の名前", "日本語\xe5\x90",
};

/* Threads pass a lock around, and everything bears the first @n_threads of those names. */
static WeftRecording *
record_hostile_names (int n_threads)
{
  g_autoptr (Builder) builder = builder_new ("names");
  g_autofree char *all = g_strjoin (" ", hostile[0], hostile[1], hostile[2], hostile[n_threads - 2],
                                    hostile[n_threads - 1], NULL);
  g_autofree char *stack = g_strdup_printf ("libc.so.6!pthread_mutex_lock < %s@%s:7 < main", all, hostile[1]);
  const BuilderWait wait = { "futex", stack, .address = 0x1000, .symbol = all };

  weft_writer_set_text (builder->writer, WEFT_PROPERTY_COMMAND, all);
  weft_writer_set_text (builder->writer, WEFT_PROPERTY_HOST, all);
  for (int i = 0; i < n_threads; i++)
    builder_born (builder, 0, 100 + i, hostile[i]);
  builder_in (builder, US, 100);
  for (int i = 1; i < n_threads; i++)
    {
      builder->cpu = 1;
      builder_in (builder, 10 * US * i, 100 + i);
      builder_block (builder, 10 * US * i + US, 100 + i, &wait);
    }
  for (int turn = 1; turn < 24; turn++)
    {
      const int holder = 100 + (turn - 1) % n_threads;
      const int next = 100 + turn % n_threads;

      builder->cpu = 0;
      builder_sample (builder, 20 * MS * turn - MS, holder, stack);
      builder_wake (builder, 20 * MS * turn, next, holder, stack);
      builder_block (builder, 20 * MS * turn + US, holder, &wait);
      builder_in (builder, 20 * MS * turn + 2 * US, next);
    }
  return builder_finish (builder, 480 * MS);
}

/* Runs in the scratch folder. A complaint fails the test, and a missing program skips it. */
static void
assert_accepted (const char *line)
{
  g_autofree char *folder = scratch_path (".");
  g_auto (GStrv) argv = g_strsplit (line, " ", -1);
  g_autofree char *program = g_find_program_in_path (argv[0]);
  g_autofree char *complaint = NULL;
  int status;

  if (program == NULL)
    {
      dprintf (STDOUT_FILENO, "SKIP: %s is not installed\n", argv[0]);
      _exit (EXIT_SUCCESS);
    }
  ck_assert (
      g_spawn_sync (folder, argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, &complaint, &status, NULL));
  ck_assert_msg (status == 0, "%s: %.1000s", line, complaint);
}

/* @name ends in .html, or in the format of a page. */
static GString *
save (WeftRecording *recording, const WeftView *view, const char *theme, const char *name)
{
  g_autoptr (WeftTimeline) timeline = weft_timeline_new (recording, &WEFT_FILTER_ALL, NULL);
  g_autoptr (WeftDiagnosis) diagnosis = weft_diagnosis_new (timeline, NULL);
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (WEFT_MIN_WIDTH, theme, NULL);
  g_autoptr (WeftPage) page =
      g_str_has_suffix (name, ".html") ? NULL : view->lay_out (diagnosis, canvas, NULL);
  g_autofree char *path = scratch_path (name);
  g_autofree char *bytes = NULL;
  gsize size;

  ck_assert (page != NULL ? weft_page_save (page, path, NULL)
                          : weft_html_save (diagnosis, view, canvas, TRUE, path, NULL));
  ck_assert (g_file_get_contents (path, &bytes, &size, NULL));
  return g_string_new_len (bytes, (gssize) size);
}

START_TEST (hostile_names_give_a_whole_png_and_a_valid_svg)
{
  g_autoptr (WeftRecording) recording = record_hostile_names (G_N_ELEMENTS (hostile));
  g_autoptr (Picture) picture = picture_of_view (weft_views[_i], recording, NULL, 800, "light");
  g_autofree char *path = scratch_path ("converted.png");
  cairo_surface_t *converted;

  ck_assert_int_eq (cairo_surface_status (picture->image), CAIRO_STATUS_SUCCESS);
  ck_assert (!g_regex_match_simple ("<script|<text|font-family|href=\"(?!#|data:)", picture->svg, 0, 0));
  assert_accepted ("xmllint --noout picture.svg");
  assert_accepted ("rsvg-convert -o converted.png picture.svg");
  converted = cairo_image_surface_create_from_png (path);
  ck_assert_int_eq (cairo_image_surface_get_width (converted), 800);
  ck_assert_int_eq (cairo_image_surface_get_height (converted),
                    cairo_image_surface_get_height (picture->image));
  ck_assert_uint_eq (image_pixel (converted, 799, cairo_image_surface_get_height (converted) - 1),
                     picture->canvas->theme.background);
  cairo_surface_destroy (converted);
}
END_TEST

START_TEST (a_pdf_has_no_date_and_the_same_bytes_each_time)
{
  /* Cairo 1.16 leaks when it embeds a CJK font, which would fail the run under LeakSanitizer. */
  g_autoptr (WeftRecording) recording = record_hostile_names (N_WITHOUT_CJK);
  g_autoptr (GString) first = save (recording, weft_views[_i], "light", "first.pdf");
  g_autoptr (GString) second = save (recording, weft_views[_i], "light", "second.PDF");

  ck_assert (g_str_has_prefix (first->str, "%PDF-"));
  ck_assert_str_eq (first->str + first->len - 6, "%%EOF\n");
  ck_assert_ptr_null (memmem (first->str, first->len, "Date", 4));
  ck_assert (g_string_equal (first, second));
}
END_TEST

/* tests/page/ has the rest, in a browser. */
START_TEST (html_has_the_theme_and_the_names_as_text)
{
  g_autoptr (WeftRecording) recording = record_hostile_names (G_N_ELEMENTS (hostile));
  g_autoptr (GString) html = save (recording, &weft_cores_view, "dark", "page.html");
  g_autoptr (GString) again = save (recording, &weft_cores_view, "dark", "page.html");

  ck_assert (g_string_equal (html, again));
  assert_contains (html->str, "<html lang=\"en\" data-theme=\"dark\">");
  assert_contains (html->str, "<h2>Locks</h2>");
  assert_contains (html->str, "&lt;/desc&gt;&lt;a b=");
  ck_assert (!g_regex_match_simple ("<script>|<a b|\033", html->str, 0, 0));
}
END_TEST

static int
measure_tower (const WeftSection *section, const WeftCanvas *canvas)
{
  return WEFT_MAX_WIDTH + 1;
}

static void
draw_tower (const WeftSection *section, const WeftCanvas *canvas, cairo_t *cr)
{
  weft_color_fill_box (canvas->theme.text, cr, 0, 0, 1, WEFT_MAX_WIDTH);
}

static void
free_tower (WeftSection *section)
{
  g_free (section);
}

START_TEST (an_image_that_cannot_be_made_is_an_error_and_no_file)
{
  static const WeftSectionOps ops = { measure_tower, draw_tower, NULL, free_tower };
  g_autoptr (WeftCanvas) canvas = weft_canvas_new (WEFT_MAX_WIDTH, "light", NULL);
  g_autoptr (WeftPage) page = weft_page_new (canvas, "tower");
  g_autofree char *path = scratch_path ("tower.png");
  g_autoptr (GError) error = NULL;
  WeftSection *tower = g_new (WeftSection, 1);

  tower->ops = &ops;
  weft_page_add (page, tower);
  ck_assert (!weft_page_save (page, path, &error));
  assert_contains (error->message, "32767 by 32768 px");
  ck_assert (!g_file_test (path, G_FILE_TEST_EXISTS));
}
END_TEST

START_TEST (html_names_the_owner_of_an_abandoned_lock)
{
  g_autoptr (Builder) builder = relay_begin (2);
  g_autoptr (WeftRecording) recording = NULL;
  g_autoptr (GString) html = NULL;

  relay_block (builder, 100 * MS, 100, "lock", 64, 101);
  builder_exit (builder, 200 * MS, 101);
  recording = builder_finish (builder, 1000 * MS);
  html = save (recording, weft_views[0], "light", "abandoned.html");
  assert_contains (html->str, "<p>worker-0 (100) waits for lock, held by worker-1 (101):</p>");
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, html_names_the_owner_of_an_abandoned_lock);
  int n_views = 0;

  while (weft_views[n_views] != NULL)
    n_views++;
  tcase_add_loop_test (tests, hostile_names_give_a_whole_png_and_a_valid_svg, 0, n_views);
  tcase_add_loop_test (tests, a_pdf_has_no_date_and_the_same_bytes_each_time, 0, n_views);
  tcase_add_test (tests, html_has_the_theme_and_the_names_as_text);
  tcase_add_test (tests, an_image_that_cannot_be_made_is_an_error_and_no_file);
}
