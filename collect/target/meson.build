collect_sources += files(
  'backlog.c',
  'controls.c',
  'files.c',
  'label-rules.c',
  'own-ids.c',
  'polls.c',
  'presence.c',
  'runtimes.c',
  'stacks.c',
  'task-states.c',
  'tasks.c',
  'waits.c',
)
