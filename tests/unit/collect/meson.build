foreach name : ['call-table', 'cgroups', 'kernel-chain', 'labels', 'marker-ring', 'orderer', 'perf-map', 'pmus', 'protocol', 'sched-format', 'tasks', 'window']
  test('collect-' + name,
    executable('test-' + name, 'test-@0@.c'.format(name), dependencies: [unit_dep, collect_dep, text_dep]),
    suite: 'unit',
  )
endforeach
test('collect-import', executable('test-import', 'test-import.c', dependencies: [unit_dep, import_dep]), suite: 'unit')
test('collect-import-bounds',
  executable('test-import-bounds', 'test-import-bounds.c', dependencies: [unit_dep, import_dep, text_dep]),
  suite: 'unit',
)
