"""Starts, times and ends the programs of a benchmark."""

import shlex
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | int | Path]
START_TIMEOUT_S = 20


class BenchError(Exception):
    """A measurement could not be made."""


def words(command: Command) -> list[str]:
    return [str(word) for word in command]


def execute(command: Command, *, capture: bool = False) -> str:
    """Runs a command that must succeed, and returns its output if asked to capture it."""
    result = subprocess.run(
        words(command),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE if capture else subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        errors="replace",
    )
    if result.returncode != 0:
        raise BenchError(f"{shlex.join(words(command))} failed: {result.stderr.strip()}")
    return result.stdout or ""


@contextmanager
def background(command: Command, ready: Callable[[int], bool]) -> Iterator[int]:
    """Yields a command's pid once `ready` holds for it, and ends the command with the block."""
    deadline = time.monotonic() + START_TIMEOUT_S
    with subprocess.Popen(
        words(command), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, errors="replace"
    ) as process:
        try:
            while process.poll() is None and not ready(process.pid):
                if time.monotonic() > deadline:
                    raise BenchError(f"{shlex.join(words(command))} was not ready in {START_TIMEOUT_S} s")
                time.sleep(0.001)
            if process.poll() is not None and process.stderr is not None:
                raise BenchError(f"{shlex.join(words(command))} ended early: {process.stderr.read().strip()}")
            yield process.pid
        finally:
            process.terminate()
            process.communicate()


def cpu_seconds(pid: int) -> float:
    """What a running process has used so far. The clock's id is that of clock_getcpuclockid()."""
    return time.clock_gettime(~pid << 3 | 2)


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Stopwatch:
    """Times a command from inside whatever runs it."""

    program: Path
    result: Path

    def around(self, command: Command) -> Command:
        return [self.program, self.result, *command]

    def read(self) -> Usage:
        elapsed_ns, peak_bytes = map(int, self.result.read_text().split())
        self.result.unlink()
        return Usage(elapsed_ns / 1e9, peak_bytes)

    def measure(self, command: Command) -> Usage:
        execute(self.around(command))
        return self.read()
