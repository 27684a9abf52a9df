"""Headless Chromium, with no GPU, opens the HTML page of the hand-off's million switches and of 5,000 threads. The first
view counts from the start of loading. A redraw is from a key that pans or zooms until the canvas has its pixels, at the
widest views and with every group unfolded.
"""

from pathlib import Path
from statistics import median

from page.browser import Browser, BrowserError, open_browser

from ..processes import BenchError
from ..recorders import Workload
from ..runner import Bench
from ..table import Table
from .render import record

# Frame callbacks run in the order asked for, so these two enclose the page's own. Reading a pixel finishes the drawing.
REDRAW_MS = """new Promise((done) => {
    let start;
    requestAnimationFrame(() => { start = performance.now(); });
    dispatchEvent(new KeyboardEvent('keydown', { key: '%s' }));
    requestAnimationFrame(() => {
        document.getElementById('lanes').getContext('2d').getImageData(0, 0, 1, 1);
        done(performance.now() - start);
    });
})"""
KEYS = ["0", "+", "ArrowLeft", "ArrowRight", "-"]


def time_first_view(browser: Browser, page: Path) -> float:
    browser.open(page.as_uri())
    return float(browser.evaluate("performance.now()")) / 1000


def time_redraws(browser: Browser, page: Path) -> list[float]:
    times = []
    for fragment in ("topic=finding-0", "group=none"):
        browser.open(f"{page.as_uri()}#{fragment}")
        times += [float(browser.evaluate(REDRAW_MS % key)) for key in KEYS * 4]
    return times


def run(bench: Bench) -> Table:
    workloads = {
        "A million switches": bench.handoff(1_000_000, "switches"),
        "5,000 threads": Workload([bench.program("crowd"), 5000]),
    }
    table = Table("Recording", "File, MB", "Written in, s", "First view, s", "Median redraw, ms", "Slowest redraw, ms")
    page = bench.scratch / "page.html"
    for index, (name, workload) in enumerate(workloads.items()):
        usage = bench.stopwatch.measure([bench.weft.program, "render", record(bench, str(index), workload), "-o", page])
        try:
            with open_browser() as browser:
                first = median(time_first_view(browser, page) for _ in range(bench.rounds or 3))
                redraws = time_redraws(browser, page)
        except BrowserError as error:
            raise BenchError(error) from error
        size_mb = page.stat().st_size / 1e6
        table.add(name, f"{size_mb:.1f}", f"{usage.seconds:.1f}", f"{first:.2f}", f"{median(redraws):.0f}", f"{max(redraws):.0f}")
        table.at_most(f"{name}: file, MB", size_mb, 8, ".1f")
        table.at_most(f"{name}: first view, s", first, 2, ".2f")
        table.at_most(f"{name}: slowest redraw, ms", max(redraws), 50, ".0f")
    return table
