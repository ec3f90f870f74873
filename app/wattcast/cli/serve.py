"""`wattcast serve`"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from wattcast.cli.messages import say
from wattcast.cli.options import Command, models_option
from wattcast.errors import as_field, spelling
from wattcast.runtime.graph import DeviceChoice
from wattcast.runtime.manifest import Runtime
from wattcast.runtime.model import Model


def _option(name: str, **settings: Any) -> Callable[[Command], Command]:
    variable = f"WATTCAST_{name.upper()}"
    return click.option(f"--{name}", envvar=variable, show_envvar=True, show_default=True, **settings)


@click.command()
@_option("host", default="127.0.0.1", help="The address to listen on; 0.0.0.0 lets other machines in.")
@_option("port", default=8000, type=click.IntRange(0, 65535))
@_option("workers", default=1, type=click.IntRange(1), help="Server processes; at most one for each core.")
@_option("device", default="auto", type=click.Choice(get_args(DeviceChoice)))
@models_option
@_option("runtime", default="onnx", type=click.Choice(get_args(Runtime)))
def serve(
    host: str, port: int, workers: int, device: DeviceChoice, models: Path | None, runtime: Runtime
) -> None:
    """Answer forecast requests over HTTP.

    With WATTCAST_API_KEY set, requests need the header Authorization: Bearer KEY.
    """
    from wattcast.api.server import run_server
    from wattcast.api.settings import Settings

    ingress = None
    if supervisor := os.environ.get("WATTCAST_SUPERVISOR"):
        from wattcast.cli.add_on import join_supervisor

        ingress = join_supervisor(supervisor, port)
    key = os.environ.get("WATTCAST_API_KEY", "").strip() or None
    settings = Settings(models=models, runtime=runtime, device=device, api_key=key, ingress=ingress)
    catalog = settings.catalog()
    for model in catalog:
        say(f"Model {model.name} runs with {model.runtime} on {_where(model)}")
    with spelling(as_field):
        run_server(settings, catalog, host, port, workers)


def _where(model: Model) -> str:
    if model.on_cpu:
        return "cpu, and on cuda for large batches"
    return model.graph.device + (f" (no CUDA: {model.why_not_cuda})" if model.why_not_cuda else "")
