"""Weft attaches to 2,000 waiting processes: the CPU that it takes to find who could end their waits."""

import time
from pathlib import Path

from ..processes import background
from ..runner import Bench
from ..table import Table

N_PROCESSES = 2000
WATCHED_S = 8
MAX_PERCENT = 2


def cpu_s(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def is_ready(pid: int) -> bool:
    return Path(f"/proc/{pid}/comm").read_text() == "ready\n"


def percent(bench: Bench, wait: str) -> float:
    with background([bench.program("brood"), N_PROCESSES, wait], is_ready) as target, bench.folder() as folder:
        with bench.weft.attach(target, folder, None) as collector:
            time.sleep(2)
            before = cpu_s(collector)
            time.sleep(WATCHED_S)
            used = cpu_s(collector) - before
        bench.weft.inspect(folder)
    return 100 * used / WATCHED_S


def run(bench: Bench) -> Table:
    table = Table("They wait", "Collector, % of a CPU")
    plain, followed = percent(bench, "pause"), percent(bench, "pipe")
    table.add("in pause(), which nobody holds", f"{plain:.2f}")
    table.add("on a pipe", f"{followed:.2f}")
    table.at_most(f"{bench.weft.name}: % of a CPU to find holders", followed - plain, MAX_PERCENT, ".2f")
    return table
