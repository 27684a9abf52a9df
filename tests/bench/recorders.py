"""The ways to run a workload: bare, and under Weft, perf and Perfetto."""

import json
import os
import re
import select
import shutil
import signal
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .processes import BenchError, Command, background, execute

BARE = "bare"
WEFT = "weft"
WEFT_PERF = "weft-perf"
PERF_SCHED = "perf-sched"
PERF_DWARF = "perf-dwarf"
OTHER = "other-build"
PERFETTO = "perfetto"

PERFETTO_CONFIG = """
buffers { size_kb: 131072 }
write_into_file: true
file_write_period_ms: 1000
data_sources { config { name: "linux.ftrace" ftrace_config {
  instance_name: "%s"
  ftrace_events: "sched/sched_switch"
  ftrace_events: "sched/sched_waking"
  compact_sched { enabled: true }
  buffer_size_kb: 8192
} } }
"""


@dataclass(frozen=True)
class Workload:
    command: Command
    server_pid: int | None = None  # recorded in place of the command, which puts it under load
    recorder_cpu: int | None = None


@dataclass(frozen=True)
class Recording:
    size_bytes: int = 0
    n_lost: int = 0  # events, stacks and samples
    n_switches: int = 0
    report: dict[str, Any] = field(default_factory=dict)  # Weft's JSON


def pinned(cpu: int | None) -> Command:
    return [] if cpu is None else ["taskset", "-c", cpu]


def with_tracefs(command: Command) -> Command:
    """perf needs tracefs. A private mount namespace provides it and leaves the machine as it is."""
    script = 'mountpoint -q "$0" || mount -t tracefs nodev "$0" && exec "$@"'
    return ["unshare", "-m", "sh", "-c", script, "/sys/kernel/tracing", *command]


@contextmanager
def ftrace_instance(name: str) -> Iterator[None]:
    """A recorder that has one of its own leaves the machine's tracing as it is."""
    path = f"/sys/kernel/tracing/instances/{name}"
    execute(with_tracefs(["mkdir", path]))
    try:
        yield
    finally:
        execute(with_tracefs(["rmdir", path]))


@dataclass(frozen=True)
class Recorder(ABC):
    name: str

    @abstractmethod
    def record(self, workload: Workload, folder: Path) -> None:
        """Runs the workload, and leaves its recording in an empty folder."""

    @abstractmethod
    def inspect(self, folder: Path) -> Recording:
        """Reads what `record` left."""


class Bare(Recorder):
    def record(self, workload: Workload, folder: Path) -> None:
        execute([*pinned(workload.recorder_cpu), *workload.command])

    def inspect(self, folder: Path) -> Recording:
        return Recording()


@dataclass(frozen=True)
class Weft(Recorder):
    program: Path
    options: Command
    expected_engine: str

    def path(self, folder: Path) -> Path:
        return folder / "run.weft"

    def command(self, folder: Path, cpu: int | None) -> Command:
        return [*pinned(cpu), self.program, "record", "--no-report", "-o", self.path(folder), *self.options]

    def attach(self, pid: int, folder: Path, cpu: int | None) -> AbstractContextManager[int]:
        """Enters, with the collector's pid, as soon as recording has begun."""
        return background([*self.command(folder, cpu), "-p", pid], lambda _: self.path(folder).exists())

    def record(self, workload: Workload, folder: Path) -> None:
        if workload.server_pid is None:
            execute([*self.command(folder, workload.recorder_cpu), "--", *workload.command])
        else:
            with self.attach(workload.server_pid, folder, workload.recorder_cpu):
                execute(workload.command)

    def inspect(self, folder: Path) -> Recording:
        report = json.loads(execute([self.program, "report", "--json", self.path(folder)], capture=True))
        if report["engine"] != self.expected_engine:
            raise BenchError(f"Weft used its {report['engine']} engine, not {self.expected_engine}; see `weft doctor`")
        if not report["complete"]:
            raise BenchError(f"{self.name} left an incomplete recording")
        return Recording(
            size_bytes=sum(part.stat().st_size for part in folder.iterdir()),
            n_lost=report["lost_events"] + report["lost_stacks"],
            n_switches=sum(thread["switches"] for thread in report["threads"]),
            report=report,
        )


@dataclass(frozen=True)
class Perf(Recorder):
    arguments: Command
    system_wide: bool

    def path(self, folder: Path) -> Path:
        return folder / "perf.data"

    def record(self, workload: Workload, folder: Path) -> None:
        target: Command = [] if self.system_wide or workload.server_pid is None else ["-p", workload.server_pid]
        # Without these, perf copies every binary that it meets into the home folder.
        output: Command = ["--no-buildid", "--no-buildid-cache", "-o", self.path(folder)]
        perf = [*pinned(workload.recorder_cpu), "perf", *self.arguments, *output, *target]
        execute(with_tracefs([*perf, "--", *workload.command]))

    def inspect(self, folder: Path) -> Recording:
        stats = execute(["perf", "report", "--stats", "-i", self.path(folder)], capture=True)
        # The totals at the top count records that tell of loss; only an event's own section counts samples.
        sections = stats.partition("Aggregated stats:")[2].partition(" stats:")[2]
        switches = re.search(r"sched:sched_switch stats:\s+SAMPLE events:\s+(\d+)", stats)
        return Recording(
            size_bytes=self.path(folder).stat().st_size,
            n_lost=sum(map(int, re.findall(r"LOST_SAMPLES events:\s+(\d+)", sections))),
            n_switches=int(switches[1]) if switches else 0,
        )


@dataclass(frozen=True)
class Perfetto(Recorder):
    """Switches and wake-ups of the whole machine, with no stacks. It does not tell what it lost."""

    def record(self, workload: Workload, folder: Path) -> None:
        producer, consumer, config, trace = (folder / name for name in ("producer", "consumer", "config", "trace"))
        start: Command = [
            *pinned(workload.recorder_cpu),
            *("env", f"PERFETTO_PRODUCER_SOCK_NAME={producer}", f"PERFETTO_CONSUMER_SOCK_NAME={consumer}"),
        ]
        config.write_text(PERFETTO_CONFIG % folder.name)

        def has_probes(_: int) -> bool:
            return "linux.ftrace" in execute([*start, "perfetto", "--query"], capture=True)

        with (
            ftrace_instance(folder.name),
            background([*start, "traced"], lambda _: consumer.exists()),
            background(with_tracefs([*start, "traced_probes"]), has_probes),
        ):
            pid = execute([*start, "perfetto", "--txt", "-c", config, "-o", trace, "--background-wait"], capture=True)
            with open(os.pidfd_open(int(pid))) as client:
                try:
                    execute([*pinned(workload.recorder_cpu), *workload.command])
                finally:
                    signal.pidfd_send_signal(client.fileno(), signal.SIGTERM)
                    select.select([client], [], [])

    def inspect(self, folder: Path) -> Recording:
        return Recording(size_bytes=(folder / "trace").stat().st_size)


def all_recorders(weft: Path, other: Path | None) -> list[Recorder]:
    dwarf = ["record", "--call-graph", "dwarf", "-e", "sched:sched_switch", "-e", "sched:sched_waking"]
    return [
        Bare(BARE),
        Weft(WEFT, weft, [], expected_engine="bpf"),
        Weft(WEFT_PERF, weft, ["--engine", "perf"], expected_engine="perf"),
        *([Weft(OTHER, other, [], expected_engine="bpf")] if other else []),
        *([Perfetto(PERFETTO)] if shutil.which("traced_probes") else []),
        Perf(PERF_SCHED, ["sched", "record"], system_wide=True),
        Perf(PERF_DWARF, dwarf, system_wide=False),
    ]
