unit_lib = static_library('unit-support', 'builder.c', 'forgery.c', 'support.c', dependencies: [trace_dep, check_dep])
unit_dep = declare_dependency(link_with: unit_lib, dependencies: [trace_dep, check_dep])

subdir('trace')
subdir('cli')
subdir('collect')
subdir('analyze')
subdir('render')
