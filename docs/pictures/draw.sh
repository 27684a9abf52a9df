#!/usr/bin/env bash
# draw.sh BUILD FOLDER [PART...]: records programs and draws the manual's pictures into FOLDER.
# The parts are postgres, shop, views and page. `./run gallery` runs all of them as root, with a host name of its own.
set -euo pipefail

build=$(realpath "$1")
folder=$(realpath "$2")
here=$(realpath "$(dirname "$0")")
parts=("${@:3}")
((${#parts[@]} > 0)) || parts=(postgres shop views page)
if [[ $(readlink /proc/self/ns/uts) == "$(readlink /proc/$PPID/ns/uts)" ]]; then
  echo "draw.sh: this would rename the machine; use ./run gallery" >&2
  exit 1
fi
scratch=$(mktemp -d)
trap 'stop_jobs; rm -rf "$scratch"' EXIT
chmod 777 "$scratch"
cd "$scratch"

stop_jobs() {
  jobs -p | xargs -r kill 2>/dev/null || true
  wait
}

await() {
  for _ in $(seq 200); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.05
  done
  return 1
}

# Usage: attach NAME PID
attach() {
  sleep 1
  weft record --no-report -o "$1" -p "$2" -d 2s
  weft render "$1" -o "$folder/$1.png"
}

draw_postgres() {
  local as=(setpriv --reuid=postgres --regid=postgres --clear-groups) server
  local -x PGDATA=$scratch/data PGHOST=$scratch PGUSER=postgres

  "${as[@]}" initdb -N -A trust >/dev/null
  printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$scratch'" 'synchronous_commit = off' >>data/postgresql.conf
  "${as[@]}" postgres 2>/dev/null &
  server=$!
  await psql -c 'create table stock (id int primary key, n int); insert into stock values (1, 0)'

  printf '%s\n' 'begin;' 'update stock set n = n + 1;' '\sleep 4 ms' 'commit;' >hot.sql
  pgbench -n -c5 -T4 -f hot.sql >/dev/null &
  attach postgres "$server"
  wait $!

  echo 'select n from stock;' >read.sql
  pgbench -n -c5 -T5 -f read.sql >/dev/null &
  sleep 0.3
  { echo 'begin; lock table stock;' && sleep 5; } | psql -q &
  attach hang "$server"
  wait $!
}

draw_shop() {
  local server

  javac -d . "$here/Shop.java"
  java Shop >port &
  server=$!
  await test -s port
  curl -s --no-progress-meter --noproxy '*' --parallel --parallel-max 6 "http://127.0.0.1:$(<port)/[1-100000]" &
  sleep 8 # for the JIT compiler
  attach shop "$server"
}

draw_views() {
  local from to

  weft record --no-report -o ledger -- ledger >/dev/null
  sleep 2 | weft record --no-report -o deadlocks -- deadlocks three fault 0 stay >/dev/null
  read -r from to < <(weft report ledger --json | jq -r '.findings[0] | "\(.from_ns / 1e9) \(.to_ns / 1e9)"')
  weft render ledger -o "$folder/demo.png"
  weft render deadlocks -o "$folder/deadlock.png" --theme dark
  weft render ledger -o "$folder/threads.png" --view threads --from "$from" --to "$to" --threads 'worker-*'
  weft render ledger -o "$folder/cores.png" --view cores --from 0.25s --to 0.4s
  weft render ledger -o "$folder/utilization.png" --view utilization
}

draw_page() {
  weft record --no-report -o ledger -- ledger >/dev/null
  weft render ledger -o page.html
  PYTHONPATH=$here/../../tests python3 -B -m page.screenshot page.html "$folder/page.png"
}

# The pictures show the host and the command, which therefore holds no path.
hostname demo
PATH=$build/cli:$build/tests/scenarios/programs:$(echo /usr/lib/postgresql/*/bin):$PATH
for part in "${parts[@]}"; do
  "draw_$part"
  stop_jobs
done
