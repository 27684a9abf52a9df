# Only `./run fuzz` links these with libFuzzer. Other builds just compile them, which keeps them up to date.
fuzz_targets = {
  'cpython': [['cpython.c'], [collect_dep]],
  'go': [['go.c', '../unit/collect/runtimes/go-program.c'], [collect_dep]],
  'hotspot': [['hotspot.c'], [collect_dep]],
  'import': [['import.c'], [import_dep, text_dep]],
  'markers': [['markers.c'], [collect_dep]],
  'perf-map': [['perf-map.c'], [collect_dep]],
  'protocol': [['protocol.c'], [collect_dep]],
  'recording': [['recording.c', 'recording-seeds.c'], [unit_dep, render_dep]],
  'slash': [['slash.c'], [slash_dep]],
}

fuzz_lib = static_library('fuzz-support', 'fuzz.c', dependencies: trace_dep)
foreach name, target : fuzz_targets
  build_target('fuzz-' + name, target[0],
    target_type: get_option('fuzz') ? 'executable' : 'static_library',
    link_whole: fuzz_lib,
    link_args: '-fsanitize=fuzzer',
    dependencies: [trace_dep, target[1]],
  )
endforeach
