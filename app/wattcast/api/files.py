"""`POST /forecast/file` and `POST /backtest/file`. These run in a worker process."""

from dataclasses import fields

from wattcast.api.file_schemas import BacktestFileQuery, FileQuery, ForecastFileQuery
from wattcast.api.problems import bad_input
from wattcast.api.replies import Refusal, Reply
from wattcast.api.uploads import uploaded_files
from wattcast.errors import BadInput
from wattcast.forecasting.outlook import forecast_site
from wattcast.meters import ReadOptions, read_meter
from wattcast.questions import backtest_models, site_of
from wattcast.reports.backtest import BacktestReport
from wattcast.reports.forecast import ForecastReport
from wattcast.reports.formats import Report, write
from wattcast.runtime.catalog import Catalog


def answer_file(
    catalog: Catalog, query: ForecastFileQuery | BacktestFileQuery, content_type: bytes, body: bytes
) -> Reply:
    try:
        written = write(_report(catalog, query, content_type, body), query.format)
    except BadInput as error:
        raise Refusal(
            422, bad_input(error, "query" if error.field in type(query).model_fields else "body")
        ) from None
    return Reply(200, written.content, written.media_type.encode())


def _report(
    catalog: Catalog, query: ForecastFileQuery | BacktestFileQuery, content_type: bytes, body: bytes
) -> Report:
    files, temperature = uploaded_files(content_type, body)
    meter = read_meter(files, _read_options(query), temperature)
    site = site_of(meter, query.country)
    if isinstance(query, ForecastFileQuery):
        return ForecastReport(forecast_site(site, catalog[query.model], query.hours, query.day), meter)
    names = [query.model] if query.model else []
    return BacktestReport(
        backtest_models(site, catalog, names, query.hours, query.observed_temperature), meter
    )


def _read_options(query: FileQuery) -> ReadOptions:
    return ReadOptions(**{option.name: getattr(query, option.name) for option in fields(ReadOptions)})
