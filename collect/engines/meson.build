collect_sources += files(
  'inspector.c',
  'orderer.c',
  'source.c',
)
