subdir('api')

collect_sources = []
subdir('engines')
subdir('engines/bpf')
subdir('engines/perf')
subdir('instrument')
subdir('kernel')
subdir('providers')
subdir('recorder')
subdir('runtimes')
subdir('session')
subdir('symbols')
subdir('target')
subdir('unwind')

folder_args = ['-DWEFT_LIBDIR="@0@"'.format(get_option('libdir')), '-DWEFT_PREFIX="@0@"'.format(get_option('prefix'))]
collect_deps = [
  trace_dep,
  libbpf_dep,
  dependency('libdw'),
  dependency('libelf'),
  dependency('liblzma'),
  dependency('libtraceevent', include_type: 'system'),
  dependency('threads'),
  cc.find_library('iberty', has_headers: 'libiberty/ansidecl.h'),
]
collect_lib = static_library('weft-collect', collect_sources,
  c_args: [strict_args, folder_args, have_bpf ? '-DWEFT_HAVE_BPF' : []],
  dependencies: collect_deps,
)
collect_dep = declare_dependency(link_with: collect_lib, dependencies: collect_deps)

subdir('import')
