"""A plan's records, summed up as its result."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from dokimi.core.chat import Usage
from dokimi.core.record import Record
from dokimi.core.result import ArmResult, Looks, Result, Stop
from dokimi.run.analysis import compare, further_families, interactions, summarize_arm
from dokimi.run.diagnosis import diagnose
from dokimi.run.interactions import squares
from dokimi.run.plan import Plan
from dokimi.run.receipt import make_receipt
from dokimi.run.uptake import drop_undelivered, uptake


def conclude(
    plan: Plan,
    records: Sequence[Record],
    excluded: Mapping[str, str],
    warnings: Sequence[str],
    stopped: Stop | None,
    spent: Usage,
    spent_before: Usage,
    looks: Looks | None = None,
) -> Result:
    experiment, suite = plan.experiment, plan.experiment.suite
    by_arm: defaultdict[str, list[Record]] = defaultdict(list)
    for record in records:
        by_arm[record.arm].append(record)
    for name, arm in plan.arms.items():
        drop_undelivered(arm.context, by_arm[name])
    arms = {
        name: summarize_arm(
            by_arm[name],
            subject=arm.subject,
            harness=arm.context.harness.label,
            notes=arm.context.notes,
            design=plan.design,
        )
        for name, arm in plan.arms.items()
    }
    models = {name: arm.subject for name, arm in plan.arms.items()}
    measured = {record.item for record in records}
    items = [item for item in plan.items if item.id in measured]
    result = Result(
        name=experiment.name,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=0,
        design=plan.design,
        suite=suite.label,
        judge=plan.judge.label,
        items=len(items),
        trials=experiment.trials,
        seed=experiment.seed,
        **experiment.stats.model_dump(),
        arms=arms,
        comparisons=compare(
            records, plan.pairs, models=models, stats=experiment.stats, design=plan.design, looks=looks
        ),
        tables=list(suite.summarize(items, records)),
        excluded=dict(excluded),
        warnings=list(dict.fromkeys([*plan.warnings, *warnings, *_mixed_models(arms)])),
        stopped=stopped,
        looks=looks,
        calls=spent.calls - spent_before.calls,
        cost_usd=None if spent.cost_usd is None else spent.cost_usd - (spent_before.cost_usd or 0),
        receipt=make_receipt(plan, records),
    )
    for name, arm in plan.arms.items():
        for found in uptake(arm.context, by_arm[name]):
            result.arms[name].notes.append(found.note)
            if not found.reached:
                result.warnings.append(found.warning(name))
    own = {name: arm.changes[0] for name, arm in plan.arms.items() if arm.changes}
    if not plan.judge.relative:
        result.families |= interactions(records, result, list(squares(own)))
    result.families |= further_families(records, result)
    result.warnings += diagnose(result, records)
    for note in plan.judge.annotate(result, records):
        if isinstance(note, str):
            result.warnings.append(note)
        else:
            result.tables.append(note)
    return result


def _mixed_models(arms: Mapping[str, ArmResult]) -> Iterator[str]:
    for arm in arms.values():
        if len(arm.served) > 1:
            yield f"{arm.subject} was served by several models in one run: {', '.join(arm.served)}."
