picture_lib = static_library('unit-picture', 'picture.c', 'relay.c', dependencies: [unit_dep, render_dep])
lsan_options = 'print_suppressions=0:suppressions="@0@"'.format(meson.current_source_dir() / 'fontconfig.supp')

foreach name : ['axis', 'command', 'cycle', 'cpus', 'diff', 'flame', 'formats', 'lanes', 'marks', 'overhead', 'purposes', 'redact', 'report', 'strip', 'text', 'theme', 'threads', 'zoom']
  test('render-' + name,
    executable('test-' + name, 'test-' + name + '.c', link_with: picture_lib, dependencies: [unit_dep, render_dep]),
    env: {'WEFT': weft_exe.full_path(), 'LSAN_OPTIONS': lsan_options},
    depends: weft_exe,
    suite: 'unit',
    timeout: 180,
  )
endforeach
