"""How often the verdicts are wrong on simulated scores: the tables of docs/statistics.md, stopping.md and power.md.

A world draws each item's difference between two arms. Its true mean is `lift`, and with no lift the arms are
interchangeable.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.simulations import table
from dokimi.core.result import Comparison
from dokimi.stats.looks import Look, plan_looks
from dokimi.stats.power import Noise
from dokimi.stats.sample import Floats
from dokimi.stats.verdicts import Contrast, decide, may_stop

World = Callable[[Generator, int, float], Floats]
SIZES = (5, 10, 20, 50, 100, 500)
MARGIN, LARGE = 5.0, 20.0


def _beta(rng: Generator, n: int, mean: float, firmness: float) -> Floats:
    return 100 * rng.beta(firmness * mean / 100, firmness * (1 - mean / 100), n)


def pass_fail(rng: Generator, n: int, lift: float) -> Floats:
    """Apart from the lift, the arms disagree on a fifth of the items."""
    return rng.choice([100.0, -100.0, 0.0], n, p=[0.1 + lift / 100, 0.1, 0.8 - lift / 100])


def rare_wins(rng: Generator, n: int, lift: float) -> Floats:
    """Pass/fail at the ceiling: the arm passes everything, so a small suite often shows no disagreement at all."""
    return np.where(rng.random(n) < lift / 100, 100.0, 0.0)


def ceiling(rng: Generator, n: int, lift: float) -> Floats:
    """A judge's whole-number scores, most of them 100."""
    return _beta(rng, n, 97, 4).round() - _beta(rng, n, 97 - lift, 4).round()


def skewed(rng: Generator, n: int, lift: float) -> Floats:
    """Most scores are near zero and a few are high."""
    return _beta(rng, n, 10 + lift, 2) - _beta(rng, n, 10, 2)


def constant(rng: Generator, n: int, lift: float) -> Floats:
    return np.full(n, lift)


def normal(rng: Generator, n: int, lift: float) -> Floats:
    return rng.normal(lift, 15, n)


def five_trials(rng: Generator, n: int, lift: float) -> Floats:
    """Pass/fail, where each arm has its own pass rate on each item, so that an item's trials tend to agree."""
    return 20.0 * (rng.binomial(5, _beta(rng, n, 40 + lift, 1) / 100) - rng.binomial(5, _beta(rng, n, 40, 1) / 100))


def rare_losses(rng: Generator, n: int, lift: float) -> Floats:
    """One item in ten loses 90 points and the others gain 10. The mean is zero, yet the arms differ."""
    return lift + np.where(rng.random(n) < 0.1, -90.0, 10.0)


def wide(rng: Generator, n: int, lift: float) -> Floats:
    """Normal differences with a standard deviation of 25."""
    return rng.normal(lift, 25, n).clip(-100, 100)


WORLDS: tuple[World, ...] = (pass_fail, rare_wins, ceiling, skewed, constant, normal, five_trials)


def simulate(world: World, n: int, lift: float, runs: int) -> list[Comparison]:
    rng = np.random.default_rng([n, round(lift * 100), *world.__name__.encode()])
    seen: dict[bytes, Comparison] = {}  # Pass/fail worlds draw the same few tables over and over.
    results = []
    for _ in range(runs):
        differences = np.sort(world(rng, n, lift))
        if (key := differences.tobytes()) not in seen:
            seen[key] = decide([Contrast(differences)], margin=MARGIN)[0]
        results.append(seen[key])
    return results


def share(results: list[Comparison], *verdicts: str) -> float:
    return sum(result.verdict in verdicts for result in results) / len(results)


def coverage(results: list[Comparison], lift: float) -> float:
    return sum(r.ci is not None and r.ci[0] <= lift <= r.ci[1] for r in results) / len(results)


def power(n: int, runs: int) -> tuple[float, float]:
    """How often Dokimi and the t-test find a lift of 2.2 standard errors in the same normal scores."""
    results = simulate(normal, n, 2.2 * 15 / n**0.5, runs)
    return (
        sum(r.ci is not None and r.ci[0] > 0 for r in results) / runs,
        sum(r.p_t is not None and r.p_t <= 0.05 for r in results) / runs,
    )


class Stopped(NamedTuple):
    """The same scores, with `stop=sequential` and with `stop=all`. Each run gives a comparison for each arm."""

    early: list[list[Comparison]]
    full: list[list[Comparison]]

    def rates(self, *verdicts: str) -> tuple[float, float]:
        """How often any arm gets one of these verdicts."""
        early, full = (np.mean([share(run, *verdicts) > 0 for run in runs]) for runs in self)
        return float(early), float(full)

    @property
    def first(self) -> list[Comparison]:
        return [run[0] for run in self.early]

    @property
    def calls(self) -> float:
        """The share that was made. No call is in flight at a look, since the next stage starts after it."""
        return float(np.mean([each.n for each in self.first])) / self.full[0][0].n


def stop_early(world: World, n: int, lift: float, runs: int, arms: int = 1) -> Stopped:
    rng = np.random.default_rng([n, round(lift * 100), arms, *world.__name__.encode()])
    sizes, stopped = plan_looks(n), Stopped([], [])
    for _ in range(runs):
        draws = [world(rng, n, lift) for _ in range(arms)]
        for number, size in enumerate(sizes, 1):
            family = [Contrast(each[:size], look=Look(sizes, number)) for each in draws]
            if size == n or may_stop(family):
                break
        stopped.early.append(decide(family))
        stopped.full.append(decide([Contrast(each) for each in draws]))
    return stopped


def planned_power(world: World, effect: float, runs: int) -> tuple[int, float]:
    """The items that a plan asks for, given the world's spread, and how often so many find the effect."""
    pilot = world(np.random.default_rng(0), 20_000, effect)
    step = 100.0 * bool(np.isin(pilot, (-100, 0, 100)).all())
    n = Noise.measured(pilot[:, None], None, step).items(effect, 1, 0.05, 0.8)
    return n, sum(r.ci is not None and r.ci[0] > 0 for r in simulate(world, n, effect, runs)) / runs


def fixed(runs: int = 4000) -> None:
    false_effect, false_no_effect, covered = ({world.__name__: list[float]() for world in WORLDS} for _ in range(3))
    for world in WORLDS:
        for n in SIZES:
            results = {lift: simulate(world, n, lift, runs) for lift in (0.0, MARGIN, LARGE)}
            false_effect[world.__name__].append(share(results[0], "helps", "hurts"))
            false_no_effect[world.__name__].append(share(results[MARGIN], "no_effect"))
            covered[world.__name__].append(min(coverage(each, lift) for lift, each in results.items()))
    table("False `helps` or `hurts`, %", SIZES, dict(false_effect))
    table("False `no_effect`, %", SIZES, dict(false_no_effect))
    table("Lowest coverage, %", SIZES, dict(covered))

    sizes = (30, 50, 100, 500)
    ours, theirs = zip(*(power(n, runs) for n in sizes), strict=True)
    table("Power, %", sizes, {"Dokimi": ours, "t-test": theirs})

    fooled = [simulate(rare_losses, n, 0.0, runs) for n in SIZES]
    table("Rare large losses, %", SIZES, {"False `helps`": [share(results, "helps") for results in fooled]})


def sequential(runs: int = 2000) -> None:
    rows: dict[str, Iterable[float]] = {}
    for lift in (2.0, 3.0, 4.0, 5.0, 9.5):
        stopped = stop_early(wide, 300, lift, runs)
        delta = float(np.mean([each.delta for each in stopped.first]))
        rows[f"{lift:g}"] = [*stopped.rates("helps"), stopped.calls, coverage(stopped.first, lift), delta / 100]
    columns = ("`helps`, %", "With `stop=all`", "Calls made, %", "Coverage, %", "Mean delta")
    table("True lift", columns, rows)

    rows = {}
    cases = [(wide, 300, 1), (wide, 100, 1), (wide, 100, 3), (pass_fail, 600, 1), (skewed, 100, 1), (normal, 1000, 1)]
    for world, n, arms in [*cases, (rare_losses, 100, 1), (rare_losses, 300, 1)]:
        null, edge = (stop_early(world, n, lift, runs, arms) for lift in (0.0, MARGIN))
        name = f"{world.__name__}, {n:,} items" + f", {arms} arms" * (arms > 1)
        rows[name] = [*null.rates("helps", "hurts"), null.calls, edge.rates("no_effect")[0]]
    table("World", ("False `helps` or `hurts`, %", "With `stop=all`", "Calls made, %", "False `no_effect`, %"), rows)


def planning(runs: int = 2000) -> None:
    effects = (5.0, 10.0, 20.0)
    rows = {}
    for world in (pass_fail, rare_wins, skewed, five_trials, wide):
        found = (planned_power(world, effect, runs) for effect in effects)
        rows[world.__name__] = [f"{n:,}: {100 * rate:.1f}" for n, rate in found]
    table("Items asked for, and power in %", (f"{effect:g} points" for effect in effects), rows)
