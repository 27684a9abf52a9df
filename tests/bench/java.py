"""The Java program that two benchmarks share."""

from pathlib import Path
from shutil import which

from .processes import BenchError, Command, execute
from .runner import Bench


def shop(bench: Bench, mode: str, count: int) -> Command:
    if which("javac") is None:
        raise BenchError("it needs a JDK")
    execute(["javac", "-d", bench.scratch, Path(__file__).parent / "programs/Shop.java"])
    return ["java", "-cp", bench.scratch, "Shop", mode, count]
