collect_sources += files(
  'disk.c',
  'faults.c',
  'io.c',
  'lifecycle.c',
  'markers.c',
  'names.c',
  'providers.c',
  'runtime.c',
  'tap.c',
  'tracepoint.c',
)
