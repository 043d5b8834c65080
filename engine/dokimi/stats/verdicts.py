"""From per-item differences to verdicts, for any contrast: two arms, an interaction, a category, an interim look."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dokimi.core.result import Comparison, Interval, Verdict
from dokimi.stats.corrections import Corrected, Correction, correct
from dokimi.stats.intervals import delta_interval, mean_interval, z_score
from dokimi.stats.looks import Look
from dokimi.stats.sample import Floats, Ints, Sample, settled
from dokimi.stats.significance import d_z, paired_t, sign_flip, wilcoxon

MOST_LOST = 0.1
"""The share of its pairs that a comparison may lose and still get a verdict."""
FEWEST_UNITS = 6
"""Below this, no outcome reaches p < 0.05 in a sign-flip test."""
_POWER_Z = 0.8416
"""The normal quantile for the 80% chance with which `items_needed` should settle a comparison."""


@dataclass(frozen=True)
class Contrast:
    """The differences that one comparison rests on. Every array has one entry per item."""

    differences: Floats
    """NaN where the item has no pair."""
    fillings: tuple[Floats, Floats] | None = None
    """The lowest and the highest differences that the missing cells allow. None where no cell is missing."""
    clusters: Ints | None = None
    limit: float = 100.0
    """No difference can lie further from zero: 100 for two arms, 200 for an interaction."""
    lost_share: float = 0.0
    """The share of pairs lost, where single trials count too. Items with no pair count in any case."""
    unsure_share: float = 0.0
    """The share of pairs that tie only because the judge could not tell."""
    reached_share: float = 1.0
    """The share of items on which the model saw the artifact. Of several artifacts, the least seen."""
    look: Look = Look()
    """Where a sequential run stands. The p-value and the interval allow for all its planned looks."""
    group: str | None = None
    arm: str = ""
    against: str = ""
    model: str = ""
    arm_mean: float | None = None
    against_mean: float | None = None


class _Finding(NamedTuple):
    verdict: Verdict
    ci: Interval


def describe(contrast: Contrast) -> Comparison:
    """The delta and the counts, with no inference: all that a census needs."""
    paired = _paired(contrast)
    fillings = contrast.fillings
    return Comparison(
        arm=contrast.arm,
        against=contrast.against,
        model=contrast.model,
        group=contrast.group,
        n=len(paired),
        lost=len(contrast.differences) - len(paired),
        lost_share=contrast.lost_share,
        unsure_share=contrast.unsure_share,
        reached_share=contrast.reached_share,
        arm_mean=contrast.arm_mean,
        against_mean=contrast.against_mean,
        delta=float(paired.mean()) if len(paired) else None,
        ci=None,
        p=None,
        p_adjusted=None,
        verdict=None,
        bounds=(float(fillings[0].mean()), float(fillings[1].mean())) if fillings else None,
        wins=int(np.sum(paired > 0)),
        losses=int(np.sum(paired < 0)),
        ties=int(np.sum(paired == 0)),
    )


def decide(
    family: Sequence[Contrast], *, alpha: float = 0.05, margin: float = 5.0, correction: Correction = "holm"
) -> list[Comparison]:
    """A verdict for each contrast, corrected as one family. One with no pairs still counts towards the correction."""
    samples = [Sample.of(contrast.differences, contrast.clusters) for contrast in family]
    single_looks = [sign_flip(sample.totals) for sample in samples]
    p_values = [contrast.look.allow_for(p) for contrast, p in zip(family, single_looks, strict=True)]
    corrections = correct(p_values, alpha, correction)

    def find(sample: Sample, contrast: Contrast, p: float, corrected: Corrected) -> _Finding:
        level = contrast.look.level(corrected.level)
        ci = delta_interval(sample, contrast.limit, p=p, level=level, significant=corrected.p_adjusted <= alpha)
        return _Finding(read_interval(ci, margin), ci)

    def find_if(index: int, filling: Floats) -> _Finding:
        sample = Sample.of(filling, family[index].clusters)
        p = sign_flip(sample.totals)
        changed = [*p_values[:index], family[index].look.allow_for(p), *p_values[index + 1 :]]
        return find(sample, family[index], p, correct(changed, alpha, correction)[index])

    def conclude(index: int) -> Comparison:
        contrast, sample, p, corrected = family[index], samples[index], p_values[index], corrections[index]
        result = describe(contrast)
        too_few = result.lost > MOST_LOST * (result.n + result.lost) or contrast.lost_share > MOST_LOST + 1e-12
        if not result.n:
            result.verdict = "incomplete" if too_few else "inconclusive"
            return result
        verdict, result.ci = find(sample, contrast, single_looks[index], corrected)
        filled = [find_if(index, each) for each in contrast.fillings or ()]
        if filled:
            result.ci_bounds = min(result.ci[0], filled[0].ci[0]), max(result.ci[1], filled[1].ci[1])
        if too_few or (verdict != "inconclusive" and any(each.verdict != verdict for each in filled)):
            verdict = "incomplete"
        unseen = too_little_seen(contrast.reached_share, margin) or nothing_scored(result)
        if verdict == "inconclusive" and not unseen:
            result.items_needed = items_needed(sample, contrast.limit, margin, corrected.level)
        if verdict == "no_effect" and (unseen or contrast.unsure_share > MOST_LOST):
            verdict = "inconclusive"
        result.verdict, result.p, result.p_adjusted = verdict, p, corrected.p_adjusted
        means = sample.totals / sample.sizes
        result.p_t, result.p_wilcoxon, result.d_z = paired_t(means), wilcoxon(means), d_z(_paired(contrast))
        return result

    return [conclude(index) for index in range(len(family))]


def too_little_seen(reached_share: float, margin: float) -> bool:
    """Whether even perfect content would have stayed within the margin, so that a tie says nothing about it."""
    return reached_share < 1 and 100 * reached_share <= margin + 1e-9


def nothing_scored(comparison: Comparison) -> bool:
    """Two arms at zero tie whatever the artifact is worth: a broken grader gives just that."""
    return comparison.arm_mean == comparison.against_mean == 0


def may_stop(
    family: Sequence[Contrast], *, alpha: float = 0.05, margin: float = 5.0, correction: Correction = "holm"
) -> bool:
    """Whether every contrast helps, hurts or shows no effect at its look.

    The test takes a steady small gain as proof within a few items, before any rare large loss has come up. So a
    stop also waits until the direction survives one more item at the far end of the scale.
    """
    for contrast, result in zip(family, decide(family, alpha=alpha, margin=margin, correction=correction), strict=True):
        if result.verdict in ("inconclusive", "incomplete"):
            return False
        sample = Sample.of(contrast.differences, contrast.clusters)
        low, high = mean_interval(sample, (-contrast.limit, contrast.limit), alpha)
        if result.verdict != "no_effect" and low <= 0 <= high:
            return False
    return True


def items_needed(sample: Sample, limit: float, margin: float, level: float) -> int:
    """About how many items like these would show the effect, or show that it lies within the margin."""
    n, delta, z = sample.items, abs(sample.mean), z_score(level) + _POWER_Z
    routes = []
    if delta > 1e-9:
        routes.append(z**2 * np.square(sample.totals).sum() / n / delta**2)
    if (room := margin - delta) > 0:
        variance = np.square(sample.totals - sample.mean * sample.sizes).sum() / n
        unseen = math.log(2 / level) * sample.typical_size * (limit - delta) / room
        routes.append(z**2 * variance / room**2 + unseen)
    return max(n + 1, math.ceil(min(routes, default=0)))


def _paired(contrast: Contrast) -> Floats:
    return settled(contrast.differences[~np.isnan(contrast.differences)])


def read_interval(ci: Interval, margin: float) -> Verdict:
    low, high = ci
    if -margin <= low and high <= margin:
        return "no_effect"
    return "helps" if low > 0 else "hurts" if high < 0 else "inconclusive"
