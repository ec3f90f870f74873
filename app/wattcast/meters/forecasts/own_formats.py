"""Turn what wattcast writes for people and planners into the table that it writes as CSV."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import chain, pairwise
from typing import Any

import polars as pl

from wattcast.meters.formats import load_table
from wattcast.meters.formats.delimited import delimited_table
from wattcast.meters.formats.json_records import document_table, parse_json
from wattcast.meters.tables.cells import kind_of
from wattcast.meters.tables.table import Table, tidy
from wattcast.meters.types import MeterFile
from wattcast.units import HOURS_PER_DAY

Columns = dict[str, list[Any]]

_HEADING = re.compile(r"^Forecast by \S+,.* for each .*hour\r?$", re.M)
_STEP = re.compile(r"[A-Z][a-z]{2} (\d{4}-\d\d-\d\d \d\d:\d\d \S+)((?: +-?[\d,.]+)+)")
_REPLAYED = re.compile(r"\s*issued {2,}model {2,}time {2,}forecast")
_SHARED_ZONE = re.compile(" [CP]ST")  # China's and the Philippines' too, so the site's zone must decide


def load_forecast_table(file: MeterFile) -> Table:
    return load_table(file, _from_json, _from_text)


def _from_json(text: str) -> Table:
    document = parse_json(text)
    answers = document if isinstance(document, list) else [document]  # a log has one on each line
    if answers and isinstance(answers[0], dict) and any(_json_forecasts(answers[0])):
        return _table(chain.from_iterable(map(_json_forecasts, answers)))
    return document_table(document)


def _json_forecasts(answer: dict[str, Any]) -> Iterator[Columns]:
    if "group_by" in answer:
        for group in answer.get("groups", ()):
            for columns in _json_forecasts(group):
                yield {"group": [group["group"]] * len(columns["time"])} | columns
    elif {"forecast", "mean", "baseline", "quantiles"} <= answer.keys() and answer.get("times"):
        values = {name: answer[name] for name in ("forecast", "mean", "baseline")}
        yield {"time": answer["times"]} | values | {f"q{at}": it for at, it in answer["quantiles"].items()}
    elif isinstance(watts := answer.get("load_power_forecast"), dict):  # EMHASS
        yield {"time": list(watts), "forecast (W)": list(watts.values())}
    elif {"start_datetime", "interval", "loadforecast_power_w"} <= answer.keys():  # EOS
        start, (count, unit) = datetime.fromisoformat(answer["start_datetime"]), answer["interval"].split()
        step, watts = (
            timedelta(minutes=int(count) * (60 if "hour" in unit else 1)),
            answer["loadforecast_power_w"],
        )
        yield {"time": [(start + at * step).isoformat() for at in range(len(watts))], "forecast (W)": watts}
    elif _is_running_sum(answer):  # Predbat, whose first day holds readings
        times = [datetime.fromisoformat(time) for time in answer]
        first = times.index(times[0] + timedelta(hours=HOURS_PER_DAY))
        rises = [later - earlier for earlier, later in pairwise(answer.values())]
        yield {"time": list(answer)[first:-1], "forecast (kWh)": rises[first:]}


def _is_running_sum(answer: dict[str, Any]) -> bool:
    sums = list(answer.values())
    if len(sums) <= HOURS_PER_DAY + 1 or not all(type(it) in (int, float) for it in sums):
        return False
    return kind_of(next(iter(answer))) == "date" and sums[0] == 0 < sums[-1] and sums == sorted(sums)


def _from_text(blocks: Iterator[str]) -> Table:
    first = next(blocks)
    if _REPLAYED.match(first):
        lines = (line.strip() for block in chain([first], blocks) for line in block.splitlines())
        return delimited_table(iter([_SHARED_ZONE.sub("", re.sub(" {2,}", "\t", "\n".join(lines)))]))
    if not _HEADING.search(first):
        return delimited_table(chain([first], blocks))
    return _table(_printed_forecasts("\n".join([first, *blocks]).splitlines()))


def _printed_forecasts(lines: list[str]) -> Iterator[Columns]:
    starts = [at for at, line in enumerate(lines) if _HEADING.match(line)]
    for start, stop in pairwise([*starts, len(lines)]):
        steps = [found for line in lines[start:stop] if (found := _STEP.fullmatch(line))]
        names = lines[start + 2].partition("hour")[2].split()
        values = zip(*(it[2].replace(",", "").split() for it in steps), strict=True)
        times = [_SHARED_ZONE.sub("", it[1]) for it in steps]
        columns: Columns = {"time": times} | dict(zip(names, map(list, values), strict=True))
        group = re.fullmatch(r"[^:]+: (.*[^.])", lines[start - 1]) if start else None
        yield ({"group": [group[1]] * len(steps)} if group else {}) | columns


def _table(forecasts: Iterable[Columns]) -> Table:
    frames = (tidy(pl.DataFrame(columns, strict=False)) for columns in forecasts)
    return Table(pl.concat(frames, how="diagonal"), usual_mark="point")
