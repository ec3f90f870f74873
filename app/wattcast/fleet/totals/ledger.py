"""Add up the partitions' sums in a database, and give them back one total and one origin at a time."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wattcast.covariates import covariate_named
from wattcast.fleet.totals.arithmetic import (
    Doubt,
    estimated_total,
    in_steps,
    measured_share,
    older_history,
    total_history,
)
from wattcast.fleet.totals.passes import RECORDS_AT_ONCE, Record, Tally
from wattcast.fleet.totals.report import WHOLE_FLEET
from wattcast.fleet.workers.work import Results
from wattcast.forecasting.resample import energy_at
from wattcast.runtime.tensors import Floats
from wattcast.units import ANSWER_STEPS, HOURLY, SECONDS_PER_HOUR, Step
from wattcast.writing import write_errors

SCORED_SHARE = 0.9  # an hour is scored where this much of it was measured
CREATE = """PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    CREATE TABLE sums (total TEXT, origin INT, block INT, record BLOB, PRIMARY KEY (total, origin, block))"""
ADD = """INSERT INTO sums VALUES (?, ?, ?, ?)
    ON CONFLICT (total, origin, block) DO UPDATE SET record = added(record, excluded.record)"""
READ = "SELECT origin, block, record FROM sums WHERE total = ? ORDER BY origin, block DESC"


class Total(NamedTuple):
    """A total as it was known at one origin, at the finest step that all of its meters have."""

    origin_second: int
    step: Step
    load: Floats  # whole hours up to the origin
    actual: Floats  # what followed, if that is scored
    covariates: dict[str, Floats]  # the meters' means, from the start of `load` through the hours ahead
    members: dict[Step, int]  # how many meters have each step
    doubt: Doubt


@dataclass(frozen=True)
class Ledger:
    tally: Tally
    database: sqlite3.Connection

    def totals(self, group: str) -> Iterator[Total]:
        """One for each origin at which the group has a meter, oldest first."""
        kinds = self.tally.record(False), self.tally.record(True)
        older = np.zeros(self.tally.blocks, kinds[1])
        for origin, block, content in self.database.execute(READ, [group]):
            (record,) = np.frombuffer(content, kinds[block > 0])
            if block:
                for name in ("load", "covariates"):
                    older[name][block] += record[name]
            else:
                yield self._total(self.tally.origin_seconds[origin], record, older[:0:-1])

    def _total(self, origin_second: int, recent: Record, older: Record) -> Total:
        tally, covered = self.tally, recent["covered"].astype(np.float64)
        past, ahead = np.split(recent["load"].astype(np.float64), [tally.recent_hours], axis=1)
        share = covered[:0:-1] / covered[0] if covered[0] else np.ones(len(older))
        earlier = older_history(older["load"].astype(np.float64), share).ravel()
        kept = max(len(earlier) - (tally.origin_seconds[-1] - origin_second) // SECONDS_PER_HOUR, 0)
        load = np.r_[earlier[:kept], total_history(past)]
        actual = np.where(measured_share(ahead) >= SCORED_SHARE, estimated_total(ahead), np.nan)

        members = {step: int(it) for step, it in zip(ANSWER_STEPS, recent["members"], strict=True) if it}
        step = max(tally.step, *members)
        if step != HOURLY:
            before, after = np.split(energy_at(recent["swings"], tally.step, step), [tally.recent_hours])
            load, actual = in_steps(load, past, before), in_steps(actual, ahead, after)
        covariates = {}
        for at, covariate in enumerate(map(covariate_named, tally.covariates)):
            blocks = older["covariates"][:, at].swapaxes(0, 1).reshape(2, -1)
            sums, counts = np.hstack([blocks[:, :kept], recent["covariates"][at]], dtype=np.float64)
            means = sums / np.where(counts > 0, counts, np.nan)
            # Rounding can take a mean just past its bounds.
            covariates[covariate.name] = means.clip(covariate.lowest, covariate.highest).repeat(step.per_hour)
        doubt = Doubt.of(past, recent["variances"].astype(np.float64), sum(members.values()))
        return Total(origin_second, step, load, actual, covariates, members, doubt)


@contextmanager
def open_ledger(tally: Tally, results: Results, totals: set[str]) -> Iterator[Ledger]:
    """`totals` are the groups that are wanted, and perhaps `WHOLE_FLEET`."""
    path: Path | str = ":memory:"
    if results.folder:
        (path := results.folder / "ledger.sqlite").unlink(missing_ok=True)
    with write_errors(path, sqlite3.OperationalError), closing(sqlite3.connect(path)) as database:
        database.create_function("added", 2, _added)
        database.executescript(CREATE)
        for part in results.in_batches("sums", RECORDS_AT_ONCE):  # in order, so that rounding is repeatable
            rows = ((total, *row) for own, *row in part.rows() for total in {own, WHOLE_FLEET} & totals)
            database.executemany(ADD, rows)
        yield Ledger(tally, database)


def _added(first: bytes, second: bytes) -> bytes:
    return (np.frombuffer(first, np.float32) + np.frombuffer(second, np.float32)).tobytes()
