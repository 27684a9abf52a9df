subdir('slash')

# The commands that weft and weft-collect share.
recording_commands = static_library('weft-recording-commands',
  files(
    'controls.c',
    'counters.c',
    'doctor.c',
    'env.c',
    'events.c',
    'job.c',
    'options.c',
    'progress.c',
    'record-options.c',
    'record.c',
    'selection-options.c',
    'session.c',
    'shutdown.c',
    'snapshot.c',
    'stalls.c',
    'start.c',
    'status.c',
    'targets.c',
    'tools.c',
  ),
  c_args: strict_args,
  dependencies: [trace_dep, collect_dep, analyze_dep],
)

weft_exe = executable('weft',
  files(
    'commands.c',
    'completion.c',
    'diff.c',
    'export.c',
    'filter-options.c',
    'import.c',
    'main.c',
    'present.c',
    'reading.c',
    'report.c',
    'render.c',
    'symbolize.c',
  ),
  c_args: strict_args,
  dependencies: [trace_dep, collect_dep, analyze_dep, render_dep, import_dep, slash_dep],
  link_with: recording_commands,
  install: true,
)

weft_collect_exe = executable('weft-collect',
  files('commands.c', 'completion.c', 'main.c', 'present-elsewhere.c'),
  c_args: [strict_args, '-DWEFT_COLLECT_ONLY'],
  dependencies: [trace_dep, collect_dep, text_dep, slash_dep],
  link_with: recording_commands,
  install: true,
)

tool_links = []
foreach name : ['VSPerfCmd', 'VSPerfReport', 'VSPerfCLREnv']
  foreach link : [name, name.to_lower()]
    tool_links += custom_target(link, output: link, command: ['ln', '-sf', 'weft', '@OUTPUT@'], depends: weft_exe, build_by_default: true)
    install_symlink(link, pointing_to: 'weft', install_dir: get_option('bindir'))
  endforeach
endforeach
