"""What is left to do once the store has been asked, and what it should cost."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain

from dokimi.core.chat import Usage
from dokimi.core.contracts import Estimate, Model, Suite
from dokimi.core.errors import BadInput
from dokimi.core.experiment import Budget
from dokimi.core.plugin import Outline
from dokimi.run.budget import unbounded
from dokimi.run.cell import for_item
from dokimi.run.plan import Plan, unset_variables
from dokimi.run.sequence import Sweep, in_clusters, needless, reachable, stages
from dokimi.run.sizing import Sizing, size_up
from dokimi.run.slots import Unit, make_units, restore
from dokimi.run.store import Store

SAMPLE = 500
SIZING_CELLS = 10_000
"""About so many cells, from the start of the seeded order, are enough to size a suite by."""


@dataclass
class Forecast:
    cells: int = 0
    attempts: int = 0
    """Like `grades`, those that are still to be made."""
    grades: int = 0
    usage: dict[tuple[str, str], Usage] = field(default_factory=dict)
    """By role (writing, answering or judging) and model."""
    looks: tuple[int, ...] = ()
    settled: bool = False
    """Whether stored work already stops a sequential run early."""
    sizing: Sizing | None = None
    warnings: Sequence[str] = ()

    @property
    def total(self) -> Usage:
        return sum(self.usage.values(), Usage())


def preview(plan: Plan, sweep: Sweep | None = None) -> Forecast:
    """The forecast for a plan, without making a store."""
    check_priced(plan)
    units = make_units(plan)
    planned = stages(plan, units)
    clusters = in_clusters(plan, units)
    sample = list(chain(*clusters[: max(100, len(clusters) * SIZING_CELLS // len(units))]))
    guess = forecast(plan, sample).total
    with closing(Store(plan.experiment.store, create=False)) as store:
        restore(units, store, plan.experiment)
        wanted = reachable(plan, units, sweep)
        found = forecast(plan, wanted)
        # Work that is too old to reuse still tells how much the scores vary.
        restore([unit for unit in sample if not unit.graded], store, None)
    found.looks, found.settled = planned[-1].look.sizes, len(wanted) < len(units)
    found.sizing, found.warnings = size_up(plan, sample, guess), list(needless(plan, planned))
    return add_making(found, plan.experiment.suite)


def add_making(found: Forecast, suite: Suite) -> Forecast:
    _add(found, "writing", suite.unmade(), 1)
    return found


def forecast(plan: Plan, units: Sequence[Unit]) -> Forecast:
    """Long suites are priced from an even sample of their cells."""
    found = Forecast(cells=sum(len(unit.slots) for unit in units))
    for arm in plan.arms.values():
        items = [unit.item for unit in units for slot in unit.slots if slot.arm is arm and not slot.attempt]
        found.attempts += len(items)
        sample = items[:: len(items) // SAMPLE + 1]
        estimates = (
            call for item in sample for call in arm.context.harness.estimate(item, for_item(arm.context, item))
        )
        _add(found, "answering", estimates, len(items) / max(len(sample), 1))
    items = [unit.item for unit in units if not unit.graded for _ in unit.slots]
    found.grades = len(items)
    if plan.judge.relative:  # The control's grade takes no call.
        items = [unit.item for unit in units if not unit.graded for _ in unit.slots[1:]]
    sample = items[:: len(items) // SAMPLE + 1]
    _add(
        found,
        "judging",
        (call for item in sample for call in plan.judge.estimate(item)),
        len(items) / (len(sample) or 1),
    )
    return found


def _add(found: Forecast, role: str, estimates: Iterable[Estimate], scale: float) -> None:
    by_model: defaultdict[str, list[Estimate]] = defaultdict(list)
    for estimate in estimates:
        by_model[estimate.model.label].append(estimate)
    for label, calls in by_model.items():
        # Priced per average call, since some models charge more for long prompts.
        read, written = (sum(sizes) // len(calls) for sizes in zip(*((c.input, c.output) for c in calls), strict=True))
        price, count = calls[0].model.cost(Usage(1, read, written)), round(len(calls) * scale)
        usage = Usage(count, read * count, written * count, cost_usd=None if price is None else price * count)
        found.usage[role, label] = found.usage.get((role, label), Usage()) + usage


def needed(plan: Plan, units: Sequence[Unit]) -> list[Outline]:
    """The outlines of the plugins that still have work, so that stored work needs no key."""
    arms = {slot.arm.name for unit in units for slot in unit.slots if not slot.attempt}
    grading = [*plan.suite_outlines, *plan.judge_outlines] if not all(unit.graded for unit in units) else []
    return [*grading, *(outline for name in arms for outline in plan.arms[name].outlines)]


def check_ready(plan: Plan, units: Sequence[Unit]) -> None:
    """Refuse, before anything is spent, a run that could not finish or whose budget could not be kept."""
    check_set(needed(plan, units))
    check_priced(plan)


def check_set(outlines: Iterable[Outline]) -> None:
    if unset := unset_variables(outlines):
        raise BadInput(f"this run needs {' and '.join(unset)}. Set that in the environment, or choose another model.")


def check_priced(plan: Plan) -> None:
    if plan.experiment.budget.usd is None:
        return
    asked = [call.model for arm in plan.arms.values() for call in _first_calls(plan, arm.name)]
    asked += (call.model for call in plan.experiment.suite.unmade())
    check_bounded(plan.experiment.budget, [*asked, *(part for part in plan.judge.parts() if isinstance(part, Model))])


def check_bounded(budget: Budget, models: Iterable[Model]) -> None:
    for model in models if budget.usd is not None else ():
        if problem := unbounded(model):
            raise BadInput("budget.usd", problem)


def _first_calls(plan: Plan, arm: str) -> Iterable[Estimate]:
    context, item = plan.arms[arm].context, plan.items[0]
    return context.harness.estimate(item, for_item(context, item))
