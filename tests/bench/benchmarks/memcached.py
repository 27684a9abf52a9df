"""memcached answers a fixed number of requests from eight connections on loopback. Weft and perf-dwarf attach to the
server; perf-sched records the whole machine, as it always does.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ..processes import Command, background
from ..recorders import Workload
from ..runner import Bench
from ..slowdown import against_perf
from ..table import Table

REQUESTS = 60_000


@contextmanager
def server(bench: Bench) -> Iterator[tuple[int, str]]:
    """Yields its pid and port."""
    # Port -1 has the kernel choose a free one, which memcached writes to this file as "TCP INET: PORT".
    ports = bench.scratch / "ports"
    command: Command = ["env", f"MEMCACHED_PORT_FILENAME={ports}", "memcached", "-u", "root", "-l", "127.0.0.1", "-p", -1]
    with background(command, lambda _: ports.exists()) as pid:
        yield pid, ports.read_text().split()[2]


def run(bench: Bench) -> Table:
    with server(bench) as (pid, port):
        load = Workload([bench.program("cache-load"), port, REQUESTS], server_pid=pid)
        return against_perf(bench, bench.interleave(load, default_rounds=21))
