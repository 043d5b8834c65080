"""How often an interval holds the true lift under a biased judge: the table of docs/judges.md.

A world draws each item's difference between two arms twice: as people would score it, and as the judge does.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.simulations import table
from dokimi.stats.adjusted import mean_difference, prediction_powered
from dokimi.stats.sample import Floats

World = Callable[[Generator], tuple[Floats, Floats]]
ITEMS, LIFT = 600, 5.0
SIZES = (10, 20, 50, 100, 200)


def generous(rng: Generator) -> tuple[Floats, Floats]:
    """The judge follows people, with noise, and gives the arm 10 points too many."""
    truth = rng.normal(LIFT, 25, ITEMS).clip(-100, 100)
    return truth, (truth + rng.normal(10, 10, ITEMS)).clip(-100, 100)


def pass_fail(rng: Generator) -> tuple[Floats, Floats]:
    """The judge passes a fifth of the arm's wrong answers, and is otherwise right."""
    control, arm = rng.random(ITEMS) < 0.5, rng.random(ITEMS) < 0.5 + LIFT / 100
    return 100.0 * arm - 100.0 * control, 100.0 * (arm | (rng.random(ITEMS) < 0.2)) - 100.0 * control


def blind_spot(rng: Generator) -> tuple[Floats, Floats]:
    """One of the arm's answers in ten is 70 points worse than the judge thinks, so a small sample may show none."""
    seen = rng.normal(LIFT + 7, 12, ITEMS)
    return (seen - 70 * (rng.random(ITEMS) < 0.1)).clip(-100, 100), seen


def useless(rng: Generator) -> tuple[Floats, Floats]:
    """The judge's scores have nothing to do with people's."""
    return rng.normal(LIFT, 25, ITEMS).clip(-100, 100), rng.normal(LIFT + 10, 20, ITEMS).clip(-100, 100)


WORLDS: tuple[World, ...] = (generous, pass_fail, blind_spot, useless)


class Outcome(NamedTuple):
    coverage: float
    width: float


def simulate(world: World, size: int, runs: int) -> dict[str, Outcome]:
    rng, items = np.random.default_rng([size, *world.__name__.encode()]), np.arange(ITEMS)
    intervals = []
    for _ in range(runs):
        truth, judged = world(rng)
        scored = np.where(items < size, truth, np.nan)
        alone = [mean_difference(values, items, 0.05) for values in (judged, scored)]
        intervals.append([figure.ci for figure in (*alone, prediction_powered(judged, scored, items))])
    return {
        name: Outcome(float(np.mean((low <= LIFT) & (high >= LIFT))), float(np.mean(high - low)))
        for name, (low, high) in zip(("judge", "people", "corrected"), np.transpose(intervals, (1, 2, 0)), strict=True)
    }


def main(runs: int = 2000) -> None:
    rows = {}
    for world in WORLDS:
        found = [simulate(world, size, runs) for size in SIZES]
        cells = [f"{f['corrected'].coverage:.1%} ({f['corrected'].width:.0f}, {f['people'].width:.0f})" for f in found]
        rows[f"`{world.__name__}`"] = [f"{found[0]['judge'].coverage:.1%}", *cells]
    table("World", ["Judge alone", *(f"{size} scored" for size in SIZES)], rows)
