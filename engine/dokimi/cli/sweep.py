"""`dokimi -m`."""

from collections.abc import Callable
from pathlib import Path

from dokimi.cli import screen
from dokimi.config.compose import Invocation
from dokimi.config.grid import Grid
from dokimi.config.sources import shown
from dokimi.report.blocks import Heading
from dokimi.report.sweep import describe
from dokimi.studies.sweep import run_sweep


def sweep(invocation: Invocation, left: Callable[[Path], None]) -> int:
    summary, folder = run_sweep(Grid.of(invocation), screen.progress)
    screen.show([Heading(summary.name), *describe(summary)])
    screen.say(f"\nSummary: {shown(folder / 'summary.html')}")
    left(folder / "summary.json")
    return summary.exit_status
