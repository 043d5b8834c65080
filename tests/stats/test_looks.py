"""Sequential stopping and planning, with the simulations of benchmarks/simulations/verdicts.py at fewer runs."""

import numpy as np
import pytest
from scipy.special import ndtr

from benchmarks.simulations import verdicts as sim
from dokimi.stats.looks import Look, plan_looks
from dokimi.stats.power import Noise
from dokimi.stats.verdicts import Contrast, decide, may_stop


def within_chance_of(rate, runs):
    return rate + 2.6 * (rate * (1 - rate) / runs) ** 0.5


@pytest.mark.parametrize(
    ("units", "sizes"),
    [(1, (1,)), (29, (29,)), (30, (20, 30)), (55, (22, 33, 44, 55)), (300, tuple(range(30, 301, 30)))],
)
def test_the_looks(units, sizes):
    assert plan_looks(units) == sizes


@pytest.mark.parametrize("units", [45, 300, 100_000])
@pytest.mark.parametrize("alpha", [0.05, 0.05 / 3, 0.002])
def test_random_walks_cross_the_levels_as_often_as_the_looks_spend(units, alpha):
    sizes, runs = plan_looks(units), 200_000
    walks = (np.random.default_rng(0).normal(size=(runs, len(sizes))) * np.sqrt(np.diff(sizes, prepend=0))).cumsum(1)
    looks = [Look(sizes, number) for number in range(1, len(sizes) + 1)]
    crossed = np.logical_or.accumulate(2 * ndtr(-abs(walks) / np.sqrt(sizes)) <= [k.level(alpha) for k in looks], 1)
    spent = alpha * (np.array(sizes) / units) ** 4
    assert np.all(abs(crossed.mean(axis=0) - spent) <= 3.5 * np.sqrt(spent / runs) + 1 / runs)
    assert [look.allow_for(look.level(alpha)) for look in looks] == pytest.approx([alpha] * len(looks))


def test_a_lift_of_9_5_points_takes_at_most_45_percent_of_the_calls():
    stopped = sim.stop_early(sim.wide, 300, 9.5, 200)
    assert stopped.calls <= 0.45
    assert stopped.rates("helps") == (1, 1)
    assert sim.coverage(stopped.first, 9.5) >= 0.95


def test_power_is_within_3_points_of_the_full_run_where_the_looks_cost_most():
    early, full = sim.stop_early(sim.wide, 300, 3.0, 500).rates("helps")
    assert 0.45 < full < 0.65
    assert early >= full - 0.03


@pytest.mark.parametrize(("n", "arms", "runs"), [(300, 1, 400), (50, 3, 200)])
def test_false_effects_across_looks(n, arms, runs):
    assert sim.stop_early(sim.wide, n, 0.0, runs, arms).rates("helps", "hurts")[0] <= within_chance_of(0.05, runs)


def test_no_effect_stops_early_and_keeps_its_error_rate():
    assert sim.stop_early(sim.normal, 1000, 0.0, 50).calls < 0.5
    assert sim.stop_early(sim.normal, 1000, sim.MARGIN, 300).rates("no_effect")[0] <= 0.025


def test_a_steady_small_gain_does_not_stop_before_a_rare_loss_could_show():
    sizes = plan_looks(100)
    first, later = (Contrast(np.full(sizes[k], 10.0), look=Look(sizes, k + 1)) for k in (0, 3))
    assert decide([first])[0].verdict == "helps"
    assert not may_stop([first]) and may_stop([later])


def test_every_arm_must_be_settled():
    look = Look(plan_looks(300), 2)
    clear, open_ = (Contrast(np.resize(values, 60), look=look) for values in ([100.0, 0], [100.0, -100]))
    assert may_stop([clear]) and not may_stop([clear, open_])


def test_millers_example():
    assert Noise(100**2 / 9, 0).items(3, 1, 0.05, 0.8) == pytest.approx(969, rel=0.01)


@pytest.mark.parametrize("world", [sim.pass_fail, sim.rare_wins, sim.skewed, sim.wide], ids=lambda w: w.__name__)
def test_the_items_that_a_plan_asks_for_give_the_power(world):
    assert 0.76 <= sim.planned_power(world, 10.0, 600)[1] <= 0.95


def test_repeats_tell_trial_noise_from_the_spread_between_items():
    rng = np.random.default_rng(0)
    noise = Noise.measured(rng.normal(0, 10, (4000, 1)) + rng.normal(0, 30, (4000, 3)), None, 0)
    assert (noise.between, noise.within) == pytest.approx((100, 900), rel=0.15)
    assert noise.smallest_effect(noise.items(5, 4, 0.05, 0.8), 4, 0.05, 0.8) == pytest.approx(5, abs=0.05)
    assert noise.smallest_effect(5, 100, 0.05, 0.8) is None


def test_trials_buy_nothing_where_every_trial_gives_the_same_score():
    steady = Noise.measured(np.zeros((200, 2)), None, 100)
    assert steady.items(10, 5, 0.05, 0.8) == steady.items(10, 1, 0.05, 0.8) > 90
