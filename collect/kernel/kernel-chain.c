#include "collect/kernel/kernel-chain.h"

#include <stdio.h>
#include <string.h>

#include "collect/kernel/syscalls.h"

typedef enum
{
  CLUE_CALL,
  CLUE_FAULT,
  CLUE_FILE_TYPE,
  CLUE_BACKLOG,
  CLUE_SOFTIRQ_BY_TASK,
  CLUE_SCHEDULE,
  CLUE_FREEZER, /* where it calls the scheduler itself */
} ClueKind;

typedef struct
{
  const char *symbol;
  ClueKind kind;
  const char *call;
  WeftFileType file_type;
} Clue;

static const char *const entry_prefixes[] = { "__x64_sys_", "__arm64_sys_", "__do_sys_",
                                              "__se_sys_",  "__sys_",       "ksys_" };

/* A call's entry function often jumps to its worker and so is not on the chain. These stand in for it. */
static const Clue clues[] = {
  { "do_futex", CLUE_CALL, "futex" },
  { "do_readv", CLUE_CALL, "readv" },
  { "do_writev", CLUE_CALL, "writev" },
  { "do_preadv", CLUE_CALL, "preadv" },
  { "do_pwritev", CLUE_CALL, "pwritev" },
  { "do_fsync", CLUE_CALL, "fsync" },
  { "do_sendfile", CLUE_CALL, "sendfile" },
  { "do_recvmmsg", CLUE_CALL, "recvmmsg" },
  { "do_epoll_wait", CLUE_CALL, "epoll_pwait" },
  { "do_sys_poll", CLUE_CALL, "ppoll" },
  { "do_restart_poll", CLUE_CALL, "poll" },
  { "core_sys_select", CLUE_CALL, "pselect6" },
  { "kernel_wait4", CLUE_CALL, "wait4" },
  { "kernel_clone", CLUE_CALL, "clone" },
  { "do_execveat_common", CLUE_CALL, "execve" },
  { "do_exit", CLUE_CALL, "exit" },
  { "hrtimer_nanosleep", CLUE_CALL, "clock_nanosleep" },
  { "do_sched_yield", CLUE_CALL, "sched_yield" },
  { "do_sigtimedwait", CLUE_CALL, "rt_sigtimedwait" },
  { "sigsuspend", CLUE_CALL, "rt_sigsuspend" },
  { "do_semtimedop", CLUE_CALL, "semtimedop" },
  { "do_msgrcv", CLUE_CALL, "msgrcv" },
  { "do_msgsnd", CLUE_CALL, "msgsnd" },
  { "do_sys_openat2", CLUE_CALL, "openat" },
  { "do_unlinkat", CLUE_CALL, "unlinkat" },
  { "do_renameat2", CLUE_CALL, "renameat2" },
  { "do_mkdirat", CLUE_CALL, "mkdirat" },
  { "vm_mmap_pgoff", CLUE_CALL, "mmap" },
  { "__vm_munmap", CLUE_CALL, "munmap" },
  { "do_mprotect_pkey", CLUE_CALL, "mprotect" },
  { "do_madvise", CLUE_CALL, "madvise" },

  { "exc_page_fault", CLUE_FAULT },
  { "do_mem_abort", CLUE_FAULT },

  { "pipe_read", CLUE_FILE_TYPE, NULL, WEFT_FILE_PIPE },
  { "pipe_write", CLUE_FILE_TYPE, NULL, WEFT_FILE_PIPE },
  { "anon_pipe_read", CLUE_FILE_TYPE, NULL, WEFT_FILE_PIPE },
  { "anon_pipe_write", CLUE_FILE_TYPE, NULL, WEFT_FILE_PIPE },
  { "sock_read_iter", CLUE_FILE_TYPE, NULL, WEFT_FILE_SOCKET },
  { "sock_write_iter", CLUE_FILE_TYPE, NULL, WEFT_FILE_SOCKET },
  { "n_tty_read", CLUE_FILE_TYPE, NULL, WEFT_FILE_TERMINAL },
  { "n_tty_write", CLUE_FILE_TYPE, NULL, WEFT_FILE_TERMINAL },
  { "filemap_read", CLUE_FILE_TYPE, NULL, WEFT_FILE_REGULAR },
  { "generic_perform_write", CLUE_FILE_TYPE, NULL, WEFT_FILE_REGULAR },
  { "iomap_file_buffered_write", CLUE_FILE_TYPE, NULL, WEFT_FILE_REGULAR },
  { "iomap_dio_rw", CLUE_FILE_TYPE, NULL, WEFT_FILE_REGULAR },
  { "vfs_fsync_range", CLUE_FILE_TYPE, NULL, WEFT_FILE_REGULAR },

  { "process_backlog", CLUE_BACKLOG },
  { "__local_bh_enable_ip", CLUE_SOFTIRQ_BY_TASK },

  { "schedule", CLUE_SCHEDULE },
  { "__refrigerator", CLUE_FREEZER },
  { "do_freezer_trap", CLUE_FREEZER },
  { "get_signal", CLUE_FREEZER },
};

typedef struct
{
  guint64 start;
  guint64 end;
  ClueKind kind;
  int value;
} Symbol;

struct WeftKernelSymbols
{
  GArray *symbols; /* only those that are clues, by address */
};

static gboolean
classify (const Clue *clue, const char *name, Symbol *symbol)
{
  const char *call = clue != NULL ? clue->call : NULL;

  symbol->kind = clue != NULL ? clue->kind : CLUE_CALL;
  for (gsize i = 0; i < G_N_ELEMENTS (entry_prefixes) && call == NULL; i++)
    if (g_str_has_prefix (name, entry_prefixes[i]))
      call = name + strlen (entry_prefixes[i]);
  if (call != NULL)
    symbol->value = weft_syscall_number (call);
  else if (clue != NULL)
    symbol->value = clue->file_type;
  return (call != NULL || clue != NULL) && symbol->value >= 0;
}

/* The core kernel comes first and in address order, so each symbol ends where a later one starts. */
static void
read_symbols (WeftKernelSymbols *self, FILE *file, GHashTable *by_name)
{
  Symbol pending = { 0 };
  char line[1024];

  while (fgets (line, sizeof line, file) != NULL && strchr (line, '\t') == NULL)
    {
      char *name;
      Symbol next = { .start = g_ascii_strtoull (line, &name, 16) };

      if (pending.start != 0 && next.start > pending.start)
        {
          pending.end = next.start;
          g_array_append_val (self->symbols, pending);
          pending.start = 0;
        }
      if (strlen (name) <= strlen (" t "))
        continue;
      name += strlen (" t ");
      name[strcspn (name, ".\n")] = '\0';
      if (classify (g_hash_table_lookup (by_name, name), name, &next))
        pending = next;
    }
}

WeftKernelSymbols *
weft_kernel_symbols_new (const char *path)
{
  g_autoptr (GHashTable) by_name = g_hash_table_new (g_str_hash, g_str_equal);
  FILE *file = fopen (path, "re");
  WeftKernelSymbols *self;

  if (file == NULL)
    return NULL;
  for (gsize i = 0; i < G_N_ELEMENTS (clues); i++)
    g_hash_table_insert (by_name, (gpointer) clues[i].symbol, (gpointer) &clues[i]);
  self = g_new0 (WeftKernelSymbols, 1);
  self->symbols = g_array_new (FALSE, FALSE, sizeof (Symbol));
  read_symbols (self, file, by_name);
  (void) fclose (file);
  if (self->symbols->len == 0)
    g_clear_pointer (&self, weft_kernel_symbols_free);
  return self;
}

void
weft_kernel_symbols_free (WeftKernelSymbols *self)
{
  if (self == NULL)
    return;
  g_array_unref (self->symbols);
  g_free (self);
}

static int
compare_address (const void *key, const void *item)
{
  const guint64 address = *(const guint64 *) key;
  const Symbol *symbol = item;

  return address < symbol->start ? -1 : address >= symbol->end;
}

WeftKernelChain
weft_kernel_chain_read (const WeftKernelSymbols *self, const guint64 *addresses, gsize depth)
{
  WeftKernelChain chain = { .call = WEFT_CALL_UNKNOWN };
  gboolean in_backlog = FALSE;
  gsize scheduler_caller = G_MAXSIZE;

  /* The outermost clue decides: a fault inside a read is that read. */
  for (gsize i = 0; self != NULL && i < depth; i++)
    {
      const guint64 inside_call = addresses[i] - 1;
      const Symbol *symbol =
          bsearch (&inside_call, self->symbols->data, self->symbols->len, sizeof *symbol, compare_address);

      if (symbol == NULL)
        continue;
      if (symbol->kind == CLUE_CALL || symbol->kind == CLUE_FAULT)
        chain.call = symbol->kind == CLUE_CALL ? symbol->value : WEFT_CALL_NONE;
      else if (symbol->kind == CLUE_FILE_TYPE)
        chain.file_type = symbol->value;
      else if (symbol->kind == CLUE_SCHEDULE)
        scheduler_caller = i + 1;
      chain.is_frozen |= symbol->kind == CLUE_FREEZER && i == scheduler_caller;
      in_backlog |= symbol->kind == CLUE_BACKLOG;
      chain.is_loopback |= in_backlog && symbol->kind == CLUE_SOFTIRQ_BY_TASK;
    }
  return chain;
}

WeftKernelChain
weft_kernel_chain_of_function (const char *function)
{
  g_autofree char *name = g_strndup (function, strcspn (function, "."));
  WeftKernelChain chain = { .call = WEFT_CALL_UNKNOWN };
  const Clue *clue = NULL;
  Symbol symbol = { 0 };

  for (gsize i = 0; i < G_N_ELEMENTS (clues); i++)
    if (strcmp (name, clues[i].symbol) == 0)
      clue = &clues[i];
  if (!classify (clue, name, &symbol))
    return chain;
  if (symbol.kind == CLUE_CALL || symbol.kind == CLUE_FAULT)
    chain.call = symbol.kind == CLUE_CALL ? symbol.value : WEFT_CALL_NONE;
  else if (symbol.kind == CLUE_FILE_TYPE)
    chain.file_type = symbol.value;
  return chain;
}
