# Optimizing the tests themselves would take longer than running them.
check_dep = declare_dependency(dependencies: dependency('check'), compile_args: '-O0')

subdir('unit')
subdir('page')
subdir('fuzz')
subdir('scenarios')
subdir('bench/programs')
