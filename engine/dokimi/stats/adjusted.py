"""Mean differences with a judge's bias taken out: its taste for length, or whatever people's scores reveal."""

import math

import numpy as np

from dokimi.core.result import Figure
from dokimi.stats.intervals import mean_interval, z_score
from dokimi.stats.sample import Floats, Ints, Sample

SPAN = (-100.0, 100.0)
FEWEST_UNITS = 6
"""Below this, no slope is fitted."""


def mean_difference(values: Floats, clusters: Ints, alpha: float, doubt: float = 0.0) -> Figure:
    """The mean of the values that are not NaN. `doubt` is the half-width of a further, independent error."""
    sample = Sample.of(values, clusters)
    if not sample.items:
        return Figure(value=None)
    mean = float(np.clip(sample.mean, *SPAN))
    low, high = mean_interval(sample, SPAN, alpha)
    low, high = mean - math.hypot(mean - low, doubt), mean + math.hypot(high - mean, doubt)
    return Figure(value=mean, ci=(max(low, SPAN[0]), min(high, SPAN[1])))


def at_equal_length(differences: Floats, longer: Floats, clusters: Ints, alpha: float = 0.05) -> Figure:
    """Where the least-squares line of the score differences on `longer`, a difference in length, crosses zero length.

    The slope's error comes from a jackknife over clusters. It counts for more the further the arms' lengths lie apart.
    """
    from scipy.special import stdtrit

    if not longer.any():
        return mean_difference(differences, clusters, alpha)
    units = np.unique(clusters, return_inverse=True)[1]
    slopes = _slopes_without_each(longer, differences, units)
    if len(slopes) < FEWEST_UNITS or np.isnan(slopes).any():
        return Figure(value=None)
    slope = float(np.polyfit(longer, differences, 1)[0])
    error = math.sqrt((len(slopes) - 1) * slopes.var())
    doubt = float(stdtrit(len(slopes) - 2, 1 - alpha / 2) * error * abs(longer.mean()))
    adjusted = differences - slope * longer
    # A line that leaves the scale has been drawn too far beyond the lengths that were seen.
    return mean_difference(adjusted, clusters, alpha, doubt) if abs(adjusted.mean()) <= SPAN[1] else Figure(value=None)


def prediction_powered(judged: Floats, scored: Floats, clusters: Ints, alpha: float = 0.05) -> Figure:
    """The mean difference that people would find, from the judge's on every item and theirs on a random sample.

    `scored` is NaN outside the sample. This is prediction-powered inference (Angelopoulos et al. 2023) with a tuned
    weight for the judge, so a useless judge leaves the people's own estimate. Two things keep it honest on a small
    sample: an item's weight is fitted without that item's cluster, and the interval allows for an unseen item.
    """
    sampled = ~np.isnan(scored)
    units = np.unique(clusters[sampled], return_inverse=True)[1]
    if sampled.all() or len(set(units)) < FEWEST_UNITS:
        return mean_difference(scored, clusters, alpha)
    ours, theirs, rest = judged[sampled], scored[sampled], 1 - sampled.mean()
    weights = np.clip(np.nan_to_num(_slopes_without_each(ours, theirs, units)), 0, 1)[units]
    rectified = theirs - weights * rest * (ours - judged[~sampled].mean())
    everything = Sample.of(judged, clusters)
    variance = np.square(everything.totals - everything.mean * everything.sizes).sum() / everything.items**2
    return mean_difference(rectified, units, alpha, z_score(alpha) * float(weights.mean()) * math.sqrt(rest * variance))


def _slopes_without_each(x: Floats, y: Floats, units: Ints) -> Floats:
    """The slope of y on x with each unit left out in turn. NaN where x no longer varies."""
    n, sx, sy, sxx, sxy = (part.sum() - np.bincount(units, part) for part in (np.ones(len(x)), x, y, x * x, x * y))
    spread = n * sxx - sx**2
    return np.asarray((n * sxy - sx * sy) / np.where(spread > 1e-9 * (1 + n * sxx), spread, np.nan))
