"""Usage: shop.py serve SOCKET | shop.py ask SOCKET COUNT | shop.py hand-off CPU COUNT"""

from __future__ import annotations

import json
import os
import selectors
import socket
import socketserver
import sys
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from typing import Any

N_CLIENTS = 4
N_LAYERS = 40  # about as many frames as a web framework has above a view
N_ITEMS = 300
REQUEST = b"GET /prices HTTP/1.1\r\nHost: shop\r\nAccept: application/json\r\n\r\n"


def make_layers() -> Callable[[Callable[[], None]], None]:
    """Each is a function of its own, three to a file, since a reader has less to do for one that recurs."""
    scope: dict[str, Any] = {}
    for i in range(N_LAYERS + 1):
        call = f"layer_{i - 1}(view)" if i > 0 else "view()"
        exec(compile(f"def layer_{i}(view): {call}", f"framework/part_{i // 3}.py", "exec"), scope)
    outermost: Callable[[Callable[[], None]], None] = scope[f"layer_{N_LAYERS}"]
    return outermost


through_layers = make_layers()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        through_layers(self.list_prices)
        self.close_connection = False

    def list_prices(self) -> None:
        items = [{"name": f"item {i}", "cents": i * 37 % 1000} for i in range(N_ITEMS)]
        body = json.dumps(sorted(items, key=lambda item: str(item["cents"]))).encode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))


def ask(path: str, count: int) -> None:
    selector = selectors.DefaultSelector()
    clients = [socket.socket(socket.AF_UNIX) for _ in range(N_CLIENTS)]
    for client in clients:
        client.connect(path)
        client.sendall(REQUEST)
        selector.register(client, selectors.EVENT_READ, client)
    while count > 0:
        for key, _ in selector.select():
            if key.data.recv(1 << 16).endswith(b"]"):
                count -= 1
                if count >= N_CLIENTS:
                    key.data.sendall(REQUEST)


def play(mine: threading.Lock, theirs: threading.Lock, count: int) -> None:
    for _ in range(count):
        mine.acquire()
        theirs.release()


def hand_off(cpu: int, count: int) -> None:
    os.sched_setaffinity(0, {cpu})
    first, second = threading.Lock(), threading.Lock()
    second.acquire()
    players = [threading.Thread(target=play, args=(*pair, count // 2)) for pair in ((first, second), (second, first))]
    for player in players:
        player.start()
    for player in players:
        player.join()


if sys.argv[1] == "serve":
    socketserver.ThreadingUnixStreamServer(sys.argv[2], Handler).serve_forever()
elif sys.argv[1] == "ask":
    ask(sys.argv[2], int(sys.argv[3]))
else:
    hand_off(int(sys.argv[2]), int(sys.argv[3]))
