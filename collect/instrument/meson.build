collect_sources += files(
  'calls-program.c',
  'calls-switches.c',
  'calls-table.c',
  'calls.c',
  'markers-access.c',
  'markers-areas.c',
  'markers-entries.c',
  'markers-ring.c',
  'markers.c',
)
