"""One report for each group, as one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from wattcast.reports.formats import Report


@dataclass(frozen=True)
class GroupsReport:
    column: str
    reports: Mapping[str, Report]

    def text(self) -> str:
        return "\n\n\n".join(
            f"{self.column}: {group}\n{report.text()}" for group, report in self.reports.items()
        )

    def frame(self) -> pl.DataFrame:
        return pl.concat(
            report.frame().select(pl.lit(group).alias("group"), pl.all())
            for group, report in self.reports.items()
        )

    def document(self) -> dict[str, Any]:
        groups = [{"group": group} | report.document() for group, report in self.reports.items()]
        return {"group_by": self.column, "groups": groups}
