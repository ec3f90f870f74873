"""Export a network's two paths as one graph that picks between them by the shape of `covariates`.

Each path is traced apart, so a request without covariates pays nothing for them.
"""

import io
import warnings
from zipfile import ZipFile, ZipInfo

import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from wattcast.runtime.manifest import Runtime
from wattcast.runtime.tensors import COVARIATES, DAY, INPUTS, OUTPUTS, WEEK
from wattcast_training.networks import Network

OPSET = 18


class _Path(nn.Module):
    def __init__(self, network: Network, with_covariates: bool) -> None:
        super().__init__()
        self.network = network
        self.with_covariates = with_covariates
        self.eval()

    def forward(self, load: Tensor, covariates: Tensor, lead_days: Tensor) -> Tensor:
        return self.network.forecast(load, covariates if self.with_covariates else None, lead_days)


class _EitherPath(nn.Module):
    def __init__(self, full: nn.Module, bare: nn.Module) -> None:
        super().__init__()
        self.full, self.bare = full, bare

    def forward(self, load: Tensor, covariates: Tensor, lead_days: Tensor) -> Tensor:
        if covariates.size(2) > 0:
            return self.full(load, covariates, lead_days)
        return self.bare(load, covariates, lead_days)


def export_graph(network: Network, runtime: Runtime) -> bytes:
    paths = [_Path(network, with_covariates) for with_covariates in (True, False)]
    # No axis of the example is 1, or a trace could take it for a constant.
    leads = network.horizon_hours // DAY
    example = (
        torch.rand(3, WEEK + DAY),
        torch.rand(3, len(COVARIATES), WEEK + DAY + leads * DAY),
        torch.arange(leads),
    )
    # Tracing warns of what might not generalise; `check_export` finds out whether it does.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        return _onnx(paths, example) if runtime == "onnx" else _torchscript(paths, example)


def _torchscript(paths: list[_Path], example: tuple[Tensor, ...]) -> bytes:
    full, bare = (torch.jit.trace(path, example, check_trace=False) for path in paths)
    saved, stripped = io.BytesIO(torch.jit.script(_EitherPath(full, bare)).save_to_buffer()), io.BytesIO()
    # The debug records hold stack traces, with the paths of the machine that exported.
    with ZipFile(saved) as source, ZipFile(stripped, "w") as target:
        for entry in source.infolist():
            if not entry.filename.endswith(".debug_pkl"):
                target.writestr(ZipInfo(entry.filename), source.read(entry), entry.compress_type)
    return stripped.getvalue()


def _onnx(paths: list[_Path], example: tuple[Tensor, ...]) -> bytes:
    weights: dict[bytes, TensorProto] = {}
    full, bare = (_traced_onnx(path, example) for path in paths)
    nodes = [
        helper.make_node("Shape", ["covariates"], ["covariate_hours"], start=2),
        helper.make_node("Cast", ["covariate_hours"], ["has_covariates"], to=TensorProto.BOOL),
        helper.make_node(
            "If",
            ["has_covariates"],
            list(OUTPUTS),
            then_branch=_branch(full.graph, "full", weights),
            else_branch=_branch(bare.graph, "bare", weights),
        ),
    ]
    inputs, outputs = (
        [
            helper.make_tensor_value_info(
                name, TensorProto.INT64 if name == "lead_days" else TensorProto.FLOAT, shape
            )
            for name, shape in tensors.items()
        ]
        for tensors in (INPUTS, OUTPUTS)
    )
    graph = helper.make_graph(nodes, "wattcast", inputs, outputs, list(weights.values()))
    model = helper.make_model(graph, opset_imports=full.opset_import, ir_version=full.ir_version)
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())


def _traced_onnx(path: _Path, example: tuple[Tensor, ...]) -> onnx.ModelProto:
    buffer = io.BytesIO()
    torch.onnx.export(
        path,
        example,
        buffer,  # type: ignore[arg-type]
        input_names=list(INPUTS),
        dynamic_axes={
            name: {axis: size for axis, size in enumerate(shape) if isinstance(size, str)}
            for name, shape in INPUTS.items()
        },
        opset_version=OPSET,
        dynamo=False,  # the newer exporter drops tiny constants and can freeze the number of days
    )
    model = onnx.load_from_string(buffer.getvalue())
    _drop_first_states(model.graph)
    return model


def _drop_first_states(graph: onnx.GraphProto) -> None:
    """They are zeros, which is ONNX's default, and each node that builds them costs a request time."""
    needed = {output.name for output in graph.output}
    for at, node in reversed(list(enumerate(graph.node))):
        if node.op_type in ("GRU", "LSTM", "RNN"):
            del node.input[4:]
        if needed.intersection(node.output):
            needed.update(node.input)
        else:
            del graph.node[at]


def _branch(graph: onnx.GraphProto, prefix: str, weights: dict[bytes, TensorProto]) -> onnx.GraphProto:
    """`graph` as a branch of If. Its weights move to `weights`, where the other branch may share them."""
    names = {name: name for name in ("", *INPUTS)}
    for tensor in graph.initializer:
        own_name, tensor.name = tensor.name, ""
        shared = weights.setdefault(tensor.SerializeToString(), tensor)
        shared.name = shared.name or f"{prefix}.{own_name}"
        names[own_name] = shared.name
    for node in graph.node:
        node.name = f"{prefix}{node.name}"
        for edges in (node.input, node.output):
            edges[:] = [names.setdefault(edge, f"{prefix}.{len(names)}") for edge in edges]
    output = helper.make_tensor_value_info(names[graph.output[0].name], TensorProto.FLOAT, None)
    return helper.make_graph(graph.node, prefix, [], [output])
