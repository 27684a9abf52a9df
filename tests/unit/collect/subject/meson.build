# These subjects take none of the project's flags: each is built just as its name says.
subject_source = meson.current_source_dir() / 'programs' / 'subject.c'
subject_compiler = cc.cmd_array()
subject_builds = {
  'unoptimized': subject_compiler + ['-O0'],
  'frame-pointers': subject_compiler + ['-O2', '-fno-omit-frame-pointer'],
  'fixed-id': subject_compiler + ['-O2', '-fno-pie', '-no-pie', '-Wl,--build-id=0x0123456789abcdef'],
  'static': subject_compiler + ['-O2', '-static'],
  'debug-frame': subject_compiler + ['-O2', '-fno-asynchronous-unwind-tables', '-fno-unwind-tables', '-gz'],
}
foreach linker : ['gold', 'lld']
  if cc.has_link_argument('-fuse-ld=' + linker)
    subject_builds += {linker: subject_compiler + ['-O2', '-fuse-ld=' + linker]}
  endif
endforeach
subject_clang = find_program('clang', required: false)
if subject_clang.found()
  subject_builds += {'clang': [subject_clang, '-O2', '-fno-omit-frame-pointer']}
endif
subject_musl = find_program('musl-gcc', required: false)
if subject_musl.found() and not meson.is_cross_build()
  subject_builds += {'musl': [subject_musl, '-O2'], 'musl-static': [subject_musl, '-O2', '-static']}
endif

# One is an ordinary target, which puts the source in the linters' compilation database.
subjects = {'optimized': executable('subject-optimized', 'programs/subject.c',
  c_args: '-fomit-frame-pointer',
  link_args: '-Wl,--build-id',
  dependencies: dependency('threads'),
  override_options: ['optimization=2', 'debug=true', 'b_sanitize=none'],
)}
subject_variants = ['"optimized"']
foreach name, command : subject_builds
  subjects += {name: custom_target('subject-' + name,
    input: subject_source,
    output: 'subject-' + name,
    command: [command, '-g', '-pthread', '@INPUT@', '-o', '@OUTPUT@'],
  )}
  subject_variants += '"@0@"'.format(name)
endforeach

objcopy = find_program('objcopy')
subject_debug = custom_target('subject-stripped.debug',
  input: subjects['optimized'],
  output: 'subject-stripped.debug',
  command: [objcopy, '--only-keep-debug', '--compress-debug-sections', '@INPUT@', '@OUTPUT@'],
)
subject_targets = [subject_debug, custom_target('subject-stripped',
  input: subjects['optimized'],
  output: 'subject-stripped',
  command: [objcopy, '--strip-all', '@INPUT@', '@OUTPUT@'],
)]
subject_targets += custom_target('subject-no-tables',
  input: subjects['debug-frame'],
  output: 'subject-no-tables',
  command: [objcopy, '--remove-section=.debug_frame', '@INPUT@', '@OUTPUT@'],
)
foreach version : ['4', '5']
  subject_targets += custom_target('subject-split-' + version,
    input: subject_source,
    output: 'subject-split-' + version,
    command: [subject_compiler, '-O2', '-gdwarf-' + version, '-gsplit-dwarf', '-fdebug-prefix-map=' + meson.project_build_root() + '=/proc/self/cwd',
              '-pthread', '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach
foreach name, target : subjects
  subject_targets += target
endforeach

subject_dep = declare_dependency(
  sources: files('subject.c'),
  compile_args: [
    '-DSUBJECT_FOLDER="@0@"'.format(meson.current_build_dir()),
    '-DSUBJECT_SOURCE="@0@"'.format(subject_source),
    '-DSUBJECT_VARIANTS=' + ','.join(subject_variants),
  ],
  dependencies: [unit_dep, collect_dep, cc.find_library('dl')],
)
