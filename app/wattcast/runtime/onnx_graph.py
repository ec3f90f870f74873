"""Run a network with ONNX Runtime."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

from wattcast.errors import DeviceUnavailable
from wattcast.runtime.graph import Device
from wattcast.runtime.tensors import OUTPUTS, Float32s, Integers

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_OUTPUT_NAMES = list(OUTPUTS)
# These optimisers add reshapes and transposes, and in so small a network each node costs more than they save.
_NODE_ADDERS = ["MatMulAddFusion", "TransposeOptimizer"]


class OnnxGraph:
    def __init__(self, content: bytes, device: Device) -> None:
        self.device = device
        self._content = content
        if device == "cuda":
            if CUDA not in onnxruntime.get_available_providers():
                raise DeviceUnavailable(
                    "this ONNX Runtime is built without CUDA; replace it with onnxruntime-gpu[cuda,cudnn], "
                    "or use --runtime torchscript"
                )
            onnxruntime.preload_dlls()
        self._session = self._open({})
        if device == "cuda" and CUDA not in self._session.get_providers():
            raise DeviceUnavailable("ONNX Runtime could not start CUDA; check the driver with nvidia-smi")

    def __call__(self, load: Float32s, covariates: Float32s, lead_days: Integers) -> Float32s:
        session = (
            self._lone_session if len(load) == len(lead_days) == 1 and not covariates.size else self._session
        )
        return session.run(_OUTPUT_NAMES, {"load": load, "covariates": covariates, "lead_days": lead_days})[0]

    @cached_property
    def _lone_session(self) -> onnxruntime.InferenceSession:
        """The same graph, told its sizes so that it can drop its branch: a fifth of a lone history's time."""
        with suppress(Fail):  # shape inference may object to the branch that is not taken
            return self._open({"batch": 1, "covariate_hours": 0, "days_ahead": 1})
        return self._session

    def _open(self, sizes: Mapping[str, int]) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        # No thread pool: it would spin when idle, and size itself by the host rather than the container.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        for axis, size in sizes.items():
            options.add_free_dimension_override_by_name(axis, size)
        # TF32 keeps only three digits.
        providers = [(CUDA, {"use_tf32": 0}), CPU] if self.device == "cuda" else [CPU]
        session = onnxruntime.InferenceSession(
            self._content, options, providers, disabled_optimizers=_NODE_ADDERS
        )
        session.disable_fallback()
        return session
