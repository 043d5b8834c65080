"""Planned looks at a growing sample, which share one alpha between them (Lan and DeMets's alpha spending)."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from dokimi.core.result import Looks
from dokimi.stats.intervals import z_score
from dokimi.stats.sample import Floats
from dokimi.stats.significance import SMALLEST_P

MOST_EVEN_LOOKS, SHORTEST_STEP, SMALLEST_LOOK, SMALLEST_EXTRA_LOOK = 10, 10, 20, 100
_SPENDING_POWER = 4
"""By a share t of the units, alpha * t**4 is spent. Lower powers stop sooner, and lose more power at the end."""
_ALPHAS = np.array([1e-9, 1e-6, 1e-4, 1e-3, 0.004, 0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 0.999])
_GRID = 120


def plan_looks(units: int) -> tuple[int, ...]:
    """How many units each look sees: even steps, and on a large suite some halvings of the first."""
    steps = max(1, min(MOST_EVEN_LOOKS, units // SHORTEST_STEP))
    sizes = [size for step in range(1, steps) if (size := units * step // steps) >= SMALLEST_LOOK] + [units]
    while sizes[0] // 2 >= SMALLEST_EXTRA_LOOK:
        sizes.insert(0, sizes[0] // 2)
    return tuple(sizes)


@dataclass(frozen=True)
class Look:
    """One of a run's planned looks. The default is the only look of a run that never stops early."""

    sizes: tuple[int, ...] = (1,)
    number: int = 1
    """Counted from 1."""

    @property
    def last(self) -> bool:
        return self.number == len(self.sizes)

    def level(self, alpha: float) -> float:
        """What this look's own p-value is held against, where all the looks together may err with chance `alpha`."""
        if len(self.sizes) == 1:
            return alpha
        alphas, levels = _curves(self.sizes)
        return math.exp(np.interp(math.log(alpha), alphas, levels[:, self.number - 1]))

    def allow_for(self, p: float) -> float:
        """The repeated p-value, which is the inverse of `level`: the least alpha at which this look rejects."""
        if len(self.sizes) == 1:
            return p
        alphas, levels = _curves(self.sizes)
        return math.exp(np.interp(math.log(p), levels[:, self.number - 1], alphas, right=0.0))


def look_of(looks: Looks | None) -> Look:
    return Look(tuple(looks.sizes), looks.taken) if looks else Look()


@cache
def _curves(sizes: tuple[int, ...]) -> tuple[Floats, Floats]:
    """The logarithms of some alphas, and of each look's level for each. Far out, a look's level is what it spends."""
    shares = np.array(sizes) / sizes[-1]
    spent = np.diff(shares**_SPENDING_POWER, prepend=0.0)
    levels = np.log([_levels(shares, alpha * spent) for alpha in _ALPHAS])
    return np.log([SMALLEST_P, *_ALPHAS]), np.vstack([math.log(SMALLEST_P) + np.log(spent), levels])


def _levels(shares: Floats, spent: Floats) -> list[float]:
    """Each look's level, such that a walk with no drift first crosses there with the chance that the look spends.

    The walks that have not crossed yet are carried from look to look as weights on a grid.
    """
    from scipy.special import ndtr

    nodes, widths = _quadrature()
    places, weights, levels = np.zeros(1), np.ones(1), []
    for share, step, chance in zip(shares, np.sqrt(np.diff(shares, prepend=0.0)), spent, strict=True):
        low, high = 0.0, z_score(chance) * math.sqrt(share)
        for _ in range(24):
            middle = (low + high) / 2
            low, high = (middle, high) if 2 * weights @ ndtr((places - middle) / step) > chance else (low, middle)
        levels.append(2 * float(ndtr(-high / math.sqrt(share))))
        moves = np.exp(-np.square((nodes[:, None] * high - places) / step) / 2) / (step * math.sqrt(2 * math.pi))
        places, weights = nodes * high, (moves * weights).sum(axis=1) * widths * high
    return levels


@cache
def _quadrature() -> tuple[Floats, Floats]:
    """Simpson's rule from -1 to 1."""
    widths = np.where(np.arange(_GRID + 1) % 2, 4.0, 2.0)
    widths[[0, -1]] = 1
    return np.linspace(-1.0, 1.0, _GRID + 1), widths * 2 / (3 * _GRID)
