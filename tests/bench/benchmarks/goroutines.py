"""A Go program in which one goroutine computes beside no or 100,000 idle ones; and one that queues for a mutex.

A virtual machine's speed can drift by more than the goal, so the slowdown is also given at the speed of each moment,
which the program takes from its rounds that nothing interrupted. That leaves out any cost in the caches."""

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
SECONDS = 1
SETTLE_SECONDS = 0.2  # the collector's start has a benchmark of its own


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
    """The mean waiters for the mutex, the rounds a second and their undisturbed share, since it was last asked."""
    assert process.stdin is not None and process.stdout is not None
    print(file=process.stdin, flush=True)
    return [float(word) for word in process.stdout.readline().split()]


def watch(process: "subprocess.Popen[str]", seconds: float) -> list[float]:
    ask(process)
    time.sleep(seconds)
    return ask(process)


def cpu_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def measure_crowd(bench: Bench, count: int, table: Table) -> tuple[float, float, float]:
    """Adds a row. Returns the slowdown and the collector's CPU time, both in percent, and its megabytes."""
    raw_slowdowns, slowdowns, shares, sizes = [], [], [], []
    with program(bench, "crowd", str(count)) as process:
        for _ in range(bench.rounds or 15):
            bare = watch(process, SECONDS)
            with bench.folder() as folder:
                with bench.weft.attach(process.pid, folder, None) as collector:
                    time.sleep(SETTLE_SECONDS)
                    before = cpu_seconds(collector)
                    traced = watch(process, SECONDS)
                    shares.append(100 * (cpu_seconds(collector) - before) / SECONDS)
                report = bench.weft.inspect(folder).report
            raw_slowdowns.append(100 * (bare[1] / traced[1] - 1))
            slowdowns.append(100 * (bare[2] / traced[2] - 1))
            sizes.append(report["collector"]["memory_bytes"] / 1e6)
    counted = sum(entry["mean_count"] for entry in report["goroutines"])
    table.add(f"{counted:,.0f}", *(spread(row, ".1f") for row in (raw_slowdowns, slowdowns, shares)), spread(sizes, ".0f"))
    return median(slowdowns), median(shares), median(sizes)


def run(bench: Bench) -> Table:
    table = Table("Goroutines counted", "Slowdown, %", "At equal speed, %", "Collector, % of a CPU", "Collector, MB")
    base_size = measure_crowd(bench, 0, table)[2]
    slowdown, share, size = measure_crowd(bench, COUNT, table)
    with program(bench, "mutex") as process, bench.folder() as folder:
        with bench.weft.attach(process.pid, folder, None):
            own = watch(process, 3 * SECONDS)[0]
        report = bench.weft.inspect(folder).report
    sampled = sum(entry["mean_count"] for entry in report["goroutines"] if entry["purpose"] == "lock")

    table.at_most("Slowdown at equal speed, %", slowdown, 2, ".1f")
    table.at_most("Collector, % of a CPU", share, 5, ".1f")
    table.at_most("Collector, more MB", size - base_size, 100, ".0f")
    table.at_most("Error of the waiting for a mutex, %", 100 * abs(sampled / own - 1), 15, ".1f")
    return table
