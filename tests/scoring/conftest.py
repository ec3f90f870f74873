import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

BERLIN = ZoneInfo("Europe/Berlin")


class Plant:
    """Three weeks of readings around the autumn clock change, and a forecast that is 0.5 kW too high."""

    def __init__(self, folder):
        self.folder, start = folder, datetime(2025, 10, 10, tzinfo=BERLIN).astimezone(UTC)
        self.quarters = np.random.default_rng(0).integers(200, 900, (21 * 24 + 1) * 4) / 1000
        self.hours = self.quarters.reshape(-1, 4).sum(axis=1).round(3)
        self.times = [
            (start + timedelta(minutes=15 * at)).astimezone(BERLIN) for at in range(len(self.quarters))
        ]
        self.readings = self.save("readings.csv", self.lines(range(len(self.quarters))))

    def lines(self, places):
        return ["time,kwh", *(f"{self.times[at].isoformat()},{self.quarters[at]}" for at in places)]

    def days(self, first=24, last=28, minutes=60):
        """For each of these days of October, its steps' starts and forecasts in kW."""
        count = minutes // 15
        power = self.quarters.reshape(-1, count).mean(axis=1) * 4 + 0.5
        steps = list(zip(self.times[::count], power.round(3).tolist(), strict=True))
        return [[it for it in steps if it[0].day == day] for day in range(first, last + 1)]

    def steps(self, first=24, last=28, minutes=60):
        return [step for day in self.days(first, last, minutes) for step in day]

    def save(self, name, lines):
        (path := self.folder / name).parent.mkdir(exist_ok=True)
        path.write_text("\n".join(lines) + "\n")
        return path


@pytest.fixture
def plant(tmp_path):
    return Plant(tmp_path)


@pytest.fixture(scope="session")
def answer(wattcast):
    """Runs a command, and gives its JSON."""

    def run(*words):
        result = wattcast(*words, "--format", "json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return run


@pytest.fixture
def score(plant, answer):
    def run(forecasts, *options, readings=plant.readings):
        path = plant.save("vendor.csv", forecasts) if isinstance(forecasts, list) else forecasts
        return answer("score", path, readings, "--timezone", "Europe/Berlin", *options)

    return run


@pytest.fixture
def refusal(plant, wattcast):
    def run(lines, *options):
        result = wattcast("score", plant.save("vendor.csv", lines), plant.readings, *options)
        assert result.exit_code == 1
        return result.stderr.splitlines()[-1]

    return run
