"""Score forecasts that were really issued. One site, a fleet's meters and its totals all use this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from wattcast.errors import BadInput, Note, option, quoted
from wattcast.forecasting.forecasters import BASELINES
from wattcast.forecasting.issued import HISTORY_HOURS, Issued, Pasts, beside_readings, traced_ends
from wattcast.forecasting.issued_scores import USUAL_BAND, IssuedCard, Scored, hours_by_owner
from wattcast.forecasting.replay import faulty_readings
from wattcast.forecasting.replayed import Prediction, Replayed
from wattcast.forecasting.resample import energy_at
from wattcast.forecasting.scores import PERSISTENCE
from wattcast.forecasting.site import Site, in_kwh
from wattcast.meters import MeterFile, Understood
from wattcast.meters.forecasts.columns import is_own_table
from wattcast.meters.forecasts.reader import Forecasts, read_forecasts
from wattcast.meters.forecasts.rows import Measured
from wattcast.meters.forecasts.steps import SideBySide
from wattcast.meters.forecasts.tally import Tally
from wattcast.meters.phrases import counted, left_out, listed, minute_of
from wattcast.meters.words import COMMON_UNITS, fold
from wattcast.options import ScoreOptions
from wattcast.runtime.tensors import Floats, Integers
from wattcast.units import MS_PER_SECOND, SECONDS_PER_HOUR, Step
from wattcast.writing import same_file

SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".pq", ".xlsx", ".xls", ".zip", ".gz")
READINGS_AT_ONCE = 1_000_000
MOST_EMPTY_STEPS = 10_000_000
WRONG_UNIT_RATIO = 200


def forecast_files(path: Path, readings: Sequence[Path] = ()) -> list[MeterFile]:
    """A file, or a folder's files at any depth, less the empty, the hidden and the `readings`."""
    if not path.is_dir():
        return [MeterFile(path.name, path)]
    inside = [it for it in sorted(path.rglob("*")) if _holds_forecasts(it, path)]
    if not (found := [it for it in inside if not any(same_file(it, other) for other in readings)]):
        raise BadInput(
            "forecasts", f"The folder {path} holds no forecasts that end in {', '.join(SUFFIXES)}."
        )
    return [MeterFile(it.name, it) for it in found]


def _holds_forecasts(path: Path, folder: Path) -> bool:
    is_hidden = any(part.startswith((".", "_", "~$")) for part in path.relative_to(folder).parts)
    is_other = path.name.lower().startswith("readme") or path.name.endswith(".failed.csv")
    return (
        path.suffix.lower() in SUFFIXES
        and not (is_hidden or is_other)
        and path.is_file()
        and path.stat().st_size > 0
    )


def score_site(
    site: Site, files: Sequence[MeterFile], options: ScoreOptions, read: Understood | None
) -> Scored:
    """If the site was `read` as one meter of many, only that meter's forecasts are scored."""
    if read and fold(read.column) == "mean" and is_own_table([read.column, *read.other_columns]):
        raise BadInput(
            "file", "The readings are wattcast's forecasts. Give the forecasts, and then the meter's file."
        )
    if site.start_second is None:
        raise BadInput("readings", "The readings have no times, so no forecast can be set beside them.")
    zone, unit = site.zone if site.calendar else None, None if site.unit == "kWh" else site.unit
    id_columns = [read.meter_column] if read and read.meter_column else []
    measured = Measured(zone, unit, id_columns, zone if site.zone_is_guessed else None)
    forecasts = _of_one_site(read_forecasts(files, options, measured), read.meter if read else None)
    site = in_kwh(site).from_whole_hour()
    scorer = Scorer(forecasts, options, site.step, site.second_of(0), site.unit)
    issued = scorer.issued(scorer.side_by_side.whole())
    pasts = _pasts_of(site, scorer.step).take(issued.owners)
    scored = scorer.scored(scorer.replayed(issued, pasts, scorer.known_until(issued, pasts)), issued.owners)
    if scored is None:
        raise scorer.no_overlap(site.second_of(0), site.second_of(len(site.load)))
    return replace(scored, notes=scorer.notes_on(scored))


def _of_one_site(forecasts: Forecasts, meter_id: str | None) -> Forecasts:
    ids = forecasts.ids().to_list()
    if len(ids) == 1 and not (meter_id and ids[0]):
        return forecasts
    if not (own := [it for it in ids if meter_id and it.casefold() == meter_id.casefold()]):
        found = f"The forecasts are for {listed(ids)}"
        if meter_id:
            raise BadInput("meter", f"{found}, and none is for {quoted(meter_id)}.", ids)
        raise BadInput("meter", f"{found}, but the readings are one site's. Give all of their readings.", ids)
    return replace(forecasts, rows=forecasts.rows.filter(id=own[0]))


def _pasts_of(site: Site, step: Step) -> Pasts:
    """The site begins on a whole hour. Its glitches are not scored, as in a backtest."""
    sound = np.where(faulty_readings(site), np.nan, site.load)
    load, actual = (energy_at(it, site.step, step) for it in (site.load, sound))
    return Pasts.of([load], [actual], [site.second_of(0)])


@dataclass
class Scorer:
    """Scores forecasts, which may come some meters at a time, and gathers what there is to say about them."""

    forecasts: Forecasts
    options: ScoreOptions
    reading_step: Step
    hour_second: int  # the start of any of the readings' hours
    unit: str | None
    counts: Tally = field(default_factory=Tally)

    def __post_init__(self) -> None:
        self.side_by_side = SideBySide(self.forecasts, self.reading_step, self.hour_second, self.options)
        self.step, roles = self.side_by_side.step, self.side_by_side.roles
        labels = {name: f"{name} (as given)" if name in BASELINES else name for name in roles}
        self.names = list(labels.values())
        self._widths = {labels[it]: self.forecasts.bands.get(it) for it in roles if "low" in roles[it]}
        self.bands = {name: width or USUAL_BAND for name, width in self._widths.items()}

    def issued(self, rows: pl.DataFrame) -> Issued:
        """Give each forecast in a `side_by_side` table a row. Owners are numbered in the ids' order."""
        which = rows.select(pl.struct("id", "issued").rle_id()).to_series().to_numpy()
        starts, times = np.flatnonzero(np.diff(which.astype(int), prepend=-1)), rows["time"].to_numpy()
        place = (times - times[starts][which]) // self.step.seconds
        steps = np.maximum.reduceat(place, starts) + 1
        width = -(-int(steps.max()) // self.step.per_hour) * self.step.per_hour
        if len(starts) * width > 4 * len(rows) + MOST_EMPTY_STEPS:
            message = f"A few of the forecasts span {width // self.step.per_day:,} days, and most far less."
            raise BadInput("forecasts", f"{message} Remove the rows with a wrong date, or score those apart.")

        def grid(name: str) -> Floats:
            values = np.full((len(starts), width), np.nan)
            values[which, place] = rows[name].cast(pl.Float64).to_numpy()
            return values

        predictions = {
            name: Prediction(
                grid(f"{at} forecast"),
                grid(f"{at} mean") if f"{at} mean" in rows else None,
                (grid(f"{at} low"), grid(f"{at} high")) if name in self.bands else None,
            )
            for at, name in enumerate(self.names)
        }
        heads = rows[starts]
        return Issued(
            owners=heads["id"].rle_id().to_numpy().astype(np.int64),
            issued=heads["issued"].to_numpy(),
            is_assumed=heads["is_assumed"].to_numpy(),
            first=times[starts],
            steps=steps,
            step=self.step,
            predictions=predictions,
            baseline=grid("0 baseline"),
        )

    def latest_known(self, issued: Issued) -> Integers:
        """The end of the last reading that can have come in by each forecast's issue."""
        return issued.steps_down(issued.issued - round(self.options.delay * SECONDS_PER_HOUR))

    def known_until(self, issued: Issued, pasts: Pasts) -> Integers:
        """Where the readings ended that each forecast could know. `pasts` has a site for each."""
        latest = self.latest_known(issued)
        return np.concatenate(
            [traced_ends(issued.take(it), pasts.take(it), latest[it]) for it in self._few(issued)]
        )

    def replayed(self, issued: Issued, pasts: Pasts, known_until: Integers) -> Replayed:
        zone = self.forecasts.zone
        parts = [
            beside_readings(issued.take(it), pasts.take(it), known_until[it], zone)
            for it in self._few(issued)
        ]
        replayed, own = Replayed.joined(parts), self.names[0]
        is_given = np.isfinite(replayed.predictions[own].median)
        measured = pasts.window(pasts.load, issued.first, is_given.shape[1], self.step)
        self.counts.add(
            ahead=int(is_given.sum()),
            assumed=int((issued.is_assumed & ~issued.is_own).sum()),
            vendors=int((~issued.is_own).sum()),
            passed=int(np.isfinite(issued.predictions[own].median).sum() - is_given.sum()),
            faulty=int((is_given & np.isfinite(measured) & np.isnan(replayed.actual)).sum()),
        )
        return replayed

    def _few(self, issued: Issued) -> Iterator[Integers]:
        count, at_once = len(issued.first), READINGS_AT_ONCE // (HISTORY_HOURS * self.step.per_hour)
        return (np.arange(first, min(first + at_once, count)) for first in range(0, count, at_once))

    def scored(self, replayed: Replayed, owners: Integers) -> Scored | None:
        """None if no forecast has a reading."""
        hours, unmeasured = (it.sum() for it in self.hours(replayed, owners))
        if not hours:
            self.counts.add(unmeasured=unmeasured)
            return None
        known = np.isfinite(replayed.actual)
        seconds, own = replayed.seconds[known], replayed.predictions[self.names[0]].median
        self.counts.add(
            forecast_size=np.abs(own[known]).sum(), actual_size=np.abs(replayed.actual[known]).sum()
        )
        return Scored(
            card=IssuedCard.of_issued(replayed, self.forecasts.zone, self.options.by, self.bands),
            forecasts=int(replayed.is_scored.sum()),
            hours=float(hours),
            unmeasured=float(unmeasured),
            first_second=int(seconds.min()),
            last_second=int(seconds.max()),
            zone=self.forecasts.zone,
            unit=self.unit,
            drawn=replayed,
        )

    def hours(self, replayed: Replayed, owners: Integers) -> tuple[Floats, Floats]:
        """Each owner's hours that are scored, and those that are forecast but have no reading."""
        is_known = np.isfinite(replayed.actual)
        is_lacking = np.isfinite(replayed.predictions[self.names[0]].median) & ~is_known
        return hours_by_owner(replayed, owners, is_known), hours_by_owner(replayed, owners, is_lacking)

    def no_overlap(self, *readings: int) -> BadInput:
        if self.counts["passed"] and not self.counts["ahead"]:
            return BadInput("forecasts", "Every value is for a time that had passed when it was issued.")
        span = self.forecasts.rows.select(first=pl.min("time"), end=(pl.col("time") + pl.col("length")).max())
        ends = (*(time // MS_PER_SECOND for time in span.collect(engine="streaming").row(0)), *readings)
        shown = [minute_of(datetime.fromtimestamp(second, self.forecasts.zone)) for second in ends]
        measured = f", and the readings from {shown[2]} to {shown[3]}" if readings else ""
        message = (
            f"No forecast has a reading to compare with. They run from {shown[0]} to {shown[1]}{measured}."
        )
        return BadInput("readings", f"{message} Give readings of the hours that were forecast.")

    def notes_on(self, scored: Scored) -> list[str]:
        """Say what was read, assumed and left out. Refuses forecasts that must be in another unit."""
        self._check_size()
        counts, options = self.counts, self.options
        notes = [*self.forecasts.notes, *self.side_by_side.notes()]
        if None in self._widths.values():
            notes.append("The band's width is not stated, so it is taken to be 80%.")
        if counts["assumed"]:
            text = (
                f"Nothing tells the issue of {counted(counts['assumed'], 'forecast')}, so each is taken as "
                "issued when it begins, which flatters the baselines if it came earlier."
            )
            notes.append(Note(f"{text} {option('issued', '10:00')} gives the time of day.", "issued"))
        if counts["vendors"] and not options.delay:
            text = "The baselines use the readings up to each issue. If those come in late, give"
            notes.append(Note(f"{text} {option('delay')}.", "delay"))
        notes += left_out(counts["passed"], "value", "for a time whose reading was known at the issue")
        if counts["faulty"]:
            notes.append(f"Not scored, for glitches or an outage's zeros: {counts['faulty']:,} values.")
        if counts["actual_size"] and scored.card.scores[self.names[0]].mae < 1e-9:
            text = "The forecasts equal the readings, so they may be the readings."
            notes.append(
                Note(f"{text} {option('forecast_column')} chooses another column.", "forecast_column")
            )
        steps = {name: int(it.sums[0].sum()) for name, it in scored.card.parts["hours"].items()}
        if lacking := steps[self.names[0]] - steps[PERSISTENCE]:
            notes.append(
                f"The baselines need a day of earlier readings, which {counted(lacking, 'value')} lack. "
                "Gains are worked out without those; give earlier readings to compare them all."
            )
        return list(dict.fromkeys(notes))

    def _check_size(self) -> None:
        theirs, actual = self.counts["forecast_size"], self.counts["actual_size"]
        is_vendors = self.counts["vendors"] and not self.options.forecast_unit
        if is_vendors and 0 < WRONG_UNIT_RATIO * min(theirs, actual) < max(theirs, actual):
            raise BadInput(
                "forecast_unit",
                f"The forecasts are {theirs / actual:.3g} times the readings' size, so their units must "
                f"differ. Give {option('forecast_unit')} and, if the readings name none, {option('unit')}.",
                COMMON_UNITS,
            )
