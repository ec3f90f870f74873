"""The report on a fleet's total, or on each group's, with the meters that it could not simply add."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import orjson
import polars as pl

from wattcast.reports.days import DaysReport
from wattcast.reports.forecast import ForecastReport
from wattcast.reports.formats import Report, csv_bytes, write

WHOLE_FLEET = "(total)"
R = TypeVar("R", bound=Report, covariant=True)


@dataclass(frozen=True)
class TotalsReport(Generic[R]):
    group_column: str | None
    reports: Mapping[str, R]  # by group, with `WHOLE_FLEET` for all meters
    meters: Mapping[str, Mapping[str, object]]  # by group: how many were counted, and who was not
    notes: list[str]
    failed: Mapping[str, str]  # the reason, by group

    @property
    def first(self) -> R:
        """The only report, where there are no groups."""
        return next(iter(self.reports.values()))

    def days(self: "TotalsReport[ForecastReport]") -> "TotalsReport[DaysReport]":
        reports = {group: it.days() for group, it in self.reports.items()}
        return TotalsReport(self.group_column, reports, self.meters, self.notes, self.failed)

    def text(self) -> str:
        if self.group_column is None:
            return self.reports[WHOLE_FLEET].text()
        return "\n\n\n".join(
            f"{self.group_column}: {group}\n{it.text()}" for group, it in self.reports.items()
        )

    def frame(self) -> pl.DataFrame:
        if self.group_column is None:
            return self.reports[WHOLE_FLEET].frame()
        return by_group({group: it.frame() for group, it in self.reports.items()})

    def document(self) -> dict[str, Any]:
        documents = {name: it.document() | {"meters": self.meters[name]} for name, it in self.reports.items()}
        if self.group_column is None:
            return documents[WHOLE_FLEET] | {"notes": self.notes}
        groups = [{"group": group} | document for group, document in documents.items()]
        return {"group_by": self.group_column, "groups": groups, "notes": self.notes}

    def pieces(self, form: str) -> Iterator[bytes]:
        """Write JSON and CSV a group at a time, as thousands of groups at once would take a gigabyte."""
        alone = (replace(self, reports={group: it}) for group, it in self.reports.items())
        if self.group_column is None or form not in ("csv", "json"):
            yield write(self, form)
        elif form == "csv":
            yield from (csv_bytes(it.frame(), header=not at) for at, it in enumerate(alone))
        else:
            yield b'{"group_by":%b,"groups":[' % orjson.dumps(self.group_column)
            for at, it in enumerate(alone):
                yield b"," * bool(at) + orjson.dumps(
                    it.document()["groups"][0], option=orjson.OPT_SERIALIZE_NUMPY
                )
            yield b'],"notes":%b}\n' % orjson.dumps(self.notes)


def by_group(frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Join the groups' rows, after a `group` column."""
    return pl.concat(it.select(pl.lit(group).alias("group"), pl.all()) for group, it in frames.items())
