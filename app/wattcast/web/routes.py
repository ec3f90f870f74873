"""The routes that serve the page, `/docs` and the example."""

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import Response

from wattcast.api.replies import Refusal
from wattcast.api.workers import Workers
from wattcast.example import LABEL
from wattcast.web.assets import all_assets
from wattcast.web.delivery import deliver


class CsvResponse(Response):
    media_type = "text/csv"


def add_web_routes(api: FastAPI, workers: Workers) -> None:
    assets = all_assets()

    @api.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def page(request: Request) -> Response:
        return await deliver(assets["index.html"], request.headers)

    @api.api_route("/docs", methods=["GET", "HEAD"], include_in_schema=False)
    async def docs(request: Request) -> Response:
        return await deliver(assets["docs.html"], request.headers)

    @api.api_route("/static/{name}", methods=["GET", "HEAD"], include_in_schema=False)
    async def static(name: str, request: Request) -> Response:
        if name not in assets or name.endswith(".html"):
            raise HTTPException(404)
        return await deliver(assets[name], request.headers)

    @api.get(
        "/example.csv",
        summary="A year of synthetic readings, to try the file routes with",
        description=f"{LABEL} The headers Wattcast-Timezone and Wattcast-Country give its options.",
        response_class=CsvResponse,
    )
    async def example() -> Response:
        try:
            reply = await workers.run("wattcast.web.example_file:example_file")
        except Refusal as refusal:
            reply = refusal.reply
        headers = {name.decode(): value.decode() for name, value in reply.headers}
        return Response(reply.body, reply.status, headers, reply.media_type.decode())
