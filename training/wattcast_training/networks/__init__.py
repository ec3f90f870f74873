"""The networks. Each takes and returns the tensors of `wattcast.runtime.tensors`."""

from wattcast.errors import BadInput
from wattcast.runtime.manifest import NetworkSpec
from wattcast_training.networks.base import Network
from wattcast_training.networks.classic import ClassicNetwork
from wattcast_training.networks.daily import DailyNetwork

__all__ = ["ClassicNetwork", "DailyNetwork", "Network", "build_network"]


def build_network(spec: NetworkSpec) -> Network:
    if spec.dropout and spec.layers == 1:
        raise BadInput("dropout", "Dropout acts between layers, and there is only one. Add --layers 2.")
    if spec.architecture == "classic":
        return ClassicNetwork(spec)
    if spec.cell == "rnn":
        raise BadInput(
            "cell", "The simple RNN is classic only. Add --architecture classic, or use gru or lstm."
        )
    return DailyNetwork(spec)
