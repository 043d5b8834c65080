"""The cells of a plan: their keys, their order, and what the store already holds for them."""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from dokimi.core.contracts import Judge
from dokimi.core.experiment import Settings
from dokimi.core.files import digest_files
from dokimi.core.hashing import digest
from dokimi.core.item import Item
from dokimi.core.record import Attempt, Grade, Record
from dokimi.run.plan import Plan, PlannedArm
from dokimi.run.store import Entry, Store


@dataclass(slots=True)
class Slot:
    arm: PlannedArm
    key: str
    record: Record
    attempt: Entry | None = None
    grade: Entry | None = None

    @property
    def graded_key(self) -> str:
        """Marks an attempt that has had a grade from some judge, and so is never made again for want of one."""
        return digest(["graded", self.key, self.attempt and self.attempt.id])


@dataclass(slots=True)
class Unit:
    """What is graded at once: one cell, or one of each arm where the judge asks for that."""

    item: Item
    grading: str
    """A hash of the judge and the item's answer key."""
    slots: Sequence[Slot]
    judge: Judge
    tries: int = 0

    @property
    def graded(self) -> bool:
        return all(slot.grade for slot in self.slots)

    def grade_keys(self) -> list[str]:
        attempts = [(slot.key, slot.attempt and slot.attempt.id) for slot in self.slots]
        return [digest([self.grading, attempts, index]) for index in range(len(attempts))]

    def perishable(self) -> list[Slot]:
        """The slots whose attempts can be graded only while their cell lasts."""
        made = (slot for slot in self.slots if slot.attempt)
        return [slot for slot in made if slot.record.attempt and not self.judge.can_grade_stored(slot.record.attempt)]

    def forget_grades(self) -> None:
        for slot in self.slots:
            slot.grade = slot.record.grade = None
            slot.record.grade_reused = False


def make_units(plan: Plan) -> list[Unit]:
    """All cells, with items in a seeded order and arms interleaved, so that drift and failures fall on arms alike."""
    shuffler = random.Random(plan.experiment.seed)
    twins: Counter[str] = Counter()
    keyed = []
    for item in plan.items:
        # An id is left out, so that renaming or inserting items costs nothing. Equal items are sampled apart.
        key = digest([item.prompt, digest_files(item.files) if item.files else None, item.given])
        keyed.append((item, [key, twins[key]]))
        twins[key] += 1
    shuffler.shuffle(keyed)

    units: list[Unit] = []
    arms = list(plan.arms.values())
    for index, (item, identity) in enumerate(keyed):
        grading = digest([plan.judge_key, item.key])
        for trial in range(plan.experiment.trials):
            slots = [_slot(item, identity, arm, trial) for arm in arms]
            turn = (index + trial) % len(slots)
            groups = [slots] if plan.judge.together else [[slot] for slot in slots[turn:] + slots[:turn]]
            units += (Unit(item, grading, group, plan.judge) for group in groups)
    return units


def _slot(item: Item, identity: object, arm: PlannedArm, trial: int) -> Slot:
    key = digest([arm.key, identity, arm.context.harness.depends_on(item), trial])
    return Slot(arm, key, Record(item.id, arm.name, trial, item.prompt, item.key.reference, item.tags, item.cluster))


def restore(units: Sequence[Unit], store: Store, settings: Settings | None) -> None:
    """Fill in what the store holds and the rules of reuse allow. With no settings, all that it holds: for a guess."""
    if settings and settings.fresh:
        return
    slots = {slot.key: slot for unit in units for slot in unit.slots}
    finished = store.finished_runs() if settings else set()
    since = time.time() - settings.reuse.max_age.total_seconds() if settings else 0
    for key, entry, data in store.newest(list(slots), since):
        slot = slots[key]
        if not (slot.arm.live and entry.run in finished):
            attempt = _repriced(Attempt.from_json(data), slot.arm)
            slot.attempt, slot.record.attempt, slot.record.attempt_reused = entry, attempt, True
    attempted = (unit for unit in units if all(slot.attempt for slot in unit.slots))
    slots = {key: slot for unit in attempted for key, slot in zip(unit.grade_keys(), unit.slots, strict=True)}
    for key, entry, data in store.newest(list(slots)):
        slot = slots[key]
        slot.grade, slot.record.grade, slot.record.grade_reused = entry, Grade.from_json(data), True
    stuck = {slot.graded_key: slot for unit in units if not unit.graded for slot in unit.perishable()}
    for key in stuck.keys() - {key for key, _, _ in store.newest(list(stuck))}:
        slot = stuck[key]
        slot.attempt, slot.record.attempt, slot.record.attempt_reused = None, None, False


def _repriced(attempt: Attempt, arm: PlannedArm) -> Attempt:
    """At today's price, or a change of price would pose as the cost of the arm that ran later.

    A listed price may depend on each call's length, which the sum of several calls no longer tells.
    """
    model, usage = arm.context.model, attempt.usage
    if not arm.context.harness.uses_model or not (usage.calls == 1 or getattr(model, "price", None)):
        return attempt
    cost = model.cost(usage)
    return attempt if cost == usage.cost_usd else replace(attempt, usage=replace(usage, cost_usd=cost))


def drop_drifted(units: Sequence[Unit]) -> list[str]:
    """Forget work that was served by another model than the latest work was. Returns what changed."""
    attempts: defaultdict[str, list[_Served]] = defaultdict(list)
    grades: list[_Served] = []
    for unit in units:
        for slot in unit.slots:
            if slot.attempt and slot.record.attempt:
                attempts[slot.arm.subject_key].append((slot.attempt, slot.record.attempt.usage.served, unit, slot))
            if slot.grade and slot.record.grade:
                grades.append((slot.grade, slot.record.grade.usage.served, unit, slot))
    changes: set[str] = set()
    for unit, _ in _outdated(grades, changes):
        unit.forget_grades()
    for group in attempts.values():
        for unit, slot in _outdated(group, changes):
            unit.forget_grades()
            slot.attempt = slot.record.attempt = None
            slot.record.attempt_reused = False
    return sorted(changes)


_Served = tuple[Entry, tuple[str, ...], Unit, Slot]


def _outdated(work: Sequence[_Served], changes: set[str]) -> Iterable[tuple[Unit, Slot]]:
    latest = max((entry for entry, served, _, _ in work if served), default=None)
    current = {name for entry, served, _, _ in work if latest and entry.run == latest.run for name in served}
    for _, served, unit, slot in work:
        if not current.issuperset(served):
            change = f"from {', '.join(served)} to {', '.join(sorted(current))}"
            changes.add(f"The served model changed {change}, so its stored work was not reused in any arm.")
            yield unit, slot
