"""`cyclictest` runs a real-time thread on each CPU, while Weft attaches to an unrelated program and leaves again."""

import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from statistics import median

from ..processes import BenchError, background
from ..runner import Bench
from ..table import Table, spread

CYCLICTEST = ["cyclictest", "--threads", "--affinity", "--priority=80", "--interval=250", "--default-system", "--quiet"]
WARM_UP_S = 0.2
RECORDING_S = 0.3
# By then a hypervisor has taken back the last round's memory, whose first touch is the slowest.
REST_S = 2.5
MAX_ADDED_MS = 5


def worst_latency_ms(action: Callable[[], None]) -> tuple[float, float]:
    """Also returns how many seconds the action took."""
    with subprocess.Popen(CYCLICTEST, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as cyclictest:
        try:
            time.sleep(WARM_UP_S)
            start = time.monotonic()
            action()
            seconds = time.monotonic() - start
        finally:
            cyclictest.send_signal(signal.SIGINT)
        output = cyclictest.communicate()[0]
    worst_us = re.findall(r"Max: *(\d+)", output)
    if not worst_us:
        raise BenchError(f"cyclictest failed: {output.strip()}")
    return max(map(int, worst_us)) / 1000, seconds


def measure_round(bench: Bench, target: int) -> tuple[float, float]:
    """The worst latency with Weft, and then without it for as long."""
    with bench.folder() as folder:

        def attach() -> None:
            with bench.weft.attach(target, folder, None):
                time.sleep(RECORDING_S)

        recorded, seconds = worst_latency_ms(attach)
        bench.weft.inspect(folder)
    bare, _ = worst_latency_ms(lambda: time.sleep(seconds))
    time.sleep(max(REST_S - seconds, 0))
    return recorded, bare


def run(bench: Bench) -> Table:
    if shutil.which(CYCLICTEST[0]) is None:
        raise BenchError("it needs cyclictest; run `./run deps rt-tests`")
    with background(["sleep", "infinity"], lambda _: True) as target:
        rounds = [measure_round(bench, target) for _ in range(bench.rounds or 9)]
    added = [recorded - bare for recorded, bare in rounds]

    table = Table("Recorder", "Worst latency, ms", "Worst of all rounds")
    for name, latencies in zip((bench.weft.name, "bare"), zip(*rounds, strict=True), strict=True):
        table.add(name, spread(latencies, ".1f"), f"{max(latencies):.1f}")
    table.at_most(f"{bench.weft.name}: ms added to the worst latency", median(added), MAX_ADDED_MS, ".1f")
    return table
