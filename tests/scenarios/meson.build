subdir('programs')

live_engines = have_bpf ? ['bpf', 'perf'] : ['perf']

live_deps = [unit_dep, dependency('json-glib-1.0', include_type: 'system')]
live_lib = static_library('live-harness',
  files(
    'harness/findings.c',
    'harness/guest.c',
    'harness/live.c',
    'harness/machine.c',
    'harness/process.c',
    'harness/report.c',
    'harness/session.c',
  ),
  dependencies: live_deps,
)

# These measure who got a CPU, so nothing else may want one. They run one at a time, in the suite "alone".
needs_idle_machine = ['accounting', 'cpu-findings', 'deadlocks', 'diff', 'flow-findings', 'lock-findings', 'peers']
# These are about what comes before or after recording, or choose their own engine, and run on the first engine only.
any_engine = ['commands', 'damage', 'debug-files', 'diff', 'export', 'format', 'import', 'job', 'outputs', 'privileges', 'report', 'secrets', 'summaries', 'symbolize', 'vsperf']

foreach name : [
  'accounting',
  'attach',
  'bad-input',
  'binaries',
  'cgroups',
  'commands',
  'containers',
  'cpu-findings',
  'damage',
  'deadlocks',
  'debug-files',
  'diff',
  'engines',
  'events',
  'facts',
  'flight',
  'flow-findings',
  'format',
  'goroutines',
  'hangs',
  'hotplug',
  'import',
  'job',
  'kills',
  'labels',
  'launch',
  'libweft',
  'lives',
  'lock-findings',
  'mounts',
  'neighbours',
  'outputs',
  'peers',
  'postgresql',
  'privileges',
  'python',
  'report',
  'secrets',
  'session-access',
  'session-load',
  'sampling',
  'sessions',
  'sizes',
  'slow-spans',
  'runtimes',
  'java',
  'stacks',
  'summaries',
  'symbolize',
  'tracing',
  'trees',
  'users',
  'vsperf',
  'waits',
  'wakeups',
  'watches',
]
  live_test = executable('test-' + name, 'test-' + name + '.c', link_with: live_lib,
    dependencies: [live_deps, name == 'facts' ? analyze_dep : []],
  )
  foreach engine : name in any_engine ? [live_engines[0]] : live_engines
    test(name + '-' + engine, live_test,
      suite: name in needs_idle_machine ? ['live', 'alone'] : 'live',
      is_parallel: name not in needs_idle_machine,
      priority: name in needs_idle_machine ? 1 : 0,
      timeout: 180,
      depends: [weft_exe, weft_collect_exe, tool_links, man_pages, scenario_programs],
      env: {
        # /tmp is often in memory, where nothing waits for a disk.
        'TMPDIR': '/var/tmp',
        'WEFT_TEST_BUILD': meson.project_build_root(),
        'WEFT_TEST_ENGINE': engine,
        'WEFT_TEST_HAS_BPF': have_bpf.to_string(),
        'WEFT_TEST_LIBWEFT': libweft.full_path(),
        'WEFT_TEST_PROGRAMS': scenario_programs_dir,
        'WEFT_TEST_SOURCE': meson.project_source_root(),
        'WEFT_TEST_WEFT': weft_exe.full_path(),
      },
    )
  endforeach
endforeach
