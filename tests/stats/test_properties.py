"""What must hold for any scores, beside the agreement of verdict, p and interval in test_verdicts.py."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dokimi.stats.adjusted import at_equal_length, prediction_powered
from dokimi.stats.corrections import correct
from dokimi.stats.intervals import mean_interval
from dokimi.stats.power import Noise
from dokimi.stats.sample import Sample
from dokimi.stats.significance import paired_t, sign_flip, wilcoxon
from dokimi.stats.verdicts import Contrast, decide
from support.mutations import fuzz

DIFFERENCE = st.sampled_from([-100.0, 0.0, 100.0, 100 / 3]) | st.floats(-100, 100)
DIFFERENCES = st.lists(DIFFERENCE, min_size=1, max_size=40).map(np.array)
MIRRORED = {"helps": "hurts", "hurts": "helps"}


@fuzz(50)
@given(DIFFERENCES)
def test_swapping_the_arms_mirrors_the_result(values):
    (one,), (other,) = decide([Contrast(values)]), decide([Contrast(-values[::-1])])
    assert other.verdict == MIRRORED.get(one.verdict, one.verdict)
    assert other.p == pytest.approx(one.p, rel=0.01)
    assert other.ci == pytest.approx((-one.ci[1], -one.ci[0]), abs=0.05)


@fuzz(50)
@given(DIFFERENCES, st.integers(2, 5))
def test_copies_within_a_cluster_add_no_evidence(values, copies):
    clusters = np.repeat(np.arange(len(values)), copies)
    (one,), (other,) = decide([Contrast(values)]), decide([Contrast(np.repeat(values, copies), clusters=clusters)])
    assert other.p == pytest.approx(one.p, rel=0.02)
    assert other.ci == pytest.approx(one.ci, abs=0.5)


@fuzz(50)
@given(DIFFERENCES)
def test_p_values_are_chances_and_no_smaller_than_the_signs_allow(values):
    for p in (sign_flip(values), wilcoxon(values)):
        assert p is None or 2.0 ** -np.count_nonzero(values) <= p <= 1
    assert 0 < (paired_t(values) or 1) <= 1


@fuzz(50)
@given(DIFFERENCES.map(np.abs))
def test_a_surer_interval_holds_the_less_sure_one_and_the_mean(scores):
    sample = Sample.of(scores)
    (low, high), (lower, higher) = mean_interval(sample, alpha=0.05), mean_interval(sample, alpha=0.01)
    ends = [0, lower, low, sample.mean, high, higher, 100]
    assert min(np.diff(ends)) > -1e-6 and low < high


@fuzz(50)
@given(st.lists(st.floats(1e-300, 1), min_size=1, max_size=8))
def test_corrections_keep_the_order_and_lie_between_none_and_bonferroni(ps):
    holm, bh = (np.array([one.p_adjusted for one in correct(ps, 0.05, name)]) for name in ("holm", "bh"))
    assert np.diff([ps, bh, holm, np.multiply(ps, len(ps))], axis=0).min() > -1e-12
    assert all((np.diff(adjusted[np.argsort(ps)]) >= 0).all() for adjusted in (holm, bh))


@fuzz(50)
@given(st.floats(0, 100), st.sampled_from([0, 100]), st.integers(1, 10**5), st.integers(1, 20))
def test_the_smallest_effect_can_be_found_with_those_items(sd, step, items, trials):
    noise = Noise.assumed(sd, step)
    effect = noise.smallest_effect(items, trials, 0.05, 0.8)
    assert (noise.items(effect or 100, trials, 0.05, 0.8) <= items) == (effect is not None)
    assert noise.items(10, trials + 1, 0.05, 0.8) <= noise.items(10, trials, 0.05, 0.8)


@fuzz(50)
@given(st.lists(st.tuples(DIFFERENCE, DIFFERENCE, st.booleans()), min_size=1, max_size=30))
def test_an_adjusted_difference_is_unknown_or_inside_its_interval(rows):
    judged, other, sampled = map(np.array, zip(*rows, strict=True))
    clusters, scored = np.arange(len(rows)), np.where(sampled, other, np.nan)
    for figure in (at_equal_length(judged, other.round(3), clusters), prediction_powered(judged, scored, clusters)):
        assert figure.value is None or -100 <= figure.ci[0] <= figure.value <= figure.ci[1] <= 100
