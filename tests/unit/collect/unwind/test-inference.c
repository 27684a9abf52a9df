/* Inferred rules are held against those that the compiler wrote for a whole C library. */
#include <fcntl.h>
#include <unistd.h>

#include "collect/unwind/cfi.h"
#include "collect/unwind/inference.h"
#include "collect/unwind/instruction.h"
#include "tests/unit/collect/subject/subject.h"

#define STRIDE 7

typedef struct
{
  guint n_tried;
  guint n_same;
  guint n_wrong;
} Score;

static void
compare_rules (const WeftImage *image, WeftCfi *cfi, guint64 return_offset, Score *score)
{
  const WeftUnwindRule written = weft_cfi_rule (cfi, return_offset - 1, FALSE);
  WeftUnwindRule inferred;

  score->n_tried++;
  if (!weft_infer_rule (image, return_offset, FALSE, &inferred) || inferred.kind != written.kind)
    return;
  if (inferred.cfa_offset == written.cfa_offset && inferred.ra_offset == written.ra_offset
      && inferred.fp_offset == written.fp_offset)
    score->n_same++;
  else
    score->n_wrong++;
}

START_TEST (rules_at_calls_are_the_compilers)
{
  g_autofree char *path = subject_path ("static");
  const int fd = open (path, O_RDONLY | O_CLOEXEC);
  g_autoptr (WeftImage) image = NULL;
  Score score = { 0 };
  guint n_calls = 0;
  GElf_Shdr text;
  WeftCfi *cfi;

  weft_image_init ();
  image = weft_image_new (fd);
  close (fd);
  cfi = weft_cfi_new (image, path, 0);
  ck_assert_ptr_nonnull (gelf_getshdr (weft_image_section (image, ".text"), &text));
  for (guint64 at = text.sh_offset; at < text.sh_offset + text.sh_size;)
    {
      WeftInstruction instruction;
      WeftCodeRange function;

      if (!weft_cfi_function (cfi, at, &function))
        {
          at++;
          continue;
        }
      weft_instruction_decode (image, at, &instruction);
      ck_assert_msg (instruction.next <= function.end, "the instruction at %#lx leaves its function", at);
      if (instruction.flow == WEFT_FLOW_CALL && n_calls++ % STRIDE == 0)
        compare_rules (image, cfi, instruction.next, &score);
      at = instruction.next != 0 ? instruction.next : function.end;
    }
  weft_cfi_free (cfi);
  ck_assert_uint_gt (score.n_tried, 500);
  ck_assert_uint_gt (score.n_same, score.n_tried * 4 / 5);
  /* What is left are calls that never return. A walk checks the address that such a rule gives. */
  ck_assert_uint_le (score.n_wrong, score.n_tried / 500);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, rules_at_calls_are_the_compilers);
}
