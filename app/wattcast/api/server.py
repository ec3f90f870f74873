"""Run the service under uvicorn."""

import uvicorn

from wattcast.api.app import create_app
from wattcast.api.settings import Settings
from wattcast.runtime.catalog import Catalog


def run_server(settings: Settings, catalog: Catalog, host: str, port: int, workers: int) -> None:
    settings.hand_to_workers()
    uvicorn.run(
        "wattcast.api.app:worker_app" if workers > 1 else create_app(settings, catalog),
        factory=workers > 1,
        host=host,
        port=port,
        workers=workers,
        ws="none",
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )
