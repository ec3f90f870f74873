"""Send a file to a browser: compressed, cached, and under a policy that keeps it to this server."""

import gzip

from starlette.datastructures import Headers
from starlette.responses import Response

from wattcast.web.assets import Asset

# No `frame-ancestors`: dashboards show the page in a frame, and it has no action to trick anyone into.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'"
)
HEADERS = {
    "content-security-policy": POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",  # keep it, but check its tag, so that an upgrade never mixes versions
    "vary": "accept-encoding",
}


async def deliver(asset: Asset, asked: Headers) -> Response:
    headers = HEADERS | {"etag": f'W/"{asset.tag}"'}
    if asset.tag in asked.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    gzipped = await asset.gzipped()
    if "gzip" in asked.get("accept-encoding", ""):
        return Response(gzipped, headers=headers | {"content-encoding": "gzip"}, media_type=asset.media_type)
    return Response(gzip.decompress(gzipped), headers=headers, media_type=asset.media_type)
