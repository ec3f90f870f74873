"""Write and reopen model folders. A folder is replaced whole or not at all."""

import ctypes
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import safetensors.torch

from wattcast.errors import BadInput
from wattcast.runtime.catalog import BUNDLED, bundled_folder
from wattcast.runtime.manifest import (
    GRAPH_FILES,
    MANIFEST,
    WEIGHTS,
    Manifest,
    Runtime,
    checksum,
    read_checked,
    read_manifest,
)
from wattcast_training.export.check import check_export
from wattcast_training.export.graphs import export_graph
from wattcast_training.networks import Network, build_network

MODEL_FILES = (WEIGHTS, *GRAPH_FILES.values(), MANIFEST)


def write_folder(
    folder: Path,
    network: Network,
    training: dict[str, Any],
    scores: dict[str, Any],
    also: Runtime = "onnx",
) -> None:
    """Write the weights with ONNX, with `also`, and with any other export that the folder had."""
    refuse_to_overwrite(folder)
    network = network.cpu().eval()
    files = {WEIGHTS: safetensors.torch.save(network.state_dict())}
    for runtime, name in GRAPH_FILES.items():
        if runtime in ("onnx", also) or (folder / name).exists():
            files[name] = export_graph(network, runtime)
            check_export(network, files[name], runtime)
    manifest = describe(network, training, scores)
    manifest.sha256 = {name: checksum(content) for name, content in files.items()}
    _replace(folder.resolve(), files | {MANIFEST: f"{manifest.model_dump_json(indent=2)}\n".encode()})


def describe(network: Network, training: dict[str, Any], scores: dict[str, Any]) -> Manifest:
    return Manifest(
        network=network.spec,
        parameters=network.parameter_count,
        horizon_hours=network.horizon_hours,
        training=training,
        scores=scores,
    )


def open_network(folder: Path) -> tuple[Network, Manifest]:
    manifest = read_manifest(folder)
    network = build_network(manifest.network)
    network.load_state_dict(safetensors.torch.load(read_checked(folder, manifest, WEIGHTS)))
    return network.eval(), manifest


def find_folder(model: str) -> Path:
    """A bundled model's folder by its name, or else the folder at that path."""
    return bundled_folder(model) if model in BUNDLED else Path(model)


def borrow_weights(network: Network, model: str) -> None:
    """Copy every tensor of `model` that has the same name and shape in `network`."""
    lender = open_network(find_folder(model))[0]
    if lender.spec.architecture != network.spec.architecture:
        raise BadInput(
            "start_from", f"Model {model} is {lender.spec.architecture}. Give that as --architecture."
        )
    own = network.state_dict()
    fitting = {
        name: tensor
        for name, tensor in lender.state_dict().items()
        if name in own and tensor.shape == own[name].shape
    }
    network.load_state_dict(fitting, strict=False)


def refuse_to_overwrite(folder: Path) -> None:
    """Only an empty folder or a model folder may be replaced."""
    if folder.exists() and not folder.is_dir():
        raise BadInput("out", f"{folder} is a file. Give a new folder for the model.")
    others = [path.name for path in folder.glob("[!.]*") if path.name not in MODEL_FILES]
    if others and not (folder / WEIGHTS).exists():
        raise BadInput(
            "out", f"{folder} holds {others[0]} and is no model folder. Give a new folder for the model."
        )


def _replace(folder: Path, files: dict[str, bytes]) -> None:
    staged = folder.with_name(f".{folder.name}.new")
    shutil.rmtree(staged, ignore_errors=True)
    if folder.exists():  # whatever else the user keeps there stays
        shutil.copytree(folder, staged, symlinks=True)
    staged.mkdir(parents=True, exist_ok=True)
    for name in MODEL_FILES:
        (staged / name).unlink(missing_ok=True)
    for name, content in files.items():
        with (staged / name).open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    if not folder.exists():
        staged.rename(folder)
    elif _exchange(staged, folder):
        shutil.rmtree(staged)
    else:
        previous = folder.rename(folder.with_name(f".{folder.name}.{os.getpid()}.previous"))
        staged.rename(folder)
        shutil.rmtree(previous)


def _exchange(one: Path, other: Path) -> bool:
    """Swap two folders in one step, where Linux and the file system can. Python has no call for it."""
    here, swap = -100, 2  # AT_FDCWD, RENAME_EXCHANGE
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    return rename is not None and rename(here, bytes(one), here, bytes(other), swap) == 0
