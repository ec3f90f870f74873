"""The example home with solar panels, a battery and a car, as the recorder would hold it."""

from datetime import UTC, datetime, timedelta

import numpy as np

from wattcast.example import example_home

DAYS = 30
HOURS = DAYS * 24
# Hours with no row, counted back from now. The second gap ends as the four weeks that are sent begin.
GAPS = {"sensor.solar_production": [-30, -29, -28, -674, -673], "sensor.car_charger": [-100]}
THERMOMETER = "sensor.outdoor_temperature"


class Household:
    def __init__(self):
        home = example_home(DAYS, datetime.now(UTC))
        self.start = home.start.astimezone(UTC)
        self.load_kwh = home.energy_kwh
        self.temperature_c = home.temperature_c[:HOURS]

    def time_of(self, hour):
        return self.start + timedelta(hours=hour)

    def statistics(self):
        solar, charge, discharge, car = np.random.default_rng(0).uniform(0, 1, (4, HOURS))
        net = self.load_kwh + charge + car - solar - discharge
        counters = {
            "sensor.grid_import": ("kWh", net.clip(0)),
            "sensor.grid_export": ("kWh", (-net).clip(0)),
            "sensor.solar_production": ("Wh", 1000 * solar),
            "sensor.battery_charge": ("kWh", charge),
            "sensor.battery_discharge": ("kWh", discharge),
            "sensor.car_charger": ("MWh", car / 1000),
        }
        return [
            *(self._rows(name, unit, "sum", used.cumsum()) for name, (unit, used) in counters.items()),
            self._rows(THERMOMETER, "°F", "mean", self.temperature_c * 1.8 + 32),
        ]

    def _rows(self, name, unit, kind, values):
        return {
            "metadata": {
                "statistic_id": name,
                "name": None,
                "source": "recorder",
                "unit_of_measurement": unit,
                "unit_class": "energy" if kind == "sum" else "temperature",
                "has_sum": kind == "sum",
                "mean_type": int(kind == "mean"),
            },
            "stats": [
                {"start": self.time_of(hour).isoformat(), kind: value}
                for hour, value in enumerate(values.tolist())
                if hour - HOURS not in GAPS.get(name, [])
            ],
        }
