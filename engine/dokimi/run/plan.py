"""An experiment, resolved and checked. Making a plan reads content, and starts or spends nothing."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dokimi.core.context import Context
from dokimi.core.contracts import Arm, Harness, Judge, Model
from dokimi.core.errors import BadInput, unknown
from dokimi.core.experiment import Experiment
from dokimi.core.files import digest_files
from dokimi.core.hashing import digest
from dokimi.core.item import Item
from dokimi.core.plugin import Outline, Plugin
from dokimi.core.result import Design
from dokimi.run.store import store_file

BASELINE = "baseline"
MAX_CELLS = 2_000_000


@dataclass(frozen=True)
class PlannedArm:
    name: str
    changes: tuple[Arm, ...]
    """The arm itself, then those of `every_arm`."""
    context: Context
    key: str
    """A hash of all that the arm contributes to an attempt. It does not hold the arm's name."""
    artifacts: Mapping[str, str]
    """The hash of each skill's whole bundle."""

    @property
    def subject(self) -> str:
        return (self.context.model if self.context.harness.uses_model else self.context.harness).label

    @cached_property
    def subject_key(self) -> str:
        return digest(self.context.model.fingerprint() if self.context.harness.uses_model else None)

    @cached_property
    def outlines(self) -> list[Outline]:
        harness = self.context.harness
        return outlines([*self.changes, harness, *([self.context.model] if harness.uses_model else [])])

    @cached_property
    def live(self) -> bool:
        return any(outline.live for outline in self.outlines)


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    """With the harness and the judge filled in."""
    judge: Judge
    items: Sequence[Item]
    arms: Mapping[str, PlannedArm]
    """The control comes first."""
    pairs: Sequence[tuple[str, str]]
    """Each comparison, as (arm, against)."""

    @property
    def contexts(self) -> dict[str, Context]:
        return {name: arm.context for name, arm in self.arms.items()}

    @property
    def design(self) -> Design:
        return self.experiment.suite.design_for(len(self.arms))

    @cached_property
    def judge_key(self) -> str:
        return digest(self.judge.fingerprint())

    @cached_property
    def suite_outlines(self) -> list[Outline]:
        return outlines([self.experiment.suite])

    @cached_property
    def judge_outlines(self) -> list[Outline]:
        return outlines([self.judge])

    @cached_property
    def outlines(self) -> list[Outline]:
        arms = [outline for arm in self.arms.values() for outline in arm.outlines]
        return [*self.suite_outlines, *arms, *self.judge_outlines]

    @cached_property
    def warnings(self) -> list[str]:
        found = [warning for outline in self.outlines for warning in outline.warnings]
        found += [warning for arm in self.arms.values() for warning in arm.context.warnings]
        found += self.experiment.suite.review(self.items, self.contexts)
        return list(dict.fromkeys([*found, *self._too_small()]))

    def _too_small(self) -> Iterator[str]:
        """With n independent items, even a win on each has p = 2 / 2^n."""
        if self.design != "paired" or not self.pairs:
            return
        stats = self.experiment.stats
        level = stats.alpha / (len(self.pairs) if stats.correction == "holm" else 1)
        needed = math.ceil(math.log2(2 / level))
        units = len({item.cluster or (item.id,) for item in self.items})
        if units < needed:
            count = f"{units} {'item' if units == len(self.items) else 'cluster'}{'s' * (units > 1)}"
            yield (
                f"The suite is too small to reach significance: with {count}, even a win on each could be luck. "
                f"That takes at least {needed}, and more trials do not help. Add items."
            )


def outlines(plugins: Iterable[Plugin]) -> list[Outline]:
    return [part.outline() for plugin in plugins for part in plugin.parts()]


def unset_variables(found: Iterable[Outline]) -> list[str]:
    return sorted({name for outline in found for name in outline.variables if not os.environ.get(name)})


def make_plan(experiment: Experiment) -> Plan:
    suite = experiment.suite
    arms = _named_arms(experiment)
    items = _items(experiment, arms)
    if (cells := len(items) * len(arms) * experiment.trials) > MAX_CELLS:
        raise BadInput(f"items x arms x trials makes {cells:,} cells, and the limit is {MAX_CELLS:,}. Split the run.")
    harness = experiment.harness or _default(Harness, _default_harness(experiment, arms))
    judge = experiment.judge or _default(Judge, suite.default_judge(items))
    if suite.only_judge and judge.kind != (own := suite.default_judge(items)):
        raise BadInput("judge", f"the suite {suite.label} is graded by `{own}` alone. Remove the judge.")
    experiment = experiment.model_copy(update={"harness": harness, "judge": judge})

    planned: dict[str, PlannedArm] = {}
    twins: Counter[str] = Counter()
    for name, arm in arms.items():
        with _at(f"arms.{name}"):
            arms[name] = arm = arm.bind(name, arms)
            one = plan_arm(experiment, name, (arm, *experiment.every_arm), harness)
            one.context.harness.check(items)
        if experiment.executor:
            experiment.executor.check(one.context.harness)
        # Identical arms get independent samples, or an A/A test would show no noise.
        planned[name] = replace(one, key=digest([one.key, twins[one.key]]))
        twins[one.key] += 1
    suite.check(items, {name: one.context for name, one in planned.items()})
    judge.check(items)
    _check_blind(judge, planned.values())
    _check_used(experiment, judge, planned.values())
    control, *others = arms
    pairs = [(name, control) for name in others]
    pairs += [(other, name) for name in others for other in arms[name].control_for() if other != control]
    _check_relative(judge, control, pairs)
    plan = Plan(experiment, judge, items, planned, pairs)
    if experiment.gate:
        experiment.gate.check(plan.design, planned, pairs)
    return plan


def default_kinds(experiment: Experiment) -> dict[str, str]:
    """The harness and the judge that a plan takes where none is given."""
    arms = _named_arms(experiment)
    judge = experiment.suite.default_judge(_items(experiment, arms))
    return {"harness": _default_harness(experiment, arms), "judge": judge}


def _default_harness(experiment: Experiment, arms: Mapping[str, Arm]) -> str:
    parts = (part for arm in (*arms.values(), *experiment.every_arm) for part in arm.parts())
    wanted = (part.default_harness for part in parts if isinstance(part, Arm))
    return next(filter(None, wanted), experiment.suite.default_harness)


def plan_arm(experiment: Experiment, name: str, changes: tuple[Arm, ...], harness: Harness) -> PlannedArm:
    store = store_file(experiment.store)
    own = [Path(f"{store}{suffix}") for suffix in ("", "-wal", "-shm")] + ([experiment.out] if experiment.out else [])
    withheld = (*experiment.suite.withheld(), *experiment.withhold, *own)
    context = Context(experiment.model, harness, experiment.product, withheld)
    chosen: set[str] = set()
    for change in changes:
        before, context = context, change.setup(context)
        roles = {role for role in ("model", "harness") if getattr(context, role) is not getattr(before, role)}
        if twice := sorted(roles & chosen):
            raise BadInput(f"every_arm would replace this arm's {twice[0]}. Set that with {twice[0]}= instead.")
        chosen |= roles
    artifacts = {f"skill {skill.name}": digest_files(skill.files) for skill in context.skills}
    bundles = [digest_files(skill.files) for skill in context.skills]
    context = context.harness.prepare(context)
    applies = any(type(change).apply is not Arm.apply for change in changes)
    key = {
        "changes": [change.fingerprint() for change in changes],
        "harness": context.harness.fingerprint(),
        "model": context.model.fingerprint() if context.harness.uses_model else None,
        "product": context.product.model_dump() if context.product and applies else None,
        "text": [context.system, context.passages, context.schema],
        "tools": [[tool.name, tool.description, dict(tool.parameters)] for tool in context.tools],
        "files": [digest_files(context.files), *bundles],
    }
    return PlannedArm(name, changes, context, digest(key), artifacts)


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(place, error) from error


def _default(role: type[Harness | Judge], kind: str) -> Any:
    try:
        return role.build(kind)
    except ValidationError as error:
        key = ".".join(map(str, (role.group, *error.errors()[0]["loc"])))
        fix = "judge=sonnet (or gpt, gemini, ...)" if key == "judge.model" else f"{role.group}={kind} {key}=..."
        raise BadInput(role.group, f"this suite needs the {role.group} `{kind}`, with `{key}`. Add {fix}") from error


def _items(experiment: Experiment, arms: Mapping[str, Arm]) -> Sequence[Item]:
    items = experiment.suite.items_for([*arms.values(), *experiment.every_arm], experiment.withhold)
    if not items:
        raise BadInput("suite", "there are no items. Add some, or check the suite's path and filters.")
    name, count = Counter(item.id for item in items).most_common(1)[0]
    if count > 1:
        raise BadInput("suite", f'the id "{name}" is used {count} times. Give each item its own id.')
    return items


def _named_arms(experiment: Experiment) -> dict[str, Arm]:
    given = {**experiment.suite.default_arms(), **experiment.arms}
    arms = {name: arm for name, arm in given.items() if arm is not None}
    if not arms:
        experiment.suite.check((), {})  # A suite that needs one kind of arm says which.
        raise BadInput("arms", "there is no arm. Add one, such as +arms.skill=skill:PATH.")
    control = experiment.against or (BASELINE if BASELINE in arms else next(iter(arms)))
    if control not in arms:
        raise BadInput("against", unknown("arm", control, arms))
    return {control: arms[control], **arms}


def _check_relative(judge: Judge, control: str, pairs: Sequence[tuple[str, str]]) -> None:
    """Two arms that both always beat the control would seem equal, however one does against the other."""
    if not judge.relative:
        return
    if not pairs:
        raise BadInput("judge", f"{judge.kind} compares answers, and there is one arm. Add one, or change the judge.")
    for arm, against in pairs:
        if against != control:
            raise BadInput(
                "judge",
                f"{judge.kind} holds each arm against {control} alone, so it cannot compare {arm} with {against}. "
                f"Set against={against}, or choose a judge that scores each answer, such as judge=sonnet.",
            )


def _check_used(experiment: Experiment, judge: Judge, arms: Iterable[PlannedArm]) -> None:
    """An arm that asks the same server for another model uses it too, as does a judge or a suite given `${model}`."""
    model = experiment.model
    asked = [arm.context.model for arm in arms if arm.context.harness.uses_model]
    server = getattr(model, "base_url", None)
    if not experiment._model_chosen or model in (*asked, *judge.parts(), *experiment.suite.parts()):
        return
    if not (server and any(getattr(one, "base_url", None) == server for one in asked)):
        why = "each has its own" if asked else "their harnesses call no model"
        fix = "Remove it, or add an arm that does, such as +arms.agent=harness:agent."
        raise BadInput("model", f"no arm would use {model.label}: {why}. {fix}")


def _check_blind(judge: Judge, arms: Iterable[PlannedArm]) -> None:
    graders = {part.identity for part in judge.parts() if isinstance(part, Model)}
    for arm in arms:
        if arm.context.harness.uses_model and arm.context.model.identity in graders and not judge.may_judge_itself:
            raise BadInput(
                "judge",
                f"{arm.subject} would grade its own answers, which inflates scores. "
                "Choose another judge, or set judge.allow_self=true.",
            )
