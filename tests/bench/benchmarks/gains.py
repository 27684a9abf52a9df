"""The speed-up that Weft predicts from one recording, beside that of the program's really fixed twin."""

from dataclasses import dataclass
from statistics import median
from typing import Any

from ..runner import Bench
from ..table import ABSENT, Table
from ..twins import Twin, all_twins

TOLERANCE = 0.1
MAX_MEDIAN_WIDTH = 1.5
MIN_IN_RANGE = 0.9
MAX_PINNED_ERROR = 0.15


@dataclass(frozen=True)
class Result:
    name: str
    kind: str
    low: float
    expected: float
    high: float
    measured: float
    unchanged: float | None

    @property
    def error(self) -> float:
        return abs(self.expected / self.measured - 1)

    @property
    def in_range(self) -> bool:
        return self.low * (1 - TOLERANCE) <= self.measured <= self.high * (1 + TOLERANCE)


def examine(bench: Bench, twin: Twin) -> Result:
    """With no such finding or no figure, Weft promises no gain."""
    measured = median(twin.measure(True) / twin.measure(False) for _ in range(bench.rounds or 3))
    with twin.prepared(False) as workload, bench.folder() as folder:
        bench.weft.record(workload, folder)
        report = bench.weft.inspect(folder).report
    assert report is not None
    finding: dict[str, Any] = next((found for found in report["findings"] if found["kind"] in twin.kinds.split()), {})
    speedup = finding.get("speedup") or {"low": 1, "expected": 1, "high": 1}
    unchanged = report["replay"]["unchanged"] if report["replay"] else None
    low, expected, high = (speedup[key] for key in ("low", "expected", "high"))
    return Result(twin.name, finding.get("kind", ABSENT), low, expected, high, measured, unchanged)


def run(bench: Bench) -> Table:
    table = Table("Program", "Finding", "Predicted", "Range", "Measured", "Error", "In range", "Unchanged replay")
    with all_twins(bench.program("faults")) as twins:
        results = [examine(bench, twin) for twin in twins]
    for r in results:
        figures = [f"{r.expected:.2f}", f"{r.low:.2f} to {r.high:.2f}", f"{r.measured:.2f}", f"{r.error:.0%}"]
        table.add(r.name, r.kind, *figures, "yes" if r.in_range else "NO", f"{r.unchanged:.2f}" if r.unchanged else ABSENT)
    in_range = sum(r.in_range for r in results) / len(results)
    table.at_most("Median error", median(r.error for r in results), TOLERANCE, ".1%")
    table.target("In range", f"{in_range:.0%}", f"at least {MIN_IN_RANGE:.0%}", in_range >= MIN_IN_RANGE)
    table.at_most("Median width of the range", median(r.high / r.low for r in results), MAX_MEDIAN_WIDTH, ".2f")
    table.at_most("Worst unchanged replay", max(abs((r.unchanged or 0) - 1) for r in results), TOLERANCE, ".1%")
    table.at_most("One CPU to two", next(r.error for r in results if r.name == "pinned"), MAX_PINNED_ERROR, ".1%")
    return table
