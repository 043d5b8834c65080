"""One value per item, and which items stand or fall together."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def settled(values: Floats) -> Floats:
    """Without the dust of floating-point sums, which would turn a tie into a win."""
    return np.where(np.abs(values) < 1e-9, 0.0, values)


@dataclass(frozen=True)
class Sample:
    """The independent units: each cluster's total and size. An item outside any cluster is a unit of size one."""

    totals: Floats
    sizes: Floats

    @classmethod
    def of(cls, values: Floats, clusters: Ints | None = None) -> Sample:
        """`clusters` numbers each item's cluster from 0. An item whose value is NaN is left out."""
        known = ~np.isnan(values)
        units = (np.arange(len(values)) if clusters is None else clusters)[known]
        totals, sizes = np.bincount(units, settled(values[known])).astype(float), np.bincount(units).astype(float)
        return cls(settled(totals[sizes > 0]), sizes[sizes > 0])

    @property
    def items(self) -> int:
        return int(self.sizes.sum())

    @property
    def mean(self) -> float:
        return float(self.totals.sum() / self.sizes.sum())

    @property
    def typical_size(self) -> float:
        """The size of the unit that an item taken at random belongs to."""
        return float(np.square(self.sizes).sum() / self.sizes.sum())
