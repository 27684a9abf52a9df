collect_sources += files(
  'archive.c',
  'debug-file.c',
  'debug-info.c',
  'demangle.c',
  'go-table.c',
  'image.c',
  'late-names.c',
  'origin.c',
  'ranges.c',
  'spin-loops.c',
  'symbol-table.c',
  'symbolizer.c',
)
