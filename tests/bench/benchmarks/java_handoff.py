"""Two Java threads on one CPU pass a turn through a ReentrantLock and its Condition, 16 calls deep. The recorder runs
on another CPU.
"""

from ..java import shop
from ..recorders import Workload, pinned
from ..runner import Bench
from ..slowdown import against_perf
from ..table import Table

TURNS = 150_000


def run(bench: Bench) -> Table:
    command = [*pinned(bench.cpus[-1]), *shop(bench, "handoff", TURNS)]
    runs = bench.interleave(Workload(command, recorder_cpu=bench.cpus[0]), default_rounds=11)
    return against_perf(bench, runs, share=1)
