#include <math.h>

#include "tests/unit/render/picture.h"

static const char *const names[] = { "light", "dark" };

/* How much red, green and blue count towards brightness: in greyscale, and roughly for eyes that lack the
 * long-wave or the medium-wave cone. */
static const double eyes[][3] = { { 0.2126, 0.7152, 0.0722 }, { 0.11, 0.82, 0.07 }, { 0.28, 0.66, 0.06 } };

static double
linear (WeftColor color, int shift)
{
  const double value = (color >> shift & 0xff) / 255.0;

  return value <= 0.04045 ? value / 12.92 : pow ((value + 0.055) / 1.055, 2.4);
}

static double
luminance (WeftColor color, const double eye[3])
{
  return eye[0] * linear (color, 16) + eye[1] * linear (color, 8) + eye[2] * linear (color, 0);
}

/* In CIE L*, which runs from 0 to 100. */
static double
lightness_gap (WeftColor a, WeftColor b, const double eye[3])
{
  return 116 * fabs (cbrt (luminance (a, eye)) - cbrt (luminance (b, eye)));
}

/* The same measure along blue, which red-green colour blindness spares. */
static double
blue_gap (WeftColor a, WeftColor b)
{
  return lightness_gap (a, b, (const double[]){ 0, 0, 1 });
}

START_TEST (states_of_one_shape_differ_without_red_and_green)
{
  WeftTheme theme;

  ck_assert (weft_theme_load (&theme, names[_i], NULL));
  for (WeftStateColor a = 0; a < WEFT_N_STATE_COLORS; a++)
    for (WeftStateColor b = 0; b < a && !weft_state_color_is_hatched (a); b++)
      if (weft_state_color_is_thin (a) == weft_state_color_is_thin (b))
        {
          const WeftColor first = theme.state[a];
          const WeftColor second = theme.state[b];

          ck_assert_msg (lightness_gap (first, second, eyes[0]) >= 8, "%s and %s are alike in greyscale",
                         weft_state_color_words[a].name, weft_state_color_words[b].name);
          for (gsize eye = 1; eye < G_N_ELEMENTS (eyes); eye++)
            ck_assert_msg (hypot (lightness_gap (first, second, eyes[eye]), blue_gap (first, second)) >= 12,
                           "%s and %s are alike to eye %zu", weft_state_color_words[a].name,
                           weft_state_color_words[b].name, eye);
        }
}
END_TEST

START_TEST (threads_on_a_cpu_differ_without_red_and_green)
{
  WeftColor colors[WEFT_N_THREAD_COLORS + 2];
  WeftTheme theme;

  ck_assert (weft_theme_load (&theme, names[_i], NULL));
  memcpy (colors, theme.thread, sizeof theme.thread);
  colors[WEFT_N_THREAD_COLORS] = theme.other_threads;
  colors[WEFT_N_THREAD_COLORS + 1] = theme.idle_cpu;
  for (gsize a = 0; a < G_N_ELEMENTS (colors); a++)
    for (gsize b = 0; b < a; b++)
      for (gsize eye = 1; eye < G_N_ELEMENTS (eyes); eye++)
        ck_assert_msg (
            hypot (lightness_gap (colors[a], colors[b], eyes[eye]), blue_gap (colors[a], colors[b])) >= 12,
            "#%06x and #%06x are alike to eye %zu", colors[a], colors[b], eye);
}
END_TEST

START_TEST (text_has_the_contrast_that_wcag_asks)
{
  WeftTheme theme;

  ck_assert (weft_theme_load (&theme, names[_i], NULL));
  for (int i = 0; i < 3; i++)
    {
      const double ink =
          luminance ((WeftColor[]){ theme.text, theme.muted, theme.warning }[i], eyes[0]) + 0.05;
      const double paper = luminance (theme.background, eyes[0]) + 0.05;

      ck_assert_double_ge (MAX (ink / paper, paper / ink), 4.5);
    }
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, states_of_one_shape_differ_without_red_and_green, 0, G_N_ELEMENTS (names));
  tcase_add_loop_test (tests, threads_on_a_cpu_differ_without_red_and_green, 0, G_N_ELEMENTS (names));
  tcase_add_loop_test (tests, text_has_the_contrast_that_wcag_asks, 0, G_N_ELEMENTS (names));
}
