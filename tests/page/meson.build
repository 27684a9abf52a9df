test('page', find_program('python3'),
  args: ['-B', '-m', 'page.test_page'],
  env: {
    'PYTHONPATH': meson.project_source_root() / 'tests',
    'WEFT': weft_exe.full_path(),
    'WEFT_PAGE_RECORDER': meson.current_build_dir() / 'recordings',
  },
  depends: [weft_exe, executable('recordings', 'recordings.c', link_with: picture_lib, dependencies: [unit_dep, render_dep])],
  suite: 'page',
  timeout: 300,
)
