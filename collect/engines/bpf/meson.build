libbpf_dep = dependency('libbpf', version: '>= 1.0', required: get_option('bpf'))
clang = find_program('clang', native: true, required: get_option('bpf'))
have_bpf = libbpf_dep.found() and clang.found()

if have_bpf
  # For its BPF target, clang does not look where Debian keeps the kernel's <asm/types.h>.
  multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
  foreach name : ['sched', 'syscalls']
    bpf_object = custom_target(name + '.o',
      input: name + '.bpf.c',
      output: name + '.o',
      depfile: name + '.d',
      command: [
        clang, '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-Wall', '-Wextra', '-Wno-unused-parameter',
        '-Wno-missing-field-initializers', get_option('werror') ? ['-Werror'] : [],
        '-D__TARGET_ARCH_' + host_machine.cpu_family(),
        '-I', meson.project_source_root(),
        '-fdebug-prefix-map=' + meson.project_source_root() + '=.',
        '-idirafter', libbpf_dep.get_variable(pkgconfig: 'includedir'),
        '-idirafter', '/usr/include' / multiarch,
        '-idirafter', '/usr' / multiarch / 'include',
        '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
      ],
    )
    collect_sources += embed.process(bpf_object)
  endforeach
  collect_sources += files('maps.c', 'payloads.c', 'programs.c', 'rings.c', 'sched.c', 'syscalls.c')
else
  collect_sources += files('syscalls-absent.c')
endif
