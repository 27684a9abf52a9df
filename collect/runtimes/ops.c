#include "collect/runtimes/ops.h"

const WeftRuntimeOps *const weft_runtime_table[] = {
  &weft_cpython_ops, &weft_go_ops, &weft_postgresql_ops, &weft_hotspot_ops, NULL,
};
