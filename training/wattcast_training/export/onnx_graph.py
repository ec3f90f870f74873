"""Join a network's traced steps into one ONNX graph, with If nodes on the shapes of its inputs."""

import io
from collections.abc import Callable
from itertools import count
from tempfile import TemporaryDirectory
from typing import Any

import onnx
import onnxruntime
import torch
from cachetools import LRUCache, cached
from onnx import TensorProto, helper, numpy_helper

from wattcast.runtime.onnx_graph import CPU, HARMFUL_WITH_SIZES
from wattcast.units import HOURS_PER_WEEK
from wattcast_training.export.steps import Step
from wattcast_training.networks import Network, SiteNetwork
from wattcast_training.networks.tensors import MAX_HISTORY_HOURS

OPSET = 18
RECURRENT = ("GRU", "LSTM", "RNN")
# The axes of each step's arguments whose sizes vary.
FREE_AXES = {"load": (0, 1), "lead_days": (0,)}
USUAL_FREE_AXES = (0, 2)

Edges = list[str]


class _Builder:
    """Collects nodes. Values are the names of edges."""

    def __init__(self, network: Network) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: dict[bytes, TensorProto] = {}
        # Work on weights alone stands before all branches, so that its result is stored once.
        self.on_weights: dict[bytes, onnx.NodeProto] = {}
        self._fixed_edges = {""}
        self._network = network
        self._numbers = count()

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [output := self._new_name()], **attributes))
        return output

    def length(self, tensor: str) -> str:
        return self.node("Shape", tensor, start=-1)

    def compare(self, value: str, kind: str, number: int) -> str:
        return self.node(kind, value, self.node("Constant", value_ints=[number]))

    def either(self, condition: str, if_so: Callable[[], Edges], if_not: Callable[[], Edges]) -> Edges:
        then_branch, else_branch = self._branch(if_so), self._branch(if_not)
        outputs = [self._new_name() for _ in then_branch.output]
        self.nodes.append(
            helper.make_node("If", [condition], outputs, then_branch=then_branch, else_branch=else_branch)
        )
        return outputs

    def unchanged(self, *edges: str) -> Callable[[], Edges]:
        return lambda: [self.node("Identity", edge) for edge in edges]

    def step(self, name: str, **arguments: str) -> Callable[[], Edges]:
        step = Step(self._network, name)
        graph, state = _trace(step).graph, step.state_dict()
        weights = {
            it.name: self._shared(numpy_helper.from_array(state[it.name].numpy()))
            for it in graph.input
            if it.name not in arguments
        }
        return lambda: self._insert(graph, arguments | weights)

    def _branch(self, build: Callable[[], Edges]) -> onnx.GraphProto:
        outer, self.nodes = self.nodes, []
        outputs = [helper.make_tensor_value_info(edge, TensorProto.FLOAT, None) for edge in build()]
        inner, self.nodes = self.nodes, outer
        return helper.make_graph(inner, self._new_name(), [], outputs)

    def _insert(self, graph: onnx.GraphProto, arguments: dict[str, str]) -> Edges:
        """Copy a traced graph's nodes, without repeats: each costs time when a session opens."""
        names = arguments | {"": ""}
        own: dict[bytes, onnx.NodeProto] = {}
        for node in graph.node:
            if node.op_type == "Constant":
                names[node.output[0]] = self._shared(node.attribute[0].t)
                continue
            copy = helper.make_node(node.op_type, [names[edge] for edge in node.input], [])
            copy.attribute.extend(node.attribute)
            is_fixed = self._fixed_edges.issuperset(copy.input)
            kept = (self.on_weights if is_fixed else own).setdefault(copy.SerializeToString(), copy)
            kept.output[:] = list(kept.output) or [self._new_name() for _ in node.output]
            self._fixed_edges.update(kept.output if is_fixed else ())
            names.update(zip(node.output, kept.output, strict=True))
        self.nodes += own.values()
        return [names[output.name] for output in graph.output]

    def _shared(self, tensor: TensorProto) -> str:
        nameless = TensorProto()
        nameless.CopyFrom(tensor)
        nameless.name = ""
        shared = self.weights.setdefault(nameless.SerializeToString(), nameless)
        shared.name = shared.name or self._new_name()
        self._fixed_edges.add(shared.name)
        return str(shared.name)

    def _new_name(self) -> str:
        return f"_{next(self._numbers)}"


def export_onnx(network: Network) -> bytes:
    builder = _Builder(network)
    _site(builder) if isinstance(network, SiteNetwork) else _plain(builder)
    builder.nodes[-1].output[:] = network.tensors.outputs
    inputs, outputs = (
        [
            helper.make_tensor_value_info(
                name, TensorProto.INT64 if name == "lead_days" else TensorProto.FLOAT, shape
            )
            for name, shape in tensors.items()
        ]
        for tensors in (network.tensors.inputs, network.tensors.outputs)
    )
    nodes = [*builder.on_weights.values(), *builder.nodes]
    graph = helper.make_graph(nodes, "wattcast", inputs, outputs, list(builder.weights.values()))
    traced = _trace(Step(network, "full"))
    model = helper.make_model(graph, opset_imports=traced.opset_import, ir_version=traced.ir_version)
    onnx.checker.check_model(model)
    return _simplified(model)


def _simplified(model: onnx.ModelProto) -> bytes:
    """Fold constants now, which halves the time to open a session. Only standard operators result."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    with TemporaryDirectory() as folder:
        options.optimized_model_filepath = f"{folder}/model.onnx"
        onnxruntime.InferenceSession(
            model.SerializeToString(), options, [CPU], disabled_optimizers=HARMFUL_WITH_SIZES
        )
        model.graph.CopyFrom(onnx.load(options.optimized_model_filepath).graph)
    return bytes(model.SerializeToString())


def _plain(builder: _Builder) -> Edges:
    """The core alone. Exactly one week, the commonest request, has a shorter path of its own."""
    given = {"load": "load", "lead_days": "lead_days"}

    def bare() -> Edges:
        is_one_week = builder.compare(builder.length("load"), "Equal", HOURS_PER_WEEK)
        return builder.either(is_one_week, builder.step("week", **given), builder.step("weeks", **given))

    has_covariates = builder.compare(builder.length("covariates"), "Greater", 0)
    return builder.either(has_covariates, builder.step("full", covariates="covariates", **given), bare)


def _site(builder: _Builder) -> Edges:
    """`SiteNetwork.forward`. A plain request passes one If, and none of the stages'."""
    driver_hours = builder.node("Add", builder.length("drivers"), builder.length("own"))
    is_driven = builder.compare(driver_hours, "Greater", 0)
    is_long = builder.compare(builder.length("load"), "Greater", MAX_HISTORY_HOURS)

    def staged() -> Edges:
        # Shape inference would fail on the stages with a plain request's sizes, so these are hidden from it.
        zero = builder.compare(builder.node("ReduceMin", "lead_days"), "Mul", 0)
        load, covariates, drivers, own = (
            builder.node("Reshape", name, builder.node("Add", builder.node("Shape", name), zero), allowzero=1)
            for name in ("load", "covariates", "drivers", "own")
        )
        as_given, leads = load, {"lead_days": "lead_days"}
        take_out = builder.step(
            "take_out_drivers", load=load, covariates=covariates, drivers=drivers, own=own
        )
        load, covariates, findings = builder.either(
            is_driven, take_out, builder.unchanged(load, covariates, own)
        )
        recent, its_covariates = builder.step("last_weeks", load=load, covariates=covariates)()
        (forecast,) = builder.either(
            builder.compare(builder.length(covariates), "Greater", 0),
            builder.step("full", load=recent, covariates=its_covariates, **leads),
            builder.step("weeks", load=recent, **leads),
        )
        remember = builder.step("remember", forecast=forecast, load=load, covariates=covariates, **leads)
        (forecast,) = builder.either(is_long, remember, builder.unchanged(forecast))
        put_back = builder.step(
            "put_back_drivers", forecast=forecast, load=as_given, findings=findings, **leads
        )
        return builder.either(is_driven, put_back, builder.unchanged(forecast))

    return builder.either(builder.node("Or", is_driven, is_long), staged, lambda: _plain(builder))


@cached(LRUCache(32), key=lambda step: (type(step.network), repr(step.network.spec), step.name))
def _trace(step: Step) -> onnx.ModelProto:
    """A step's graph, with its weights as inputs. Tracing takes seconds, so networks alike share it."""
    buffer, example = io.BytesIO(), step.example
    torch.onnx.export(
        step,
        tuple(example.values()),
        buffer,  # type: ignore[arg-type]
        input_names=list(example),
        dynamic_axes={
            name: {axis: f"{name}_{axis}" for axis in FREE_AXES.get(name, USUAL_FREE_AXES)}
            for name in example
        },
        opset_version=OPSET,
        export_params=False,
        keep_initializers_as_inputs=True,  # or weights that happen to be equal would become one
        do_constant_folding=False,
        dynamo=False,  # the newer exporter drops tiny constants and can freeze the number of days
    )
    model = onnx.load_from_string(buffer.getvalue())
    _skip_undone_squeezes(model.graph)
    _drop_first_states(model.graph)
    return model


def _skip_undone_squeezes(graph: onnx.GraphProto) -> None:
    """PyTorch drops the axis of directions from a recurrent layer's states, and `Recurrent` puts it back."""
    makers = {node.output[0]: node for node in graph.node}

    def made_by(edge: str, *kinds: str) -> bool:
        return edge in makers and makers[edge].op_type in kinds

    for node in graph.node:
        if node.op_type == "Unsqueeze" and made_by(node.input[0], "Squeeze"):
            states = makers[node.input[0]].input[0]
            if made_by(states, *RECURRENT):
                node.CopyFrom(helper.make_node("Identity", [states], node.output, node.name))


def _drop_first_states(graph: onnx.GraphProto) -> None:
    """They are zeros, which is ONNX's default, and each node that builds them costs a request time."""
    needed = {output.name for output in graph.output}
    for at, node in reversed(list(enumerate(graph.node))):
        if node.op_type in RECURRENT:
            del node.input[4:]
        if needed.intersection(node.output):
            needed.update(node.input)
        else:
            del graph.node[at]
