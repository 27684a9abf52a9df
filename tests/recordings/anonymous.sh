# shellcheck shell=bash disable=SC2034
# Sourced by a script with the arguments BUILD FOLDER, which it starts anew in namespaces of its own, in /opt/work.
build=$(realpath "$1")
folder=$(realpath "$2")
if [[ $$ != 1 ]]; then
  exec unshare --uts --mount --cgroup --pid --fork --mount-proc "$0" "$build" "$folder"
fi

# Nothing that a recording holds may tell of this machine: not its name, its paths or its kernel's release.
hostname example
mount -t tmpfs none /opt
mkdir -p /opt/{cli,collect/api,programs,work,none}
cp "$build/cli/weft" /opt/cli/
objcopy --strip-debug "$build/collect/api/libweft.so.0" /opt/collect/api/libweft.so.0
cc -shared -fPIC -o /opt/release.so -x c - <<'END'
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>
__attribute__ ((constructor)) static void spare_targets (void) { unsetenv ("LD_PRELOAD"); }
int uname (struct utsname *system)
{
  const int result = syscall (SYS_uname, system);
  strcpy (system->release, "0.0.0");
  return result;
}
END

cd /opt/work || exit
export PATH=/opt/cli:/opt/programs:/usr/bin TZ=UTC WEFT_DEBUG_DIRS=/opt/none
unset SUDO_UID SUDO_GID
record() {
  LD_PRELOAD=/opt/release.so weft record --no-report -o "$@" >/dev/null
}
