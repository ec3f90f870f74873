"""The moments at which a fleet's totals are backtested, and what was known of a total at each."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from wattcast.errors import BadInput, option
from wattcast.fleet.totals.ledger import Total
from wattcast.forecasting.backtest import Moment, Rules
from wattcast.forecasting.replay import stride_from
from wattcast.forecasting.schedule import Issue, Schedule
from wattcast.forecasting.site import Site
from wattcast.runtime.tensors import Floats
from wattcast.units import HOURS_PER_WEEK, SECONDS_PER_HOUR


def sampled_issues(site: Site, schedule: Schedule, first_second: int, most: int) -> list[Issue]:
    """Spread at most so many forecasts over an hourly site's time, counting back from its end."""
    delay = int(schedule.delay)
    first = max(-((site.second_of(0) - first_second) // SECONDS_PER_HOUR) - delay, HOURS_PER_WEEK)
    last = len(site.load) - delay - schedule.hours
    if last < first:
        cure = f"Give an earlier {option('since')}." if schedule.since else "Export more."
        raise BadInput("readings", f"The fleet's readings leave no room for a forecast to test. {cure}")
    origins = range(last, first - 1, -stride_from((last - first) // most + 1))
    return [schedule.after_readings(site.second_of(origin)) for origin in reversed(origins)]


def moments_of(
    site: Site, totals: Iterable[Total], issues: Mapping[int, Sequence[Issue]], rules: Rules, is_sample: bool
) -> Iterator[Moment]:
    """`issues` are listed by the end of their readings. `site` has all else that the total knows."""
    for total in totals:
        step = total.step
        if step.minutes > rules.step.minutes:
            raise BadInput(
                "step_minutes",
                f"Not all meters have steps of {rules.step.minutes} minutes to test: the longest are "
                f"{step.minutes}. Leave those meters out, or give a longer {option('step_minutes')}.",
            )
        # A history begins with its first reading. In a sample it is whole days, so that more share a call.
        length = len(total.load) - int(np.isnan(total.load).argmin())
        if is_sample:
            length = math.ceil(length / step.per_day) * step.per_day
        length = min(max(length, step.per_week), rules.history_hours * step.per_hour)
        known = replace(
            site,
            load=_latest(total.load, length),
            start_second=total.origin_second - length * step.seconds,
            covariates={
                name: _latest(values, length + len(total.actual))
                for name, values in total.covariates.items()
                if not np.isnan(values).all()
            },
            step=step,
            size_error=total.doubt.share(),
        )
        for issue in issues[total.origin_second]:
            hours = -((total.origin_second - issue.stop) // SECONDS_PER_HOUR)
            yield Moment(issue, known, total.actual[: hours * step.per_hour])


def _latest(values: Floats, count: int) -> Floats:
    return np.r_[np.full(max(count - len(values), 0), np.nan), values[-count:]]
