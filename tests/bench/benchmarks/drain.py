"""The collector's own CPU time for each switch of the running hand-off, once its start is over."""

import os
import re
import sys
import time
from pathlib import Path
from statistics import median

from ..processes import background, cpu_seconds
from ..recorders import OTHER, Weft
from ..runner import Bench
from ..table import Table, spread

SETTLE_S = 0.5
WINDOW_S = 1.0


def count_switches(pid: int) -> int:
    texts = (path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status"))
    return sum(int(count) for text in texts for count in re.findall(r"ctxt_switches:\s+(\d+)", text))


def ns_per_switch(bench: Bench, weft: Weft, target: int, cpu: int | None) -> float:
    with bench.folder() as folder, weft.attach(target, folder, cpu) as collector:
        time.sleep(SETTLE_S)
        seconds, n_switches = cpu_seconds(collector), count_switches(target)
        time.sleep(WINDOW_S)
        return (cpu_seconds(collector) - seconds) * 1e9 / (count_switches(target) - n_switches)


def run(bench: Bench) -> Table:
    workload = bench.handoff(sys.maxsize, "turns")
    costs: dict[str, list[float]] = {weft.name: [] for weft in bench.builds}
    with background(workload.command, lambda pid: len(os.listdir(f"/proc/{pid}/task")) == 3) as target:
        for _ in range(bench.rounds or 7):
            for weft in bench.builds:
                costs[weft.name].append(ns_per_switch(bench, weft, target, workload.recorder_cpu))

    table = Table("Recorder", "ns a switch")
    for name, own in costs.items():
        table.add(name, spread(own, ".0f"))
    if OTHER in costs:
        table.at_most(f"{bench.weft.name}: over {OTHER}'s", median(costs[bench.weft.name]) / median(costs[OTHER]), 0.5, ".2f")
    return table
