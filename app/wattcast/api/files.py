"""The routes that take or give a meter file. These run in a worker process."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl

from starlette.datastructures import Headers
from starlette.responses import Response

from wattcast import service
from wattcast.api.file_schemas import (
    BacktestFileQuery,
    CheckFileQuery,
    ForecastFileQuery,
    ReportQuery,
    ScoreFileQuery,
)
from wattcast.api.limits import MAX_REPLAYED_DAYS, MAX_REPLAYED_NUMBERS
from wattcast.api.problems import Refusal, bad_input
from wattcast.api.replies import json_reply, planner_reply
from wattcast.api.uploads import uploaded_files
from wattcast.errors import BadInput, Spelling, as_field, option, spelling
from wattcast.example import COUNTRY, CSV_DAYS, ZONE, example_home
from wattcast.forecasting.outlook import Outlook
from wattcast.forecasting.replay import ENOUGH_FORECASTS
from wattcast.forecasting.schedule import Schedule
from wattcast.forecasting.site import Site
from wattcast.meters import MeterFile, MeterHours, read_meter
from wattcast.options import SiteOptions
from wattcast.reports.backtest import BacktestReport
from wattcast.reports.chart import forecast_chart
from wattcast.reports.formats import MEDIA_TYPES, Report, write
from wattcast.reports.planners import PLANNERS, plan_input
from wattcast.reports.score import ScoreReport
from wattcast.runtime.catalog import Catalog
from wattcast.units import HOURS_PER_WEEK, SECONDS_PER_DAY


def answer_file(
    catalog: Catalog,
    query: ForecastFileQuery | BacktestFileQuery | ScoreFileQuery | CheckFileQuery,
    headers: Headers,
    body: bytes,
) -> Response:
    try:
        with spelling(_spelling_asked_for(headers)):
            content_type = headers.get("content-type", "").encode("latin-1")
            if isinstance(query, ScoreFileQuery):
                return _score(*uploaded_files(content_type, body, "forecasts"), query)
            files, weather = uploaded_files(content_type, body, "temperature")
            meter = read_meter(files, query, weather)
            site = service.site_of(meter, query)
            if isinstance(query, ForecastFileQuery):
                return _forecast(site, catalog, query, meter)
            if isinstance(query, CheckFileQuery):
                return _reply(service.check(site, catalog, query, meter), query.format)
            return _backtest(site, catalog, query, meter)
    except BadInput as error:
        place = "query" if error.field in type(query).model_fields else "body"
        raise Refusal(422, bad_input(error, place)) from None


def example_file(_: Catalog) -> Response:
    headers = {
        "content-disposition": 'attachment; filename="synthetic-home.csv"',
        "cache-control": "no-store",  # it runs up to the last whole hour
        "wattcast-timezone": ZONE.key,
        "wattcast-country": COUNTRY,
    }
    home = example_home(CSV_DAYS, datetime.now(UTC), hours_ahead=HOURS_PER_WEEK)
    return Response(home.csv(), 200, headers, MEDIA_TYPES["csv"])


def _forecast(site: Site, catalog: Catalog, query: ForecastFileQuery, meter: MeterHours) -> Response:
    if query.format in PLANNERS:
        plan, notes = plan_input(query.format, site, catalog[query.model], query, remote=True)
        return planner_reply(plan, meter.notes + notes)
    report = service.forecast(site, catalog, query, meter)
    if query.format != "json":
        return _reply(report, query.format)
    document = report.document()
    if query.chart:
        document["chart"] = forecast_chart(report.outlook)
    if query.recent_hours:
        document["recent"] = _recent(report.outlook, query.recent_hours)
    return json_reply(document)


def _backtest(site: Site, catalog: Catalog, query: BacktestFileQuery, meter: MeterHours) -> Response:
    schedule = Schedule.of(query)
    seconds = site.second_of(len(site.load)) - schedule.first_second(site)
    days = 0 if schedule.issued is None else seconds // SECONDS_PER_DAY
    if days > MAX_REPLAYED_DAYS:
        message = f"This would replay {days:,} days, and the limit is {MAX_REPLAYED_DAYS}."
        raise BadInput("since", f"{message} Give a later {option('since')}, or use the command.")
    numbers = max(days, ENOUGH_FORECASTS) * schedule.hours * query.step.per_hour * (3 + len(query.quantiles))
    if numbers > MAX_REPLAYED_NUMBERS:
        message = f"The forecasts could hold {numbers:,} numbers, and the limit is {MAX_REPLAYED_NUMBERS:,}."
        raise BadInput("quantiles", f"{message} Ask for fewer quantiles or hours.")
    report = BacktestReport(service.backtest(site, catalog, query), meter)
    return _reply(report.forecast_rows(), query.format) if query.forecasts else _with_chart(report, query)


def _score(readings: list[MeterFile], forecasts: list[MeterFile], query: ScoreFileQuery) -> Response:
    if not forecasts:
        raise BadInput("forecasts", "Send a form, with parts named `forecasts` and the readings in `file`.")
    meter = read_meter(readings, query)
    return _with_chart(service.score(service.site_of(meter, SiteOptions()), forecasts, query, meter), query)


def _with_chart(report: BacktestReport | ScoreReport, query: ReportQuery) -> Response:
    if query.chart and query.format == "json":
        return json_reply(report.document() | {"chart": report.chart()})
    return _reply(report, query.format)


def _recent(outlook: Outlook, hours: int) -> dict[str, Any]:
    readings, site = outlook.recent(hours), outlook.site.at(outlook.step)
    places = range(len(site.load) - len(readings), len(site.load))
    return {"readings": readings.tolist(), "times": site.end and [site.time_of(at) for at in places]}


def _reply(report: Report, form: str) -> Response:
    return Response(write(report, form), media_type=MEDIA_TYPES[form])


def _spelling_asked_for(headers: Headers) -> Spelling:
    """Let a client with controls of its own, such as the page, say what messages should call them.

    The header is written like a query: `Wattcast-Spelling: stamps=Time+stamps&stamps%3Dend=At+the+end`.
    """
    names = dict(parse_qsl(headers.get("wattcast-spelling", "")))

    def as_control(name: str, value: str | bool | None) -> str:
        if name not in names:
            return as_field(name, value)
        if value is None:
            return f"“{names[name]}”"
        typed = "true" if value is True else value
        return f"“{names[name]}: {names.get(f'{name}={typed}', typed)}”"

    return as_control
