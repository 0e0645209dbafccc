import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Receiver(ThreadingHTTPServer):
    """Answers with each of `statuses` and then with 204, but only while `awake` is set."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/hooks?team=a"
        self.requests, self.statuses = [], []
        self.awake = threading.Event()
        self.awake.set()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        self.server.awake.wait()
        self.server.requests.append((self.path, dict(self.headers), body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.send_header("location", "/moved")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def new_receiver():
    started = []

    def start(tls=None):
        started.append(receiver := Receiver(tls))
        threading.Thread(target=receiver.serve_forever, args=[0.005], daemon=True).start()
        return receiver

    yield start
    for receiver in started:
        receiver.awake.set()
        receiver.shutdown()
        receiver.server_close()


@pytest.fixture
def receiver(new_receiver):
    return new_receiver()
