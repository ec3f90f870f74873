import os
import re
import shutil
import threading
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from supervisor import SUPERVISOR, TOKEN, supervisor_with

PATIENCE_MS = 60_000
HARMLESS = ("Failed to load resource", "Could not find component")  # a refusal; Swagger UI on a file input
ROW = "{time:%Y-%m-%d %H:%M},{value}"
END = datetime(2026, 3, 1, 23, tzinfo=UTC)

expect.set_options(timeout=PATIENCE_MS)


# Playwright holds this thread's event loop while it runs, so it must not outlast these tests.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The page's tests need chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program,
            args=[
                "--disable-gpu",
                "--disable-quic",
                "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup",  # slow to start, in each tab
            ],
        )


def new_tab(browser, **settings):
    page = browser.new_page(**{"timezone_id": "Asia/Tokyo", "reduced_motion": "reduce"} | settings)
    page.set_default_timeout(PATIENCE_MS)
    return page


@pytest.fixture(scope="module")
def shared_tab(browser):
    """A new tab takes longer than most tests do, so those with the usual settings share one."""
    return new_tab(browser)


@pytest.fixture
def visit(browser, shared_tab, server):
    """Opens a page. The test fails if it throws, breaks its policy, or asks for anything outside `root`.

    The backtest and the check are slow, so they get through only with `past=True`.
    """
    faults = []

    def open_page(path="", root=None, past=False, **settings):
        root = f"{root or server.base_url}".rstrip("/") + "/"
        page = new_tab(browser, **settings) if settings else shared_tab
        afterwards.callback(clear if page is shared_tab else type(page).close, page)

        def check_request(request):
            if not request.url.startswith((root, "data:", "blob:")):
                faults.append(f"asked for {request.url}")

        def check_message(message):
            if message.type in ("warning", "error") and not message.text.startswith(HARMLESS):
                faults.append(message.text)

        def note_error(error):
            faults.append(str(error))

        for event, listener in {
            "request": check_request,
            "console": check_message,
            "pageerror": note_error,
        }.items():
            page.on(event, listener)
            afterwards.callback(page.remove_listener, event, listener)
        if not past:
            page.route(re.compile("/(backtest|check)/file"), lambda route: route.abort())
        page.goto(root + path)
        return page

    def clear(page):
        page.goto(f"{server.base_url.join('/health')}")
        page.evaluate("sessionStorage.clear()")
        page.unroute_all()

    with ExitStack() as afterwards:
        yield open_page
    assert faults == []


@contextmanager
def proxy_for(server, prefix):
    """The address of a proxy that serves the service under a path prefix, and streams uploads."""

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            path = self.path.removeprefix(prefix)
            del self.headers["content-length"]
            chunks = iter([body]) if body else None
            answer = server.request(self.command, path, content=chunks, headers=dict(self.headers))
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
        yield f"http://127.0.0.1:{proxy.server_port}{prefix}"
        proxy.shutdown()


@pytest.fixture
def gateway(server):
    with proxy_for(server, "/energy/wattcast") as address:
        yield address


@pytest.fixture
def ingress(start_server):
    """The add-on with a key: the page's address in Home Assistant, and the service's own."""
    transport = httpx.HTTPTransport(local_address=SUPERVISOR)
    with (
        supervisor_with(api_key="from-the-options") as supervisor,
        start_server(WATTCAST_SUPERVISOR=supervisor.url, SUPERVISOR_TOKEN=TOKEN) as add_on,
        httpx.Client(base_url=add_on.base_url, transport=transport, timeout=60, trust_env=False) as client,
        proxy_for(client, "/api/hassio_ingress/a-token") as address,
    ):
        yield address, add_on.base_url


@pytest.fixture
def export(home, tmp_path):
    """Writes a meter file. `row` is a template of `time` (in UTC), `value` and `other`.

    `changes` replaces values, by their place from the end.
    """

    def write(header="time,kwh", row=ROW, name="meter.csv", hours=200, end=END, changes=()):
        values = {hour: home.energy_kwh[hour] for hour in range(-hours, 0)} | dict(changes)
        rows = [
            row.format(time=end + timedelta(hours=hour), value=value, other=2 * value)
            for hour, value in values.items()
        ]
        (tmp_path / name).write_text("\n".join([header, *rows]))
        return tmp_path / name

    return write
