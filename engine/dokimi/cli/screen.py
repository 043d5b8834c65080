"""Results go to standard output; progress and notices go to standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console

from dokimi.config.sources import shown
from dokimi.core.result import Run
from dokimi.report import numbers, terminal
from dokimi.report.blocks import Block

LOG_SECONDS = 10


def console() -> Console:
    return Console(highlight=False)


def show(blocks: Iterable[Block]) -> None:
    terminal.show_blocks(blocks, console())


def say(text: object) -> None:
    console().print(terminal.plain(text), soft_wrap=True)


def spent(calls: int, cost_usd: float | None) -> None:
    say(f"Spent: {numbers.counted(calls, 'call')}, cost {numbers.dollars(cost_usd)}")


def show_run(run: Run, folder: Path) -> None:
    terminal.show(run, console())
    say(f"\nReport: {shown(folder / 'report.html')}")


class _Notices(logging.Handler):
    def __init__(self, errors: Console) -> None:
        super().__init__()
        self._errors = errors

    def emit(self, record: logging.LogRecord) -> None:
        self._errors.print(terminal.plain(record.getMessage(), "dim"), soft_wrap=True)


@contextmanager
def progress() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and a line every few seconds in a log. The engine's notices appear above it."""
    errors = Console(stderr=True, highlight=False)
    log, handler = logging.getLogger("dokimi"), _Notices(errors)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        if errors.is_terminal:
            with _bar(errors) as update:
                yield update
        else:
            yield _lines()
    finally:
        log.removeHandler(handler)


@contextmanager
def _bar(errors: Console) -> Iterator[Callable[[int, int], None]]:
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    columns = ("cells", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "left", TimeRemainingColumn())
    with Progress(*columns, console=errors, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _lines() -> Callable[[int, int], None]:
    due = 0.0

    def update(done: int, total: int) -> None:
        nonlocal due
        if done < total and time.monotonic() >= due:
            due = time.monotonic() + LOG_SECONDS
            print(f"{done:,} of {total:,} cells done", file=sys.stderr, flush=True)

    return update
