"""The check before a paid run: a task's solution must pass, and doing nothing must not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dokimi.core.context import Context
from dokimi.core.contracts import Probe, Screening
from dokimi.core.errors import some
from dokimi.core.item import Item
from dokimi.suites.staging.choosing import (
    fate,
    tried,
)
from dokimi.suites.staging.stage import TaskStage


def stage_of(item: Item) -> TaskStage:
    assert isinstance(item.source, TaskStage)
    return item.source


async def validate(items: Sequence[Item], arms: Mapping[str, Context], probe: Probe) -> Screening:
    solvable = [item for item in items if stage_of(item).task.has_oracle]
    excluded: dict[str, str] = {}
    stripped = {item.id for item in solvable if stage_of(item).task.skills}
    for record in await tried(solvable, "oracle", probe):
        if record.score != 100:
            without = ", run without the task's skills," * (record.item in stripped)
            excluded[record.item] = f"broken: its own solution{without} {fate(record)}"

    delivered = {skill.name for context in arms.values() for skill in context.skills}
    rest = {item.id: item for item in items if item.id not in excluded}
    surveyed = [_surveyed(item) if delivered or stage_of(item).task.skills else item for item in rest.values()]
    for record in await tried(surveyed, "nop", probe):
        names = delivered | {skill.name for skill in stage_of(rest[record.item]).task.skills}
        if record.score == 100:
            excluded[record.item] = "broken: it passes when nothing is done."
        elif record.missing:
            excluded[record.item] = f"broken: doing nothing {fate(record)}"
        elif record.attempt and (baked := names.intersection(record.attempt.extra.get("skills", ()))):
            excluded[record.item] = f"its image holds the skill {some(sorted(baked))}, so every arm would have it."

    unvalidated = [name for name, item in rest.items() if name not in excluded and not stage_of(item).task.has_oracle]
    warning = f"Unvalidated, since no solution shows that they can be passed: {some(unvalidated, 20)}."
    return Screening(excluded, (warning,) if unvalidated else ())


def _surveyed(item: Item) -> Item:
    return replace(item, given=[item.given, "survey"], source=replace(stage_of(item), survey=True))
