"""`weft render` draws each view as PNG and SVG, of the hand-off's million switches, of 5,000 threads that are alive at
once, of 100,000 contended locks, and of `true`, which lasts about 1 ms. The locks also go into a report and a page.
"""

import struct
from pathlib import Path
from statistics import median

from ..processes import Command
from ..recorders import Workload
from ..runner import Bench
from ..table import Table

VIEWS = ["report", "threads", "cores", "utilization"]
PNG_HEIGHT_OFFSET = 20
LOCKS = "100,000 locks"
MAX_S = 1.5


def record(bench: Bench, name: str, workload: Workload) -> Path:
    folder = bench.scratch / f"render-{name}"
    folder.mkdir()
    bench.weft.record(workload, folder)
    return bench.weft.path(folder)


def time_weft(bench: Bench, arguments: Command) -> float:
    return median(bench.stopwatch.measure([bench.weft.program, *arguments]).seconds for _ in range(bench.rounds or 3))


def render(bench: Bench, recording: Path, view: str, picture: Path) -> float:
    return time_weft(bench, ["render", recording, "--view", view, "-o", picture])


def run(bench: Bench) -> Table:
    workloads = {
        "A million switches": bench.handoff(1_000_000, "switches"),
        "5,000 threads": Workload([bench.program("crowd"), 5000]),
        LOCKS: Workload([bench.program("locks"), 100_000]),
        "About 1 ms": Workload(["true"]),
    }
    pictures = [bench.scratch / "view.png", bench.scratch / "view.svg"]
    table = Table("Recording", "View", "Height, px", "PNG, kB", "SVG, kB", "PNG, s", "SVG, s")
    highest, largest, slowest = 0, 0.0, 0.0
    for index, (name, workload) in enumerate(workloads.items()):
        recording = record(bench, str(index), workload)
        for view in VIEWS:
            seconds = [render(bench, recording, view, picture) for picture in pictures]
            sizes_kb = [picture.stat().st_size / 1000 for picture in pictures]
            (height,) = struct.unpack_from(">I", pictures[0].read_bytes(), PNG_HEIGHT_OFFSET)
            table.add(name, view, f"{height:,}", *(f"{kb:.0f}" for kb in sizes_kb), *(f"{s:.2f}" for s in seconds))
            highest, largest, slowest = max(highest, height), max(largest, *sizes_kb), max(slowest, *seconds)
        if name == LOCKS:
            table.at_most(f"{name}: report, s", time_weft(bench, ["report", recording]), MAX_S, ".2f")
            table.at_most(f"{name}: page, s", render(bench, recording, "report", bench.scratch / "a.html"), MAX_S, ".2f")
    table.at_most("Largest file, kB", largest, 1000, ",.0f")
    table.at_most("Greatest height, px", highest, 4000, ",")
    table.at_most("Longest time, s", slowest, MAX_S, ".2f")
    return table
