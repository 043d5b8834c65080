"""How many items and trials it takes to detect an effect, and the smallest effect that a suite can detect."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from dokimi.stats.intervals import z_score
from dokimi.stats.sample import Floats, Ints, Sample

ASSUMED_SD = 45.0
"""That of pass/fail scores on which the arms disagree a fifth of the time."""


@dataclass(frozen=True)
class Noise:
    """The variance of an item's difference, in the two parts of Miller (2024): trials shrink only the second."""

    between: float
    """Items differ in their true effect. This includes what clusters add."""
    within: float
    """Of a single trial."""
    step: float = 0.0
    """100 for pass/fail scores, whose coarseness costs power."""
    cluster_size: float = 1.0

    @classmethod
    def assumed(cls, sd: float, step: float = 0.0, cluster_size: float = 1.0) -> Noise:
        """Half of the variance is trial noise, and the items of a cluster share the other half."""
        return cls(sd**2 / 2 * cluster_size, sd**2 / 2, step, cluster_size)

    @classmethod
    def measured(cls, values: Floats, clusters: Ints | None, step: float) -> Noise:
        """From a row per item and a column per trial, with NaN for gaps. With no repeats, half is taken as trial noise.

        One more unit has the assumed spread, so that a few tied items do not promise to detect anything at all.
        """
        counts, means = np.sum(~np.isnan(values), axis=1), np.nanmean(values, axis=1)
        sample = Sample.of(means, clusters)
        squares = float(np.square(sample.totals - sample.mean * sample.sizes).sum())
        total = (squares + ASSUMED_SD**2 * sample.typical_size) / sample.items
        repeats = int((counts - 1).sum())
        within = np.nansum(np.square(values - means[:, None])) / repeats if repeats else min(total, means.var()) / 2
        return cls(max(0.0, total - float(within * np.mean(1 / counts))), float(within), step, sample.typical_size)

    def sd(self, trials: int) -> float:
        return math.sqrt(self.between + self.within / trials)

    def items(self, effect: float, trials: int, level: float, chance: float) -> int:
        """The items with which the sign-flip test finds `effect` at this level, with this chance.

        That test measures the spread around zero, effect included. On pass/fail scores this is the sample size of
        McNemar's test, and a gain of so many points cannot come with less spread than its wins alone give.
        Trials shrink that spread no more than they shrink the measured one.
        """
        step, kept = (self.step / trials, (self.sd(trials) / self.sd(1)) ** 2) if self.within else (self.step, 1.0)
        variance = max(self.sd(trials) ** 2, kept * effect * (self.step - effect) * self.cluster_size)
        around_zero = variance + effect**2 * self.cluster_size
        reach = z_score(level) * math.sqrt(around_zero) + NormalDist().inv_cdf(chance) * math.sqrt(variance)
        fewest = math.ceil(math.log2(2 / level)) * self.cluster_size
        return math.ceil(max(fewest, (reach / effect) ** 2 + 2 * step / effect))

    def smallest_effect(self, items: int, trials: int, level: float, chance: float) -> float | None:
        """None where no effect at all could be detected."""
        low, high = 0.0, 100.0
        if self.items(high, trials, level, chance) > items:
            return None
        while high - low > 0.001:
            middle = (low + high) / 2
            low, high = (middle, high) if self.items(middle, trials, level, chance) > items else (low, middle)
        return high
