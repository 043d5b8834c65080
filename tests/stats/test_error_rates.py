"""The simulations of benchmarks/simulations/verdicts.py, with fewer runs."""

import numpy as np
import pytest

from benchmarks.simulations import verdicts as sim
from dokimi.stats.verdicts import Contrast, decide

RUNS = 400


def at_most_5_percent(rate, runs):
    """An exact test errs 5% of the time, so a simulation of it lands within chance of 5%, on either side."""
    return rate <= 0.05 + 2.6 * (0.05 * 0.95 / runs) ** 0.5


@pytest.mark.parametrize("world", sim.WORLDS, ids=lambda world: world.__name__)
def test_error_rates_from_5_to_500_items(world):
    false_effects = []
    for n in sim.SIZES:
        results = {lift: sim.simulate(world, n, lift, RUNS) for lift in (0.0, sim.MARGIN, sim.LARGE)}
        false_effects.append(sim.share(results[0], "helps", "hurts"))
        assert at_most_5_percent(false_effects[-1], RUNS), n
        assert sim.share(results[sim.MARGIN], "no_effect") <= 0.05, n
        for lift, each in results.items():
            assert sim.coverage(each, lift) >= 0.92, (n, lift)
            assert all(result.ci[0] < result.ci[1] for result in each), (n, lift)
    assert at_most_5_percent(np.mean(false_effects), RUNS * len(sim.SIZES))


@pytest.mark.parametrize("n", [60, 70, 72, 80, 110, 150])
def test_rare_wins_worth_the_margin_are_not_no_effect_where_that_verdict_first_becomes_possible(n):
    assert sim.share(sim.simulate(sim.rare_wins, n, sim.MARGIN, 3000), "no_effect") <= 0.05


@pytest.mark.parametrize("n", [30, 100, 500])
def test_power_is_within_3_points_of_the_t_test(n):
    ours, theirs = sim.power(n, 400)
    assert 0.45 < theirs < 0.7
    assert ours >= theirs - 0.03


def test_rare_large_losses_fool_a_small_suite_and_not_a_large_one():
    assert sim.share(sim.simulate(sim.rare_losses, 10, 0.0, 2000), "helps") == pytest.approx(0.9**10, abs=0.03)
    assert sim.share(sim.simulate(sim.rare_losses, 500, 0.0, 2000), "helps") <= 0.05


def test_unequal_clusters_keep_the_error_rates():
    rng, runs = np.random.default_rng(0), 500
    clusters = np.repeat(np.arange(12), [1, 2, 2, 3, 3, 5, 5, 8, 8, 12, 20, 30])
    draws = [rng.normal(0, 20, 12)[clusters] + rng.normal(0, 5, len(clusters)) for _ in range(runs)]
    results = [decide([Contrast(each, clusters=clusters)])[0] for each in draws]
    assert at_most_5_percent(sim.share(results, "helps", "hurts"), runs)
    assert sim.coverage(results, 0) >= 0.92


def test_holm_holds_across_arms_that_share_a_baseline():
    rng, runs = np.random.default_rng(0), 300
    wrong = 0
    for baseline, *arms in rng.normal(50, 12, (runs, 5, 20)):
        wrong += any(each.verdict != "inconclusive" for each in decide([Contrast(arm - baseline) for arm in arms]))
    assert at_most_5_percent(wrong / runs, runs)
