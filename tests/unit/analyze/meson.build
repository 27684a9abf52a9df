analysis_lib = static_library('unit-analysis', 'analysis.c', '../../../cli/filter-options.c',
  dependencies: [unit_dep, text_dep],
)

foreach name : ['call-site', 'deadlocks', 'diff', 'events', 'exports', 'filter', 'flow', 'gains', 'goroutines', 'hangs', 'kernel-locks', 'limits', 'locks', 'marks', 'pauses', 'peers', 'run-queue', 'reports', 'slow-spans', 'states', 'summaries', 'summary', 'tiling', 'turns', 'verdict', 'wait-events', 'wait-rules']
  test('analyze-' + name,
    executable('test-' + name, 'test-' + name + '.c', link_with: analysis_lib, dependencies: [unit_dep, text_dep]),
    suite: 'unit',
  )
endforeach

test('analyze-real-programs',
  executable('test-real-programs', 'test-real-programs.c', dependencies: [unit_dep, text_dep]),
  env: {'WEFT_TEST_RECORDINGS': meson.project_source_root() / 'tests/recordings/real'},
  suite: 'unit',
)

test('analyze-pftrace',
  executable('test-pftrace', 'test-pftrace.c', link_with: analysis_lib, dependencies: [unit_dep, text_dep, import_dep]),
  suite: 'unit',
)
