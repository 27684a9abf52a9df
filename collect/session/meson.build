collect_sources += files(
  'access.c',
  'client.c',
  'collector.c',
  'guard.c',
  'joining.c',
  'place.c',
  'protocol.c',
  'requests.c',
  'server.c',
  'status.c',
)
