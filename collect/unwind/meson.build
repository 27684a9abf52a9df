collect_sources += files(
  'address-space.c',
  'cfi.c',
  'frame-search.c',
  'full-step.c',
  'inference.c',
  'instruction-@0@.c'.format(host_machine.cpu_family()),
  'machine-code.c',
  'module.c',
  'trampolines.c',
  'unwind.c',
)
