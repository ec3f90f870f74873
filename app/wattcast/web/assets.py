"""The files that a browser can ask for: our own, Swagger UI's and the chart library."""

import asyncio
import gzip
import subprocess
import sys
from collections.abc import Callable
from functools import cached_property
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
BUNDLE_TIMEOUT_SECONDS = 120
BUNDLE_PROGRAM = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"


class Asset:
    """Read and compressed once, when it is first asked for."""

    def __init__(self, name: str, read: Callable[[], bytes], identify: Callable[[], bytes]) -> None:
        self.media_type = MEDIA_TYPES[PurePath(name).suffix]
        self._read = read
        self._identify = identify
        self._gzipped: bytes | None = None
        self._making = asyncio.Lock()

    @cached_property
    def tag(self) -> str:
        """Changes when the content does, and is quick to find without making the content."""
        return sha256(self._identify()).hexdigest()[:20]

    async def gzipped(self) -> bytes:
        async with self._making:
            if self._gzipped is None:
                self._gzipped = await asyncio.to_thread(lambda: gzip.compress(self._read(), 6))
            return self._gzipped


def all_assets() -> dict[str, Asset]:
    own = [file for file in (files("wattcast.web") / "static").iterdir() if _is_served(file)]
    swagger = [
        files("fastapi_swagger.resources") / name for name in ("swagger-ui-bundle.js", "swagger-ui.css")
    ]
    assets = {file.name: Asset(file.name, file.read_bytes, file.read_bytes) for file in own + swagger}
    return assets | {"vega.js": Asset("vega.js", _vega_bundle, lambda: version("vl-convert-python").encode())}


def _is_served(file: Traversable) -> bool:
    return PurePath(file.name).suffix in MEDIA_TYPES


def _vega_bundle() -> bytes:
    # Bundling takes about 150 MB, which only a process that then ends gives back.
    command = [sys.executable, "-P", "-c", BUNDLE_PROGRAM]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=BUNDLE_TIMEOUT_SECONDS).stdout
