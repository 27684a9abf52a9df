#!/usr/bin/env bash
# draw.sh BUILD FOLDER: draws the manual's pictures into FOLDER, mostly from new recordings of two test programs.
# `./run gallery` runs it as root, with a host name of its own.
set -euo pipefail

build=$(realpath "$1")
folder=$(realpath "$2")
tests=$(realpath "$(dirname "$0")/../../tests")
if [[ $(readlink /proc/self/ns/uts) == "$(readlink /proc/$PPID/ns/uts)" ]]; then
  echo "draw.sh: this would rename the machine; use ./run gallery" >&2
  exit 1
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The pictures show the host and the command, which therefore holds no path.
hostname demo
PATH=$build/cli:$build/tests/scenarios/programs:$PATH
weft record --no-report -o ledger -- ledger >/dev/null
sleep 2 | weft record --no-report -o deadlocks -- deadlocks three fault 0 stay >/dev/null

read -r from to < <(weft report ledger --json | jq -r '.findings[0] | "\(.from_ns / 1e9) \(.to_ns / 1e9)"')
weft render ledger -o "$folder/demo.png"
weft render "$tests/recordings/real/postgres-hot-row" -o "$folder/postgres.png"
weft render deadlocks -o "$folder/deadlock.png" --theme dark
weft render ledger -o "$folder/threads.png" --view threads --from "$from" --to "$to" --threads 'worker-*'
weft render ledger -o "$folder/cores.png" --view cores --from 0.25s --to 0.4s
weft render ledger -o "$folder/utilization.png" --view utilization
weft render ledger -o page.html
PYTHONPATH=$tests python3 -B -m page.screenshot page.html "$folder/page.png"
