"""Run a network with ONNX Runtime."""

import onnxruntime

from wattcast.errors import DeviceUnavailable
from wattcast.runtime.graph import Device
from wattcast.runtime.tensors import OUTPUTS, Float32s, Integers

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


class OnnxGraph:
    def __init__(self, content: bytes, device: Device) -> None:
        self.device = device
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # No thread pool: it would spin when idle, and size itself by the host rather than the container.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        providers: list[object] = [CPU]
        if device == "cuda":
            if CUDA not in onnxruntime.get_available_providers():
                raise DeviceUnavailable(
                    "this ONNX Runtime is built without CUDA; replace it with onnxruntime-gpu[cuda,cudnn], "
                    "or use --runtime torchscript"
                )
            onnxruntime.preload_dlls()
            providers.insert(0, (CUDA, {"use_tf32": 0}))  # TF32 keeps only three digits
        self._session = onnxruntime.InferenceSession(content, options, providers)
        self._session.disable_fallback()
        if device == "cuda" and CUDA not in self._session.get_providers():
            raise DeviceUnavailable("ONNX Runtime could not start CUDA; check the driver with nvidia-smi")
        self._outputs = list(OUTPUTS)

    def __call__(self, load: Float32s, covariates: Float32s, lead_days: Integers) -> Float32s:
        inputs = {"load": load, "covariates": covariates, "lead_days": lead_days}
        forecast: Float32s = self._session.run(self._outputs, inputs)[0]
        return forecast
