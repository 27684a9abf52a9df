# A library of its own, which weft-collect does not link.
import_deps = [
  collect_dep,
  dependency('libarchive', version: '>= 3.4'),
  dependency('libtracecmd', version: '>= 1.3', include_type: 'system'),
]
import_lib = static_library('weft-import',
  files(
    'bounds.c',
    'caveats.c',
    'chain.c',
    'import.c',
    'input.c',
    'line-fields.c',
    'line-header.c',
    'line.c',
    'lives.c',
    'perf-data.c',
    'pftrace-events.c',
    'pftrace.c',
    'source.c',
    'splitter.c',
    'survey.c',
    'trace-dat.c',
    'translate.c',
    'wire.c',
  ),
  c_args: strict_args,
  dependencies: import_deps,
)
import_dep = declare_dependency(link_with: import_lib, dependencies: import_deps)
