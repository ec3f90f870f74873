"""The scores of forecasts that were really issued, in a form that can be added up over meters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta, tzinfo
from typing import NamedTuple

import numpy as np

from wattcast.forecasting.replayed import Replayed
from wattcast.forecasting.scores import PERSISTENCE, Errors, Period, Score, Scorecard
from wattcast.runtime.tensors import Flags, Floats, Integers
from wattcast.units import EPOCH, SECONDS_PER_HOUR, Step

USUAL_BAND = 0.8
WORST_DAYS = 5


class WorstDay(NamedTuple):
    date: date
    score: Score
    yesterday: Score | None


@dataclass(frozen=True, slots=True)
class IssuedCard(Scorecard):
    """Its hours count from each forecast's issue. Baselines may lack some steps, and gains use the others."""

    shared: Scorecard | None = None  # of the steps that have baselines
    other_bands: frozenset[str] = frozenset()  # the forecasters whose band is not one of 80%

    @classmethod
    def of_issued(
        cls, replayed: Replayed, zone: tzinfo, by: Period | None, bands: Mapping[str, float]
    ) -> "IssuedCard":
        since_issue = replayed.seconds - replayed.issued[:, None]
        # The step that is under way at the issue is the first ahead.
        ahead = (since_issue + replayed.step.seconds - 1) // replayed.step.seconds // replayed.step.per_hour
        is_given = np.arange(ahead.shape[1]) < replayed.steps[:, None]
        columns = {"hours": np.where(is_given, ahead.clip(0), 0), "days": replayed.dates(zone)}

        def parts(own: Replayed) -> dict[str, Mapping[str, Errors]]:
            mine = {part: _in_columns(own, numbers) for part, numbers in columns.items()}
            # The first hours after the issue keep their places, also where nothing is forecast for them.
            mine["hours"] = {name: Errors(0 * it.sums[:, :1]) + it for name, it in mine["hours"].items()}
            return {**Scorecard.of(own, zone, by).parts, **mine}

        whole, shared = parts(replayed), with_baselines_only(replayed)
        others = frozenset(name for name, width in bands.items() if width != USUAL_BAND)
        return cls(whole, by, Scorecard(whole if shared is replayed else parts(shared), by), others)

    def __add__(self, other: Scorecard) -> "IssuedCard":
        assert isinstance(other, IssuedCard) and self.shared and other.shared
        return replace(self, parts=Scorecard.__add__(self, other).parts, shared=self.shared + other.shared)

    def band_held(self, name: str) -> float | None:
        """The share of steps in a forecaster's band, whatever its width."""
        return Scorecard(self.parts).scores[name].coverage_80

    def worst_days(self, name: str) -> list[WorstDay]:
        """The days with the highest MAE, among those that have at least half of the usual count of steps."""
        errors = self.parts["days"][name]
        count, absolute = errors.sums[:2]
        days = np.flatnonzero(2 * count >= np.median(count[count > 0]))
        found = []
        for at in days[np.argsort(-absolute[days] / count[days], kind="stable")][:WORST_DAYS].tolist():
            scores = self.scores_at("days", errors.first + at)
            found.append(
                WorstDay(EPOCH + timedelta(errors.first + at), scores[name], scores.get(PERSISTENCE))
            )
        return found

    def scores_at(self, part: str, column: int) -> dict[str, Score]:
        at = column - self.parts[part][PERSISTENCE].first
        return self.scores_of(part, slice(at, at + 1)) if at >= 0 else {}

    def scores_of(self, part: str, columns: slice = slice(None)) -> dict[str, Score]:
        fair = self.shared.scores_of(part, columns) if self.shared else {}
        return {
            name: replace(
                score,
                gain=fair[name].gain if name in fair else None,
                coverage_80=None if name in self.other_bands else score.coverage_80,
            )
            for name, score in Scorecard.scores_of(self, part, columns).items()
        }


def _in_columns(replayed: Replayed, columns: Integers) -> dict[str, Errors]:
    return {
        name: Errors.in_columns(it, replayed.actual, columns) for name, it in replayed.predictions.items()
    }


def with_baselines_only(replayed: Replayed) -> Replayed:
    """Leave the readings only where there are baselines to compare with."""
    lacking = np.isnan(replayed.predictions[PERSISTENCE].median) & np.isfinite(replayed.actual)
    return replace(replayed, actual=np.where(lacking, np.nan, replayed.actual)) if lacking.any() else replayed


def card_by_owner(replayed: Replayed, columns: Integers, like: IssuedCard) -> IssuedCard:
    """A card whose one part, "owners", has these columns."""
    whole, shared = ({"owners": _in_columns(it, columns)} for it in (replayed, with_baselines_only(replayed)))
    return IssuedCard(whole, None, Scorecard(shared), like.other_bands)


def hours_by_owner(replayed: Replayed, owners: Integers, marked: Flags) -> Floats:
    """Count each owner's marked hours. One that several forecasts cover counts once."""
    places = (replayed.seconds - replayed.first.min()) // replayed.step.seconds
    room = int(places.max()) + 1
    distinct = np.unique((owners[:, None] * room + places)[marked])
    return (
        np.bincount(distinct // room, minlength=int(owners.max()) + 1)
        * replayed.step.seconds
        / SECONDS_PER_HOUR
    )


@dataclass(frozen=True)
class Scored:
    card: IssuedCard
    bands: Mapping[str, float]  # the share that each forecaster's band should hold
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
