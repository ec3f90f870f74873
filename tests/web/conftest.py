import os
import shutil
import threading
from datetime import UTC, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000
PREFIX = "/energy/wattcast"

expect.set_options(timeout=PATIENCE_MS)


# Playwright holds this thread's event loop while it runs, so it must not outlast these tests.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The page's tests need chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser, server):
    """Opens a page. The test fails if it throws, breaks its policy, or asks for anything outside `root`."""
    contexts, faults = [], []

    def open_page(path="", root=None, **settings):
        root = f"{root or server.base_url}".rstrip("/") + "/"
        context = browser.new_context(**{"timezone_id": "Asia/Tokyo", "reduced_motion": "reduce"} | settings)
        context.set_default_timeout(PATIENCE_MS)
        contexts.append(context)

        def check_request(request):
            if not request.url.startswith((root, "data:", "blob:")):
                faults.append(f"asked for {request.url}")

        def check_message(message):
            if message.type in ("warning", "error") and "Failed to load resource" not in message.text:
                faults.append(message.text)

        context.on("request", check_request)
        context.on("console", check_message)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        page = context.new_page()
        page.goto(root + path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def gateway(server):
    """The address of a proxy that serves the service under a path prefix."""

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            path = self.path.removeprefix(PREFIX)
            answer = server.request(self.command, path, content=body, headers=dict(self.headers))
            self.send_response(answer.status_code)
            for name, value in answer.headers.items():
                if name not in ("content-encoding", "content-length"):
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.content)

        do_GET = do_POST = forward

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}{PREFIX}"
        proxy.shutdown()


@pytest.fixture
def export(home, tmp_path):
    """Writes a meter file that ends on 2026-03-01 at 23:00 UTC. `row` is a template of `time` and `value`."""

    def write(header="time,kwh", row="{time:%Y-%m-%d %H:%M},{value}", name="meter.csv", hours=200):
        end = home.start.astimezone(UTC) + timedelta(hours=len(home.energy_kwh))
        rows = [
            row.format(
                time=end + timedelta(hours=hour), value=home.energy_kwh[hour], other=2 * home.energy_kwh[hour]
            )
            for hour in range(-hours, 0)
        ]
        (tmp_path / name).write_text("\n".join([header, *rows]))
        return tmp_path / name

    return write
