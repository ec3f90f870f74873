"""The tensors that these networks take and return. A model's manifest declares them to the app."""

from wattcast.bounds import MAX_HORIZON_HOURS
from wattcast.covariates import OWN_CHANNELS
from wattcast.runtime.manifest import ModelSpec, Tensors
from wattcast.runtime.tensors import CALENDAR_CHANNELS
from wattcast.units import HOURLY, HOURS_PER_DAY, HOURS_PER_WEEK

MAX_DAYS = 28  # that the `daily` core reads
MAX_HISTORY_HOURS = MAX_DAYS * HOURS_PER_DAY
LONGEST_DAYS = 730  # that the whole network reads
MAX_LEADS = MAX_HORIZON_HOURS // HOURS_PER_DAY

COVARIATES = ("temperature_c", *CALENDAR_CHANNELS)
TEMPERATURE, HOUR, WEEKDAY, DAY_OFF, HOLIDAY, BRIDGE, HOLIDAYS_NEARBY = range(len(COVARIATES))
DRIVERS = ("irradiance_w_m2", "closed")
OWN = OWN_CHANNELS

# The output's second axis holds these quantiles, then the mean.
LEVELS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
MEDIAN = LEVELS.index(0.5)
MEAN = len(LEVELS)

CORE_TENSORS = Tensors(
    inputs={
        "load": ["batch", "history_hours"],
        "covariates": ["batch", len(COVARIATES), "covariate_hours"],
        "lead_days": ["days_ahead"],
    },
    outputs={"forecast": ["batch", len(LEVELS) + 1, "forecast_hours"]},
    covariates={"covariates": COVARIATES},
    levels=LEVELS,
)
ALL_TENSORS = Tensors(
    inputs=CORE_TENSORS.inputs
    | {"drivers": ["batch", len(DRIVERS), "driver_hours"], "own": ["batch", len(OWN), "own_hours"]},
    outputs=CORE_TENSORS.outputs,
    covariates=CORE_TENSORS.covariates | {"drivers": DRIVERS, "own": OWN},
    levels=LEVELS,
)
# How training lays out a window. Its drivers are made up, on the wall clock, and added afterwards.
SPEC = ModelSpec(
    HOURLY,
    HOURS_PER_WEEK,
    LONGEST_DAYS * HOURS_PER_DAY,
    MAX_HORIZON_HOURS,
    CORE_TENSORS.covariates,
    LEVELS,
    True,
)
