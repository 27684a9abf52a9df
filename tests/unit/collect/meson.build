subdir('subject')

foreach folder, names : {
  'engines': ['orderer'],
  'import': ['import', 'import-bounds'],
  'instrument': ['call-table', 'marker-ring'],
  'kernel': ['cgroups', 'kernel-chain', 'pmus', 'sched-format'],
  'recorder': ['intake'],
  'runtimes': ['perf-map', 'postgresql'],
  'session': ['protocol'],
  'symbols': ['late-names', 'names', 'ranges', 'spin-loops'],
  'target': ['backlog', 'labels', 'stacks', 'tasks', 'window'],
  'unwind': ['address-space', 'inference', 'unwind'],
}
  has_subjects = folder in ['symbols', 'unwind']
  folder_deps = [unit_dep, folder == 'import' ? import_dep : collect_dep, text_dep]
  foreach name : names
    test('collect-' + name,
      executable('test-' + name, folder / 'test-@0@.c'.format(name),
        dependencies: has_subjects ? subject_dep : folder_deps,
      ),
      depends: has_subjects ? subject_targets : [],
      suite: 'unit',
      timeout: has_subjects ? 120 : 30,
    )
  endforeach
endforeach

test('collect-go',
  executable('test-go', 'runtimes/test-go.c', 'runtimes/go-program.c', dependencies: [unit_dep, collect_dep]),
  suite: 'unit',
)
