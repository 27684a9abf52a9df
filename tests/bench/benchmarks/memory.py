"""The running collector's peak of resident memory, before and after a snapshot: of a JVM that has its debug package,
and of a program whose every wait has a new stack. $PATH and $WEFT_DEBUG_DIRS choose the JVM and the package.
"""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

from ..java import shop
from ..processes import BenchError, Command, background, execute
from ..runner import Bench
from ..table import Table

MAX_MB = 200


@dataclass(frozen=True)
class Case:
    name: str
    program: Command
    options: Command
    seconds: float


def peak_mb(pid: int) -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    if "VmHWM" not in status:
        raise BenchError("the collector ended early")
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


def measure(bench: Bench, case: Case, folder: Path) -> tuple[float, float]:
    """Returns both peaks, and leaves the snapshot in the folder."""
    weft, session = bench.weft, ["--session", f"bench-{os.getpid()}"]
    with background(case.program, lambda pid: len(os.listdir(f"/proc/{pid}/task")) > 1) as target:
        execute([weft.program, "start", *session, "-o", folder / "open", *weft.options, *case.options, "-p", target])
        try:
            collector = json.loads(execute([weft.program, "status", *session, "--json"], capture=True))["collector_pid"]
            time.sleep(case.seconds)
            before = peak_mb(collector)
            execute([weft.program, "snapshot", *session, "--no-report", "-o", weft.path(folder)])
            return before, peak_mb(collector)
        finally:
            execute([weft.program, "shutdown", *session, "--now", "--no-report"])


def run(bench: Bench) -> Table:
    wander: Command = ["taskset", "-c", bench.cpus[-1], bench.program("wander")]
    jvm = Case("A JVM", shop(bench, "serve", 2**31 - 1), ["--last", "30s"], 2)
    cases = [
        jvm,
        Case("New stacks", wander, [], 5),
        Case("New stacks, --last-size 16M", wander, ["--last", "30s", "--last-size", "16M"], 10),
    ]
    table = Table("Case", "MB before", "MB after", "Length of the snapshot, s", "Lost events", "Lost stacks")
    for case in cases:
        with bench.folder() as folder:
            before, after = measure(bench, case, folder)
            command: Command = [bench.weft.program, "report", "--json", "--to", "100ms", bench.weft.path(folder)]
            report = json.loads(execute(command, capture=True))
        lost = (f"{report[key]:,}" for key in ("lost_events", "lost_stacks"))
        table.add(case.name, f"{before:.0f}", f"{after:.0f}", f"{report['duration_ns'] / 1e9:.1f}", *lost)
        table.at_most(f"{case.name}: MB", after, MAX_MB, ".0f")
        if case is jvm:
            # Only the package names the JVM's inner functions.
            named = any(frame["function"] == "Thread::call_run" for wait in report["waits"] for frame in wait["stack"])
            table.target(f"{case.name}: its debug package", "used" if named else "not found", "used", named)
    return table
