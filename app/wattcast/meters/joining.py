"""Join the loads of several files: periods follow each other, and phases are added up."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from wattcast.errors import BadInput, option
from wattcast.meters.choice import Rank
from wattcast.meters.hourly.hours import Hours, added, overlaid
from wattcast.meters.phrases import ONE_METER_ADVICE, counted, listed
from wattcast.meters.readings.series import oldest_first
from wattcast.meters.source import Load
from wattcast.meters.words import fold

_PHASES = dict(zip("123abc", ["L1", "L2", "L3"] * 2, strict=True))


def phase_in(text: str) -> str | None:
    """The one phase that a label names, such as "L2" for "Phase B"."""
    found = {_PHASES[mark] for mark in re.findall(r"\b(?:phase ?|fase ?|l(?=\d))([123abc])\b", fold(text))}
    return found.pop() if len(found) == 1 else None


def phase_of_file(name: str) -> str | None:
    return phase_in(PurePath(name).name)


def join_loads(loads: Sequence[Load], file_names: Sequence[str], notes: list[str]) -> tuple[Hours, Load]:
    """Make one series of the loads, each from the file of that name. Also returns the latest load."""
    names = dict(zip(loads, file_names, strict=True))
    loads = [
        loads[at] for at in oldest_first([(it.hours.first, it.hours.end, it.hours.values) for it in loads])
    ]
    kept = {load: names[load] for load in loads if load.rank != Rank.EXPORT} or names
    if len(kept) < len(loads):
        notes.append("A file that holds only export is left out.")
    if len({load.understood.unit is None for load in kept}) > 1:
        message = "Some of the files name a unit and some do not. Add it to their headers, or give"
        raise BadInput("unit", f"{message} {option('unit')}.")

    phases = [phase_in(load.understood.column) or phase_of_file(name) for load, name in kept.items()]
    # A Shelly marks its channels (1) or (A). Two may be the grid and the panels, but three are phases.
    marks = [re.search(r"\(([123abc])\)$", load.understood.column.lower()) for load in kept]
    if len(set(channels := [mark and _PHASES[mark[1]] for mark in marks]) - {None}) == 3:
        phases = channels
    by_phase: dict[str, list[Hours]] = {}
    for load, phase in zip(kept, phases, strict=True):
        by_phase.setdefault(phase if phase and all(phases) else "", []).append(load.hours)
    hours = added([_one_after_another(each, notes) for each in by_phase.values()])
    if len(by_phase) > 1:
        notes.append(f"The files hold the phases {listed(sorted(by_phase))}, which are added up.")
    return hours, list(kept)[-1]


def _one_after_another(periods: list[Hours], notes: list[str]) -> Hours:
    joined = periods[0]
    for period in periods[1:]:
        joined, earlier, later = overlaid(joined, period)
        differing = (~np.isclose(earlier, later, rtol=0.01, atol=0.002)).sum()
        if differing > max(len(later) // 4, 4):
            message = f"The files disagree on {counted(differing, 'hour')}. {ONE_METER_ADVICE}"
            raise BadInput("file", message, code="conflict")
        if differing:
            notes.append(f"The files disagree on {counted(differing, 'hour')}; the later file is used.")
    return joined
