"""A model folder, loaded and ready to call."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from wattcast.errors import BadModel, DeviceUnavailable, WattcastError
from wattcast.runtime.graph import Device, DeviceChoice, Graph
from wattcast.runtime.manifest import GRAPH_FILES, Manifest, Runtime, read_checked, read_manifest
from wattcast.runtime.tensors import COVARIATES, DAY, MEAN, WEEK, Float32s, Integers

# On a CPU, larger calls are slower for each row, because their tensors leave the cache.
HOURS_PER_CALL: dict[Device, int] = {"cpu": 96 * WEEK, "cuda": 16384 * WEEK}


@dataclass(frozen=True)
class Model:
    name: str
    manifest: Manifest
    runtime: Runtime
    graph: Graph
    why_not_cuda: str | None = None

    def __call__(self, load: Float32s, covariates: Float32s, lead_days: Integers) -> Float32s:
        calls = -(-load.size // HOURS_PER_CALL[self.graph.device])
        if calls == 1:
            return self.graph(load, covariates, lead_days)
        step = -(-len(load) // calls)
        parts = [slice(begin, begin + step) for begin in range(0, len(load), step)]
        return np.concatenate([self.graph(load[part], covariates[part], lead_days) for part in parts])


def load_model(folder: Path, runtime: Runtime = "onnx", device: DeviceChoice = "cpu") -> Model:
    manifest = read_manifest(folder)
    if GRAPH_FILES[runtime] not in manifest.sha256:
        raise BadModel(
            f"Model folder {folder} has no {runtime} export. "
            f"Run: wattcast-train export {folder} --format {runtime}"
        )
    content = read_checked(folder, manifest, GRAPH_FILES[runtime])
    why_not_cuda = None
    if device != "cpu":
        try:
            return Model(folder.name, manifest, runtime, _open_and_try(folder, content, runtime, "cuda"))
        except (DeviceUnavailable, BadModel) as error:
            if device == "cuda":
                raise DeviceUnavailable(
                    f"CUDA cannot be used: {error}. --device cpu runs without it."
                ) from error
            why_not_cuda = str(error)
    return Model(folder.name, manifest, runtime, _open_and_try(folder, content, runtime, "cpu"), why_not_cuda)


def open_graph(content: bytes, runtime: Runtime, device: Device) -> Graph:
    if runtime == "onnx":
        from wattcast.runtime.onnx_graph import OnnxGraph

        return OnnxGraph(content, device)
    if find_spec("torch") is None:
        raise WattcastError("--runtime torchscript needs PyTorch. Run: pip install torch")
    from wattcast.runtime.torchscript_graph import TorchScriptGraph

    return TorchScriptGraph(content, device)


def _open_and_try(folder: Path, content: bytes, runtime: Runtime, device: Device) -> Graph:
    load = np.arange(2 * WEEK, dtype=np.float32).reshape(2, WEEK) % DAY
    try:
        graph = open_graph(content, runtime, device)
        answers = [
            graph(load, np.zeros((2, len(COVARIATES), hours), np.float32), np.zeros(1, np.int64))
            for hours in (0, WEEK + DAY)
        ]
    except WattcastError:
        raise
    except Exception as error:  # the runtimes' errors share no narrower base
        raise BadModel(f"Model folder {folder} does not run on {device}: {error}") from error
    if not all(answer.shape == (2, MEAN + 1, DAY) and np.isfinite(answer).all() for answer in answers):
        raise BadModel(f"Model folder {folder} gave no usable answer to a trial request on {device}.")
    return graph
