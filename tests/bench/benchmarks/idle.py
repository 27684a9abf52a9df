"""All the CPU time of a 3 s attach to an idle memcached, from start to exit, with no pictures."""

import resource
from statistics import median

from ..processes import execute
from ..recorders import Weft
from ..runner import Bench
from ..table import Table, spread
from .memcached import server


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def attach_ms(bench: Bench, weft: Weft, pid: int) -> float:
    with bench.folder() as folder:
        before = children_seconds()
        execute([*weft.command(folder, None), "-p", pid, "-d", "3s"])
        return (children_seconds() - before) * 1000


def run(bench: Bench) -> Table:
    costs: dict[str, list[float]] = {weft.name: [] for weft in bench.builds}
    with server(bench) as (pid, _port):
        for _ in range(bench.rounds or 7):
            for weft in bench.builds:
                costs[weft.name].append(attach_ms(bench, weft, pid))

    table = Table("Recorder", "CPU time, ms")
    for name, own in costs.items():
        table.add(name, spread(own, ".0f"))
    table.at_most(f"{bench.weft.name}: CPU time, ms", median(costs[bench.weft.name]), 100, ".0f")
    return table
