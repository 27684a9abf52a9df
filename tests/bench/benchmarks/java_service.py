"""A pool of Java threads hashes 128 KiB for each request, and its clients keep every CPU busy."""

from ..java import shop
from ..recorders import Workload
from ..runner import Bench
from ..slowdown import against_bare
from ..table import Table

REQUESTS_PER_CLIENT = 4000


def run(bench: Bench) -> Table:
    runs = bench.interleave(Workload(shop(bench, "serve", REQUESTS_PER_CLIENT)), default_rounds=11)
    return against_bare(bench, runs, limit=0.05)
