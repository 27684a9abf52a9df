check_dep = dependency('check')

subdir('unit')
subdir('page')
subdir('fuzz')
subdir('scenarios')
subdir('bench/programs')
