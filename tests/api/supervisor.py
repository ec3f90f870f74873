"""A stand-in for Home Assistant's Supervisor."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

SUPERVISOR, TOKEN = "127.0.0.2", "the-add-on's-token"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply("/addons/self/options/config", self.server.options)

    def do_POST(self):
        self.server.announced.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.reply("/discovery", {"uuid": "0" * 32})

    def reply(self, path, content):
        is_allowed = self.path == path and self.headers["Authorization"] == f"Bearer {TOKEN}"
        self.send_response(200 if is_allowed else 403)
        self.end_headers()
        self.wfile.write(json.dumps({"result": "ok", "data": content}).encode())

    def log_message(self, *_):
        pass


@contextmanager
def supervisor_with(**options):
    with HTTPServer((SUPERVISOR, 0), Handler) as server:
        server.options, server.announced = options, []
        server.url = f"http://{SUPERVISOR}:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
