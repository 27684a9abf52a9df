"""Drives headless Chromium by the DevTools protocol, over a pipe."""

import json
import os
import select
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

Json = Any
Point = tuple[float, float]

PROGRAM = shutil.which("chromium")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --remote-debugging-pipe""".split()
PATIENCE_SECONDS = 60
SHIFT = 8
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


class BrowserError(Exception):
    pass


class Browser:
    """One tab. Each action returns once the page has drawn its result."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self._commands, self._replies = process.stdin, process.stdout
        self._unread = b""
        self._n_calls = 0
        self._session: dict[str, str] = {}
        self.events: list[Json] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        self.call("Emulation.setDeviceMetricsOverride", width=1440, height=900, deviceScaleFactor=1, mobile=False)

    def _receive(self) -> Json:
        while b"\0" not in self._unread:
            if not select.select([self._replies], [], [], PATIENCE_SECONDS)[0]:
                raise BrowserError("Chromium does not answer")
            if not (more := os.read(self._replies.fileno(), 1 << 20)):
                raise BrowserError("Chromium has exited")
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method: str, **params: Json) -> Json:
        self._n_calls += 1
        command = {"id": self._n_calls, "method": method, "params": params, **self._session}
        self._commands.write(json.dumps(command).encode() + b"\0")
        self._commands.flush()
        while (reply := self._receive()).get("id") != self._n_calls:
            pass
        if "error" in reply or "exceptionDetails" in reply["result"]:
            raise BrowserError(f"{method}: {reply}")
        return reply["result"]

    def evaluate(self, script: str) -> Json:
        return self.call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)["result"].get("value")

    def load(self, url: str) -> None:
        """Loads the page anew, even if only the fragment differs, and forgets earlier events."""
        for address in ("about:blank", url):
            self.events.clear()
            loader = self.call("Page.navigate", url=address)["loaderId"]
            while not any(e["params"].get("name") == "load" and e["params"]["loaderId"] == loader for e in self.events):
                self._receive()

    def open(self, url: str) -> None:
        """The same, and waits for the first view."""
        self.load(url)
        while not self.evaluate(f"{NEXT_FRAME}.then(() => document.body.dataset.tab)"):
            if complaints := self.complaints():
                raise BrowserError(complaints)

    def complaints(self) -> list[Json]:
        """Whatever went to the console, and each request for anything but the page itself."""
        noisy = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded", "Page.javascriptDialogOpening")
        requests = [e["params"]["request"]["url"] for e in self.events if e["method"] == "Network.requestWillBeSent"]
        return [e for e in self.events if e["method"] in noisy] + [url for url in requests[1:] if not url.startswith("data:")]

    def mouse(self, kind: str, point: Point, **params: Json) -> None:
        self.call("Input.dispatchMouseEvent", type=kind, x=point[0], y=point[1], **params)
        self.evaluate(NEXT_FRAME)

    def drag(self, start: Point, end: Point, modifiers: int = 0) -> None:
        self.mouse("mousePressed", start, button="left", clickCount=1, modifiers=modifiers)
        if end != start:
            self.mouse("mouseMoved", end, button="left", buttons=1, modifiers=modifiers)
        self.mouse("mouseReleased", end, button="left", clickCount=1, modifiers=modifiers)

    def click(self, point: Point) -> None:
        self.drag(point, point)

    def press(self, *keys: str) -> None:
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key if len(key) == 1 else "")
            self.evaluate(NEXT_FRAME)

    def box(self, selector: str) -> dict[str, float]:
        box: dict[str, float] = self.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")
        return box

    def click_on(self, selector: str) -> None:
        box = self.box(selector)
        self.click((box["x"] + min(box["width"] / 2, 10), box["y"] + min(box["height"] / 2, 8)))

    def text(self, selector: str) -> str:
        return str(self.evaluate(f"document.querySelector({json.dumps(selector)}).innerText"))


@contextmanager
def open_browser() -> Iterator[Browser]:
    if PROGRAM is None:
        raise BrowserError("chromium is not installed")
    with TemporaryDirectory(prefix="weft-chromium-", ignore_cleanup_errors=True) as profile:
        # Chromium reads commands from descriptor 3 and replies on 4. As root it starts only without its sandbox.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", PROGRAM, *FLAGS, f"--user-data-dir={profile}"]
        command += ["--no-sandbox"] if os.geteuid() == 0 else []
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            try:
                yield Browser(process)
            finally:
                process.terminate()
