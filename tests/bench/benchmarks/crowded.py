"""Beside 64 processes that spin: how long from the start of `weft record` until it records."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from statistics import median

from ..processes import Command, background
from ..runner import Bench
from ..table import Table, spread

N_SPINNERS = 64
IDLER = ["sleep", "infinity"]
MAX_DELAY_S = 1.5


@contextmanager
def spinners() -> Iterator[None]:
    """They wait for each other, or starting the last would take longer than the measurement."""
    with ExitStack() as stack:
        processes = []
        for _ in range(N_SPINNERS):
            command = ["sh", "-c", "read -r line; while :; do :; done"]
            processes.append(stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE)))
            stack.callback(processes[-1].kill)
        for process in processes:
            assert process.stdin is not None
            process.stdin.close()
        try:
            yield
        finally:
            for process in processes:
                process.kill()


def delay_s(bench: Bench, target: Command) -> float:
    with bench.folder() as folder:
        path = bench.weft.path(folder)
        command: Command = [bench.weft.program, "record", "--no-report", "-o", path, *bench.weft.options, *target]
        with ExitStack() as recording, spinners():
            start = time.monotonic()
            recording.enter_context(background(command, lambda _: path.exists()))
            seconds = time.monotonic() - start
        bench.weft.inspect(folder)
    return seconds


def run(bench: Bench) -> Table:
    table = Table("Way", "Seconds until recording begins")
    with background(IDLER, lambda _: True) as idler:
        ways: dict[str, Command] = {"launch": ["--", "sleep", 1], "attach": ["-p", idler]}
        for way, target in ways.items():
            delays = [delay_s(bench, target) for _ in range(bench.rounds or 5)]
            table.add(way, spread(delays, ".2f"))
            table.at_most(f"{bench.weft.name}: seconds until it records, {way}", median(delays), MAX_DELAY_S, ".2f")
    return table
