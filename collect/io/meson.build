io_deps = [trace_dep, dependency('libelf'), dependency('threads')]
io_lib = static_library('weft-io',
  files('job.c', 'memory.c', 'target-file.c'),
  c_args: strict_args,
  dependencies: io_deps,
)
io_dep = declare_dependency(link_with: io_lib, dependencies: io_deps)
