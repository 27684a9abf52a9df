"""Weft attaches to an idle server with 10,000 open TCP sockets: the CPU time of its looks at them."""

import os
import time
from pathlib import Path

from ..processes import BenchError, Command, background
from ..runner import Bench
from ..table import Table

COUNTS = (100, 10_000)
SECONDS = 20
MAX_SHARE = 0.02
THREAD_NAME = "weft-sockets"


def polling_seconds(collector: int) -> float:
    for task in Path(f"/proc/{collector}/task").iterdir():
        if (task / "comm").read_text().strip() == THREAD_NAME:
            return int((task / "schedstat").read_text().split()[0]) / 1e9
    raise BenchError(f"the collector has no thread called {THREAD_NAME}")


def measure_share(bench: Bench, count: int) -> float:
    command: Command = [bench.program("connections"), count]
    with background(command, lambda pid: len(os.listdir(f"/proc/{pid}/fd")) > count) as target, bench.folder() as folder:
        with bench.weft.attach(target, folder, None) as collector:
            time.sleep(SECONDS)
            share = polling_seconds(collector) / SECONDS
        bench.weft.inspect(folder)
    return share


def run(bench: Bench) -> Table:
    table = Table("Sockets", "Share of a CPU")
    shares = [measure_share(bench, count) for count in COUNTS]
    for count, share in zip(COUNTS, shares):
        table.add(f"{count:,}", f"{share:.2%}")
    table.at_most(f"Share of a CPU with {COUNTS[-1]:,} sockets", shares[-1], MAX_SHARE, ".2%")
    return table
