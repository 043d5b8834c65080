"""Each method against scipy.stats or a count by brute force."""

import itertools

import numpy as np
import pytest
from scipy import stats

from dokimi.stats.corrections import correct
from dokimi.stats.intervals import mean_interval
from dokimi.stats.sample import Sample
from dokimi.stats.significance import d_z, paired_t, sign_flip, wilcoxon


def noisy(n, seed=0):
    return np.random.default_rng(seed).normal(30 / n**0.5, 15, n)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("step", [1, 100 / 3, 100 / 7, 2.5, None])
def test_sign_flip_equals_a_count_of_every_pattern(seed, step):
    values = noisy(12, seed) if step is None else np.rint(2 * noisy(12, seed) / step) * step
    sums = np.array(list(itertools.product([1, -1], repeat=12))) @ values
    expected = np.mean(np.abs(sums) >= abs(values.sum()) - 1e-9)
    assert sign_flip(values) == pytest.approx(expected, abs=1e-12 if step else 2e-3)


@pytest.mark.parametrize(("wins", "losses"), [(6, 0), (3, 9), (140, 100), (275, 226), (540, 470), (5100, 4900)])
def test_sign_flip_on_pass_fail_is_mcnemars_exact_test(wins, losses):
    values = np.repeat([100.0, -100.0, 0.0], [wins, losses, 7])
    assert sign_flip(values) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue, rel=0.01)


@pytest.mark.parametrize("values", [noisy(60), noisy(300).round(), np.r_[[100.0] * 5, noisy(300) / 100]])
def test_sign_flip_on_a_large_suite_agrees_with_sampled_patterns(values):
    sums = np.random.default_rng(1).choice([-1.0, 1.0], (20_000, len(values))) @ values
    assert sign_flip(values) == pytest.approx(np.mean(np.abs(sums) >= abs(values.sum())), abs=0.006)


@pytest.mark.parametrize("n", [2, 7, 30, 50, 200, 3000])
def test_the_figures_beside_the_verdict_match_scipy(n):
    values = noisy(n)
    assert paired_t(values) == pytest.approx(stats.ttest_1samp(values, 0).pvalue)
    assert d_z(values) == pytest.approx(stats.ttest_1samp(values, 0).statistic / n**0.5)
    assert wilcoxon(values) == pytest.approx(stats.wilcoxon(values).pvalue, abs=1e-12 if n <= 50 else 2e-3)


@pytest.mark.parametrize("n", [9, 400])
def test_wilcoxon_with_ties_and_zeros_matches_scipy(n):
    values = (noisy(n) / 10).round() * 10
    assert wilcoxon(values) == pytest.approx(stats.wilcoxon(values).pvalue, abs=2e-3)


def test_what_is_undefined_is_none():
    for values in ([], [20.0], [20.0] * 9, [0.1 + 0.2, 0.3]):
        assert paired_t(np.array(values)) is None
        assert d_z(np.array(values)) is None
    assert wilcoxon(np.zeros(9)) is None


@pytest.mark.parametrize(("passes", "n"), [(0, 10), (10, 10), (8, 20), (1, 50), (900, 1000)])
def test_a_pass_rates_interval_is_close_to_clopper_pearson(passes, n):
    exact = stats.binomtest(passes, n).proportion_ci()
    ours = mean_interval(Sample.of(100.0 * (np.arange(n) < passes)))
    assert ours == pytest.approx((100 * exact.low, 100 * exact.high), abs=0.6)


def test_on_a_large_suite_the_interval_is_close_to_the_t_interval():
    values = noisy(2000)
    expected = tuple(stats.ttest_1samp(values, 0).confidence_interval())
    assert mean_interval(Sample.of(values), (-100, 100)) == pytest.approx(expected, abs=0.07)


def test_holm():
    adjusted, levels = zip(*correct([0.04, 0.001, 0.03, 0.9], 0.05, "holm"), strict=True)
    assert adjusted == pytest.approx([0.09, 0.004, 0.09, 0.9])
    assert levels == pytest.approx([0.05 / 3, 0.05 / 4, 0.05 / 3, 0.05 / 3])


def test_benjamini_hochberg():
    p_values = [0.04, 0.001, 0.02, 0.9, 0.02]
    adjusted, levels = zip(*correct(p_values, 0.045, "bh"), strict=True)
    assert adjusted == pytest.approx(stats.false_discovery_control(p_values))
    assert levels == pytest.approx([0.045 * 3 / 5] * 5)
