"""One experiment, from its typed manifest to its folder of results."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from re import sub

from dokimi.core.errors import BadInput, Halt
from dokimi.core.experiment import Experiment
from dokimi.core.files import RUN_FILES, artifact_paths
from dokimi.core.result import Run
from dokimi.report.folder import write_run
from dokimi.run.plan import Plan, make_plan
from dokimi.run.schedule import Progress
from dokimi.run.sequence import Sweep
from dokimi.run.session import Session, open_session
from dokimi.run.slots import Unit, make_units, restore
from dokimi.run.store import Store
from dokimi.studies.gate import gated
from dokimi.studies.summary import ONE_JOB

_OURS = (*RUN_FILES, "summary.html", "summary.json")


def make_folder(out: Path | None, name: str, marker: str = "cells.jsonl") -> Path:
    """`out`, or a new folder under runs/. It is made before anything is spent, so that results have a home.

    A folder with the file `marker` is an earlier one of this kind, and may be written over.
    """
    try:
        if out is None:
            stem = f"{datetime.now():%Y%m%d-%H%M%S}-{sub(r'[^A-Za-z0-9_-]+', '_', name)[:60]}"
            folders = (Path.cwd() / "runs" / (f"{stem}-{n}" if n > 1 else stem) for n in count(1))
            return next(folder for folder in folders if _created(folder))
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput("out", f"{error.filename} cannot be made ({error.strerror}). Choose another folder.") from error
    if not os.access(out, os.W_OK | os.X_OK):
        raise BadInput("out", f"{out} cannot be written. Change its permissions, or choose another folder.")
    skill = next((folder for folder in out.parents if (folder / "SKILL.md").is_file()), None)
    if skill and any(out.iterdir()) and (held := [path for path in artifact_paths(skill) if path.is_relative_to(out)]):
        problem = f"{held[0]} is part of a skill, and no later run would read it in a folder of results."
        raise BadInput("out", f"{problem} Name a new folder.")
    taken = [name for name in _OURS if (out / name).exists()]
    if taken and not (out / marker).exists():
        raise BadInput(
            "out", f"{out} is not a run folder of this kind, and its {taken[0]} would be lost. Choose another folder."
        )
    return out


def _created(folder: Path) -> bool:
    folder.parent.mkdir(exist_ok=True)
    try:
        folder.mkdir()
    except FileExistsError:
        return False
    return True


def stored_units(plan: Plan) -> list[Unit]:
    """The plan's cells with what the store holds for them. No store is made."""
    units = make_units(plan)
    with closing(Store(plan.experiment.store, create=False)) as store:
        restore(units, store, plan.experiment)
    return units


@contextmanager
def interrupted_when(asked: Callable[[], bool], session: Session) -> Iterator[None]:
    """For a run that no signal reaches, in another thread or process."""

    async def watch() -> None:
        while not asked():
            await asyncio.sleep(0.1)
        session.interrupt()

    task = asyncio.create_task(watch())
    try:
        yield
    finally:
        task.cancel()


async def run_into(session: Session, plan: Plan, folder: Path, sweep: Sweep | None = None) -> Run:
    for warning in plan.warnings:  # The report repeats them, but by then the money is spent.
        logging.getLogger("dokimi").info("warning: %s", warning)
    try:
        run = gated(await session.run(plan, sweep), plan.experiment.gate)
    except BaseException:
        if not any(folder.iterdir()):
            folder.rmdir()
        raise
    if sweep:
        run.result.warnings.insert(0, ONE_JOB)
    if run.result.stopped and session.settings.fresh:
        run.result.stopped.detail += " Leave out fresh=true then, or what has finished is paid for again."
    try:
        write_run(run, folder)
    except OSError as error:
        fix = "Every attempt and grade is in the store: mend that, and run the command again at no cost."
        raise Halt("output", f"{folder} cannot be written ({error.strerror}). {fix}") from error
    return run


async def run_experiment(
    experiment: Experiment, progress: Progress = lambda done, total: None, stop: Callable[[], bool] = lambda: False
) -> tuple[Run, Path]:
    plan = make_plan(experiment)
    async with open_session(experiment, progress) as session:
        folder = make_folder(experiment.out, experiment.name)
        with interrupted_when(stop, session):
            return await run_into(session, plan, folder), folder
