#include "collect/symbols/spin-loops.h"
#include "tests/unit/support.h"

#define CODE(text) text, sizeof (text) - 1

static const struct
{
  const char *code;
  gsize size;
  gsize offset;
  WeftSpinLoop loop;
} loops[] = {
  /* mov eax, edx; xchg [rip+16], al; test al, al; jne; ret */
  { CODE ("\x89\xd0\x86\x05\x10\0\0\0\x84\xc0\x75\xf4\xc3"), 8, WEFT_LOOP_TRIES },
  { CODE ("\x89\xd0\x86\x05\x10\0\0\0\x84\xc0\x75\xf4\xc3"), 12, WEFT_LOOP_NONE },
  /* xor eax, eax; lock cmpxchg [rdi], edx; jne */
  { CODE ("\x31\xc0\xf0\x0f\xb1\x17\x75\xf8"), 6, WEFT_LOOP_TRIES },
  /* The same with lea edx, [rax+1], which makes it a counter. */
  { CODE ("\x8d\x50\x01\xf0\x0f\xb1\x17\x75\xf7"), 7, WEFT_LOOP_NONE },
  /* mov eax, [rdi]; test eax, eax; je */
  { CODE ("\x8b\x07\x85\xc0\x74\xfa"), 2, WEFT_LOOP_WAITS },
  /* mov r8, [r8+8]; test r8, r8; jne */
  { CODE ("\x4d\x8b\x40\x08\x4d\x85\xc0\x75\xf7"), 4, WEFT_LOOP_NONE },
  /* add rdi, 1; cmp byte [rdi], 0; jne */
  { CODE ("\x48\x83\xc7\x01\x80\x3f\0\x75\xf7"), 7, WEFT_LOOP_NONE },
  /* pause; cmp dword [rdi], 0; jne */
  { CODE ("\xf3\x90\x83\x3f\0\x75\xf9"), 2, WEFT_LOOP_WAITS },
  { CODE ("\xf3\x90\x83\x3f\0\x75\xf9"), 5, WEFT_LOOP_TRIES_THEN_PAUSES },
  /* lock dec dword [rdi]; jne over ret; ret; pause; cmp dword [rdi], 0; jg to the start; jmp to pause */
  { CODE ("\xf0\xff\x0f\x75\x01\xc3\xf3\x90\x83\x3f\0\x7f\xf3\xeb\xf7"), 3, WEFT_LOOP_TRIES_THEN_PAUSES },
  { CODE ("\xf0\xff\x0f\x75\x01\xc3\xf3\x90\x83\x3f\0\x7f\xf3\xeb\xf7"), 8, WEFT_LOOP_WAITS },
  /* nop; pause; ret */
  { CODE ("\x90\xf3\x90\xc3"), 0, WEFT_LOOP_NONE },
  /* Jumps to itself, out of the code, and one that is cut short. */
  { CODE ("\xeb\xfe"), 0, WEFT_LOOP_NONE },
  { CODE ("\x8b\x07\xe9\0\0\0\x80"), 0, WEFT_LOOP_NONE },
  { CODE ("\x8b\x07\x0f\x84"), 0, WEFT_LOOP_NONE },
  /* Every instruction is a branch. */
  { CODE ("\x74\0\x74\0\x74\0\x74\0\x74\0\x74\0\x74\0\x74\0\x74\0\x74\0\x74\0\x74\0"), 0, WEFT_LOOP_NONE },
};

START_TEST (only_a_loop_that_computes_nothing_spins)
{
  ck_assert_int_eq (weft_spin_loop_find ((const guint8 *) loops[_i].code, loops[_i].size, loops[_i].offset),
                    loops[_i].loop);
}
END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, only_a_loop_that_computes_nothing_spins, 0, G_N_ELEMENTS (loops));
}
