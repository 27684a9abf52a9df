"""Programs with a fault, each of which can also run with that fault really fixed."""

import os
import re
import shutil
import socketserver
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from .processes import BenchError, Command, background, execute
from .recorders import Workload

# /tmp is often in memory, where nothing waits for a disk.
DISK = "/var/tmp"


@dataclass(frozen=True)
class Twin(ABC):
    name: str
    kinds: str  # of the finding that the fix is for, with spaces between them

    @abstractmethod
    def workload(self, fixed: bool, folder: Path) -> Workload: ...

    def rate(self, output: str, seconds: float) -> float:
        return 1 / seconds

    @contextmanager
    def prepared(self, fixed: bool) -> Iterator[Workload]:
        with TemporaryDirectory(dir=DISK) as folder:
            yield self.workload(fixed, Path(folder))

    def measure(self, fixed: bool) -> float:
        """The program's own rate, with no recorder."""
        with self.prepared(fixed) as workload:
            start = time.monotonic()
            output = execute(workload.command, capture=True)
            return self.rate(output, time.monotonic() - start)


@dataclass(frozen=True)
class Planted(Twin):
    program: Path

    def workload(self, fixed: bool, folder: Path) -> Workload:
        return Workload([self.program, self.name, "fixed" if fixed else "faulty", folder])

    def rate(self, output: str, seconds: float) -> float:
        return float(output)


class SlowPeer(Planted):
    """Its server runs here, and so is not recorded."""

    @contextmanager
    def prepared(self, fixed: bool) -> Iterator[Workload]:
        class Echo(socketserver.BaseRequestHandler):
            def handle(self) -> None:
                while byte := self.request.recv(1):
                    if not fixed:
                        time.sleep(0.005)
                    self.request.send(byte)

        with TemporaryDirectory() as folder, socketserver.UnixStreamServer(f"{folder}/peer", Echo) as server:
            Thread(target=server.handle_request, daemon=True).start()
            yield self.workload(fixed, Path(folder))


class SqliteCommits(Twin):
    def workload(self, fixed: bool, folder: Path) -> Workload:
        rows = "insert into t select max(value) from generate_series(1, 8000);\n" * 500
        (folder / "sql").write_text(f"pragma synchronous={'off' if fixed else 'full'}; create table t(x);\n{rows}")
        return Workload(["sqlite3", folder / "db", f".read {folder}/sql"])


class SqliteWriters(Twin):
    def workload(self, fixed: bool, folder: Path) -> Workload:
        commits = "begin immediate; insert into t values(1);\n.shell sleep 0.01\ncommit;\n" * 30
        (folder / "sql").write_text(f".timeout 20000\npragma synchronous=off;\n{commits}")
        files = [folder / f"db{index if fixed else 0}" for index in range(4)]
        for file in set(files):
            execute(["sqlite3", file, "pragma journal_mode=wal; create table t(x)"])
        return Workload(["sh", "-c", f'for db; do sqlite3 "$db" <{folder}/sql & done; wait', "sh", *files])


@dataclass(frozen=True)
class Pgbench(Twin):
    server: tuple[int, Path]
    n_clients: int
    faulty: str
    fixed: str

    def workload(self, fixed: bool, folder: Path) -> Workload:
        pid, socket = self.server
        (folder / "sql").write_text(self.fixed if fixed else self.faulty)
        options: Command = ["-n", "-M", "prepared", "-T", 2, "-c", self.n_clients, "-f", folder / "sql"]
        user = "postgres" if fixed or "commit" in self.faulty else "flusher"
        return Workload([postgres_program("pgbench"), "-h", socket, "-U", user, *options, "postgres"], server_pid=pid)

    def rate(self, output: str, seconds: float) -> float:
        return float(re.findall(r"tps = ([\d.]+)", output)[0])


@dataclass(frozen=True)
class RedisSleep(Twin):
    """One client keeps blocking the server for half of the time, and the others' requests are counted."""

    server: tuple[int, Path]

    def workload(self, fixed: bool, folder: Path) -> Workload:
        pid, socket = self.server
        blocker = f"redis-cli -s {socket} -r -1 -i 0.06 debug sleep {0 if fixed else 0.06} >/dev/null"
        clients = f"redis-benchmark -s {socket} -c 4 -n 60000 -t ping_mbulk -q"
        return Workload(["sh", "-c", f"{blocker} & {clients}; kill $!"], server_pid=pid)


def postgres_program(name: str) -> Path:
    if "WEFT_TEST_POSTGRESQL" in os.environ:
        return Path(os.environ["WEFT_TEST_POSTGRESQL"]) / name
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if not found:
        raise BenchError("there is no PostgreSQL in /usr/lib/postgresql")
    return found[-1]


@contextmanager
def postgres() -> Iterator[tuple[int, Path]]:
    """Yields its pid and its socket's folder. Only the user `flusher` waits for the log to reach the disk."""
    as_owner = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
    with TemporaryDirectory(dir=DISK) as name:
        shutil.chown(name, "postgres")
        execute([*as_owner, postgres_program("initdb"), "-N", "-A", "trust", "-D", f"{name}/data"])
        server: Command = [*as_owner, postgres_program("postgres"), "-D", f"{name}/data", "-k", name]
        settings = ["-c", "listen_addresses=", "-c", "synchronous_commit=off"]
        probe = [str(postgres_program("pg_isready")), "-q", "-h", name]
        with background([*server, *settings], lambda _: subprocess.call(probe) == 0) as pid:
            schema = """create table c(id int primary key, n int); insert into c select g, 0 from generate_series(0, 99) g;
                create table log(n int); create user flusher superuser; alter user flusher set synchronous_commit=on"""
            execute([postgres_program("psql"), "-h", name, "-U", "postgres", "-c", schema])
            yield pid, Path(name)


@contextmanager
def redis() -> Iterator[tuple[int, Path]]:
    with TemporaryDirectory() as name:
        socket = Path(name) / "socket"
        options: Command = ["--port", 0, "--unixsocket", socket, "--save", "", "--enable-debug-command", "yes"]
        with background(["redis-server", *options], lambda _: socket.exists()) as pid:
            yield pid, socket


@contextmanager
def all_twins(faults: Path) -> Iterator[list[Twin]]:
    lock = "lock_contention lock_convoy"
    planted = {
        "lock-compute": lock,
        "lock-sleep": lock,
        "lock-light": lock,
        "convoy": f"{lock} spinning",
        "spin": "spinning",
        "pinned": "oversubscription",
        "fsync": "slow_io",
        "polling": "sleep_polling",
        "uneven-barrier": "uneven_work",
        "uneven-batches": "uneven_work",
        "stage": "bottleneck_thread",
        "herd": "thundering_herd",
        "two-faults-first": lock,
        "two-faults-second": lock,
        "lock-full-cpus": lock,
        "lock-beside-job": lock,
        "fsync-beside-job": "slow_io",
        "inode-lock": lock,
    }
    update = "begin;\nupdate c set n=n+1 where id={};\n\\sleep 2 ms\ncommit;\n"
    insert = "insert into log values (1);\n"
    with postgres() as database, redis() as cache:
        yield [
            *(Planted(name, kinds, faults) for name, kinds in planted.items()),
            SlowPeer("slow-peer", "slow_peer", faults),
            Pgbench("PostgreSQL: hot row", lock, database, 16, update.format(1), update.format(":client_id")),
            Pgbench("PostgreSQL: log flush", f"slow_io {lock}", database, 4, insert, insert),
            SqliteCommits("SQLite: commits", "slow_io"),
            SqliteWriters("SQLite: writers", "sleep_polling"),
            RedisSleep("Redis: blocking command", "loop_stall", cache),
        ]
