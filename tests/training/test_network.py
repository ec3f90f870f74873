"""What the bundled networks learn from a site's own history, on made-up sites whose answers are known."""

from datetime import UTC

import numpy as np
import pytest
import torch

from wattcast.forecasting.calendar import Calendar
from wattcast.runtime.catalog import Catalog
from wattcast_training.networks.correction import Solver
from wattcast_training.networks.tensors import COVARIATES, DAY_OFF, MEAN, MEDIAN, TEMPERATURE

MONDAY = 20_521 * 24  # 9 March 2026, as a wall-clock hour


@pytest.fixture(scope="module", params=["gru", "lstm"])
def model(request):
    return Catalog()[request.param]


class Office:
    """Draws 10 in working hours and 3 otherwise. Its history ends as a Monday begins."""

    def __init__(self, days, leads=1, seed=0):
        self.rng, self.past, self.leads = np.random.default_rng(seed), days * 24, leads
        hours = self.past + 24 * leads
        self.covariates = Calendar(UTC).table(COVARIATES, MONDAY - self.past, hours).copy()
        self.hour, self.day = np.arange(hours) % 24, np.arange(hours) // 24 - days
        self.working = (self.covariates[DAY_OFF] == 0) & (self.hour >= 8) & (self.hour < 18)
        self.load = 3 + 7 * self.working + self.rng.normal(0, 0.3, hours)
        self.drivers, self.own = np.full((2, hours), np.nan), np.full((8, hours), np.nan)

    def by_day(self, values):
        return values[self.day - self.day[0]]

    def shut(self, days):
        self.drivers[1] = closed = np.isin(self.day, days)
        self.load -= 7 * self.working * closed

    def inputs(self):
        tensors = {"load": self.load[: self.past], "covariates": self.covariates}
        for name in ("drivers", "own"):
            values = getattr(self, name)
            tensors[name] = values if np.isfinite(values).any() else values[:, :0]
        arrays = {name: values[None].astype(np.float32) for name, values in tensors.items()}
        return arrays | {"lead_days": np.arange(self.leads)}

    def error(self, model):
        return np.abs(model(self.inputs())[0, MEDIAN] - self.load[self.past :]).mean()


def with_everything(days, leads=1, seed=0):
    office = Office(days, leads, seed)
    wave = np.sin(np.arange(len(office.load)) / 17)
    office.drivers[0] = 600 * np.sin((office.hour - 6) * np.pi / 12).clip(0) * (1 + wave / 2)
    office.own[seed], office.covariates[TEMPERATURE] = np.cos(office.day) > 0, 10 + 5 * wave
    office.load += 2 * office.own[seed] - office.drivers[0] / 100
    office.shut([-9, -8, 2])
    return office


def test_a_bright_day_after_dull_ones_is_foreseen(model):
    office = Office(28)
    clearness = np.append(office.rng.uniform(0.1, 1, 24), [0.2, 0.2, 0.2, 0.2, 1])
    office.drivers[0] = 800 * np.sin((office.hour - 6) * np.pi / 12).clip(0) * office.by_day(clearness)
    office.load -= office.drivers[0] / 20
    assert office.error(model) < 0.8
    office.drivers[0] = np.nan
    assert office.error(model) > 3


@pytest.mark.parametrize("missing", [0, 0.5])
def test_a_column_that_matters_is_followed(model, missing):
    office = Office(28)
    lines = office.by_day(np.append(office.rng.integers(0, 4, 28), 3))
    office.load += 4 * lines
    office.own[2] = np.where(
        (office.rng.random(len(lines)) < missing) & (office.day < 0), np.nan, 1000 * lines
    )
    assert office.error(model) < (2.5 if missing else 0.6)


def test_useless_columns_change_little(model):
    office = Office(28)
    alone = model(office.inputs())
    office.own[:] = office.rng.normal(size=office.own.shape).cumsum(axis=1)
    assert np.abs(model(office.inputs()) - alone).mean() < 0.05


def test_a_closed_day_gets_the_load_of_a_day_off(model):
    office = Office(28)
    office.shut([0])
    assert office.error(model) < 0.7


@pytest.mark.parametrize("heating", [20, -20])
def test_a_closure_of_another_season_is_moved_to_this_ones_base_load(model, heating):
    office = Office(300)
    office.load += 20 + heating * np.cos(2 * np.pi * office.day / 330)
    office.shut([*range(-170, -156), 0])
    assert office.error(model) < 0.5 + 0.07 * office.load[-24:].mean()  # that closure's load was 40 away


def test_a_first_closed_day_is_like_sunday_where_saturdays_are_worked(model):
    office = Office(28)
    office.load += 7 * ((office.day % 7 == 5) & (office.hour >= 8) & (office.hour < 18))
    office.shut([0])
    assert office.error(model) < 0.7


@pytest.mark.parametrize(("days", "weeks_shut"), [(28, 2), (120, 6)])
def test_the_first_monday_after_closed_weeks_is_a_working_day(model, days, weeks_shut):
    office = Office(days)
    office.shut(range(-7 * weeks_shut, 0))
    assert office.error(model) < 0.6


def test_a_year_teaches_the_response_to_a_frost_that_four_weeks_have_not_seen(model):
    errors = []
    for days in (500, 28):
        office = Office(days)
        daily_c = np.where(np.arange(-500, 1) < -40, np.random.default_rng(1).uniform(-8, 20, 501), 17.0)
        daily_c[-1] = 0
        office.covariates[TEMPERATURE] = office.by_day(daily_c[-days - 1 :])
        office.load += 0.3 * (15 - office.covariates[TEMPERATURE]).clip(0)
        errors.append(office.error(model))
    assert errors[0] < 0.8 * errors[1]


def test_a_lasting_change_is_followed_within_two_weeks(model):
    office = Office(730)
    office.load += 8 * (office.day >= -14) * (office.hour < 6)
    assert office.error(model) < 0.5


def test_two_days_of_history_are_enough(model):
    office = Office(7)
    office.load = 3 + 7 * (office.hour > 16) + office.rng.normal(0, 0.3, len(office.load))
    office.load[:120] = np.nan
    inputs = office.inputs() | {"covariates": np.empty((1, 7, 0), np.float32)}
    assert np.abs(model(inputs)[0, MEDIAN] - office.load[-24:]).mean() < 0.7


def test_the_means_of_idle_chargers_come_near_their_energy(model):
    rng = np.random.default_rng(0)
    sessions = (rng.random((200, 28, 1)) < 0.25) & (
        abs(np.arange(24) - rng.integers(8, 22, (200, 28, 1))) < 2
    )
    load = (11 * sessions).reshape(200, -1).astype(np.float32)
    nothing = {name: np.empty((200, len(its), 0), np.float32) for name, its in model.spec.covariates.items()}
    forecast = model(nothing | {"load": load, "lead_days": np.arange(1)})
    assert forecast[:, MEAN].clip(0).mean() == pytest.approx(load.mean(), rel=0.25)


def test_the_first_day_is_the_same_whatever_the_horizon(model):
    week = with_everything(400, leads=7).inputs()
    day = {name: week[name][:, :, : 401 * 24] for name in model.spec.covariates} | {"lead_days": np.arange(1)}
    assert model(week | day) == pytest.approx(model(week)[:, :, :24], abs=2e-3)


def test_a_rows_answer_does_not_depend_on_its_batch(model):
    one, other = (with_everything(60, seed=seed).inputs() for seed in (0, 5))
    both = {name: np.concatenate([one[name], other[name]]) for name in one} | {"lead_days": one["lead_days"]}
    assert model(both) == pytest.approx(np.concatenate([model(one), model(other)]), abs=2e-3)


@pytest.mark.parametrize("factor", [1e-6, 1e9])
def test_the_units_do_not_matter(model, factor):
    inputs = with_everything(60).inputs()
    scaled = inputs | {name: inputs[name] * np.float32(factor) for name in ("load", "own")}
    assert model(scaled) / factor == pytest.approx(model(inputs), abs=2e-3)


@pytest.mark.parametrize("reading", [0, 0.3])
def test_a_flat_meter_stays_flat(model, reading):
    inputs = with_everything(400, leads=3).inputs()
    inputs["load"][:] = reading
    assert model(inputs) == pytest.approx(reading, abs=1e-6)


def test_a_site_that_was_never_open_gets_ordered_quantiles(model):
    office = Office(7, leads=2)
    office.shut(range(-7, 1))
    forecast = model(office.inputs())
    assert np.isfinite(forecast).all() and (np.diff(forecast[:, :MEAN], axis=1) >= 0).all()


def test_the_exported_solver_agrees_with_the_one_that_training_uses():
    table = torch.randn(5, 21, 200, generator=torch.Generator().manual_seed(0)).cumsum(1)
    moments, solver = table @ table.transpose(1, 2), Solver(iterations=12)
    exact = solver.train()(moments, torch.ones(20))
    assert solver.eval()(moments, torch.ones(20)) == pytest.approx(exact, abs=1e-4)
