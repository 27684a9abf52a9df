"""Uses the page as a reader does, by mouse, keys and address, and reads only what it shows."""

import base64
import json
import os
import random
import re
import subprocess
import sys
import unittest
import zlib
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl

from .browser import NEXT_FRAME, PROGRAM, SHIFT, Browser, Json, Point, open_browser

MS = 1_000_000
LABEL_WIDTH = 230
ROW_HEIGHT = 28
MESON_SKIP = 77
TABS = ["waits", "locks", "threads", "functions", "flame", "report", "picture"]
RELEASED = Path(__file__).parent.parent / "recordings/1.0/concurrency"
# A figure's cell has the exact value as its title.
READ_TABLE = """[...document.querySelectorAll('#table tbody tr')].map((row) => Object.fromEntries([...row.cells].map((cell, i) => [
    document.querySelectorAll('#table th')[i].innerText.toLowerCase().replace('/', ''),
    !cell.title ? cell.innerText.trim() : cell.innerText.includes('≥') ? null : Number(cell.title.replace(/\\D/g, ''))])))"""
READ_PIXEL = """{
    const copy = new OffscreenCanvas(1, 1).getContext('2d');
    copy.drawImage(document.getElementById('lanes'), %d, %d);
    [...copy.getImageData(0, 0, 1, 1).data];
}"""


def weft(*arguments: str | Path) -> str:
    return subprocess.run([os.environ["WEFT"], *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def unpack(page: Path) -> bytes:
    return zlib.decompress(base64.b64decode(re.findall(r'application/zlib">([^<]*)', page.read_text())[0]))


class PageTest(unittest.TestCase):
    folder: Path
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        stack = ExitStack()
        cls.addClassCleanup(stack.close)
        cls.folder = Path(stack.enter_context(TemporaryDirectory()))
        subprocess.run(os.environ["WEFT_PAGE_RECORDER"], env={**os.environ, "WEFT_PAGE_RECORDINGS": str(cls.folder)}, check=True)
        cls.browser = stack.enter_context(open_browser())

    def tearDown(self) -> None:
        self.assertEqual(self.browser.complaints(), [])

    def render(self, recording: str | Path, *options: str) -> Path:
        page = self.folder / f"{Path(recording).name}{''.join(options)}.html"
        if not page.exists():
            weft("render", self.folder / recording, "-o", page, *options)
        return page

    def open(self, recording: str | Path, fragment: str = "") -> None:
        self.browser.open(f"{self.render(recording).as_uri()}#{fragment}")

    def report(self, recording: str | Path, *options: str) -> Json:
        return json.loads(weft("report", self.folder / recording, "--json", *options))

    def address(self) -> dict[str, str]:
        """Once the page has had the time to write it."""
        self.browser.evaluate(f"{NEXT_FRAME}.then(() => new Promise((done) => setTimeout(done, 150)))")
        return dict(parse_qsl(self.browser.evaluate("location.hash.slice(1)")))

    def times(self, field: str) -> tuple[int, int]:
        start, end = self.address()[field].split("-")
        return int(start), int(end)

    def point(self, share: float, row: int = 0, canvas: str = "#lanes") -> Point:
        box = self.browser.box(canvas)
        return box["x"] + LABEL_WIDTH + share * (box["width"] - LABEL_WIDTH), box["y"] + row * ROW_HEIGHT + 12

    def table(self, tab: str) -> Json:
        self.browser.click_on(f"#tab-{tab}")
        return self.browser.evaluate(READ_TABLE)

    def assert_details(self, *parts: str) -> None:
        self.assertRegex(self.browser.text("#details"), "(?s)" + ".*".join(map(re.escape, parts)))

    def assert_view(self, start_ms: float, end_ms: float) -> None:
        for actual, expected in zip(self.times("view"), (start_ms, end_ms)):
            self.assertAlmostEqual(actual / MS, expected, delta=2)

    def assert_figures(self, recording: str | Path, start: int, end: int) -> None:
        report = self.report(recording, "--from", f"{start / 1e9:.9f}", "--to", f"{end / 1e9:.9f}")
        shown = {row["thread"]: row for row in self.table("threads")}
        self.assertEqual(len(shown), len(report["threads"]))
        for thread in report["threads"]:
            expected = {"switches": thread["switches"], "samples": thread["samples"], **thread["state_ns"]}
            row = shown[f"{thread['label']} ({thread['tid']})"]
            self.assertEqual({name: row.get(name, 0) for name in expected}, expected)

        waits = self.table("waits")
        self.assertEqual(sum(row["waited"] for row in waits), sum(wait["total_ns"] for wait in report["waits"]))
        self.assertEqual(sum(row["waits"] for row in waits), sum(wait["count"] for wait in report["waits"]))
        self.assertLessEqual({row["longest"] for row in waits} - {None}, {wait["max_ns"] for wait in report["waits"]})
        locks = {row["lock"]: (row["waited"], row["waits"], row["longest"]) for row in self.table("locks")}
        for lock in report["locks"]:
            self.assertEqual(locks[lock["name"]], (lock["wait_ns"], lock["count"], lock["max_ns"]))
        functions = {row["function"]: (row["self"], row["with callees"]) for row in self.table("functions")}
        for function in report["functions"]:
            if function["function"]:
                self.assertEqual(functions[function["function"]], (function["self_samples"], function["total_samples"]))

    def test_it_opens_on_the_finding_and_its_link_returns_there(self) -> None:
        (finding, *_) = self.report("relay")["findings"]
        self.open("relay")
        self.assertEqual(self.times("view"), (finding["from_ns"], finding["to_ns"]))
        self.assertEqual(self.browser.text("h1"), finding["title"])
        self.assertEqual(self.browser.text(".matters"), "rebuild bank.c:9")
        self.browser.press("0")
        self.assert_view(0, 1000)
        self.browser.click_on("h1 a")
        self.assertEqual(self.times("view"), (finding["from_ns"], finding["to_ns"]))

    def test_wheel_drag_keys_and_overview_move_the_view(self) -> None:
        self.open("relay", "group=none")
        self.browser.mouse("mouseWheel", self.point(0.25), deltaX=0, deltaY=-231)
        self.assert_view(125, 625)
        self.browser.drag(self.point(0.5), self.point(0.3))
        self.assert_view(225, 725)
        self.browser.press("+", "ArrowRight")
        self.assert_view(400, 650)
        self.browser.drag(self.point(0.1, canvas="#overview"), self.point(0.2, canvas="#overview"))
        self.assert_view(100, 200)
        self.browser.press(*"+" * 20)
        start, end = self.times("view")
        self.assertEqual(end - start, 200)

    def test_a_chain_of_wakers_can_be_walked_and_linked(self) -> None:
        self.open("relay", f"view={40 * MS}-{80 * MS}&group=none&sort=start")
        self.browser.mouse("mouseMoved", self.point(0.4, 2))
        self.assertRegex(self.browser.text("#tooltip"), r"(?s)worker-2.*Lock wait, 29.9 ms.*released by worker-1")
        self.browser.click(self.point(0.4, 2))
        self.assert_details("worker-2 (102)", "Purpose\nlock", "ledger_lock", "post bank.c:7", "by worker-1", "rebuild bank.c:9")
        self.browser.press("w")
        self.assert_details("Running, 10.1 ms", "worker-1 (101)", "releases ledger_lock to worker-2", "hash bank.c:3")
        self.browser.press("w", "w")
        self.assert_details("Running", "worker-0 (100)", "releases ledger_lock to worker-1")
        self.browser.press("b", "b", "b")
        self.assert_details("Lock wait", "worker-2 (102)")

        self.browser.press("w", "-", "r")
        self.browser.click_on("#tab-threads")
        self.address()
        look = "[location.href, document.body.innerText.replace('BackB\\n', ''), document.getElementById('lanes').toDataURL()]"
        before = self.browser.evaluate(look)
        self.browser.open(before[0])
        self.assertEqual(self.browser.evaluate(look), before)

    def test_a_deadlock_leads_to_each_owner_by_keyboard(self) -> None:
        self.open("deadlock")
        self.assert_details("worker-0 (100) waits for left, held by worker-1 (101)", "post bank.c:7")
        self.open("deadlock", f"view={1000 * MS}-{2000 * MS}&group=none&sort=start")
        self.browser.press("ArrowDown")
        self.assert_details("Thread\nworker-0", "left", "Go to the holder")
        self.browser.press("w")
        self.assert_details("Thread\nworker-1", "right", "to the end for worker-0 (100)", "post bank.c:7")
        self.assert_view(1000, 2000)

    def test_locks_beyond_the_listed_ones_borrow_no_name(self) -> None:
        self.open("striped", f"view=0-{2500 * MS}&group=none&sort=start")
        self.assertEqual(self.table("locks")[0]["lock"], "stripe_1200")
        self.open("striped", f"view={200 * MS}-{200 * MS + 100_000}&group=none&sort=start")
        self.browser.click(self.point(0.5, 1))
        self.assert_details("Lock wait, 100 µs", "post bank.c:7")
        self.assertLessEqual(set(re.findall(r"stripe_\d+", self.browser.text("#details"))), {"stripe_100"})

    def test_goroutines_have_lanes_with_counts_and_stacks(self) -> None:
        def pixel(share: float) -> Json:
            (x, y), box = self.point(share), self.browser.box("#lanes")
            return self.browser.evaluate(READ_PIXEL % (box["x"] - x, box["y"] - y))

        self.open("goroutines")
        self.assert_details("The holder", "main.get a.go:8", "Goroutines wait in", "main.get a.go:5")
        self.assertIn("goroutines (sampled)", self.browser.text("#legend"))
        self.browser.press("0")
        self.browser.mouse("mouseMoved", self.point(0.5))
        self.assertRegex(self.browser.text("#tooltip"), r"(?s)go main.serve ×8\n.*7 Lock wait")
        self.browser.mouse("mouseMoved", self.point(0.9))
        self.assertRegex(self.browser.text("#tooltip"), r"×8\n8 Idle")
        busy, idle = pixel(0.5), pixel(0.9)
        self.assertNotEqual(busy, idle)
        self.browser.click(self.point(0.5))
        self.assert_details("main.serve: 8 goroutines", "66%", "main.get a.go:5", "25%", "main.serve a.go:20")
        self.assertEqual(self.address()["topic"], "goroutines-0")

        self.open("goroutines", f"view={1600 * MS}-{2000 * MS}")
        self.assertEqual(pixel(0.5), idle)
        self.open("goroutines", "filter=bgsweep")
        self.browser.press("ArrowDown")
        self.assert_details("runtime.bgsweep: 1 goroutine")

    def test_a_lit_lock_dims_all_but_its_waiters_and_holders(self) -> None:
        def pixel(share: float, row: int) -> Json:
            x, y = self.point(share, row)
            box = self.browser.box("#lanes")
            return self.browser.evaluate(READ_PIXEL % (box["x"] - x, box["y"] - y - 10))

        self.open("relay", f"view=0-{10 * MS}&group=none&sort=start")
        holder, waiter, bystander = pixel(0.8, 0), pixel(0.8, 1), pixel(0.1, 1)
        self.assertEqual((holder, waiter, bystander), ([0x2D, 0xB5, 0x94, 255], [0xC4, 0x44, 0x0A, 255], holder))
        self.browser.click_on("#tab-locks")
        self.browser.click_on("#table td button")
        self.assertEqual((pixel(0.8, 0), pixel(0.8, 1)), (holder, waiter))
        self.assertLess(pixel(0.1, 1)[3], 128)
        self.browser.press("t")
        self.assertEqual(pixel(0.8, 1), [0xE5, 0x5A, 0x19, 255])

    def test_lanes_fold_and_filter(self) -> None:
        self.open("relay")
        self.assertEqual(self.browser.box("#rows")["height"], 5 * ROW_HEIGHT)
        self.browser.click(self.point(-0.1))
        self.assertEqual(self.browser.box("#rows")["height"], ROW_HEIGHT)
        self.browser.press("/", *"r-2")
        self.assertEqual([row["thread"] for row in self.table("threads")], ["worker-2 (102)"])

    def test_a_dragged_range_has_the_figures_of_the_report(self) -> None:
        self.open("relay", "group=none")
        self.browser.drag(self.point(0.6), self.point(0.213), SHIFT)
        self.assertAlmostEqual(self.times("range")[0] / MS, 213, delta=2)
        self.assert_figures("relay", *self.times("range"))
        self.open("relay", f"range={100 * MS}-{200 * MS}&tab=flame")
        self.assertEqual(self.browser.text(".flame").split("\n")[1:], [f"{name} · 10 samples, 100%" for name in ("rebuild", "hash")])
        self.browser.click_on("#table .buttons :nth-child(2)")
        self.assertIn("post · 299 ms, 100%", self.browser.text(".flame"))
        self.assert_figures("relay", 100 * MS, 200 * MS)

    def test_ranges_of_a_real_recording_have_the_figures_of_the_report(self) -> None:
        length = self.report(RELEASED)["duration_ns"]
        for start, end in [(0, length), sorted(random.Random(1).sample(range(length), 2))]:
            self.open(RELEASED, f"range={start}-{end}")
            self.assert_figures(RELEASED, start, end)

    def test_a_large_file_says_what_it_sums_and_stays_exact(self) -> None:
        self.open("crowded", "topic=finding-0&group=none&sort=start")
        self.assertIn("every switch only around the findings", self.browser.text("#sums"))
        self.browser.click(self.point(0.5, 1))
        self.assert_details("Thread\nworker-")
        steps = json.loads(unpack(self.render("crowded")).split(b"\n")[0])["steps"]
        self.browser.press("0")
        self.browser.drag(self.point(0.02, canvas="#axis"), self.point(0.97, canvas="#axis"))
        self.assertTrue({time for step in steps for time in step} & set(self.times("range")))
        self.assert_figures("crowded", *self.times("range"))

    def test_hostile_names_stay_text(self) -> None:
        self.open("hostile", "group=none")
        self.browser.mouse("mouseMoved", self.point(0.505))
        self.assertIn("</script><b> (100)", self.browser.text("#tooltip"))
        self.browser.click(self.point(0.505))
        self.assert_details("<img src=x onerror=alert(1)>", "Could not read “<b>secret”.")
        self.assertIn("<script>alert(2)</script>", self.browser.text("h1"))
        for tab in TABS:
            self.browser.click_on(f"#tab-{tab}")
            self.assertEqual(self.browser.evaluate("document.querySelectorAll('b:not(#tooltip b), img, script').length"), 3)

    def test_a_fragment_that_does_not_fit_is_dropped(self) -> None:
        self.open("relay", "view=9-1&range=0-99999999999&bar=7-7&via=0-9999&topic=lock-5&tab=__proto__&root=99&toggled=%&filter=")
        self.assertEqual(self.address(), {"view": f"0-{1000 * MS}", "root": "99"})

    def test_the_policy_stops_any_other_script(self) -> None:
        page = self.folder / "altered.html"
        page.write_text(self.render("relay").read_text().replace("</header>", "<script>window.ran = true</script></header>"))
        self.browser.load(page.as_uri())
        self.assertIsNone(self.browser.evaluate("window.ran"))
        self.assertIn("Content Security Policy", str(self.browser.complaints()))
        self.browser.events.clear()

    def test_without_script_it_shows_the_verdict_and_the_picture(self) -> None:
        self.browser.call("Emulation.setScriptExecutionDisabled", value=True)
        self.addCleanup(self.browser.call, "Emulation.setScriptExecutionDisabled", value=False)
        self.browser.load(self.render("relay").as_uri())
        self.assertIn("Lock contention", self.browser.text("h1"))
        self.assertEqual((self.browser.box("#picture img")["width"], self.browser.box("#timeline")["height"]), (1200, 0))

    def test_redaction_reaches_the_packed_data(self) -> None:
        redacted = self.render("hostile", "--redact")
        for name in (b"secret", b"alert", b"<b>"):
            self.assertIn(name, unpack(self.render("hostile")))
            self.assertNotIn(name, unpack(redacted) + redacted.read_bytes())


if __name__ == "__main__":
    if PROGRAM is None:
        print("SKIP: chromium is not installed")
        sys.exit(MESON_SKIP)
    unittest.main()
