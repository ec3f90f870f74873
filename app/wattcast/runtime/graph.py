"""What every runtime offers."""

from typing import Literal, Protocol

from wattcast.runtime.tensors import Float32s, Integers

Device = Literal["cpu", "cuda"]
DeviceChoice = Literal["auto", "cpu", "cuda"]


class Graph(Protocol):
    """A loaded network. Opening one on a device that does not work raises `DeviceUnavailable`."""

    device: Device

    def __call__(self, load: Float32s, covariates: Float32s, lead_days: Integers) -> Float32s: ...
