"""Corrections for several comparisons, for p-values and intervals alike."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

Correction = Literal["holm", "bh"]


class Corrected(NamedTuple):
    p_adjusted: float
    level: float
    """What the raw p-value was held against. The interval is built at this level."""


def correct(p_values: Sequence[float], alpha: float, correction: Correction) -> list[Corrected]:
    """Holm's step-down or Benjamini and Hochberg's step-up, in the order given. Equal p-values are treated equally."""
    ordered, m = np.sort(p_values), len(p_values)
    ranks = np.searchsorted(ordered, p_values)
    if correction == "holm":
        adjusted = np.maximum.accumulate(ordered * np.arange(m, 0, -1))
        # Holm stops at the first p-value that fails, so its threshold holds for all the later ones.
        levels = alpha / (m - np.minimum(ranks, np.sum(adjusted <= alpha)))
    else:
        adjusted = np.minimum.accumulate((ordered * (m / np.arange(1, m + 1)))[::-1])[::-1]
        levels = np.full(m, alpha * max(1, int(np.sum(adjusted <= alpha)))) / m
    return [Corrected(min(1.0, float(p)), float(level)) for p, level in zip(adjusted[ranks], levels, strict=True)]
