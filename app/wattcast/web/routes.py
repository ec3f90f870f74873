"""Serve the page, `/docs` and their files: compressed, cached, and kept to this server by a policy."""

import gzip
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import PurePath

from fastapi import FastAPI, HTTPException, Request, Response

FILES = {file.name: file for file in (files("wattcast.web") / "static").iterdir()} | {
    name: files("fastapi_swagger.resources") / name for name in ("swagger-ui-bundle.js", "swagger-ui.css")
}
PAGES = {"/": "index.html", "/docs": "docs.html"}
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    # No `frame-ancestors`: dashboards show the page in a frame, and it has no action to trick anyone into.
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",  # keep it, but check its tag, so that an upgrade never mixes versions
    "vary": "accept-encoding",
}


def add_web_routes(api: FastAPI) -> None:
    for path in [*PAGES, "/static/{name}"]:
        api.add_route(path, _send_file, ["GET"], include_in_schema=False)


def _send_file(request: Request) -> Response:
    name = request.path_params.get("name") or PAGES[request.scope["path"]]
    if name not in FILES or request.path_params.get("name") in PAGES.values():
        raise HTTPException(404)
    headers = HEADERS | {"etag": f'W/"{_tag(name)}"'}
    if _tag(name) in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    content, media_type = _gzipped(name), MEDIA_TYPES.get(PurePath(name).suffix)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(content, 200, headers | {"content-encoding": "gzip"}, media_type)
    return Response(gzip.decompress(content), 200, headers, media_type)


@cache
def _tag(name: str) -> str:
    return sha256(FILES[name].read_bytes()).hexdigest()[:20]


@cache
def _gzipped(name: str) -> bytes:
    return gzip.compress(FILES[name].read_bytes(), 6)
