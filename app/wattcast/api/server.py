"""Run the service under uvicorn."""

import os
import sys
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn

from wattcast.api.app import create_app
from wattcast.api.connection import Connection
from wattcast.api.settings import Settings
from wattcast.runtime.catalog import Catalog


def run_server(settings: Settings, catalog: Catalog, host: str, port: int, workers: int) -> None:
    _allow_many_connections()
    options: dict[str, Any] = {
        "host": host,
        "port": port,
        "http": Connection,
        "ws": "none",
        "access_log": False,  # query strings name meters, and times show when people are at home
        "proxy_headers": False,
        "server_header": False,
        "timeout_lame_duck": 1,  # lets clients finish on their open connections before these close
    }
    if workers == 1:
        uvicorn.run(create_app(settings, catalog), workers=1, **options)
        return
    settings.hand_to_workers()
    with TemporaryDirectory(prefix="wattcast-metrics-") as metrics_folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_folder
        # A slow machine may need longer to start a worker than uvicorn waits by default.
        uvicorn.run(
            "wattcast.api.app:worker_app",
            factory=True,
            workers=workers,
            timeout_worker_healthcheck=30,
            **options,
        )


def _allow_many_connections() -> None:
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # macOS refuses its own hard limit
            hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
