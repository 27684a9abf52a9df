"""The table and the targets that the benchmarks of real programs share."""

from statistics import median

from .recorders import BARE, PERF_SCHED
from .runner import Bench, Run, Runs, n_lost
from .table import ABSENT, Table, spread


def _slowdowns(runs: list[Run]) -> list[float]:
    return [run.seconds / run.bare_seconds - 1 for run in runs]


def _table(runs: Runs) -> Table:
    table = Table("Recorder", "Rounds", "Seconds", "Slowdown", "Lost in all rounds")
    for name, own in runs.items():
        cost = [ABSENT, ABSENT] if name == BARE else [spread(_slowdowns(own), "+.1%"), f"{n_lost(own):,}"]
        table.add(name, str(len(own)), spread([run.seconds for run in own], ".3f"), *cost)
    return table


def against_bare(bench: Bench, runs: Runs, limit: float) -> Table:
    """Weft may slow the program by the fraction `limit`, and lose nothing."""
    table, name = _table(runs), bench.weft.name
    table.at_most(f"{name}: slowdown", median(_slowdowns(runs[name])), limit, "+.1%")
    table.at_most(f"{name}: lost", n_lost(runs[name]), 0, ",")
    return table


def against_perf(bench: Bench, runs: Runs, share: float = 0.5) -> Table:
    """Weft may slow the program by this `share` of what `perf sched record` does."""
    table, name = _table(runs), bench.weft.name
    if PERF_SCHED in runs:
        limit = median(_slowdowns(runs[PERF_SCHED])) * share
        table.at_most(f"{name}: slowdown, against {share:.0%} of {PERF_SCHED}'s", median(_slowdowns(runs[name])), limit, "+.1%")
    return table
