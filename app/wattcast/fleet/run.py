"""What every run over a fleet shares: opening it, doing tasks, and telling the user how they went."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import polars as pl

from wattcast.errors import BadInput, option, quoted
from wattcast.fleet.kept import Kept
from wattcast.fleet.notes import commonest_notes
from wattcast.fleet.opening import Fleet, open_fleet
from wattcast.fleet.output import Output
from wattcast.fleet.sources.files import FleetFiles
from wattcast.fleet.totals.passes import Survey
from wattcast.fleet.totals.portfolio import Portfolio
from wattcast.fleet.weather import FleetWeather, Lacks
from wattcast.fleet.workers.cluster import cluster_workers
from wattcast.fleet.workers.local import local_workers
from wattcast.fleet.workers.work import Results, Task, Workers, run_task
from wattcast.forecasting.site import choose_calendar
from wattcast.meters.phrases import counted
from wattcast.options import SiteOptions
from wattcast.progress import Progress, Say
from wattcast.reports.backtest import BacktestReport
from wattcast.reports.formats import write
from wattcast.reports.score import ScoreReport

LISTED_FAILURES = 10  # where all of them go to a file
PROCESS_WORTHY_ROWS = 200_000  # smaller fleets are done before processes have started

Sink = Output | Kept  # where the rows go: to files, or into a frame


@dataclass(frozen=True)
class Run:
    """An open fleet with its workers, on which tasks can be done."""

    fleet: Fleet
    workers: Workers
    output: Sink
    say: Say
    progress: Progress
    weather: FleetWeather | None = None

    def do(self, task: Task) -> Results:
        with self.progress("Working through rows", self.fleet.partitions.rows) as advance:
            results = run_task(self.fleet, task, self.workers, advance, self.weather)
        if results.resumed:
            done = f"{results.resumed:,} of {len(self.fleet.partitions):,} partitions"
            self.say(f"Resumed: {done} were done before.")
        return results

    def portfolio(self, survey: Survey) -> Portfolio:
        with_whole = self.fleet.partitions.fleet.options.total
        surveyed = self.account_for(survey, "Read")
        return Portfolio(surveyed, self.do, self.fleet.layout, with_whole, self.weather, self.progress)

    def write_scores(self, results: Results, pooled: BacktestReport | ScoreReport) -> None:
        """Write each meter's scores or, for a person to read, those of all meters together."""
        if self.output.form == "table":
            self.say(f"The errors of all meters together; {option('output')} gives each.")
            self.output.write(write(pooled, "table"))
        else:
            self.output.write_rows(results)
            self.say(f"Over all meters: {pooled.summary()}")

    def account_for(self, task: Task, verb: str) -> Results:
        return self.account(self.do(task), verb)

    def account(self, results: Results, verb: str) -> Results:
        """Say how many meters were done, and list the others. Refuses if none was."""
        failed, notes = results.scan("failed").collect(), results.scan("notes").group_by("note").sum()
        (_, meters), *counts = notes.sort(-pl.col("meters"), "note").collect().rows()
        if not (done := meters - len(failed)):
            example = "".join(f" Meter {quoted(meter)}: {reason}" for meter, reason in failed.head(1).rows())
            raise BadInput("file", f"None of the {meters:,} meters could be done.{example}")
        self.say(f"{verb} {done:,} of {counted(meters, 'meter')}.")
        # The fleet's own notes have a place for their count. They are few, and all are shown.
        for note, count in counts:
            if "{}" in note:
                self.say(note.replace("{}", counted(count, "meter")))
        others = {note: count for note, count in counts if "{}" not in note}
        for note in commonest_notes(others, done, lambda note: counted(others[note], "meter")):
            self.say(note)
        listing = self.output.list_failures(failed)
        for meter, reason in (failed.head(LISTED_FAILURES) if listing else failed).iter_rows():
            self.say(f"Meter {quoted(meter)} failed: {reason}")
        if listing:
            self.say(f"{listing} lists every failed meter.")
        return results


@contextmanager
def start(
    files: FleetFiles,
    options: SiteOptions,
    lacks: Lacks | None,
    output: Sink,
    say: Say,
    progress: Progress,
    slow_work: bool,
) -> Iterator[Run]:
    """Open the fleet, start its workers and fetch the weather that it `lacks`."""
    choose_calendar(datetime.now(UTC), UTC, options, [])  # so that wrong options are refused before the work
    with ExitStack() as stack:
        work = stack.enter_context(output.work_folder(files.inputs.paths))
        address = files.options.cluster
        workers = stack.enter_context(cluster_workers(address)) if address else None
        with progress("Reading rows", None) as advance:
            fleet = stack.enter_context(open_fleet(files, work, advance, slow_work))
        for note in fleet.notes:
            say(note)
        is_large = fleet.partitions.rows >= PROCESS_WORTHY_ROWS
        # A new process imports the program that started it, which would run a Python caller's script again.
        processes = is_large and isinstance(output, Output) and (slow_work or fleet.layout.meter_by_meter)
        run = Run(fleet, workers or stack.enter_context(local_workers(processes)), output, say, progress)
        if lacks:
            weather = FleetWeather(lacks, run.do(lacks).each("lacks"), say, progress)
            for note in () if files.adds_up else weather.notes:  # a total's report has them
                say(note)
            run = replace(run, weather=weather)
        yield run
