/* What syscalls.bpf.c and the collector share. None of it is stored. */
#pragma once

#include "collect/engines/bpf/abi.h"

#define WEFT_SYSCALLS_ASKED_BYTES 1024

typedef enum
{
  WEFT_SYSCALLS_FILES = 1,
  WEFT_SYSCALLS_SOCKETS = 2,
  WEFT_SYSCALLS_OPENS = 4,
  WEFT_SYSCALLS_UNMAPS = 8,
} WeftSyscallsSubject;

typedef enum
{
  WEFT_OPERATION_NONE,
  WEFT_OPERATION_OPEN,
  WEFT_OPERATION_READ,
  WEFT_OPERATION_WRITE,
  WEFT_OPERATION_SYNC,
  WEFT_OPERATION_CLOSE,
  WEFT_OPERATION_CONNECT,
  WEFT_OPERATION_ACCEPT,
  WEFT_OPERATION_UNMAP,
  WEFT_N_OPERATIONS
} WeftOperation;

typedef enum
{
  WEFT_FORM_PLAIN,
  WEFT_FORM_PATH,     /* `other` is the argument with a path */
  WEFT_FORM_ADDRESS,  /* with a socket address */
  WEFT_FORM_MESSAGE,  /* with a struct msghdr */
  WEFT_FORM_MESSAGES, /* with an array of struct mmsghdr */
  WEFT_FORM_COPY,     /* with the descriptor that a read is written to */
} WeftSyscallForm;

typedef struct
{
  __u8 operation;
  __u8 descriptor; /* which argument it is */
  __u8 form;
  __u8 other;
} WeftSyscallRule;

/* It is cut after the file's path, and an open is followed by the path that was asked for. */
typedef struct
{
  __u64 time_ns;
  __u64 latency_ns;
  __s64 result;
  __u64 start, size; /* of an unmapping, whose result is the executable pages that went */
  __u32 tid;
  __u16 operation;
  __u16 has_file;
  WeftBpfFile file;
} WeftSyscallEvent;

typedef struct
{
  WeftSyscallRule rules[WEFT_BPF_MAX_CALLS];
  __u32 pid_namespace; /* its inode, or 0 for the first */
  __u32 wants_sockets; /* or else files */
  __u64 wake_bytes;
  __u64 n_lost;
} WeftSyscallsShared;
