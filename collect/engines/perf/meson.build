collect_sources += files(
  'counters.c',
  'cpus.c',
  'hotplug.c',
  'kernel-ids.c',
  'rings.c',
  'sample.c',
  'sampler.c',
  'sched.c',
  'sideband.c',
  'thread-events.c',
  'user.c',
)
