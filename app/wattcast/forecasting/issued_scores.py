"""The scores of forecasts that were really issued, in a form that can be added up over meters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta, tzinfo
from typing import NamedTuple

import numpy as np

from wattcast.forecasting.replayed import Numbers, Replayed
from wattcast.forecasting.scores import PERSISTENCE, Errors, Measures, Period, Score, Scorecard
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import EPOCH, SECONDS_PER_HOUR, Step

USUAL_BAND = 0.8
WORST_DAYS = 5
Parts = Mapping[str, Mapping[str, Errors]]


class WorstDay(NamedTuple):
    date: date
    score: Score
    yesterday: Score | None


@dataclass(frozen=True, slots=True, kw_only=True)
class IssuedCard(Scorecard):
    """A card whose hours count from each forecast's issue. Some steps may lack baselines or a band."""

    shared: Scorecard  # of the steps that have baselines, for the gains
    banded: Scorecard  # of the steps that have a band
    bands: Mapping[str, float]  # the share that each forecaster's band should hold

    @classmethod
    def of_issued(
        cls, replayed: Replayed, zone: tzinfo, by: Period | None, bands: Mapping[str, float]
    ) -> "IssuedCard":
        since_issue = replayed.seconds - replayed.issued[:, None]
        # The step that is under way at the issue is the first ahead.
        ahead = (since_issue + replayed.step.seconds - 1) // replayed.step.seconds // replayed.step.per_hour
        is_given = np.arange(ahead.shape[1]) < replayed.steps[:, None]
        columns = {"hours": np.where(is_given, ahead.clip(0), 0), "days": replayed.dates(zone)}

        def parts(own: Replayed) -> Parts:
            mine = {part: _in_columns(own, numbers) for part, numbers in columns.items()}
            # The first hours after the issue keep their places, also where nothing is forecast for them.
            mine["hours"] = {name: Errors(0 * it.sums[:, :1]) + it for name, it in mine["hours"].items()}
            return {**Scorecard.of(own, zone, by).parts, **mine}

        return cls._of_parts(parts, replayed, by, bands)

    @classmethod
    def by_owner(cls, replayed: Replayed, columns: Integers, bands: Mapping[str, float]) -> "IssuedCard":
        """A card whose one part, "owners", has these columns."""
        return cls._of_parts(lambda own: {"owners": _in_columns(own, columns)}, replayed, None, bands)

    @classmethod
    def _of_parts(
        cls,
        parts: Callable[[Replayed], Parts],
        replayed: Replayed,
        by: Period | None,
        bands: Mapping[str, float],
    ) -> "IssuedCard":
        whole, is_known = parts(replayed), np.isfinite(replayed.actual)

        def where(given: list[Numbers]) -> Scorecard:
            lacking = is_known & np.isnan(sum(given))
            some = replace(replayed, actual=np.where(lacking, np.nan, replayed.actual))
            return Scorecard(parts(some) if lacking.any() else whole, by)

        lows = [it.band[0] for it in replayed.predictions.values() if it.band]
        baselines = [replayed.predictions[PERSISTENCE].median]
        return cls(whole, by, shared=where(baselines), banded=where(lows), bands=bands)

    def __add__(self, other: Scorecard) -> "IssuedCard":
        assert isinstance(other, IssuedCard)
        parts = Scorecard.__add__(self, other).parts
        return replace(
            self, parts=parts, shared=self.shared + other.shared, banded=self.banded + other.banded
        )

    def band_held(self, name: str) -> float | None:
        """The share of steps in a forecaster's band, whatever its width."""
        score = self.banded.scores.get(name)
        return score.coverage_80 if score else None

    def worst_days(self, name: str) -> list[WorstDay]:
        """The days with the highest MAE, among those that have at least half of the usual count of steps."""
        errors = self.parts["days"][name]
        count, absolute = errors.sums[:2]
        days = np.flatnonzero(2 * count >= np.median(count[count > 0]))
        found = []
        for at in days[np.argsort(-absolute[days] / count[days], kind="stable")][:WORST_DAYS].tolist():
            scores = self.scores_of("days", slice(at, at + 1))
            found.append(
                WorstDay(EPOCH + timedelta(errors.first + at), scores[name], scores.get(PERSISTENCE))
            )
        return found

    def measures_of(self, part: str, columns: slice | None) -> dict[str, Measures]:
        found = Scorecard.measures_of(self, part, columns)
        fair, banded = (
            found if it.parts is self.parts else it.measures_of(part, columns)
            for it in (self.shared, self.banded)
        )
        for name, measures in found.items():
            held = banded[name]["coverage_80"] * (1 if self.bands.get(name) == USUAL_BAND else np.nan)
            measures |= {"gain": fair[name]["gain"], "coverage_80": held}
        return found


def _in_columns(replayed: Replayed, columns: Integers) -> dict[str, Errors]:
    return {
        name: Errors.in_columns(it, replayed.actual, columns) for name, it in replayed.predictions.items()
    }


def hours_by_owner(replayed: Replayed, owners: Integers, marked: Flags) -> Floats:
    """Count each owner's marked hours. One that several forecasts cover counts once."""
    places = (replayed.seconds - replayed.first.min()) // replayed.step.seconds
    room = int(places.max()) + 1
    keys = np.sort((owners[:, None] * room + places)[marked], kind="stable")  # they are nearly in order
    distinct = keys[np.diff(keys, prepend=-1) > 0]
    return (
        np.bincount(distinct // room, minlength=int(owners.max()) + 1)
        * replayed.step.seconds
        / SECONDS_PER_HOUR
    )


@dataclass(frozen=True)
class Scored:
    card: IssuedCard
    forecasts: int  # that have a reading to compare with
    hours: float  # that have a forecast and a reading
    unmeasured: float  # hours that have a forecast, and no reading
    first_second: int  # when the first and the last scored step began
    last_second: int
    zone: tzinfo
    unit: str | None
    drawn: Replayed  # the forecasts of one site, for the chart
    drawn_meter: str | None = None  # in a fleet: the one that missed by the most
    drawn_miss: float = 0
    notes: Sequence[str] = ()

    @property
    def step(self) -> Step:
        return self.drawn.step

    def __add__(self, other: "Scored") -> "Scored":
        return replace(
            max(self, other, key=lambda it: it.drawn_miss),
            card=self.card + other.card,
            forecasts=self.forecasts + other.forecasts,
            hours=self.hours + other.hours,
            unmeasured=self.unmeasured + other.unmeasured,
            first_second=min(self.first_second, other.first_second),
            last_second=max(self.last_second, other.last_second),
        )
