"""Python programs whose waits are known. Usage: snakes.py SCENE. It runs on CPython 3.9 and later."""
from __future__ import annotations

import asyncio
import faulthandler
import gc
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    Lock = threading.Lock | threading.RLock

N_STACKS = 1000


def tell(text: str) -> None:
    print(text, flush=True)


def spawn(name: str, target: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, name=name, daemon=True)
    thread.start()
    return thread


def define(source: str, file: str, name: str) -> Callable[..., Any]:
    scope: dict[str, Any] = {"sleep": time.sleep}
    exec(compile(source, file, "exec"), scope)
    function: Callable[..., Any] = scope.pop(name)
    return function


def rest(turn: threading.Semaphore) -> int:
    """Waits in one place, and after a turn in another."""
    turn.acquire()
    time.sleep(
        600,
    )
    return 0


def numbers(turn: threading.Semaphore) -> Iterator[int]:
    yield rest(turn)


def through_native_code(turn: threading.Semaphore) -> None:
    sorted([1], key=lambda _: sum(numbers(turn)))


class Grüße:
    def __init__(self, turn: threading.Semaphore | None) -> None:
        if turn is not None:
            rest(turn)


def specialized(turn: threading.Semaphore) -> None:
    for i in range(200):
        Grüße(turn if i == 199 else None)


async def coroutine(turn: threading.Semaphore) -> None:
    await asyncio.sleep(0)
    rest(turn)


def nested(turn: threading.Semaphore, depth: int) -> int:
    return nested(turn, depth - 1) if depth > 0 else rest(turn)


def resting() -> None:
    """Each line of input gives the threads their turn, or has them dumped to the file that it names."""
    turn = threading.Semaphore(0)
    long_source = "def 長い(f, turn):\n" + "    x = f.__name__.upper()\n" * 600 + "    f(turn)\n"
    threads = [
        spawn("a thread with a name of many letters", through_native_code, turn),
        spawn("specialized", specialized, turn),
        spawn("coroutine", asyncio.run, coroutine(turn)),
        spawn("nested", nested, turn, 60),
        spawn("long", define(long_source, "/srv/長い.py", "長い"), rest, turn),
    ]
    for thread in threads:
        tell(f"0x{thread.ident:016x} {thread.name}")
    time.sleep(0.1)
    tell("ready now")
    for line in sys.stdin:
        if line == "turn\n":
            turn.release(len(threads))
        else:
            time.sleep(0.1)
            with open(line.strip(), "w", encoding="utf-8") as file:
                faulthandler.dump_traceback(file)
            tell(line.strip() + " done")


def many() -> None:
    functions = [define(f"def f{i}(): sleep(0.0003)", "many.py", f"f{i}") for i in range(N_STACKS)]
    tell("ready now")
    sys.stdin.readline()
    for _ in range(2):
        for function in functions:
            function()
    tell("done now")
    sys.stdin.read()


def churn() -> None:
    """Code is freed at once, so that the next takes its place. Its number gives its name, file and line."""
    gc.set_threshold(1)
    tell("ready now")
    sys.stdin.readline()
    for i in range(N_STACKS):
        name = f"f{i:04}" if i % 4 < 2 else "same"
        define(f"def {name}():" + "\n" * (1 + i % 7) + " sleep(0.0003)", f"/srv/generated/{i:04}.py", name)()
    tell("done now")
    sys.stdin.read()


def hot_churn() -> None:
    """The same, with functions that are called until they are specialized. Half lend `kept` their code."""
    kept = define("def kept(t): pass", "kept.py", "kept")
    idle = kept.__code__
    tell("ready now")
    sys.stdin.readline()
    for i in range(N_STACKS // 4):
        name = f"f{i:04}" if i % 4 < 2 else "same"
        function = define(f"def {name}(t):" + "\n" * (1 + i % 7) + " t and sleep(t)", f"/srv/generated/{i:04}.py", name)
        if i % 50 >= 25:
            kept.__code__ = function.__code__
            function = kept
        define("def often(f):\n for k in range(40): f(0.0003 * (k >= 36))", "often.py", "often")(function)
        kept.__code__ = idle
        del function
    tell("done now")
    sys.stdin.read()


def in_child() -> None:
    time.sleep(0.1)


def add_up() -> None:
    end = time.thread_time() + 0.2
    while time.thread_time() < end:
        total = 0
        for i in range(20_000):
            total += i % 7


def forking() -> None:
    time.sleep(0.1)
    add_up()
    if os.fork() == 0:
        in_child()
        os._exit(0)
    os.wait()


def refresh(lock: threading.Lock, end: float) -> None:
    while time.monotonic() < end:
        with lock:
            time.sleep(0.06)
        time.sleep(0.001)


def produce(items: queue.Queue[int]) -> None:
    items.put(1)
    items.put(2)


def purposes() -> None:
    lock = threading.Lock()
    pool = ThreadPoolExecutor(1, "pool")
    pool.submit(int).result()
    spawn("producer", produce, queue.Queue(1))
    for thread in [spawn(f"handler-{i}", refresh, lock, time.monotonic() + 0.8) for i in range(3)]:
        thread.join()


def cross(first: Lock, second: Lock, both: threading.Barrier) -> None:
    with first:
        try:
            both.wait()
        finally:
            with second:
                pass


def lend(lock: Lock) -> None:
    with lock:
        threading.Condition(lock).wait()


def deadlock() -> None:
    """The threads `lender-*` are in a with block of a lock too, but have let go of it."""
    a, b, both = threading.Lock(), threading.RLock(), threading.Barrier(2)
    locks: list[Lock] = [a, b]
    for i, lock in enumerate(locks):
        spawn(f"lender-{i}", lend, lock)
    time.sleep(0.05)
    tell("ready now")
    sys.stdin.readline()
    spawn("left", cross, a, b, both)
    spawn("right", cross, b, a, both)
    time.sleep(0.1)
    tell("stuck now")
    sys.stdin.read()


async def fetch_prices() -> None:
    for _ in range(3):
        await asyncio.sleep(0.1)
        time.sleep(0.12)


def stall() -> None:
    asyncio.run(fetch_prices())


globals()[sys.argv[1]]()
