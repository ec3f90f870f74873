"""What is wanted of a forecast beyond its hours, and what the readings allow."""

from typing import NamedTuple

from wattcast.errors import BadInput, Note, option
from wattcast.options import ForecastOptions
from wattcast.units import ANSWER_STEPS, HOURLY, Step, step_of


class Detail(NamedTuple):
    step: Step = HOURLY  # of the answer
    peak_step: Step | None = None  # what a day's peak is a mean over; None if no days are wanted

    def finest_steps(self, ahead: int) -> int:
        """How many steps must be forecast for `ahead` of the answer's."""
        return max(ahead, ahead * self.step.minutes // (self.peak_step or self.step).minutes)


HOURS_ONLY = Detail()


def detail_for(options: ForecastOptions, reading: Step) -> Detail:
    """What the options ask of readings with this step. Raises `BadInput` for a peak that they cannot show."""
    if not options.daily and options.limit_kw is None and options.peak_minutes is None:
        return HOURS_ONLY if options.step_minutes == HOURLY.minutes else Detail(options.step)
    finest = answer_step_for(reading)
    peak_step = step_of(options.peak_minutes) if options.peak_minutes else finest
    if peak_step.minutes < reading.minutes:
        raise BadInput(
            "peak_minutes",
            f"Readings of {reading.minutes} minutes do not show the peak over {peak_step.minutes}, which can "
            f"be far higher. Give finer readings, or {option('peak_minutes', str(finest.minutes))}.",
        )
    return Detail(options.step, peak_step)


def answer_step_for(reading: Step) -> Step:
    """The shortest step of an answer that holds whole readings."""
    return next(step for step in ANSWER_STEPS if step.minutes % reading.minutes == 0)


def learned_step(step: Step, reading: Step) -> Step:
    """The step at which the readings show the site's habits: the one wanted, unless they are coarser."""
    return next(each for each in ANSWER_STEPS if each.minutes >= max(step.minutes, reading.minutes))


def notes_on(detail: Detail, reading: Step, begun: int) -> list[str]:
    """`begun` is as in `Site`."""
    notes: list[str] = []
    step, learned = detail.step, learned_step(detail.step, reading)
    if learned != step:
        text = (
            f"The readings last {reading.minutes} minutes, so the steps of {step.minutes} are a smooth curve "
            f"that keeps the energy of each {learned.minutes}. Real steps swing more than its range shows."
        )
        notes.append(Note(text, "step_minutes"))
    if any(each.minutes % reading.minutes for each in (learned, detail.peak_step or HOURLY)):
        notes.append(
            f"Readings of {reading.minutes} minutes that lie across two steps are shared between them, "
            "which flattens peaks a little."
        )
    if minutes := begun * reading.minutes % step.minutes:
        notes.append(f"The readings end {minutes} minutes into the first step, which is forecast whole.")
    return notes
