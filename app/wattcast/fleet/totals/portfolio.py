"""A surveyed fleet, from which its total or each group's can be added up as it was at any moment."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

import numpy as np

from wattcast.covariates import COVARIATES
from wattcast.errors import BadInput, quoted
from wattcast.fleet.notes import commonest_notes
from wattcast.fleet.reading.layout import Layout
from wattcast.fleet.totals.arithmetic import BLOCK_HOURS
from wattcast.fleet.totals.ledger import Total, open_ledger
from wattcast.fleet.totals.passes import GONE, LATE, UNREADABLE, Tally
from wattcast.fleet.totals.period import GONE_AFTER_DAYS, covered_hours
from wattcast.fleet.totals.report import WHOLE_FLEET
from wattcast.fleet.weather import FleetWeather
from wattcast.fleet.workers.work import Results, Task
from wattcast.forecasting.site import Site, make_site
from wattcast.meters.phrases import listed
from wattcast.options import SiteOptions
from wattcast.progress import Progress
from wattcast.reports.formats import Report
from wattcast.runtime.tensors import Floats
from wattcast.units import (
    HOURS_PER_WEEK,
    MS_PER_SECOND,
    SECONDS_PER_HOUR,
    Step,
    step_of,
)

MOST_BYTES_HELD = 60_000_000  # of sums, for one partition
STANDINGS = {  # each one's name in JSON, and its note
    LATE: ("estimated", "Counted at their usual load after their last reading"),
    UNREADABLE: ("unreadable", "Counted as an average meter, since they could not be read"),
    GONE: ("left_out", f"Left out, being no meter or silent for over {GONE_AFTER_DAYS} days"),
}
R = TypeVar("R", bound=Report)
Absent = dict[int, list[str]]  # ids, by standing


class Portfolio:
    def __init__(
        self,
        survey: Results,
        run: Callable[[Task], Results],
        layout: Layout,
        with_whole: bool,
        weather: FleetWeather | None,
        progress: Progress,
    ) -> None:
        self.with_weather = weather.on_total if weather else lambda site, group: site
        self.survey, self.run, self.layout, self.progress = survey, run, layout, progress
        groups = survey.scan("groups").unique().collect()["group"].sort()
        self.totals = [*(groups if layout.group_column else ()), *[WHOLE_FLEET] * with_whole]
        self.group_count = len(groups)
        minutes, names = survey.scan("kinds").unique().collect()
        known = {name for each in names for name in each}
        self.finest, self.coarsest = step_of(min(minutes)), step_of(max(minutes))
        in_order = dict.fromkeys([*COVARIATES, *layout.options.covariates])
        self.covariates = tuple(name for name in in_order if name in known)
        hours, reporters = survey.scan("hours").group_by("hour").sum().sort("hour").collect()
        self._reporting = hours.to_numpy(), reporters.to_numpy().astype(np.int64)
        self._phase_seconds = layout.phase // MS_PER_SECOND
        period = self._period()
        self.hours, self.end_second = len(period), self._end_of(period)
        self.start_second = self.end_second - self.hours * SECONDS_PER_HOUR

    def totals_at(
        self, origins: tuple[int, ...], hours_ahead: int, groups: Collection[str]
    ) -> Iterator[tuple[str, list[Total]]]:
        """Give each group's total at each origin, with its last four weeks and the hours that followed."""
        with ExitStack() as stack:
            tallies = self.tallies(origins, BLOCK_HOURS, hours_ahead)
            ledgers = [stack.enter_context(open_ledger(it, self.run(it), set(groups))) for it in tallies]
            for group in groups:
                yield group, [total for it in ledgers for total in it.totals(group)]

    def tallies(self, origins: tuple[int, ...], history: int, ahead: int) -> Iterator[Tally]:
        """Share the origins among as few passes over the fleet as keep one partition's sums small."""
        whole = self.tally(origins, history, ahead, True, self.finest)
        room = MOST_BYTES_HELD // max(map(len, self.survey.each("groups")))
        room -= (whole.blocks - 1) * whole.record(True).itemsize
        at_once = max(room // whole.record(False).itemsize, 1)
        for some in np.array_split(origins, math.ceil(len(origins) / at_once)):
            yield self.tally(tuple(some.tolist()), history, ahead, True, self.finest)

    def end_as_known(self, until_second: int) -> int:
        """Where the total's history ends, going by the readings that had ended by this time."""
        return self._end_of(self._period(until_second))

    def _period(self, until_second: float = math.inf) -> range:
        """The hours that the total covers, going by the readings that had ended by this time."""
        hours, reporters = self._reporting
        count = np.searchsorted(hours, (until_second - self._phase_seconds) / SECONDS_PER_HOUR - 1, "right")
        return covered_hours(hours[:count], reporters[:count])

    def _end_of(self, period: range) -> int:
        return period.stop * SECONDS_PER_HOUR + self._phase_seconds

    def each_total(
        self,
        make: Callable[[str, Iterator[Total]], R],
        passes: Sequence[tuple[Tally, Results]],
    ) -> tuple[dict[str, R], dict[str, str]]:
        """Make each group's report, and say why the others have none. Refuses only if all fail."""
        reports, failed, errors = {}, {}, []
        with self.progress("Totals", len(self.totals)) as advance, ExitStack() as stack:
            ledgers = [stack.enter_context(open_ledger(*each, set(self.totals))) for each in passes]
            for group in self.totals:
                try:
                    reports[group] = make(group, (total for it in ledgers for total in it.totals(group)))
                except BadInput as error:
                    errors = [BadInput(*error.args)]  # without its traceback, which holds the history
                    failed[group] = str(error)
                advance(1)
        if not reports:
            raise errors[-1]
        return reports, failed

    def require(self, hours: int, what: str) -> None:
        if self.hours < hours:
            message = f"The fleet's readings cover {self.hours} hours; {what} needs {hours}. Export more."
            raise BadInput("readings", message)

    @property
    def recent_hours(self) -> int:
        return min(math.ceil(self.hours / HOURS_PER_WEEK) * HOURS_PER_WEEK, BLOCK_HOURS)

    def tally(self, origins: tuple[int, ...], history: int, ahead: int, scored: bool, step: Step) -> Tally:
        hours = min(self.hours, history + (origins[-1] - origins[0]) // SECONDS_PER_HOUR)
        blocks = math.ceil(hours / BLOCK_HOURS) if history > BLOCK_HOURS else 1
        return Tally(origins, self.recent_hours, blocks, ahead, scored, step, self.covariates)

    def site(self, load: Floats, covariates: dict[str, Floats], options: SiteOptions, step: Step) -> Site:
        start = self.moment(self.end_second - len(load) * step.seconds)
        site = make_site(load, start, self.layout.zone, options, covariates, self.layout.unit, step)
        return replace(site, zone_is_guessed=self.layout.zone_is_guessed)

    def moment(self, second: int) -> datetime:
        return datetime.fromtimestamp(second, self.layout.zone or UTC)


def absent_in(results: Results) -> dict[str, Absent]:
    absent: dict[str, Absent] = defaultdict(lambda: {standing: [] for standing in STANDINGS})
    for meter, group, standing in results.scan("absent").collect().iter_rows():
        for total in {group, WHOLE_FLEET}:
            absent[total][standing].append(meter)
    return absent


def gathered_notes(notes: Mapping[str, Sequence[str]], failed: Mapping[str, str]) -> list[str]:
    """List the failed groups, and merge the others' notes, naming the groups of those that not all have."""
    groups_of = defaultdict(list)
    for group, said in notes.items():
        for note in said:
            groups_of[note].append(group)
    counts = {note: len(groups) for note, groups in groups_of.items()}
    merged = commonest_notes(counts, len(notes), lambda note: listed(groups_of[note]))
    return [*(f"Group {quoted(group)} failed: {reason}" for group, reason in failed.items()), *merged]
