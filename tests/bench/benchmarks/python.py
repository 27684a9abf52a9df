"""A threaded HTTP server in Python answers four clients that never pause, from 40 frames deep."""

import sys
from pathlib import Path

from ..processes import background
from ..recorders import Workload
from ..runner import Bench
from ..slowdown import against_bare
from ..table import Table

SHOP = Path(__file__).parent.parent / "programs/shop.py"
REQUESTS = 2_500


def run(bench: Bench) -> Table:
    path = bench.scratch / "socket"
    with background([sys.executable, SHOP, "serve", path], lambda _: path.exists()) as pid:
        runs = bench.interleave(Workload([sys.executable, SHOP, "ask", path, REQUESTS], pid), default_rounds=21)
    return against_bare(bench, runs, limit=0.05)
