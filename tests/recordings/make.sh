#!/usr/bin/env bash
# make.sh BUILD FOLDER: records the scenario programs into FOLDER, each beside its report. It needs root.
# A new format version gets a new folder; the recordings of a released one never change.
set -euo pipefail

source=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/recordings/anonymous.sh
. "$source/tests/recordings/anonymous.sh"

compile() {
  (cd "$source" && cc -O2 -g -D_GNU_SOURCE -fno-optimize-sibling-calls -ffile-prefix-map="$source"=/src -I. \
    -Icollect/api -o "/opt/programs/$1" tests/scenarios/programs/{"$1",common}.c "${@:2}")
}
compile waits
compile sampled
compile calling -finstrument-functions
compile marking /opt/collect/api/libweft.so.0 -Wl,-rpath,/opt/collect/api

record concurrency -- waits mutex 30
record sample --mode sample --frequency 200 -- sampled split
record trace --mode trace -- calling jumps
record events --events Process,Thread,Image -- marking mark=first begin=outer sleep=5 thread=second end sleep=5
cat >scheduler.txt <<'END'
producer-10 [0] d... 1.000: sched_switch: producer:10 [120] S ==> consumer:11 [120]
consumer-11 [0] ...1 1.001: tracing_mark_write: B|10|consume
consumer-11 [0] d... 1.010: sched_waking: comm=producer pid=10 prio=120 target_cpu=000
consumer-11 [0] d... 1.012: sched_switch: consumer:11 [120] D ==> producer:10 [120]
producer-10 [0] d.h. 1.020: sched_waking: comm=consumer pid=11 prio=120 target_cpu=000
producer-10 [0] d... 1.025: sched_switch: producer:10 [120] R ==> consumer:11 [120]
consumer-11 [0] ...1 1.028: tracing_mark_write: E
consumer-11 [0] d... 1.030: sched_switch: consumer:11 [120] X ==> producer:10 [120]
END
weft import scheduler.txt -o import 2>/dev/null

for main in *.weft; do
  weft report "$main" --json | jq -c . >"${main%.weft}.json"
done
cp ./*.weft ./*.trace ./*.json "$folder"
