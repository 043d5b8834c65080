import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dokimi.stats.looks import Look
from dokimi.stats.verdicts import Contrast, decide


def one(differences, **options):
    return decide([Contrast(np.array(differences, dtype=float))], **options)[0]


@st.composite
def contrasts(draw):
    """Runs of equal values, which give the ties, constants and outliers that break naive methods."""
    value = st.sampled_from([-100, 0, 0, 1, 5, 20, 100, 100 / 3]) | st.floats(-100, 100)
    runs = draw(st.lists(st.tuples(value, st.integers(1, 8) | st.integers(1, 300)), min_size=1, max_size=5))
    values, scale = np.repeat(*zip(*runs, strict=True)).astype(float), draw(st.sampled_from([1, -1, 2]))
    clusters = np.sqrt(np.arange(len(values))).astype(int) if draw(st.booleans()) else None
    look = draw(st.just(Look()) | st.builds(Look, st.just((20, 40, 100, 200)), st.integers(1, 4)))
    return Contrast(values * scale, clusters=clusters, limit=100 * abs(scale), look=look)


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(
    st.lists(contrasts(), min_size=1, max_size=4),
    st.sampled_from([0.05, 0.2, 0.03125, 1e-6]),
    st.sampled_from([1, 5, 30]),
    st.sampled_from(["holm", "bh"]),
)
def test_verdict_p_and_interval_never_contradict_each_other(family, alpha, margin, correction):
    results = decide(family, alpha=alpha, margin=margin, correction=correction)
    for contrast, result in zip(family, results, strict=True):
        low, high = result.ci
        assert -contrast.limit <= low < high <= contrast.limit
        assert low - 1e-9 <= result.delta <= high + 1e-9
        assert result.delta == pytest.approx(contrast.differences.mean(), abs=1e-8)
        assert 0 < result.p <= result.p_adjusted <= 1
        assert (low > 0 or high < 0) == (result.p_adjusted <= alpha)
        if -margin <= low and high <= margin:
            assert result.verdict == "no_effect"
        elif result.p_adjusted <= alpha:
            assert result.verdict == ("helps" if result.delta > 0 else "hurts")
        else:
            assert result.verdict == "inconclusive"
            assert result.items_needed > result.n
        assert (result.items_needed is not None) == (result.verdict == "inconclusive")
    assert decide(family[::-1], alpha=alpha, margin=margin, correction=correction) == results[::-1]


def test_a_constant_lift_helps():
    result = one([20] * 20)
    assert (result.verdict, result.p, result.p_t) == ("helps", 2 / 2**20, None)


def test_six_items_are_the_fewest_that_can_decide():
    assert [one([100] * n).verdict for n in (1, 5, 6)] == ["inconclusive", "inconclusive", "helps"]
    assert one([-100] * 6).verdict == "hurts"


def test_identical_scores_show_no_effect_only_on_enough_items():
    assert [one([0] * n).verdict for n in (10, 71, 72, 300)] == ["inconclusive"] * 2 + ["no_effect"] * 2


def test_a_noisy_a_a_test_on_1000_items_is_no_effect():
    rng = np.random.default_rng(0)
    first, second = np.clip(rng.uniform(30, 95, 1000) + rng.normal(0, 15, (2, 1000)), 0, 100).round()
    assert one(first - second).verdict == "no_effect"


def test_a_significant_but_tiny_lift_is_no_effect():
    result = one([1] * 500)
    assert result.p < 1e-9
    assert result.verdict == "no_effect"


def test_the_correction_reaches_the_interval():
    lifted = Contrast(np.array([100.0] * 7 + [0] * 13))
    alone, among = decide([lifted])[0], decide([lifted] + [Contrast(np.zeros(20))] * 3)[0]
    assert (alone.verdict, among.verdict) == ("helps", "inconclusive")
    assert among.p_adjusted == 4 * alone.p
    assert among.ci[0] < 0 < alone.ci[0] < alone.ci[1] < among.ci[1]


@pytest.mark.parametrize("pattern", [[0], [100], [100, 0, 0], [100, 100, -100, 0], [10, -10], [12, -8], [25, -15]])
def test_the_items_needed_would_settle_it_and_a_quarter_of_them_would_not(pattern):
    needed = one(pattern).items_needed
    assert one(np.resize(pattern, needed)).verdict != "inconclusive"
    assert one(np.resize(pattern, needed // 4)).verdict == "inconclusive"


def test_two_arms_at_zero_are_no_evidence_of_no_effect():
    ties = [Contrast(np.zeros(200), arm_mean=mean, against_mean=mean) for mean in (0, 40, None)]
    assert [(tie.verdict, tie.items_needed) for tie in decide(ties)] == [
        ("inconclusive", None),
        *[("no_effect", None)] * 2,
    ]
