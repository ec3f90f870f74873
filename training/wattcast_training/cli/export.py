"""`wattcast-train export`"""

from pathlib import Path
from typing import get_args

import click

from wattcast.runtime.manifest import GRAPH_FILES, Runtime
from wattcast_training.export.folder import open_network, write_folder


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--format", "runtime", required=True, type=click.Choice(get_args(Runtime)))
def export(folder: Path, runtime: Runtime) -> None:
    """Export a model folder's weights, after checking the export against PyTorch."""
    network, manifest = open_network(folder)
    write_folder(folder, network, manifest.training, manifest.scores, runtime)
    click.echo(f"Wrote {folder / GRAPH_FILES[runtime]}. It agrees with PyTorch.")
