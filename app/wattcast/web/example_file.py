"""`GET /example.csv`. This runs in a worker process."""

from datetime import UTC, datetime

from wattcast.api.replies import Reply
from wattcast.example import COUNTRY, CSV_DAYS, ZONE, example_home
from wattcast.reports.formats import MEDIA_TYPES
from wattcast.runtime.catalog import Catalog


def example_file(_: Catalog) -> Reply:
    headers = (
        (b"content-disposition", b'attachment; filename="synthetic-home.csv"'),
        (b"cache-control", b"no-store"),  # it runs up to the last whole hour
        (b"wattcast-timezone", ZONE.key.encode()),
        (b"wattcast-country", COUNTRY.encode()),
    )
    home = example_home(CSV_DAYS, datetime.now(UTC))
    return Reply(200, home.csv().encode(), MEDIA_TYPES["csv"].encode(), headers)
