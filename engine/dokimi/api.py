"""Experiments from Python. Each function takes the words of a command line: a manifest's path and overrides."""

import asyncio
import io
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from dokimi.config.build import build
from dokimi.config.compose import Composer, Invocation
from dokimi.config.sources import leaving_no_trace
from dokimi.core.errors import BadInput, DokimiError
from dokimi.core.experiment import Experiment
from dokimi.core.result import Run
from dokimi.report import markdown, sections, terminal
from dokimi.report.blocks import Block, shorten
from dokimi.report.folder import folder_of, read_run
from dokimi.report.pairs import Pairs
from dokimi.report.plan import describe
from dokimi.run.forecast import Forecast, preview
from dokimi.run.plan import make_plan
from dokimi.run.schedule import Progress
from dokimi.studies.single import run_experiment

__all__ = ["BadInput", "DokimiError", "Preview", "Results", "evaluate", "evaluate_async", "load", "plan"]


@dataclass(frozen=True, repr=False)
class Results(Run):
    """A run's folder, read. It prints as the command does, and shows as tables in a notebook."""

    folder: Path

    def rows(self) -> list[dict[str, Any]]:
        """One flat row for each cell, as a data frame takes them. A missing cell has a cause and no score."""
        return [
            {"item": r.item, "arm": r.arm, "trial": r.trial, "score": r.score, "prompt": r.prompt}
            | {"answer": r.attempt and r.attempt.text, "outcome": r.attempt and r.attempt.outcome}
            | {"reason": r.grade and r.grade.reason, "missing": r.missing and r.missing.cause}
            for r in self.records
        ]

    def _blocks(self) -> Sequence[Block]:
        return shorten(sections.summary(self, Pairs(self.records), brief=True), terminal.MAX_ROWS)

    def __repr__(self) -> str:
        return f"{self.result.name}\n\n{_text(self._blocks())}"

    def _repr_markdown_(self) -> str:
        return markdown.render(self.result.name, self._blocks())


@dataclass(frozen=True, repr=False)
class Preview:
    """What a run would do and cost."""

    experiment: Experiment
    forecast: Forecast
    warnings: Sequence[str]
    _blocks: Sequence[Block]

    def __repr__(self) -> str:
        return _text(self._blocks)

    def _repr_markdown_(self) -> str:
        return markdown.render(self.experiment.name, self._blocks)


def plan(*words: str | Path) -> Preview:
    """Resolve, check and price an experiment. It calls no model. Raises `BadInput`."""
    made = make_plan(_experiment(words))
    forecast = preview(made)
    return Preview(made.experiment, forecast, [*made.warnings, *forecast.warnings], list(describe(made, forecast)))


def evaluate(*words: str | Path, progress: Progress = lambda done, total: None) -> Results:
    """Run an experiment. Raises `BadInput` before anything is spent; `result.exit_status` tells of all else."""
    with _started(words, progress) as (future, stop):
        try:
            return future.result()
        finally:
            stop.set()
            wait([future])


async def evaluate_async(*words: str | Path, progress: Progress = lambda done, total: None) -> Results:
    """`evaluate`, without blocking the caller's loop. Cancelling it ends the run in good order."""
    with _started(words, progress) as (future, stop):
        running = asyncio.wrap_future(future)
        try:
            return await asyncio.shield(running)
        finally:
            stop.set()
            await asyncio.wait([running])


def load(folder: str | Path) -> Results:
    """The results that a run left, given its folder or its result.json. Raises `BadInput`."""
    path = Path(folder).expanduser().resolve()
    return Results(**vars(read_run(path)), folder=folder_of(path))


@contextmanager
def _started(words: Sequence[str | Path], progress: Progress) -> Iterator[tuple[Future[Results], threading.Event]]:
    """A run has a thread of its own, so it needs no say over the caller's event loop or signals."""
    pool, stop = ThreadPoolExecutor(1, "dokimi"), threading.Event()
    try:
        yield pool.submit(lambda: asyncio.run(_run(words, progress, stop))), stop
    finally:
        pool.shutdown(wait=False)


async def _run(words: Sequence[str | Path], progress: Progress, stop: threading.Event) -> Results:
    _, folder = await run_experiment(_experiment(words), progress, stop.is_set)
    return load(folder)


def _experiment(words: Sequence[str | Path]) -> Experiment:
    with leaving_no_trace():
        composer = Composer(Invocation.parse(words))
        layers = composer.compose()
        if layers.get(("hydra", "mode")) == "MULTIRUN" and "hydra.mode=RUN" not in words:
            raise BadInput(composer.manifest, "this is a sweep. Run it with the command, or add hydra.mode=RUN.")
        return build(composer, layers)


def _text(blocks: Sequence[Block]) -> str:
    text = io.StringIO()
    terminal.show_blocks(blocks, Console(file=text, width=120, color_system=None, force_jupyter=False, highlight=False))
    return text.getvalue().rstrip()
