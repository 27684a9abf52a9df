add_languages('cpp', native: false)

# Built as distributions build, whatever this build's own options: optimized and without frame pointers.
program_args = ['-fomit-frame-pointer', '-fno-optimize-sibling-calls']
program_options = ['optimization=2', 'debug=true', 'b_sanitize=none']

program_lib = static_library('scenario-common', 'common.c',
  c_args: program_args,
  include_directories: root_inc,
  override_options: program_options,
)

scenario_programs = []
foreach source : [
  'accounting.c',
  'bank.cc',
  'command.c',
  'contain.c',
  'crowding.c',
  'deadlocks.c',
  'descriptors.c',
  'facts.c',
  'family.c',
  'fileserver.c',
  'flow.c',
  'handover.c',
  'hangs.c',
  'hold-perf-hooks.c',
  'late-loader.c',
  'ledger.c',
  'lives.c',
  'locks.c',
  'operations.c',
  'peers.c',
  'sampled.c',
  'scheduling.c',
  'service.c',
  'spinners.c',
  'stacks.c',
  'stalls.c',
  'steady.c',
  'stranded.c',
  'transfer.cc',
  'waits.c',
  'watches.c',
]
  scenario_programs += executable(source.split('.')[0], source,
    c_args: program_args,
    cpp_args: program_args,
    dependencies: [dependency('threads'), cc.find_library('dl')],
    include_directories: root_inc,
    link_with: program_lib,
    override_options: program_options,
  )
endforeach
scenario_programs += executable('cache-load', '../../bench/programs/cache-load.c',
  dependencies: dependency('threads'),
  override_options: program_options,
)
foreach source : ['marking.c', 'scoped.cc']
  scenario_programs += executable(source.split('.')[0], source,
    dependencies: [dependency('threads'), libweft_dep],
    include_directories: root_inc,
    link_with: program_lib,
    override_options: program_options,
  )
endforeach
# Each linker lays out the segments its own way.
waits_lib = static_library('scenario-waits', 'waits.c',
  c_args: program_args,
  include_directories: root_inc,
  override_options: program_options,
)
foreach linker : ['bfd', 'gold', 'lld']
  foreach kind : cc.has_link_argument('-fuse-ld=' + linker) ? ['pie', 'no-pie'] : []
    scenario_programs += executable('waits-@0@-@1@'.format(linker, kind),
      dependencies: dependency('threads'),
      link_args: ['-fuse-ld=' + linker, '-' + kind, '-Wl,--build-id'],
      link_whole: waits_lib,
      link_with: program_lib,
      override_options: program_options,
      pie: kind == 'pie',
    )
  endforeach
endforeach
scenario_programs += executable('waits-static',
  dependencies: dependency('threads'),
  link_args: '-static',
  link_whole: waits_lib,
  link_with: program_lib,
  override_options: program_options + ['b_pie=false'],
)
# Only .debug_frame leads out of its realigned frame.
foreach name, id : {'framed': '', 'framed-no-id': '=none'}
  scenario_programs += executable(name, 'framed.c',
    c_args: [program_args, '-fno-asynchronous-unwind-tables', '-fno-unwind-tables'],
    dependencies: dependency('threads'),
    include_directories: root_inc,
    link_args: '-Wl,--build-id' + id,
    link_with: program_lib,
    override_options: program_options,
  )
endforeach
musl_gcc = find_program('musl-gcc', required: false)
foreach name, flags : musl_gcc.found() and not meson.is_cross_build() ? {'musl': [], 'musl-static': '-static'} : {}
  scenario_programs += custom_target(
    input: 'handover.c',
    output: 'handover-' + name,
    command: [musl_gcc, '-O2', '-g', flags, '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach
foreach side : ['inside', 'outside']
  scenario_programs += executable('brief-' + side, 'brief.c',
    c_args: [program_args, '-DBRIEF_FUNCTION=work_' + side],
    dependencies: dependency('threads'),
    include_directories: root_inc,
    link_with: program_lib,
    override_options: program_options,
  )
endforeach
narrow_args = ['-m32', '-ffreestanding', '-fno-stack-protector', '-fno-pie', '-nostdlib', '-static']
if host_machine.cpu_family() == 'x86_64' and cc.links(files('narrow.c'), args: narrow_args, name: 'a 32-bit program')
  scenario_programs += executable('narrow', 'narrow.c',
    c_args: narrow_args,
    link_args: narrow_args,
    override_options: program_options + ['b_pie=false'],
  )
endif
foreach name : ['traced_a', 'traced_b']
  scenario_programs += shared_module(name, 'plugin.c',
    c_args: ['-finstrument-functions', '-DPLUGIN_FUNCTION=' + name, '-DPLUGIN_ITEMS=1'],
    override_options: program_options,
  )
endforeach
foreach name, n_items : {'plugin_a': 20, 'plugin_b': 40}
  scenario_programs += shared_module(name, 'plugin.c',
    c_args: [program_args, '-DPLUGIN_FUNCTION=' + name, '-DPLUGIN_ITEMS=@0@'.format(n_items)],
    override_options: program_options,
  )
endforeach
# With its code in the first segment, as is usual on aarch64.
scenario_programs += shared_module('code_first', 'plugin.c',
  c_args: ['-DPLUGIN_FUNCTION=code_first', '-DPLUGIN_ITEMS=1'],
  link_args: '-Wl,-z,noseparate-code',
  override_options: program_options,
)

# The tests of other languages are skipped where these cannot be built.
foreach script : ['gil.py', 'snakes.py', 'tills.js']
  scenario_programs += custom_target(input: script, output: script, command: ['cp', '@INPUT@', '@OUTPUT@'])
endforeach
java_options = ['--release', '11', '-d', '@OUTDIR@']
foreach build : [
  ['javac', 'Hoarding.java', 'Hoarding.class', java_options],
  ['javac', 'Monitors.java', 'Monitors.class', java_options],
  ['javac', 'Resting.java', 'Resting.class', java_options],
  ['javac', 'Restless.java', 'Restless.class', java_options],
  ['javac', 'Tills.java', 'Tills.class', java_options],
  ['rustc', 'shelves.rs', 'shelves', ['-O', '-o', '@OUTPUT@']],
]
  program = find_program(build[0], required: false)
  if program.found() and run_command(program, '--version', check: false).returncode() == 0
    scenario_programs += custom_target(input: build[1], output: build[2], command: [program, build[3], '@INPUT@'])
  endif
endforeach
go = find_program('go', required: false)
go_programs = []
if go.found() and not meson.is_cross_build()
  foreach name : ['goroutines', 'napper']
    go_programs += custom_target(input: name + '.go', output: name,
      command: [go, 'build', '-ldflags=-s -w', '-o', '@OUTPUT@', '@INPUT@'],
      env: {'GOCACHE': meson.project_build_root() / 'go-cache'},
    )
  endforeach
  go_programs += custom_target(input: ['foreign/go.mod', 'foreign/main.go', 'foreign/calls.c'], output: 'foreign-calls',
    command: ['sh', '-c', 'out=$PWD/$2; cd "${1%/*}" && "$0" build -buildvcs=false -buildmode=pie -o "$out"', go, '@INPUT0@', '@OUTPUT@'],
    env: {'GOCACHE': meson.project_build_root() / 'go-cache', 'CGO_ENABLED': '1'},
  )
  scenario_programs += go_programs
endif
scenario_programs += executable('requests', 'requests.c',
  c_args: program_args,
  dependencies: [dependency('threads'), libweft_dep],
  include_directories: root_inc,
  link_with: program_lib,
  override_options: program_options,
)
# With libweft inside, since a copy of it runs as a user who may not reach this folder.
scenario_programs += executable('pauser', 'pauser.c',
  dependencies: [dependency('threads'), libweft_dep.partial_dependency(includes: true)],
  include_directories: root_inc,
  link_with: program_lib,
  objects: libweft.extract_all_objects(recursive: false),
  override_options: program_options,
)
# For Trace mode: to be preloaded, to join by itself, the same as another user, and not to be traced.
foreach name, build : {
  'calling': {},
  'calling-linked': {'libraries': libweft},
  'calling-whole': {'objects': libweft.extract_all_objects(recursive: false)},
  'calling-static': {'link_args': '-static'},
  'dawdling': {'source': 'dawdling.c'},
  'plugging': {'source': 'plugging.c'},
  'throwing': {'source': 'throwing.cc'},
}
  scenario_programs += executable(name, build.get('source', 'calling.c'),
    c_args: '-finstrument-functions',
    cpp_args: '-finstrument-functions',
    dependencies: dependency('threads'),
    include_directories: root_inc,
    link_args: build.get('link_args', []),
    link_with: [program_lib, build.get('libraries', [])],
    objects: build.get('objects', []),
    override_options: program_options + ['b_pie=@0@'.format(not build.has_key('link_args'))],
  )
endforeach
scenario_programs_dir = meson.current_build_dir()
