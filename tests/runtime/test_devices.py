"""The choice of device. No test has a GPU: a CPU graph stands in for it, on a clock that counts rows."""

import numpy as np
import pytest

from wattcast.runtime import crossover
from wattcast.runtime import model as models
from wattcast.runtime.catalog import bundled_folder
from wattcast.runtime.graph import trial_inputs


class Machine:
    """The CPU takes 1 for a bare week and 4 for one with covariates. The GPU takes `latency` for any call."""

    def __init__(self, monkeypatch, latency):
        self.now, self.used, real = 0, [], models.open_graph

        def open_graph(content, runtime, device):
            graph = real(content, runtime, "cpu")

            def call(load, covariates, lead_days):
                self.used.append(device)
                self.now += latency if device == "cuda" else load.size / 168 * (4 if covariates.size else 1)
                return graph(load, covariates, lead_days)

            call.device = device
            return call

        monkeypatch.setattr(models, "open_graph", open_graph)
        monkeypatch.setattr(crossover, "perf_counter", lambda: self.now)

    def devices_for(self, model, *inputs):
        self.used.clear()
        model(*inputs)
        return set(self.used)


def test_auto_sends_a_batch_to_the_gpu_from_the_size_where_it_wins(monkeypatch):
    machine = Machine(monkeypatch, latency=50)
    model = models.load_model(bundled_folder("gru"), device="auto")
    assert (model.graph.device, model.crossover) == ("cuda", (64, 16))
    for rows, with_covariates, device in [
        (1, False, "cpu"),
        (63, False, "cpu"),
        (64, False, "cuda"),
        (15, True, "cpu"),
        (16, True, "cuda"),
    ]:
        assert machine.devices_for(model, *trial_inputs(rows, with_covariates)) == {device}
    load, covariates, lead_days = trial_inputs(16, False)
    assert machine.devices_for(model, np.tile(load, 4), covariates, lead_days) == {"cuda"}


def test_auto_leaves_out_a_gpu_that_never_wins(monkeypatch):
    machine = Machine(monkeypatch, latency=5000)
    model = models.load_model(bundled_folder("gru"), device="auto")
    assert model.graph.device == "cpu" and "CPU was quicker" in model.why_not_cuda
    assert machine.devices_for(model, *trial_inputs(500, True)) == {"cpu"}


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_named_device_gets_every_batch(monkeypatch, device):
    machine = Machine(monkeypatch, latency=50)
    model = models.load_model(bundled_folder("gru"), device=device)
    for rows in (1, 500):
        assert machine.devices_for(model, *trial_inputs(rows, False)) == {device}
