"""Intervals for the mean of bounded scores, which allow for items unlike any seen so far."""

import math
from statistics import NormalDist

import numpy as np

from dokimi.core.result import Interval
from dokimi.stats.sample import Sample


def z_score(p: float) -> float:
    """The distance from zero, in standard deviations, that has this two-sided chance."""
    return -NormalDist().inv_cdf(p / 2)


def mean_interval(sample: Sample, span: Interval = (0.0, 100.0), alpha: float = 0.05) -> Interval:
    """An interval for the mean of values that lie within `span`. The sample must not be empty.

    The spread seen in a small suite says nothing of the rare item that goes the other way, so each limit is found
    with one more unit placed at that end of the span. On pass/fail scores this closely follows Clopper-Pearson.
    """
    low, high = span
    mirrored = Sample(-sample.totals, sample.sizes)
    return max(low, -_upper_limit(mirrored, -low, alpha / 2)), min(high, _upper_limit(sample, high, alpha / 2))


def _upper_limit(sample: Sample, end: float, tail: float) -> float:
    """A quantile of the mean under flat Dirichlet weights on the units, from a gamma curve with its three moments."""
    from scipy.special import gammainccinv, gammaincinv

    totals, sizes = np.append(sample.totals, end * sample.typical_size), np.append(sample.sizes, sample.typical_size)
    units, centre = len(sizes), float(totals.sum() / sizes.sum())
    residuals = (totals - centre * sizes) / sizes.mean()
    squares = np.square(residuals)
    spread = math.sqrt(squares.mean() / (units + 1))
    if spread < 1e-9:
        return end
    skew = 2 * float((squares * residuals).mean()) / ((units + 1) * (units + 2)) / spread**3
    if abs(skew) < 1e-4:
        return centre + spread * z_score(2 * tail)
    shape = 4 / skew**2
    quantile = float((gammainccinv if skew > 0 else gammaincinv)(shape, tail))
    return centre + spread * (quantile - shape) * skew / 2


def delta_interval(sample: Sample, limit: float, *, p: float, level: float, significant: bool) -> Interval:
    """The interval for a mean difference within ±`limit`. It leaves out zero exactly when the test is significant.

    The test has the last word on the side that faces zero. Its own limit is the delta less z(level) standard errors,
    with the standard error that its p-value implies, and so it crosses zero just where p crosses the level.
    """
    low, high = mean_interval(sample, (-limit, limit), level)
    delta = abs(sample.mean)
    near, far = (low, high) if sample.mean >= 0 else (-high, -low)
    tested = delta * (1 - z_score(level) / z_score(p)) if p < 1 else -limit
    if significant:
        near = max(near, tested, delta / 1000)
    elif near > 0:
        near = max(-limit, min(tested, 0.0))
    return (near, far) if sample.mean >= 0 else (-far, -near)
