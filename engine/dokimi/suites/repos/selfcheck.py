"""Before a paid run: the oracle passes, the untouched tree does not, and no agent can read the task."""

from collections.abc import Sequence
from dataclasses import replace

from dokimi.core.contracts import Probe, Screening
from dokimi.core.errors import some
from dokimi.core.item import Item
from dokimi.core.record import Record
from dokimi.judges.merge import MERGEABLE
from dokimi.suites.repos.checkout import Checkout
from dokimi.suites.staging.choosing import (
    fate,
    tried,
)


async def self_check(items: Sequence[Item], probe: Probe) -> Screening:
    stages = {item.id: item.source for item in items if isinstance(item.source, Checkout)}
    solvable = [item for item in items if stages[item.id].solution_key]
    solved = {record.item: record for record in await tried(solvable, "oracle", probe)}
    excluded = {name: f"broken: its oracle {fate(record)}" for name, record in solved.items() if not _passed(record)}
    rest = [item for item in items if item.id not in excluded]
    samples: dict[str, tuple[str, bool, Item]] = {}
    for item, record in zip(rest, await tried(rest, "nop", probe), strict=True):
        stage, best = stages[item.id], solved[item.id].score if solved else 100
        if not record.grade or (record.score or 0) >= (best or 0):
            excluded[item.id] = f"broken: the untouched tree {fate(record)}"
        elif record.attempt and record.attempt.extra["sees_task"]:
            excluded[item.id] = "an agent could read its task.json, of which the tree or the image holds a copy."
        elif MERGEABLE in record.grade.metrics and (rubric := stage.task.rubric):
            if not (rubric.calibration.lazy and rubric.calibration.alt):
                excluded[item.id] = "not calibrated: its rubric needs a lazy diff and a valid alternative."
                continue
            for name in (*rubric.calibration.lazy, *rubric.calibration.alt):
                sample = replace(item, id=f"{item.id}: {name}", source=replace(stage, sample=name))
                samples[sample.id] = item.id, name in rubric.calibration.alt, sample
    for record in await tried([sample for _, _, sample in samples.values()], "oracle", probe):
        name, valid, _ = samples[record.item]
        if not record.grade or _passed(record) != valid:
            excluded[name] = (
                f"not calibrated: {record.item} must {'' if valid else 'not '}be mergeable, and {fate(record)}"
            )
    warning = f"Unvalidated, since no oracle shows that they can be passed: {some(stages, 20)}."
    return Screening(excluded, () if solvable else (warning,))


def _passed(record: Record) -> bool:
    return bool(record.grade and record.grade.label == "pass")
