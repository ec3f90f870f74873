"""Time zones by name."""

from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from wattcast.errors import BadInput, quoted


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


@lru_cache(maxsize=1024)
def find_zone(name: str) -> ZoneInfo:
    # Only listed names reach ZoneInfo, which would otherwise treat the text as a path.
    known = _zone_names().get(name.strip().lower())
    if known is None:
        raise BadInput(
            "timezone", f"Unknown time zone {quoted(name)}. Use an IANA name such as Europe/Amsterdam."
        )
    return ZoneInfo(known)
