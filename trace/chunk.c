#include "trace/chunk.h"

#include <string.h>
#include <zlib.h>

#define N_FIELDS(member) (sizeof (((WeftRecord *) NULL)->member) / sizeof (guint64))

static const WeftRecordLayout layouts[WEFT_N_RECORD_TYPES] = {
  [WEFT_RECORD_PROPERTY] = { WEFT_PART_MAIN, FALSE, 0 },
  [WEFT_RECORD_LIMIT] = { WEFT_PART_MAIN, FALSE, 0 },
  [WEFT_RECORD_STRING] = { WEFT_PART_MAIN, FALSE, N_FIELDS (string) },
  [WEFT_RECORD_MODULE] = { WEFT_PART_MAIN, FALSE, N_FIELDS (module) },
  [WEFT_RECORD_SYMBOL] = { WEFT_PART_MAIN, FALSE, N_FIELDS (symbol) },
  [WEFT_RECORD_LOCATION] = { WEFT_PART_APP, FALSE, N_FIELDS (location) },
  [WEFT_RECORD_STACK] = { WEFT_PART_APP, FALSE, N_FIELDS (stack) },
  [WEFT_RECORD_FILE] = { WEFT_PART_APP, FALSE, N_FIELDS (file) },
  [WEFT_RECORD_GAP] = { WEFT_PART_KERNEL, FALSE, N_FIELDS (gap) },
  [WEFT_RECORD_THREAD_START] = { WEFT_PART_APP, TRUE, N_FIELDS (thread_start) },
  [WEFT_RECORD_THREAD_END] = { WEFT_PART_APP, TRUE, N_FIELDS (thread_end) },
  [WEFT_RECORD_THREAD_NAME] = { WEFT_PART_APP, TRUE, N_FIELDS (thread_name) },
  [WEFT_RECORD_EXEC] = { WEFT_PART_APP, TRUE, N_FIELDS (exec) },
  [WEFT_RECORD_LABEL] = { WEFT_PART_APP, TRUE, N_FIELDS (label) },
  [WEFT_RECORD_MAPPING] = { WEFT_PART_APP, TRUE, N_FIELDS (mapping) },
  [WEFT_RECORD_SAMPLE] = { WEFT_PART_APP, TRUE, N_FIELDS (sample) },
  [WEFT_RECORD_MARK] = { WEFT_PART_APP, TRUE, N_FIELDS (mark) },
  [WEFT_RECORD_GOROUTINES] = { WEFT_PART_APP, TRUE, N_FIELDS (goroutines) },
  [WEFT_RECORD_PLACEMENT] = { WEFT_PART_APP, TRUE, N_FIELDS (placement) },
  [WEFT_RECORD_CPU_TIMES] = { WEFT_PART_APP, TRUE, N_FIELDS (cpu_times) },
  [WEFT_RECORD_QUOTA] = { WEFT_PART_APP, TRUE, N_FIELDS (quota) },
  [WEFT_RECORD_SURVEY] = { WEFT_PART_APP, TRUE, 0 },
  [WEFT_RECORD_PEER] = { WEFT_PART_APP, TRUE, N_FIELDS (peer) },
  [WEFT_RECORD_LISTENER] = { WEFT_PART_APP, TRUE, N_FIELDS (listener) },
  [WEFT_RECORD_SERVER] = { WEFT_PART_APP, TRUE, N_FIELDS (server) },
  [WEFT_RECORD_HOLDER] = { WEFT_PART_APP, TRUE, N_FIELDS (holder) },
  [WEFT_RECORD_CALL_SUMS] = { WEFT_PART_APP, TRUE, N_FIELDS (call_sums) },
  [WEFT_RECORD_CALL] = { WEFT_PART_APP, TRUE, N_FIELDS (call) },
  [WEFT_RECORD_CALLS_DROPPED] = { WEFT_PART_APP, TRUE, N_FIELDS (calls_dropped) },
  [WEFT_RECORD_SWITCH_IN] = { WEFT_PART_KERNEL, TRUE, N_FIELDS (switch_in) },
  [WEFT_RECORD_SWITCH_OUT] = { WEFT_PART_KERNEL, TRUE, N_FIELDS (switch_out) },
  [WEFT_RECORD_WAIT] = { WEFT_PART_KERNEL, TRUE, N_FIELDS (wait) },
  [WEFT_RECORD_WAKE] = { WEFT_PART_KERNEL, TRUE, N_FIELDS (wake) },
  [WEFT_RECORD_STATE] = { WEFT_PART_KERNEL, TRUE, N_FIELDS (state) },
  [WEFT_RECORD_PAUSE] = { WEFT_PART_KERNEL, TRUE, N_FIELDS (pause) },
  [WEFT_RECORD_FORMAT] = { WEFT_PART_EVENTS, FALSE, N_FIELDS (format) },
  [WEFT_RECORD_EVENT] = { WEFT_PART_EVENTS, TRUE, N_FIELDS (event) },
};

#define ID(member, type)                                                                                     \
  {                                                                                                          \
    (offsetof (WeftRecord, member) - offsetof (WeftRecord, fields)) / sizeof (guint64), WEFT_RECORD_##type   \
  }

/* A flight recorder keeps and saves only the definitions that it can reach through this table. A symbol's
 * location is not in it, since it is the location that leads to the symbol. */
static const WeftIdField id_fields[WEFT_N_RECORD_TYPES][WEFT_RECORD_MAX_FIELDS + 1] = {
  [WEFT_RECORD_MODULE] = { ID (module.path, STRING), ID (module.build_id, STRING),
                           ID (module.segments, STRING) },
  [WEFT_RECORD_SYMBOL] = { ID (symbol.name, STRING), ID (symbol.file, STRING) },
  [WEFT_RECORD_LOCATION] = { ID (location.module, MODULE) },
  [WEFT_RECORD_STACK] = { ID (stack.caller, STACK), ID (stack.location, LOCATION) },
  [WEFT_RECORD_FILE] = { ID (file.name, STRING) },
  [WEFT_RECORD_THREAD_START] = { ID (thread_start.name, STRING) },
  [WEFT_RECORD_THREAD_NAME] = { ID (thread_name.name, STRING) },
  [WEFT_RECORD_EXEC] = { ID (exec.name, STRING) },
  [WEFT_RECORD_LABEL] = { ID (label.text, STRING), ID (label.role, STRING) },
  [WEFT_RECORD_MAPPING] = { ID (mapping.module, MODULE) },
  [WEFT_RECORD_SAMPLE] = { ID (sample.stack, STACK), ID (sample.kernel_stack, STACK),
                           ID (sample.file, FILE) },
  [WEFT_RECORD_MARK] = { ID (mark.series, STRING) },
  [WEFT_RECORD_GOROUTINES] = { ID (goroutines.start, STACK), ID (goroutines.stack, STACK) },
  [WEFT_RECORD_PLACEMENT] = { ID (placement.cpus, STRING), ID (placement.cgroup, STRING) },
  [WEFT_RECORD_QUOTA] = { ID (quota.cgroup, STRING), ID (quota.limiter, STRING) },
  [WEFT_RECORD_PEER] = { ID (peer.name, STRING) },
  [WEFT_RECORD_LISTENER] = { ID (listener.name, STRING) },
  [WEFT_RECORD_SERVER] = { ID (server.name, STRING), ID (server.process, STRING) },
  [WEFT_RECORD_HOLDER] = { ID (holder.name, STRING) },
  [WEFT_RECORD_CALL_SUMS] = { ID (call_sums.stack, STACK) },
  [WEFT_RECORD_CALL] = { ID (call.stack, STACK) },
  [WEFT_RECORD_SWITCH_OUT] = { ID (switch_out.next_name, STRING) },
  [WEFT_RECORD_WAIT] = { ID (wait.stack, STACK), ID (wait.syscall, STRING), ID (wait.data, LOCATION),
                         ID (wait.file, FILE), ID (wait.reason, STRING), ID (wait.object, STRING),
                         ID (wait.kernel_stack, STACK) },
  [WEFT_RECORD_WAKE] = { ID (wake.waker_stack, STACK), ID (wake.waker_name, STRING),
                         ID (wake.waker_syscall, STRING) },
  [WEFT_RECORD_FORMAT] = { ID (format.name, STRING) },
  [WEFT_RECORD_EVENT] = { ID (event.object, STRING), ID (event.format, FORMAT) },
};

const WeftIdField *
weft_record_id_fields (WeftRecordType type)
{
  g_assert (type < WEFT_N_RECORD_TYPES);
  return id_fields[type];
}

const WeftRecordLayout *
weft_record_layout (WeftRecordType type)
{
  g_assert (type < WEFT_N_RECORD_TYPES);
  return &layouts[type];
}

guint32
weft_crc (const void *data, gsize size)
{
  return (guint32) crc32_z (0, data, size);
}

guint8 *
weft_record_encode (guint8 *out, const WeftRecord *record)
{
  out = weft_fields_encode (out, record->type, record->fields, layouts[record->type].n_fields,
                            record->n_bytes > 0);
  if (record->n_bytes > 0)
    out = mempcpy (weft_varint_put (out, record->n_bytes), record->bytes, record->n_bytes);
  return out;
}
