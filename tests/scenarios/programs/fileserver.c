/* fileserver MOUNT FOLDER: serves the files of FOLDER at MOUNT through FUSE, with no cache of names, and
 * tells "ready". It obeys each byte of standard input, tells "did" and how many it has obeyed, and ends with
 * the input: s  stops taking requests, like a server that is down; a signal can still kill whoever waits h
 * takes requests and never answers, like sshfs on a dead network; nothing can kill whoever waits r  answers
 * new requests again */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fuse.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "tests/scenarios/programs/common.h"

#define MAX_NODES 64
#define MAX_READ_BYTES (128 << 10)

static int device, folder;
static char names[MAX_NODES][NAME_MAX + 1] = { [FUSE_ROOT_ID] = "." };

static void
reply (const struct fuse_in_header *request, int code, const void *body, size_t size)
{
  struct fuse_out_header header = { sizeof header + (code == 0 ? size : 0), -code, request->unique };
  const struct iovec parts[] = { { &header, sizeof header }, { (void *) body, header.len - sizeof header } };

  REQUIRE (writev (device, parts, N_ITEMS (parts)) >= 0 || errno == ENOENT);
}

static int
describe (uint64_t node, struct fuse_attr *attr)
{
  struct stat info;

  if (fstatat (folder, names[node], &info, 0) != 0)
    return errno;
  *attr = (struct fuse_attr){ .ino = node,
                              .size = info.st_size,
                              .mtime = info.st_mtim.tv_sec,
                              .mtimensec = info.st_mtim.tv_nsec,
                              .mode = info.st_mode,
                              .nlink = 1 };
  return 0;
}

static void
look_up (const struct fuse_in_header *request, const char *name)
{
  struct fuse_entry_out entry = { .nodeid = FUSE_ROOT_ID };

  while (names[entry.nodeid][0] != '\0' && strcmp (names[entry.nodeid], name) != 0)
    REQUIRE (++entry.nodeid < MAX_NODES);
  snprintf (names[entry.nodeid], sizeof names[0], "%.*s", NAME_MAX, name);
  reply (request, describe (entry.nodeid, &entry.attr), &entry, sizeof entry);
}

static void
read_file (const struct fuse_in_header *request, const struct fuse_read_in *wanted)
{
  static char bytes[MAX_READ_BYTES];
  const int fd = openat (folder, names[request->nodeid], O_RDONLY);
  const ssize_t size =
      pread (fd, bytes, wanted->size < sizeof bytes ? wanted->size : sizeof bytes, (off_t) wanted->offset);

  reply (request, size < 0 ? EIO : 0, bytes, size);
  close (fd);
}

static void
answer (const struct fuse_in_header *request)
{
  const struct fuse_init_out terms = { .major = FUSE_KERNEL_VERSION,
                                       .minor = 31,
                                       .max_readahead = MAX_READ_BYTES,
                                       .flags = FUSE_ASYNC_READ | FUSE_AUTO_INVAL_DATA };
  const struct fuse_open_out opened = { .open_flags = FOPEN_KEEP_CACHE };
  struct fuse_attr_out described = { 0 };

  if (request->opcode == FUSE_INIT)
    reply (request, 0, &terms, sizeof terms);
  else if (request->opcode == FUSE_LOOKUP)
    look_up (request, (const char *) (request + 1));
  else if (request->opcode == FUSE_GETATTR)
    reply (request, describe (request->nodeid, &described.attr), &described, sizeof described);
  else if (request->opcode == FUSE_OPEN)
    reply (request, 0, &opened, sizeof opened);
  else if (request->opcode == FUSE_READ)
    read_file (request, (const struct fuse_read_in *) (request + 1));
  else if (request->opcode != FUSE_FORGET && request->opcode != FUSE_BATCH_FORGET
           && request->opcode != FUSE_INTERRUPT)
    reply (request, ENOSYS, NULL, 0);
}

int
main (int argc, char **argv)
{
  static uint64_t request[(16 << 10) / sizeof (uint64_t)];
  char options[128];
  char order = 'r';
  int n_orders = 0;

  REQUIRE (argc == 3);
  device = open ("/dev/fuse", O_RDWR | O_NONBLOCK);
  folder = open (argv[2], O_PATH);
  snprintf (options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
  REQUIRE (mount ("fileserver", argv[1], "fuse", 0, options) == 0);
  tell ("ready %d", getpid ());
  for (;;)
    {
      struct pollfd fds[] = { { STDIN_FILENO, POLLIN, 0 }, { order != 's' ? device : -1, POLLIN, 0 } };

      poll (fds, N_ITEMS (fds), -1);
      if (fds[0].revents != 0)
        {
          if (read (STDIN_FILENO, &order, 1) != 1)
            return EXIT_SUCCESS;
          tell ("did-%d %c", ++n_orders, order);
        }
      else if (read (device, request, sizeof request) > 0 && order == 'r')
        answer ((const struct fuse_in_header *) request);
    }
}
