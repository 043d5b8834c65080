"""What a plan can detect, and what a chosen effect would take, from stored work where there is enough."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from dokimi.core.chat import Usage
from dokimi.run.analysis import Scores
from dokimi.run.plan import Plan
from dokimi.run.slots import Unit
from dokimi.stats.power import ASSUMED_SD, Noise
from dokimi.stats.sample import Floats, Sample

FEWEST_STORED = 10
"""Items, or clusters of them, from which a spread is taken."""
_TRIALS = (1, 3, 5)


@dataclass(frozen=True)
class Reach:
    """What one comparison can detect."""

    arm: str
    against: str
    noise: Noise
    source: Literal["pairs", "control", "given", "assumed"]
    stored: int = 0
    """The items that the noise was measured on."""
    repeats: bool = False
    """Whether trial noise was measured too."""


@dataclass(frozen=True)
class Option:
    """One way to detect the chosen effect in every comparison."""

    trials: int
    items: int
    calls: int
    cost_usd: float | None


@dataclass(frozen=True)
class Sizing:
    smallest: Sequence[tuple[Reach, float | None]]
    options: Sequence[Option]
    priced_from_store: bool


def size_up(plan: Plan, units: Sequence[Unit], guess: Usage) -> Sizing | None:
    """`guess` is the forecast for all of `units`. It prices the options unless each arm has stored work."""
    if plan.design != "paired" or not plan.pairs:
        return None
    experiment, power = plan.experiment, plan.experiment.power
    scores = Scores([slot.record for unit in units for slot in unit.slots])
    reaches = [_reach(plan, scores, arm, against) for arm, against in plan.pairs]
    level = experiment.stats.alpha / len(plan.pairs)
    paid = _paid(plan, units)
    rounds = len(scores.items) * experiment.trials
    calls, cost = paid or (guess.calls / rounds, None if guess.cost_usd is None else guess.cost_usd / rounds)

    def option(trials: int) -> Option:
        items = max(reach.noise.items(power.effect, trials, level, power.chance) for reach in reaches)
        return Option(trials, items, round(calls * items * trials), None if cost is None else cost * items * trials)

    options = [option(trials) for trials in sorted({*_TRIALS, experiment.trials})]
    if all(each.items > len(plan.items) for each in options):
        enough = (each for each in map(option, range(options[-1].trials, 101)) if each.items <= len(plan.items))
        options += filter(None, [next(enough, None)])
    smallest = [(r, r.noise.smallest_effect(len(plan.items), experiment.trials, level, power.chance)) for r in reaches]
    return Sizing(smallest, options, paid is not None)


def _reach(plan: Plan, scores: Scores, arm: str, against: str) -> Reach:
    """After an edit only the control is stored. If the arms correlate at a half, a difference varies as it does."""
    cluster_size = Sample.of(np.zeros(len(scores.items)), scores.clusters).typical_size
    if sd := plan.experiment.power.sd:
        return Reach(arm, against, Noise.assumed(sd, 0.0, cluster_size), "given")
    ours, theirs = scores.arms[arm].scores, scores.arms[against].scores
    step = 100.0 * (_pass_fail(ours) and _pass_fail(theirs))
    source: Literal["pairs", "control"] = "pairs"
    for values in (ours - theirs, theirs):
        counts = np.sum(~np.isnan(values), axis=1)
        if len(np.unique(clusters := scores.clusters[counts > 0])) >= FEWEST_STORED:
            noise, repeats = Noise.measured(values[counts > 0], clusters, step), bool(counts.max() > 1)
            if source == "control" and repeats:
                noise = replace(noise, within=2 * noise.within)
            return Reach(arm, against, noise, source, len(clusters), repeats)
        source = "control"
    return Reach(arm, against, Noise.assumed(ASSUMED_SD, 100.0, cluster_size), "assumed")


def _pass_fail(scores: Floats) -> bool:
    return bool(np.isin(scores[~np.isnan(scores)], (0, 100)).all())


def _paid(plan: Plan, units: Sequence[Unit]) -> tuple[float, float | None] | None:
    """The calls and dollars of one trial of one item in all arms, as they were really spent."""
    spent: dict[str, list[Usage]] = {name: [] for name in plan.arms}
    for record in (slot.record for unit in units for slot in unit.slots):
        if record.attempt and record.grade:
            spent[record.arm].append(record.attempt.usage + record.grade.usage)
    if not all(spent.values()):
        return None
    totals = [(sum(each, Usage()), len(each)) for each in spent.values()]
    known = all(total.cost_usd is not None for total, _ in totals)
    cost = sum((total.cost_usd or 0) / cells for total, cells in totals)
    return sum(total.calls / cells for total, cells in totals), cost if known else None
