"""Fetch a fleet's weather before its work: find what each meter lacks, and ask once for each weather cell."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from wattcast.covariates import COVARIATES
from wattcast.errors import BadInput, option
from wattcast.fleet.fetched import Fetched
from wattcast.fleet.histories import Histories
from wattcast.fleet.partitions.rows import Rows
from wattcast.fleet.reading.meters import Meters
from wattcast.fleet.totals.report import WHOLE_FLEET
from wattcast.forecasting.site import Site
from wattcast.meters.hourly.segments import Segments
from wattcast.meters.phrases import counted, listed
from wattcast.meters.places import last_places, place_columns
from wattcast.options import PLACE_COLUMNS, Place, SiteOptions
from wattcast.progress import Progress, Say
from wattcast.runtime.tensors import Floats, Integers
from wattcast.units import HOURS_PER_DAY, SECONDS_PER_DAY, SECONDS_PER_HOUR
from wattcast.weather.gathered import past_forecasts
from wattcast.weather.open_meteo import Server
from wattcast.weather.records import Want
from wattcast.weather.sites import fetchable, foreseen_hours

CELLS_PER_DEGREE = 10  # about 10 km, like the grids of the weather models
HOURS_AT_ONCE = 1_000_000
WHOLE_PAST = 1_000_000


@dataclass(frozen=True)
class Lacks:
    """The task that lists each meter's place, and the days for which it lacks each covariate."""

    location: Place | tuple[str, str]  # for all meters, or the columns that hold each one's
    names: tuple[str, ...]
    past_hours: int
    hours_ahead: int
    foreseen_hours: int

    @classmethod
    def of(
        cls,
        options: SiteOptions,
        columns: Sequence[str],
        channels: Container[str],
        past_hours: int = WHOLE_PAST,
        hours_ahead: int = 0,
    ) -> "Lacks | None":
        """Returns None without a location, and refuses one that cannot be used."""
        if options.location is None:
            return None
        Server()
        location = _place_columns(columns) if isinstance(options.location, str) else options.location
        names = tuple(covariate.name for covariate in fetchable(channels))
        return cls(location, names, past_hours, hours_ahead, foreseen_hours(options))

    def __call__(self, meters: Meters) -> dict[str, pl.DataFrame]:
        latitude, longitude = _places(meters.rows, self.location)
        table = pl.DataFrame({"group": meters.groups, "latitude": latitude, "longitude": longitude})
        days = np.zeros((len(table), 2 + 2 * len(self.names)), np.int64)
        for histories in meters.histories:
            hours = np.minimum(histories.load.length, self.past_hours).max() + self.hours_ahead
            count = len(histories.meters)
            for some in np.array_split(np.arange(count), min(-(-count * hours // HOURS_AT_ONCE), count)):
                days[histories.meters[some]] = self._days(histories.take(some))
        names = [f"{name} {end}" for name in ("all", *self.names) for end in "<>"]
        edges = pl.DataFrame(days, names, orient="row")
        return {"lacks": table.hstack(edges).with_row_index("meter").filter(days[:, 0] < days[:, 1])}

    def _days(self, histories: Histories) -> Integers:
        """The first day and the day after the last: of all that is read, then of each covariate's gaps."""
        length = np.minimum(histories.load.length, self.past_hours)
        first_second = histories.load.end_second - length * SECONDS_PER_HOUR
        hours = int(length.max()) + self.hours_ahead
        read = np.arange(hours) < length[:, None] + self.hours_ahead
        known, edges = histories.known_covariates(first_second, hours), []
        for lacking in (read, *(read & np.isnan(known[it]) if it in known else read for it in self.names)):
            first = first_second + lacking.argmax(axis=1) * SECONDS_PER_HOUR
            stop = first_second + (hours - lacking[:, ::-1].argmax(axis=1)) * SECONDS_PER_HOUR
            last_day = -(-stop // SECONDS_PER_HOUR) // HOURS_PER_DAY  # as in `days_of`
            edges += [day * lacking.any(axis=1) for day in (first // SECONDS_PER_DAY, last_day + 1)]
        return np.column_stack(edges)


class FleetWeather:
    """Fetches what the tables from `Lacks`, one for each partition, call for."""

    def __init__(self, lacks: Lacks, tables: Iterable[pl.DataFrame], say: Say, progress: Progress) -> None:
        from wattcast.weather.pacing import gather_paced  # here, so that other fleets do not wait for it

        every = pl.concat(table.with_columns(partition=at) for at, table in enumerate(tables))
        self.lacks, self._meters = lacks, _in_cells(every.drop_nans())
        wants = self._wants()
        self._weather = gather_paced(wants, say, progress)
        self.notes = self._weather.notes(wants)
        if unplaced := len(every) - len(self._meters):
            self.notes.insert(0, f"No weather for {counted(unplaced, 'meter')} with no valid coordinates.")

    def of_partition(self, partition: int) -> Fetched:
        return self._fetched(self._meters.filter(partition=partition))

    def on_total(self, site: Site, group: str) -> Site:
        """Give a total these notes, and the mean of its meters' past forecasts."""
        members = self._meters if group == WHOLE_FLEET else self._meters.filter(group=group)
        fetched = self._fetched(members.drop("meter").with_row_index("meter"))
        return replace(site, notes=[*site.notes, *self.notes], foreseen=fetched.foreseen(fetched.places))

    def _fetched(self, meters: pl.DataFrame) -> Fetched:
        places = {row[0]: row[1:] for row in meters.select("meter", "latitude", "longitude").rows()}
        cells = set(places.values())
        records = {key: record for key, record in self._weather.records.items() if key[0] in cells}
        weather = replace(self._weather, records=records)
        return Fetched(weather, places, self.lacks.names, bool(self.lacks.foreseen_hours))

    def _wants(self) -> list[Want]:
        def spans(name: str) -> list[tuple[Place, range]]:
            table = self._meters.select("latitude", "longitude", f"{name} <", f"{name} >")
            rows = table.unique().sort(pl.all()).rows()
            return [((lat, lon), range(first, stop)) for lat, lon, first, stop in rows if first < stop]

        covariates, hours = [COVARIATES[name] for name in self.lacks.names], self.lacks.foreseen_hours
        wants = [Want(place, it.open_meteo, days) for it in covariates for place, days in spans(it.name)]
        for place, days in spans("all"):
            wants += past_forecasts(place, covariates, days, hours)
        return wants


def _in_cells(meters: pl.DataFrame) -> pl.DataFrame:
    """Move the meters of each cell to its commonest place. The cell's centre could be at sea."""
    place = ["latitude", "longitude"]
    cell = [(pl.col(it) * CELLS_PER_DEGREE).floor() for it in place]
    meters = meters.with_columns(count=pl.len().over(place))
    return meters.with_columns(
        pl.col(it).sort_by(-pl.col("count").cast(int), *place).first().over(cell) for it in place
    )


def _place_columns(columns: Sequence[str]) -> tuple[str, str]:
    if not (found := place_columns(columns)):
        raise BadInput(
            "location",
            f"{option('location', PLACE_COLUMNS)} needs the columns latitude and longitude, and the fleet "
            f"has {listed(list(columns))}. Add them, or give one place for all meters.",
        )
    return found


def _places(rows: Rows, location: Place | tuple[str, str]) -> Floats:
    """(2, meters): each meter's latitude and longitude, or NaN."""
    if names := [it for it in location if isinstance(it, str)]:
        return last_places([rows.cells[name] for name in names], Segments(rows.counts))
    return np.array(location)[:, None].repeat(len(rows.ids), axis=1)
