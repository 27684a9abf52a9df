collect_sources += files(
  'jit-code.c',
  'jit-limits.c',
  'jits.c',
  'map-file.c',
  'perf-map.c',
  'runtime.c',
)
