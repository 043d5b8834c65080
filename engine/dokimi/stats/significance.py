"""Two-sided tests of paired differences. The sign-flip test decides; the others are reported beside it."""

import math

import numpy as np

from dokimi.stats.sample import Floats, settled

SMALLEST_P = 1e-300
_WORK = 2**20
"""Terms squared times grid steps: about a millisecond of counting."""
_FEWEST_COUNTED, _MOST_COUNTED, _FINEST_GRID = 50, 500, 4096
_DENOMINATOR = 720720 * 25
"""A multiple of 1 to 16 and of 100, so that means over trials and scores with two decimals become whole numbers."""


def sign_flip(differences: Floats) -> float:
    """The share of all sign patterns whose sum lies at least as far from zero as the observed one.

    The patterns are counted by convolution instead of sampled, so p has no sampling noise and no floor. Sizes with no
    common step are rounded to a fine grid, which keeps the test exact: rounding does not look at signs. On a large
    suite the largest terms are counted, and the sum of the many smaller ones is taken as normal.
    """
    terms = np.sort(differences[differences != 0])
    if abs(terms.sum()) < 1e-9:
        return 1.0
    terms = terms[np.argsort(-np.abs(terms), kind="stable")]
    largest = abs(terms[0])
    common = float(np.gcd.reduce(np.rint(np.abs(terms) * _DENOMINATOR).astype(np.int64))) / _DENOMINATOR
    step = max(common, largest / min(_FINEST_GRID, _WORK // min(len(terms), _FEWEST_COUNTED) ** 2))
    counted = min(_MOST_COUNTED, max(_FEWEST_COUNTED, math.isqrt(int(_WORK * step / largest))))
    head, rest = np.rint(terms[:counted] / step), terms[counted:] / step

    chances = _sum_chances(np.abs(head))
    sums = 2 * np.arange(len(chances)) - (len(chances) - 1)
    observed = abs(head.sum() + rest.sum())
    if len(rest):
        from scipy.special import ndtr

        continuity = common / step
        chances = chances * ndtr((sums - observed + continuity) / math.sqrt(np.square(rest).sum()))
    else:
        chances = chances[sums >= observed]
    return min(1.0, max(SMALLEST_P, 2 * float(chances.sum())))


def _sum_chances(sizes: Floats) -> Floats:
    """The chance of each total, from 0 up, when a coin decides whether each whole number counts."""
    ways = np.zeros(int(sizes.sum()) + 1)
    ways[0], reach = 1.0, 1
    for size in np.sort(sizes).astype(int).tolist():
        ways[size : size + reach] += ways[:reach]
        reach += size
    return np.ldexp(ways, -len(sizes))


def d_z(differences: Floats) -> float | None:
    """Cohen's d_z: the mean difference in standard deviations. None where the differences do not vary."""
    if len(differences) < 2 or np.ptp(differences) < 1e-9:
        return None
    return float(differences.mean() / differences.std(ddof=1))


def paired_t(differences: Floats) -> float | None:
    """None where the differences do not vary."""
    from scipy.special import stdtr

    effect, n = d_z(differences), len(differences)
    return None if effect is None else max(SMALLEST_P, 2 * float(stdtr(n - 1, -abs(effect) * math.sqrt(n))))


def wilcoxon(differences: Floats) -> float | None:
    """The signed-rank test: the sign-flip test on ranks. Zeros are dropped and equal sizes share their mean rank."""
    terms = differences[settled(differences) != 0]
    if not len(terms):
        return None
    _, group, counts = np.unique(np.abs(terms).round(9), return_inverse=True, return_counts=True)
    return sign_flip(np.sign(terms) * (np.cumsum(counts) - (counts - 1) / 2)[group])
