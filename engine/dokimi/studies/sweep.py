"""A sweep: check every job, run them under Hydra's launcher on one budget, and sum them up.

Jobs may run in other processes, so all that they share lies in a scratch folder: the budget's balance, the signal to
stop, and how each one ended.
"""

import asyncio
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from dokimi.config.grid import MARKER, Grid
from dokimi.core.errors import BadInput, DokimiError
from dokimi.core.experiment import Budget, Experiment
from dokimi.core.summary import Job, Summary
from dokimi.report.folder import read_run
from dokimi.report.plan import PricedJob
from dokimi.report.sweep import write_summary
from dokimi.run.forecast import check_priced, check_ready, preview
from dokimi.run.plan import MAX_CELLS, Plan, make_plan
from dokimi.run.purse import Purse
from dokimi.run.schedule import Progress
from dokimi.run.sequence import Sweep
from dokimi.run.session import on_interrupt, open_session
from dokimi.studies.single import interrupted_when, make_folder, run_into, stored_units
from dokimi.studies.summary import summarize

SHARED_KEYS = ("budget", "stats", "gate")
INTERRUPTED = "interrupted: The sweep was interrupted before this job. Run the command again to resume."

Display = Callable[[], AbstractContextManager[Progress]]


def _silent() -> AbstractContextManager[Progress]:
    return nullcontext(lambda done, total: None)


def plans(grid: Grid, check: Callable[[Plan], object]) -> Iterator[tuple[Job, Plan | None]]:
    """Each job with its plan, or with its problem. If every job has one, the first is raised at the end."""
    first: Experiment | None = None
    errors, too_large = [], cache(lambda: sum(map(partial(_cells_of, grid), grid.jobs)) > MAX_CELLS)
    for n, words in enumerate(grid.jobs):
        try:
            plan = make_plan(grid.experiment(words))
            # Counting plans every job once more, so it waits for a job with more than its share.
            if _cells(plan) * len(grid.jobs) > MAX_CELLS and too_large():
                break
            check(plan)
        except BadInput as error:
            errors.append(error)
            yield Job(overrides=grid.varied(n), problem=str(error)), None
            continue
        first = first or plan.experiment
        for key in (key for key in SHARED_KEYS if getattr(first, key) != getattr(plan.experiment, key)):
            raise BadInput(key, "a sweep has one of these for all its jobs. Give it one value.")
        yield _describe(grid.varied(n), plan), plan
    else:
        if first is None:
            raise errors[0]
        return
    raise BadInput(f"the sweep's jobs have more than {MAX_CELLS:,} cells in all. Split it.")


def _cells(plan: Plan) -> int:
    return len(plan.items) * len(plan.arms) * plan.experiment.trials


def _cells_of(grid: Grid, words: Sequence[str]) -> int:
    try:
        return _cells(make_plan(grid.experiment(words)))
    except BadInput:
        return 0


def _describe(overrides: list[str], plan: Plan) -> Job:
    return Job(
        overrides=overrides,
        model=", ".join(dict.fromkeys(arm.subject for arm in plan.arms.values())),
        harness=", ".join(dict.fromkeys(arm.context.harness.label for arm in plan.arms.values())),
        every_arm="+".join(arm.label for arm in plan.experiment.every_arm),
    )


def _ready(plan: Plan) -> None:
    check_ready(plan, stored_units(plan))


def run_sweep(grid: Grid, display: Display = _silent) -> tuple[Summary, Path]:
    checked = [(job, plan and plan.experiment, len(plan.pairs) if plan else 0) for job, plan in plans(grid, _ready)]
    jobs = [job for job, _, _ in checked]
    first = next(experiment for _, experiment, _ in checked if experiment)
    sweep = Sweep(sum(pairs for _, _, pairs in checked), first.gate)
    numbers = [n for n, job in enumerate(jobs) if not job.problem]
    named = grid.folder()
    folder = make_folder(first.out or named, first.name, MARKER)
    with TemporaryDirectory(prefix=".jobs-", dir=folder, ignore_cleanup_errors=True) as scratch:
        worker = _Worker(grid, Path(scratch), sweep, display)
        with grid.launcher(folder, worker) as launch, on_interrupt(worker.stop.touch):
            try:
                launch(numbers)
                lost = INTERRUPTED
            except (Exception, KeyboardInterrupt) as error:
                if not any(worker.scratch.iterdir()) and isinstance(error, DokimiError):
                    raise
                lost = INTERRUPTED if worker.stop.exists() else f"The launcher lost this job: {error!r:.400}"
        for n in numbers:
            jobs[n] = jobs[n].model_copy(update=worker.ending(n, lost))
    runs = {n: read_run(folder / job.folder) for n, job in enumerate(jobs) if job.folder}
    summary = summarize(first.name, jobs, runs, first.stats, first.gate)
    write_summary(summary, folder)
    return summary, folder


@dataclass(frozen=True)
class _Worker:
    grid: Grid
    scratch: Path
    sweep: Sweep
    display: Display

    @property
    def stop(self) -> Path:
        return self.scratch / "stop"

    def __call__(self, number: int, folder: Path) -> None:
        if self.stop.exists() or not self.scratch.exists():
            return
        with FileLock(self.scratch / f"{number}.lock"), self.display() as progress:
            log = logging.getLogger("dokimi")
            log.info("Job %d of %d: %s", number + 1, len(self.grid.jobs), " ".join(self.grid.varied(number)))
            try:
                asyncio.run(self._run(number, folder, progress))
                kind, text = "folder", os.path.relpath(folder, self.scratch.parent)
            except Exception as error:
                log.debug("A job raised an error.", exc_info=error)
                kind, text = "problem", str(error) if isinstance(error, DokimiError) else repr(error)
            (self.scratch / f"{number}.{kind}").write_text(text, "utf-8", "replace")

    def ending(self, number: int, lost: str) -> dict[str, str]:
        """It waits for a job that is still running, since a launcher may return at the first one that is killed."""
        with FileLock(self.scratch / f"{number}.lock"):
            files = (self.scratch / f"{number}.{kind}" for kind in ("folder", "problem"))
            return {file.suffix[1:]: file.read_text("utf-8") for file in files if file.exists()} or {"problem": lost}

    async def _run(self, number: int, folder: Path, progress: Progress) -> None:
        experiment = self.grid.experiment(self.grid.jobs[number])
        plan = make_plan(experiment.model_copy(update={"out": folder, "gate": None}))
        purse = None if experiment.budget == Budget() else Purse(experiment.budget, self.scratch / "balance")
        async with open_session(experiment, progress, purse) as session:
            try:
                with interrupted_when(self.stop.exists, session):
                    await run_into(session, plan, make_folder(folder, experiment.name), self.sweep)
            finally:
                if session.calls.halted and session.calls.halted.cause == "interrupted":
                    self.stop.touch()


def price_sweep(grid: Grid) -> list[PricedJob]:
    planned = list(plans(grid, check_priced))
    pairs = sum(len(plan.pairs) for _, plan in planned if plan)
    return [(job, (plan, preview(plan, Sweep(pairs, plan.experiment.gate))) if plan else None) for job, plan in planned]
