"""Load statistics from standard input into the recorder. Runs in Home Assistant's environment."""

import asyncio
import json
import sys

import aiohttp


async def import_statistics(url: str, token: str, imports: list[dict[str, object]]) -> None:
    async with aiohttp.ClientSession() as session, session.ws_connect(f"{url}/api/websocket") as socket:
        await socket.receive_json()
        await socket.send_json({"type": "auth", "access_token": token})
        await socket.receive_json()
        for number, message in enumerate(imports, 1):
            await socket.send_json({"id": number, "type": "recorder/import_statistics", **message})
            if not (reply := await socket.receive_json())["success"]:
                raise SystemExit(reply)


if __name__ == "__main__":
    asyncio.run(import_statistics(**json.load(sys.stdin)))
