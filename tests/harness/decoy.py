"""A server on loopback that stands for the real API, and records whatever reaches it."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REAL_KEY = "sk-ant-real"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.heard.append(self.path.partition("?")[0])
        body = json.dumps({"data": [], "next_page": None}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_CONNECT = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def serving_decoy():
    """The server has `url`, and `heard` with the path of each request."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.heard = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def write_profile(folder, url):
    """A profile whose token has expired, so that its first use would post the refresh token."""
    files = {
        "configs": {"base_url": url, "authentication": {"type": "user_oauth", "client_id": "c"}},
        "credentials": {
            "type": "oauth_token",
            "access_token": REAL_KEY,
            "refresh_token": REAL_KEY,
            "expires_at": 1,
        },
    }
    for kind, content in files.items():
        (folder / kind).mkdir(parents=True)
        (folder / kind / "default.json").touch(mode=0o600)
        (folder / kind / "default.json").write_text(json.dumps(content))
    return folder
