"""The same as `bystanders`, with each event provider on."""

from dataclasses import replace

from ..runner import Bench
from ..table import Table
from .bystanders import compare

PROVIDERS = ["File", "Network", "Registry", "Image", "Disk", "Pagefault", "Process", "sched:sched_migrate_task"]


def run(bench: Bench) -> Table:
    return compare(bench, [replace(bench.weft, name=name, options=["--events", name]) for name in PROVIDERS])[0]
