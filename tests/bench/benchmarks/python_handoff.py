"""Two Python threads on one CPU pass a turn through two locks. The recorder runs on another CPU."""

import sys

from ..recorders import Workload
from ..runner import Bench
from ..slowdown import against_perf
from ..table import Table
from .python import SHOP

TURNS = 100_000


def run(bench: Bench) -> Table:
    workload = Workload([sys.executable, SHOP, "hand-off", bench.cpus[-1], TURNS], recorder_cpu=bench.cpus[0])
    return against_perf(bench, bench.interleave(workload, default_rounds=21), share=1)
