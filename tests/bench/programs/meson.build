# Built as distributions build, whatever this build's own options: optimized and without frame pointers.
bench_programs = []
foreach name : ['brood', 'cache-load', 'churn', 'connections', 'crowd', 'handoff', 'locks', 'stopwatch', 'wander']
  bench_programs += executable(name, name + '.c',
    c_args: ['-fomit-frame-pointer', '-fno-optimize-sibling-calls'],
    dependencies: dependency('threads'),
    override_options: ['optimization=2', 'debug=true', 'b_sanitize=none'],
  )
endforeach
bench_programs += executable('marker-calls', 'marker-calls.c',
  dependencies: libweft_dep,
  override_options: ['optimization=2', 'b_sanitize=none'],
)
bench_programs += executable('traced-calls', 'traced-calls.c',
  c_args: '-finstrument-functions',
  dependencies: libweft_dep,
  override_options: ['optimization=2', 'b_sanitize=none'],
)
bench_programs += executable('steady', '../../scenarios/programs/steady.c', '../../scenarios/programs/common.c',
  dependencies: dependency('threads'),
  include_directories: root_inc,
  override_options: ['optimization=2', 'b_sanitize=none'],
)
bench_programs += executable('faults', 'faults.c', '../../scenarios/programs/common.c',
  dependencies: dependency('threads'),
  include_directories: root_inc,
  override_options: ['optimization=2', 'debug=true', 'b_sanitize=none'],
)
alias_target('bench-programs', bench_programs, go_programs)
