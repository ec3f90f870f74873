"""A check of many meters or groups, reported."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import polars as pl

from wattcast.meters.phrases import counted
from wattcast.reports.check import period_words
from wattcast.reports.check_chart import excess_chart

CHARTED = 20


@dataclass(frozen=True, eq=False)
class FleetCheckReport:
    """The findings of many meters or groups, with the one that has the largest excess first."""

    findings: pl.DataFrame  # its first column is `meter` or `group`
    count: int  # of those checked
    since: date
    until: date
    unit: str | None
    notes: list[str] = field(default_factory=list)
    failed: Mapping[str, str] = field(default_factory=dict)  # the reason, by group

    @property
    def unusual(self) -> bool:
        return self.findings["new"].any()

    @property
    def _noun(self) -> str:
        return self.findings.columns[0]

    def summary(self) -> str:
        period, everyone = period_words(self.since, self.until), counted(self.count, self._noun)
        if alarmed := self.findings.filter("new")[self._noun].n_unique():
            return f"Something was unusual at {alarmed:,} of {everyone} {period}."
        return f"Nothing {'new' if len(self.findings) else 'unusual'} at {everyone} {period}."

    def frame(self) -> pl.DataFrame:
        excess = pl.col("excess").sum().over(self._noun)
        return self.findings.sort(-excess, self._noun, "start")

    def rows(self) -> list[dict[str, Any]]:
        return self.frame().to_dicts()

    def text(self) -> str:
        lines = self.frame().select(self._noun, "sentence").iter_rows()
        return "\n".join([self.summary(), *(f"{name}: {sentence}" for name, sentence in lines)])

    def document(self) -> dict[str, Any]:
        verdict = {"unusual": self.unusual, "summary": self.summary()}
        facts = {"since": self.since, "until": self.until, "unit": self.unit, "checked": self.count}
        return verdict | facts | {"findings": self.rows(), "notes": self.notes}

    def chart(self) -> dict[str, Any]:
        kinds = pl.col("kind").unique(maintain_order=True).str.replace_all("_", " ").str.join(", ")
        sums = self.frame().group_by(self._noun, maintain_order=True).agg(kinds, pl.sum("excess"))
        bars = {f"{name}: {found}": excess for name, found, excess in sums.head(CHARTED).iter_rows()}
        return excess_chart(bars, self.unit, self.summary())
