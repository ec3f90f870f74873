"""A model folder, loaded and ready to call."""

from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from wattcast.errors import BadModel, DeviceUnavailable, WattcastError
from wattcast.runtime.graph import Device, DeviceChoice, Graph, run_in_parts
from wattcast.runtime.manifest import GRAPH_FILES, Manifest, ModelSpec, Runtime, read_checked, read_manifest
from wattcast.runtime.tensors import Float32s, Inputs
from wattcast.units import HOURS_PER_WEEK

TRIAL_ROWS = 2  # a lone history would open a session of its own
# A GPU launches each of the graph's many small nodes apart, which only a large batch can pay for.
GPU_WORTHY_READINGS = 256 * HOURS_PER_WEEK


@dataclass(frozen=True)
class Model:
    name: str
    manifest: Manifest
    spec: ModelSpec
    runtime: Runtime
    graph: Graph
    why_not_cuda: str | None = None
    on_cpu: Graph | None = None  # for small batches, with `--device auto` and a GPU

    def __call__(self, inputs: Inputs) -> Float32s:
        if self.on_cpu and inputs["load"].size < GPU_WORTHY_READINGS:
            return run_in_parts(self.on_cpu, inputs)
        return run_in_parts(self.graph, inputs)


# Opening a graph takes a tenth of a second, and a fleet's command, run and workers each ask for the model.
_IN_USE: WeakValueDictionary[object, Model] = WeakValueDictionary()


def load_model(folder: Path, runtime: Runtime = "onnx", device: DeviceChoice = "cpu") -> Model:
    manifest = read_manifest(folder)
    if GRAPH_FILES[runtime] not in manifest.sha256:
        raise BadModel(
            f"Model folder {folder} has no {runtime} export. "
            f"Run: wattcast-train export {folder} --format {runtime}"
        )
    content, spec = read_checked(folder, manifest.sha256, GRAPH_FILES[runtime]), manifest.spec()
    open_on = partial(_open_and_try, folder, content, spec, runtime)
    model = partial(Model, folder.name, manifest, spec, runtime)
    if device == "cpu":
        key = folder.name, repr(manifest), runtime
        return _IN_USE.get(key) or _IN_USE.setdefault(key, model(open_on("cpu")))
    try:
        gpu = open_on("cuda")
    except (DeviceUnavailable, BadModel) as error:
        if device == "cuda":
            raise DeviceUnavailable(f"CUDA cannot be used: {error}. --device cpu runs without it.") from error
        return model(open_on("cpu"), str(error))
    return model(gpu, on_cpu=open_on("cpu") if device == "auto" else None)


def open_graph(content: bytes, runtime: Runtime, device: Device) -> Graph:
    if runtime == "onnx":
        from wattcast.runtime.onnx_graph import OnnxGraph

        return OnnxGraph(content, device)
    if find_spec("torch") is None:
        raise WattcastError("--runtime torchscript needs PyTorch. Run: pip install torch")
    from wattcast.runtime.torchscript_graph import TorchScriptGraph

    return TorchScriptGraph(content, device)


def _open_and_try(folder: Path, content: bytes, spec: ModelSpec, runtime: Runtime, device: Device) -> Graph:
    try:
        graph = open_graph(content, runtime, device)
        answers = [graph(_trial_inputs(spec, with_covariates)) for with_covariates in (False, True)]
    except WattcastError:
        raise
    except Exception as error:  # the runtimes' errors share no narrower base
        raise BadModel(f"Model folder {folder} does not run on {device}: {error}") from error
    shape = (TRIAL_ROWS, len(spec.levels) + 1, spec.step.per_day)
    if not all(answer.shape == shape and np.isfinite(answer).all() for answer in answers):
        raise BadModel(f"Model folder {folder} gave no usable answer to a trial request on {device}.")
    return graph


def _trial_inputs(spec: ModelSpec, with_covariates: bool) -> Inputs:
    """Made-up weeks, for a day ahead."""
    week, day = spec.step.per_week, spec.step.per_day
    load = np.arange(TRIAL_ROWS * week, dtype=np.float32).reshape(TRIAL_ROWS, week) % (day + 1)
    inputs: Inputs = {"load": load, "lead_days": np.zeros(1, np.int64)}
    return inputs | {
        name: np.zeros((TRIAL_ROWS, len(channels), (week + day) * with_covariates), np.float32)
        for name, channels in spec.covariates.items()
    }
