"""The command line."""

import argparse
import importlib
import os
import pkgutil
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from . import benchmarks
from .processes import BenchError
from .recorders import BARE, all_recorders
from .runner import Bench
from .table import Table

RECORDERS_HELP = "some of weft, weft-perf, perf-sched, perf-dwarf, perfetto (if it is installed) and other-build"


def choose(parser: argparse.ArgumentParser, text: str, known: list[str]) -> list[str]:
    """The names in a list as people type it, or all of them if it is empty."""
    names = list(dict.fromkeys(text.lower().replace(",", " ").split()))
    for name in names:
        if name not in known:
            parser.error(f'there is no "{name}"; choose from {", ".join(known)}')
    return names or known


def run_benchmark(name: str, bench: Bench) -> bool:
    """Prints the results, and returns whether they meet every target."""
    module = importlib.import_module(f"{benchmarks.__name__}.{name}")
    print(f"\n## {name}\n\n{(module.__doc__ or '').strip()}\n", flush=True)
    try:
        table: Table = module.run(bench)
    except BenchError as error:
        print(f"bench: {name}: {error}", file=sys.stderr)
        return False
    print(table, flush=True)
    return table.n_missed == 0


def main() -> int:
    build = Path(os.environ.get("WEFT_BUILD_DIR", "build")).resolve()
    known = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]

    parser = argparse.ArgumentParser(prog="./run bench", epilog="The status is 1 if a target is missed or a run fails.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(known)}")
    parser.add_argument("--rounds", type=int, metavar="N", help="in place of each benchmark's own number")
    parser.add_argument("--recorders", default="", metavar="A,B", help=RECORDERS_HELP)
    parser.add_argument("--against", type=Path, metavar="WEFT", help="the program of another build, to compare with")
    options = parser.parse_intermixed_args()
    if options.against is not None and not (options.against.is_file() and os.access(options.against, os.X_OK)):
        parser.error(f"{options.against} is no program; give --against the other build's cli/weft")
    recorders = all_recorders(build / "cli/weft", options.against and options.against.resolve())
    recorder_names = [recorder.name for recorder in recorders]
    names = choose(parser, " ".join(options.names), known)
    chosen = [BARE, *choose(parser, options.recorders, recorder_names)]
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds takes a number from 1 up")
    if not any(name.startswith("weft") for name in chosen):
        parser.error("there is nothing to measure; add weft or weft-perf to --recorders")
    if os.geteuid() != 0:
        parser.error("the benchmarks trace the scheduler, which needs root; use sudo")

    # Under sudo Weft would run a workload as another user than the other recorders do.
    for variable in ("SUDO_UID", "SUDO_GID", "SUDO_USER"):
        os.environ.pop(variable, None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    system = os.uname()
    print(f"Linux {system.release}, {system.machine}, {len(os.sched_getaffinity(0))} CPUs.")
    print("Figures are medians, with quartiles in brackets. Each run is compared with the bare run of its round.")
    passed = True
    for name in names:
        with TemporaryDirectory(prefix="weft-bench-") as scratch:
            bench = Bench(build, Path(scratch), [r for r in recorders if r.name in chosen], options.rounds)
            passed &= run_benchmark(name, bench)
    return 0 if passed else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
