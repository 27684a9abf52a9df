#!/usr/bin/env bash
# make-real.sh BUILD FOLDER: records real programs, healthy and with a known fault, for test-real-programs.c.
# It needs root, an idle machine with 2 CPUs, and Debian's postgresql, mariadb-server, redis-server, sysbench and sqlite3.
set -euo pipefail
# shellcheck source=tests/recordings/anonymous.sh
. "$(dirname "$0")/anonymous.sh"
chmod 777 .
PATH=$(echo /usr/lib/postgresql/*/bin):$PATH:/usr/sbin

as() {
  exec setpriv --reuid="$1" --regid="$1" --clear-groups "${@:2}" >/dev/null 2>&1
}

await() {
  for _ in $(seq 200); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.05
  done
  return 1
}

# Usage: under_load NAME SERVER DURATION CLIENT...
under_load() {
  "${@:4}" >/dev/null &
  sleep 0.5
  record "$1" -p "$2" -d "$3"
  kill $!
  wait $! || true
}

export PGHOST=$PWD PGUSER=postgres
(as postgres initdb -N -A trust -D pg)
(as postgres postgres -D pg -k "$PWD" -c listen_addresses= -c synchronous_commit=off) &
server=$!
await psql -c 'create table c(id int primary key, n int); insert into c values (1, 0)'
printf '%s\n' 'begin;' 'update c set n=n+1;' '\sleep 4 ms' 'commit;' >hot.sql
echo 'select count(*) from generate_series(1, 3000);' >light.sql
under_load postgres-hot-row $server 0.6 pgbench -n -c5 -T9 -f hot.sql
under_load postgres-light $server 0.6 pgbench -n -c5 -T9 -R200 -f light.sql
kill -INT $server

options=(--no-defaults --datadir="$PWD/maria" --innodb-log-file-size=16M)
(as mysql mariadb-install-db "${options[@]}" --skip-test-db --auth-root-authentication-method=normal)
(as mysql mariadbd "${options[@]}" --socket="$PWD/maria.sock" --skip-networking --pid-file="$PWD/pid" --innodb-flush-log-at-trx-commit=0) &
server=$!
await mariadb --no-defaults -S maria.sock -e 'create database sbtest; use sbtest; create table c(id int primary key, n int); insert into c values (1, 0)'
cat >hot.lua <<'END'
ffi.cdef "int usleep(int);"
function thread_init() con = sysbench.sql.driver():connect() end
function event() con:query("begin") con:query("update c set n=n+1 where id=1") ffi.C.usleep(2000) con:query("commit") end
END
client=(sysbench --db-driver=mysql --mysql-socket=maria.sock --mysql-user=root --threads=5 --time=9 hot.lua run)
under_load mariadb-hot-row $server 0.8 "${client[@]}"
under_load mariadb-light $server 0.8 "${client[@]}" --rate=20
kill $server

redis-server --port 0 --unixsocket redis.sock --save '' --enable-debug-command yes >/dev/null &
server=$!
await redis-cli -s redis.sock debug populate 700000
redis-cli -s redis.sock --latency -i 9 >/dev/null &
under_load redis-keys $server 1.2 redis-cli -s redis.sock -r -1 -i 0.3 keys 'none*'
under_load redis-light $server 0.6 redis-cli -s redis.sock -r -1 -i 0.01 get key:1
kill $server
sleep 2

sqlite3 db 'pragma journal_mode=wal; create table t(x)' >/dev/null
{
  printf '%s\n' '.timeout 20000' 'pragma synchronous=off;'
  for _ in $(seq 10); do printf '%s\n' 'begin immediate; insert into t values(1);' '.shell sleep 0.04' 'commit;'; done
} >writes.sql
record sqlite-busy -- sh -c 'for i in 1 2 3; do sqlite3 db <writes.sql & done; wait'
seq 1500000 >numbers
record pipeline -- sh -c 'cat numbers | gzip -9 | cksum'
record xz -- xz -T2 -1 --block-size=300K -k numbers
record gzip -- gzip -k numbers
(exec sh -c 'tail -f writes.sql | grep none') &
sleep 0.2
record tail-grep -p $! -d 0.5
cp ./*.weft ./*.trace "$folder"
