"""Two threads on one CPU pass a turn through a mutex and a condition variable, 16 frames deep, with no frame
pointers. The recorder runs on another CPU.
"""

from statistics import median

from ..recorders import BARE, OTHER, PERF_SCHED
from ..runner import Bench, Run, n_lost
from ..table import ABSENT, Table, spread

TURNS = 200_000
START_FUNCTIONS = {"player", "main"}


def added_ns(runs: list[Run]) -> list[float]:
    return [(run.seconds - run.bare_seconds) * 1e9 / TURNS for run in runs]


def bytes_per_switch(runs: list[Run]) -> float:
    return median(run.recording.size_bytes / max(run.recording.n_switches, 1) for run in runs)


def whole_share(runs: list[Run]) -> float:
    waits = [wait for run in runs for wait in run.recording.report["waits"] if wait["state"] != "ready"]
    n_waits: int = sum(wait["count"] for wait in waits)
    n_whole: int = sum(
        wait["count"]
        for wait in waits
        if not wait["stack_cut"] and any(frame["function"] in START_FUNCTIONS for frame in wait["stack"])
    )
    return n_whole / max(n_waits, 1)


def run(bench: Bench) -> Table:
    runs = bench.interleave(bench.handoff(TURNS, "turns"), default_rounds=21)
    perf_ns = median(added_ns(runs[PERF_SCHED])) if PERF_SCHED in runs else 0
    table = Table(
        "Recorder", "Rounds", "ns a hand-off", "Added ns", "Ratio", "Lost in all rounds", "Whole stacks", "Bytes a switch"
    )
    for name, own in runs.items():
        cost = [ABSENT] * 5
        if name != BARE:
            cost = [
                spread(added_ns(own), ",.0f"),
                f"{median(added_ns(own)) / perf_ns:.2f}" if perf_ns > 0 else ABSENT,
                f"{n_lost(own):,}",
                f"{whole_share(own):.3%}" if own[0].recording.report else ABSENT,
                f"{bytes_per_switch(own):,.1f}" if own[0].recording.n_switches else ABSENT,
            ]
        table.add(name, str(len(own)), spread([run.seconds * 1e9 / TURNS for run in own], ",.0f"), *cost)

    name = bench.weft.name
    own = runs[name]
    if perf_ns > 0:
        table.at_most(f"{name}: added time over {PERF_SCHED}'s", median(added_ns(own)) / perf_ns, 0.45, ".2f")
    if OTHER in runs:
        table.at_most(f"{name}: added ns, against {OTHER}'s", median(added_ns(own)), median(added_ns(runs[OTHER])), ",.0f")
    table.at_most(f"{name}: lost", n_lost(own), 0, ",")
    table.target(f"{name}: waits with whole stacks", f"{whole_share(own):.3%}", "over 99.9%", whole_share(own) > 0.999)
    table.at_most(f"{name}: bytes a switch", bytes_per_switch(own), 12, ".1f")
    return table
