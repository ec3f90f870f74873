"""A home with solar panels, a battery and a car around given readings, as the recorder would hold it."""

from datetime import UTC, datetime, timedelta
from itertools import zip_longest

import numpy as np
import polars as pl

from wattcast.example import example_home

HOUR, WEEK = timedelta(hours=1), timedelta(days=7)
EXAMPLE_DAYS, SENT_HOURS = 735, 730 * 24
THERMOMETER, CAR = "sensor.outdoor_temperature", "sensor.car_charger"
DASHBOARD = {
    "energy_sources": [
        {"type": "grid", "stat_energy_from": "sensor.grid_import", "stat_energy_to": "sensor.grid_export"},
        {"type": "solar", "stat_energy_from": "inverter:production"},
        {"type": "battery", "stat_energy_from": "sensor.discharge", "stat_energy_to": "sensor.charge"},
    ],
    "device_consumption": [{"stat_consumption": CAR, "name": "Car"}],
}
DOWNTIME = slice(-60, -57)  # in hours before now
ASLEEP_UTC = (21, 22, 23, 0, 1, 2)  # dark in Amsterdam all year


class Household:
    """`load_kwh` is the house's own use up to this hour, with NaN where the readings have a gap."""

    def __init__(self, readings_path):
        self.now = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
        example = example_home(EXAMPLE_DAYS, self.now, hours_ahead=0)
        self.load_kwh = self._moved_to_now(readings_path) if readings_path else example.energy_kwh
        self.times = [self.now + at * HOUR for at in range(-len(self.load_kwh), 0)]
        self.temperature_c = example.temperature_c[-len(self.load_kwh) :]

    def _moved_to_now(self, path):
        """Move a file by whole weeks, so that its weekdays stay, and cut it off at this hour."""
        table = pl.read_csv(path, schema_overrides={"kwh": pl.Float64})
        kwh = table["kwh"].fill_null(np.nan).to_numpy()
        end = datetime.fromisoformat(table["time"][0]) + len(kwh) * HOUR
        return kwh[: len(kwh) - (end - self.now) % WEEK // HOUR][-EXAMPLE_DAYS * 24 :]

    def statistics(self):
        solar, charge, discharge, car = np.random.default_rng(0).uniform(0.1, 1, (4, len(self.times)))
        asleep, unread = np.isin([time.hour for time in self.times], ASLEEP_UTC), np.isnan(self.load_kwh)
        solar[asleep] = 0
        net = np.nan_to_num(self.load_kwh, nan=0.5) + charge + car - solar - discharge
        always = np.zeros(len(net), bool)
        counters = {
            # Both of the grid's counters turn in every hour, so that each gap leaves some to catch up on.
            "sensor.grid_import": ("kWh", net.clip(0) + 0.1, unread),
            "sensor.grid_export": ("kWh", (-net).clip(0) + 0.1, unread),
            "inverter:production": ("Wh", 1000 * solar, asleep),
            "sensor.charge": ("kWh", charge, always),
            "sensor.discharge": ("kWh", discharge, always),
            CAR: ("MWh", car / 1000, always),
        }
        for name, (unit, used, absent) in counters.items():
            total = used.cumsum()
            total[DOWNTIME] = total[DOWNTIME.start - 1]
            yield self._rows(name, unit, "sum", total, absent)
        yield self._rows(THERMOMETER, "°F", "mean", self.temperature_c * 1.8 + 32, always)

    def _rows(self, name, unit, kind, values, absent):
        return {
            "metadata": {
                "statistic_id": name,
                "name": None,
                "source": name.partition(":")[0] if ":" in name else "recorder",
                "unit_of_measurement": unit,
                "unit_class": "energy" if kind == "sum" else "temperature",
                "has_sum": kind == "sum",
                "mean_type": int(kind == "mean"),
            },
            "stats": [
                {"start": self.times[at].isoformat(), kind: float(values[at])}
                for at in np.flatnonzero(~absent)
            ],
        }

    def plain_csv(self, coming_c=None):
        """The hours that the statistics tell: not the first, nor those of a gap or on either side of it."""
        lost = np.isnan(self.load_kwh)
        lost[DOWNTIME] = True
        known = np.where(np.convolve(lost, [1, 1, 1], "same"), np.nan, self.load_kwh)[-SENT_HOURS:][1:]
        degrees = [*self.temperature_c[-len(known) :], *coming_c] if coming_c else []
        first = self.now - len(known) * HOUR
        rows = (
            f"{(first + at * HOUR).isoformat()},{kwh}" + f",{celsius}" * bool(degrees)
            for at, (kwh, celsius) in enumerate(zip_longest(known, degrees, fillvalue=""))
        )
        return "\n".join(["time,kwh" + ",temperature" * bool(degrees), *rows]).replace("nan", "")
