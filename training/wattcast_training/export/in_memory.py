"""A network as the service would run it, without writing a folder."""

from wattcast.forecasting.forecasters import Forecaster, model_forecaster
from wattcast.runtime.model import Model, open_graph
from wattcast_training.export.folder import describe
from wattcast_training.export.graphs import export_graph
from wattcast_training.networks import Network


def network_forecaster(network: Network, name: str) -> Forecaster:
    graph = open_graph(export_graph(network.cpu().eval(), "onnx"), "onnx", "cpu")
    manifest = describe(network, {}, {})
    return model_forecaster(Model(name, manifest, manifest.spec(), "onnx", graph))
