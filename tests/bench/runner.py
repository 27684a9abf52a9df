"""Runs a workload under each recorder in turn, so that the machine's drift falls on all alike."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from .processes import BenchError, Command, Stopwatch, execute
from .recorders import BARE, OTHER, PERF_DWARF, Recorder, Recording, Weft, Workload

# It can write a gigabyte a second.
MAX_DWARF_ROUNDS = 2


@dataclass(frozen=True)
class Run:
    seconds: float
    bare_seconds: float  # in the same round
    recording: Recording


Runs = dict[str, list[Run]]


@dataclass(frozen=True)
class Bench:
    """What a benchmark is given."""

    build: Path
    scratch: Path
    recorders: list[Recorder]
    rounds: int | None

    def program(self, name: str) -> Path:
        return self.build / "tests/bench/programs" / name

    @property
    def stopwatch(self) -> Stopwatch:
        return Stopwatch(self.program("stopwatch"), self.scratch / "usage")

    @property
    def weft(self) -> Weft:
        """The engine that is held to the targets: the default one, unless it was left out."""
        for recorder in self.recorders:
            if isinstance(recorder, Weft):
                return recorder
        raise BenchError("there is nothing to measure; add weft or weft-perf to --recorders")

    @property
    def builds(self) -> list[Weft]:
        """That engine, and the other build if there is one."""
        return [self.weft, *(r for r in self.recorders if isinstance(r, Weft) and r.name == OTHER)]

    @property
    def cpus(self) -> list[int]:
        return sorted(os.sched_getaffinity(0))

    def handoff(self, count: int, unit: str) -> Workload:
        """The hand-off on one CPU, with its recorder on another."""
        if len(self.cpus) < 2:
            raise BenchError("the hand-off needs two CPUs")
        command: Command = [self.program("handoff"), self.cpus[-1], count, unit]
        return Workload(command, recorder_cpu=self.cpus[0])

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.scratch) as name:
            yield Path(name)

    def interleave(self, workload: Workload, default_rounds: int) -> Runs:
        runs: Runs = {recorder.name: [] for recorder in self.recorders}
        execute(workload.command)  # warms the caches
        for index in range(self.rounds or default_rounds):
            taking_part = [r for r in self.recorders if r.name != PERF_DWARF or index < MAX_DWARF_ROUNDS]
            first = index % len(taking_part)
            results = {r.name: self._run(r, workload) for r in taking_part[first:] + taking_part[:first]}
            for name, (seconds, recording) in results.items():
                runs[name].append(Run(seconds, results[BARE][0], recording))
        return runs

    def _run(self, recorder: Recorder, workload: Workload) -> tuple[float, Recording]:
        # The recording goes at once, or the kernel would write it back during the next run.
        with self.folder() as folder:
            recorder.record(replace(workload, command=self.stopwatch.around(workload.command)), folder)
            return self.stopwatch.read().seconds, recorder.inspect(folder)


def n_lost(runs: list[Run]) -> int:
    return sum(run.recording.n_lost for run in runs)
