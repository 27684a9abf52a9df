"""A Go program in which one goroutine computes beside 100,000 idle ones, and one whose goroutines queue for a mutex."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from ..processes import BenchError
from ..runner import Bench
from ..table import Table, spread

COUNT = 100_000
SECONDS = 3


@contextmanager
def program(bench: Bench, *arguments: str) -> Iterator["subprocess.Popen[str]"]:
    path = bench.build / "tests/scenarios/programs/goroutines"
    if not path.exists():
        raise BenchError("this needs Go; install it and set up the build again")
    with subprocess.Popen([path, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        process.stdout.readline()
        yield process


def ask(process: "subprocess.Popen[str]") -> list[float]:
    """The mean number that waited for the mutex, and the rounds a second, since it was last asked."""
    assert process.stdin is not None and process.stdout is not None
    print(file=process.stdin, flush=True)
    return [float(word) for word in process.stdout.readline().split()]


def watch(process: "subprocess.Popen[str]") -> list[float]:
    ask(process)
    time.sleep(SECONDS)
    return ask(process)


def cpu_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def run(bench: Bench) -> Table:
    weft = bench.weft
    slowdowns, shares, sizes = [], [], []
    with program(bench, "mutex") as process, bench.folder() as folder:
        with weft.attach(process.pid, folder, None):
            own = watch(process)[0]
        report = weft.inspect(folder).report
    sampled = sum(entry["mean_count"] for entry in report["goroutines"] if entry["purpose"] == "lock")
    base_bytes = report["collector"]["memory_bytes"]

    with program(bench, "crowd", str(COUNT)) as process:
        for _ in range(bench.rounds or 5):
            bare = watch(process)[1]
            with bench.folder() as folder:
                with weft.attach(process.pid, folder, None) as collector:
                    before = cpu_seconds(collector)
                    slowdowns.append(100 * (bare / watch(process)[1] - 1))
                    shares.append(100 * (cpu_seconds(collector) - before) / SECONDS)
                report = weft.inspect(folder).report
            sizes.append((report["collector"]["memory_bytes"] - base_bytes) / 1e6)

    table = Table("Goroutines counted", "Slowdown, %", "Collector, % of a CPU", "Waiters: own", "sampled")
    counted = sum(entry["mean_count"] for entry in report["goroutines"])
    table.add(f"{counted:,.0f}", spread(slowdowns, ".1f"), spread(shares, ".1f"), f"{own:.2f}", f"{sampled:.2f}")
    table.at_most("Slowdown, %", median(slowdowns), 2, ".1f")
    table.at_most("Collector, % of a CPU", median(shares), 5, ".1f")
    table.at_most("Collector, more MB", max(sizes), 100, ".0f")
    table.at_most("Error of the waiting, %", 100 * abs(sampled / own - 1), 15, ".1f")
    return table
