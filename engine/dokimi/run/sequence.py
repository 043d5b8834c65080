"""`stop=sequential`: a run's units in stages, with a look after each."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dokimi.core.chat import Usage
from dokimi.core.gate import Gate
from dokimi.core.result import Comparison, Looks
from dokimi.run.analysis import Scores, contrasts
from dokimi.run.plan import Plan
from dokimi.run.slots import Unit
from dokimi.stats.intervals import mean_interval
from dokimi.stats.looks import Look, plan_looks
from dokimi.stats.sample import Sample
from dokimi.stats.verdicts import decide, may_stop


@dataclass(frozen=True)
class Sweep:
    """What a job must know of its sweep, so as not to stop on a verdict that the sweep's summary would take back."""

    comparisons: int
    gate: Gate | None


@dataclass(frozen=True)
class Stage:
    """All that one look sees, the earlier looks' units included."""

    look: Look
    units: Sequence[Unit]

    def settles(self, plan: Plan, sweep: Sweep | None = None) -> bool:
        """Whether every verdict is in, and the items that are left could not turn a gate.

        In a sweep each comparison must stand alone at its even share of alpha. No correction is stricter than that.
        """
        records = [slot.record for unit in self.units for slot in unit.slots]
        family = contrasts(records, plan.pairs, {name: arm.subject for name, arm in plan.arms.items()}, self.look)
        stats, gate, families = plan.experiment.stats, plan.experiment.gate, [family]
        if sweep:
            stats = stats.model_copy(update={"alpha": stats.alpha / sweep.comparisons})
            gate, families = sweep.gate, [[contrast] for contrast in family]
        if not all(may_stop(each, **stats.model_dump()) for each in families):
            return False
        if gate is None:
            return True
        held = gate.held(plan.arms, plan.pairs)
        found = [c for each in families for c in decide(each, **stats.model_dump()) if c.arm in held]
        if gate.bounds_loss and any(_spans(c, -gate.allowed_loss(stats.margin)) for c in found):
            return False
        scores, level = Scores(records), self.look.level(stats.alpha)
        for name in held if gate.min_score is not None else ():
            worst, best = (Sample.of(scores.arms[name].means(filling), scores.clusters) for filling in (0, 100))
            if mean_interval(worst, alpha=level)[0] < (gate.min_score or 0) <= mean_interval(best, alpha=level)[1]:
                return False
        return True

    def summary(self, whole: Sequence[Unit]) -> Looks | None:
        """What was left out is priced like what was run, reused or not."""
        if len(self.look.sizes) == 1:
            return None
        records = [slot.record for unit in self.units for slot in unit.slots]
        used = sum((part.usage for r in records for part in (r.attempt, r.grade) if part), Usage())
        skipped = sum(len(unit.slots) for unit in whole) - len(records)
        return Looks(
            sizes=list(self.look.sizes),
            taken=self.look.number,
            items_planned=len({unit.item.id for unit in whole}),
            cells_skipped=skipped,
            calls_saved=round(used.calls * skipped / len(records)),
            cost_saved_usd=None if used.cost_usd is None else used.cost_usd * skipped / len(records),
        )


def _spans(c: Comparison, delta: float) -> bool:
    ci = c.ci_bounds or c.ci
    return ci is None or ci[0] < delta <= ci[1]


def in_clusters(plan: Plan, units: Sequence[Unit]) -> list[list[Unit]]:
    """The units of each cluster or lone item, shuffled as wholes: by their first items, large ones would come first."""
    by_item: dict[str, list[Unit]] = {}
    for unit in units:
        by_item.setdefault(unit.item.id, []).append(unit)
    clusters: dict[tuple[bool, str], list[Unit]] = {}
    for item in (item for item in plan.items if item.id in by_item):
        name = (False, item.id) if item.cluster is None else (True, item.cluster)
        clusters.setdefault(name, []).extend(by_item[item.id])
    order = list(clusters.values())
    random.Random(plan.experiment.seed).shuffle(order)
    return order


def stages(plan: Plan, units: Sequence[Unit]) -> list[Stage]:
    """The last stage holds every unit. The seed alone decides the others, whatever the store holds."""
    if plan.experiment.stop == "all" or plan.design != "paired" or not plan.pairs:
        return [Stage(Look(), units)]
    order = in_clusters(plan, units)
    sizes = plan_looks(len(order))
    return [
        Stage(Look(sizes, number), [unit for cluster in order[:size] for unit in cluster])
        for number, size in enumerate(sizes, 1)
    ]


def reachable(plan: Plan, units: Sequence[Unit], sweep: Sweep | None = None) -> Sequence[Unit]:
    """The units that a run may need: all of them, unless what is stored already settles it at an early look."""
    for stage in stages(plan, units)[:-1]:
        if not all(unit.graded for unit in stage.units):
            break
        if stage.settles(plan, sweep):
            return stage.units
    return units


def needless(plan: Plan, planned: Sequence[Stage]) -> Iterator[str]:
    """A warning where `stop=sequential` was asked for and can save nothing."""
    if plan.experiment.stop == "sequential" and len(planned) == 1:
        compares = plan.pairs and plan.design == "paired"
        why = "the suite is too small for an early look" if compares else "there is no verdict to stop for"
        yield f"stop=sequential runs every item here, because {why}."
