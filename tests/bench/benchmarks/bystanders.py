"""What programs that are not recorded pay while Weft records one that sleeps: the hand-off, and `dd bs=1`, which makes
nothing but system calls. Each run is compared with the mean of a bare one before and after it.
"""

from statistics import mean, median

from ..processes import Command, background
from ..recorders import Weft, pinned
from ..runner import Bench
from ..table import Table, spread

TURNS = 50_000
BYTES = 300_000


def compare(bench: Bench, wefts: list[Weft]) -> tuple[Table, list[float]]:
    """Returns the table, and the hand-off's median slowdown under each of `wefts`."""
    commands: dict[str, Command] = {
        "Hand-off": bench.handoff(TURNS, "turns").command,
        "dd": [*pinned(bench.cpus[-1]), "dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={BYTES}"],
    }
    slowdowns: dict[str, list[list[float]]] = {weft.name: [] for weft in wefts}

    def measure() -> list[float]:
        return [bench.stopwatch.measure(command).seconds for command in commands.values()]

    with background(["sleep", "infinity"], lambda _: True) as target:
        after = measure()
        for _ in range(bench.rounds or 21):
            for weft in wefts:
                with bench.folder() as folder, weft.attach(target, folder, bench.cpus[0]):
                    during = measure()
                before, after = after, measure()
                slowdowns[weft.name].append([own / mean(bare) - 1 for own, *bare in zip(during, before, after)])

    table = Table("Recorder", *commands)
    for name, rounds in slowdowns.items():
        table.add(name, *(spread(column, "+.1%") for column in zip(*rounds)))
    return table, [median(row[0] for row in rounds) for rounds in slowdowns.values()]


def run(bench: Bench) -> Table:
    table, slowdowns = compare(bench, [recorder for recorder in bench.recorders if isinstance(recorder, Weft)])
    table.at_most(f"{bench.weft.name}: the hand-off's slowdown", slowdowns[0], 0.05, "+.1%")
    return table
