"""The sites that the second stage learns from, at their meters' own steps, and how often each is drawn."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wattcast.forecasting.site import Site
from wattcast.runtime.tensors import Floats
from wattcast.units import HALF_HOURS, HOURLY
from wattcast_training.data.corpus import read_sites

KIND_SHARES = {"household": 3, "building": 4, "substation": 2, "grid": 2, "mix": 7}
OTHER_KIND_SHARE = 0.3
STEP_WEIGHTS = {HOURLY: 0.5, HALF_HOURS: 0.7}  # finer readings teach more


@dataclass(frozen=True, eq=False)
class Teacher:
    site: Site
    source: str
    kind: str


def read_teachers(folders: Sequence[Path]) -> list[Teacher]:
    """Every series, but for those of a source that another names as `same_as`."""
    found = [pair for folder in folders for pair in read_sites(folder, in_hours=False)]
    twins = {about.get("same_as") for about, _ in found}
    return [
        Teacher(site.from_whole_hour(), it["source"], it["kind"])
        for it, site in found
        if it["source"] not in twins
    ]


def chances(teachers: Sequence[Teacher]) -> Floats:
    """Kinds have fixed shares, within which a source of many series counts a little more."""
    counts = Counter((it.kind, it.source, it.site.step) for it in teachers)
    weights = np.array([counts[it.kind, it.source, it.site.step] ** -0.7 for it in teachers])
    weights *= [STEP_WEIGHTS.get(it.site.step, 1) for it in teachers]
    kinds = np.array([it.kind for it in teachers])
    for kind in set(kinds.tolist()):
        weights[kinds == kind] *= KIND_SHARES.get(kind, OTHER_KIND_SHARE) / weights[kinds == kind].sum()
    return weights / weights.sum()
