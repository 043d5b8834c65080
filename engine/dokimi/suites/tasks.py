"""Executable tasks, graded by their own verifiers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import orjson
from pydantic import Field

from dokimi.content.giveaways import naming_skills
from dokimi.content.tasks import Task, find_tasks, neighbours, read_task
from dokimi.content.tasks.task import Step
from dokimi.core.context import Context
from dokimi.core.contracts import Arm, Probe, Screening, Suite
from dokimi.core.errors import BadInput, some
from dokimi.core.hashing import digest
from dokimi.core.item import AnswerKey, Item
from dokimi.core.node import ContentPath
from dokimi.core.plugin import Outline
from dokimi.core.record import Record
from dokimi.core.result import Table
from dokimi.core.workspace import Environment, Image
from dokimi.harnesses.chat import Chat
from dokimi.harnesses.oracle import Oracle
from dokimi.sandboxes.docker import Docker
from dokimi.suites.staging import figures, variables
from dokimi.suites.staging.choosing import (
    AGENT_SECONDS,
    TaskSandbox,
    left_out_notes,
    named,
    none_can_run,
    paid,
)
from dokimi.suites.staging.stage import TaskStage, scripts_of
from dokimi.suites.staging.validation import stage_of, validate

AGENT_LOGS = "/logs/agent"
_TAGS = ("category", "difficulty", "skill", "track")


@dataclass
class _Found:
    tasks: list[Task] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    hidden: list[Path] = field(default_factory=list)


def _reads_agent_log(step: Step) -> bool:
    """With nothing there, such a verifier fails every arm alike. Where there is a solution, the check finds that."""
    return AGENT_LOGS not in step.prompt and any(AGENT_LOGS.encode() in file.data for file in step.verifier.files)


class Tasks(Suite):
    """Tasks in the formats of Harbor, BenchFlow, floom and oh-my-knowledge, which may be mixed."""

    argument = "path"

    path: ContentPath = Field(description="One task, or a folder with tasks at any depth.")
    sandbox: TaskSandbox = Field(Docker(), description="Where tasks run: `docker`, or `local` for trusted ones.")
    only: tuple[str, ...] = Field((), description="Patterns of the task names to run. Default: all.")
    where: dict[str, str] = Field({}, description="Run only the tasks whose metadata has these values.")
    limit: int | None = Field(None, ge=1, description="Use only the first so many tasks.")
    variables: tuple[str, ...] = Field((), description="Host variables that a task's `${NAME}` may read.")
    network: Literal["none", "public"] | None = Field(None, description="Overrules what every task asks for.")
    image: str | None = Field(None, description="Replaces the prebuilt image of the tasks that name or imply one.")
    timeout: float | None = Field(None, gt=0, description="Seconds for the agent. Default: the task's, or an hour.")
    reward: str | None = Field(None, description="The named reward to score. Default: `reward`, or the mean of all.")
    by_exit: bool = Field(False, description="Where a verifier writes no reward, take exit status 0 for a pass.")
    precheck: bool = Field(True, description="Before a paid run, leave out tasks that `oracle` fails or `nop` passes.")

    @cached_property
    def _found(self) -> _Found:
        found, paths = _Found(), find_tasks(self.path)
        if not paths:
            raise BadInput(
                self.path, "there is no task here. A task's folder holds task.toml, task.md, eval.json or task.yaml."
            )
        read: dict[Path, Task] = {}
        for path in paths:
            found.hidden.append(path)
            try:
                read[path] = read_task(path)
                found.hidden += read[path].hidden
            except BadInput as error:
                if len(paths) == 1:
                    raise
                if named(path.name, self.only):
                    found.left_out[self._place(path)] = str(error)
        names = Counter(task.name for task in read.values())
        for path, task in read.items():
            if not named(task.name, self.only) or any(str(task.metadata.get(k)) != v for k, v in self.where.items()):
                continue
            task = self._adjusted(replace(task, name=self._place(path)) if names[task.name] > 1 else task)
            if problem := self._obstacle(task):
                found.left_out[task.name] = problem
            elif len(found.tasks) != self.limit:
                found.tasks.append(task)
        return found

    def _place(self, path: Path) -> str:
        return path.relative_to(self.path).as_posix()

    def _adjusted(self, task: Task) -> Task:
        def place(environment: Environment) -> Environment:
            image = Image(name=self.image) if self.image and environment.image.name else environment.image
            return replace(environment, image=image, network=self.network or environment.network)

        steps = tuple(
            replace(
                step,
                timeout=self.timeout or step.timeout or AGENT_SECONDS,
                verifier=replace(step.verifier, apart=step.verifier.apart and place(step.verifier.apart)),
            )
            for step in task.steps
        )
        return replace(task, environment=place(task.environment), steps=steps)

    def _obstacle(self, task: Task) -> str | None:
        if needs := [*task.unsupported, *filter(None, map(self.sandbox.refusal, variables.environments(task)))]:
            return f"not supported: it needs {' and '.join(needs)}."
        if task.format == "benchflow" and not task.has_oracle and any(map(_reads_agent_log, task.steps)):
            return f"not supported: its verifier reads BenchFlow's log of the agent, in {AGENT_LOGS}."
        if task.network_rules and not self.network:
            return f"not supported: it needs {task.network_rules}. Set suite.network to none or public to run it."
        if names := sorted(variables.needed(task) - set(self.variables)):
            return f"it reads the host's {' and '.join(names)}. To allow that, set suite.variables=[{','.join(names)}]."
        return None

    @cached_property
    def _items(self) -> list[Item]:
        return [item for task in self._found.tasks for item in self._samples(task)]

    def _samples(self, task: Task) -> Iterator[Item]:
        tags = {name: str(task.metadata[name]) for name in _TAGS if name in task.metadata}
        for sample, prompt in (task.samples or {"": task.steps[0].prompt}).items():
            first, *rest = task.steps
            asked = orjson.dumps({"sampleId": sample}) if sample else b""
            steps = (replace(first, prompt=prompt, verifier=replace(first.verifier, stdin=asked)), *rest)
            stage = TaskStage(
                sandbox=self.sandbox,
                environment=task.environment,
                timeout=first.timeout,
                user=first.user,
                scripts=scripts_of(task),
                placeholders=task.placeholders,
                task=replace(task, steps=steps),
                variables=self.variables,
                reward=self.reward,
                by_exit=self.by_exit,
            )
            name = f"{task.name}/{sample}" if len(task.samples) > 1 else task.name
            yield Item(name, prompt, AnswerKey(extra=stage.verifier_key), given=stage.key, tags=tags, source=stage)

    def items(self) -> Sequence[Item]:
        if not self._items and (left_out := self._found.left_out):
            raise none_can_run(left_out, self.path)
        return self._items

    @property
    def default_harness(self) -> str:  # type: ignore[override]
        return "command" if all(task.agent for task in self._found.tasks) else "agent"

    def default_judge(self, items: Sequence[Item]) -> str:
        return "verifier"

    def default_arms(self) -> Mapping[str, Arm]:
        if all(task.knowledge for task in self._found.tasks):
            return {name: Arm.build(f"bundled:{name}") for name in self._found.tasks[0].knowledge}
        return super().default_arms()

    def withheld(self) -> Iterable[Path]:
        return (self.path, *neighbours(self.path), *self._found.hidden)

    def outline(self) -> Outline:
        found = self._found
        formats = ", ".join(f"{count} {name}" for name, count in Counter(task.format for task in found.tasks).items())
        notes = [f"tasks: {formats}, in the {self.sandbox.label} sandbox"]
        notes += left_out_notes(found.left_out)
        if baked := [task.name for task in found.tasks if task.skills]:
            notes.append(f"skills are kept out of the images of {some(baked)}; the arm bundled:skills delivers them")
        if (trials := max((task.trials for task in found.tasks), default=1)) > 1:
            notes.append(f"the tasks suggest trials={trials}")
        needed = sorted({name for task in found.tasks for name in variables.needed(task)})
        hashes = {"verifiers": digest(sorted((item.id, item.key.extra) for item in self._items))}
        return Outline(tuple(notes), variables=tuple(needed), optional_variables=self.variables, hashes=hashes)

    def check(self, items: Sequence[Item], arms: Mapping[str, Context]) -> None:
        if any(isinstance(context.harness, Chat) for context in arms.values()):
            raise BadInput("harness", "a chat cannot work on files. Use harness=agent, or an agent's command.")

    def review(self, items: Sequence[Item], arms: Mapping[str, Context]) -> Iterable[str]:
        yield from (warning for task in self._found.tasks for warning in task.warnings)
        if sized := [task.name for task in self._found.tasks if task.limits_disk]:
            yield f"storage_mb is not enforced in {some(sized)}: an agent can fill the sandbox's whole disk."
        yield from naming_skills(items, arms)

    async def screen(self, items: Sequence[Item], arms: Mapping[str, Context], probe: Probe) -> Screening:
        places = [one for item in items for one in variables.environments(stage_of(item).task)]
        warnings = await self.sandbox.ready_everywhere(places)
        checked = await validate(items, arms, probe) if paid(arms) and self.precheck else Screening()
        excluded = {**self._found.left_out, **checked.excluded}
        if any(isinstance(context.harness, Oracle) for context in arms.values()):
            excluded |= {item.id: "it has no solution." for item in items if not stage_of(item).task.has_oracle}
        return Screening(excluded, (*warnings, *checked.warnings))

    def summarize(self, items: Sequence[Item], records: Sequence[Record]) -> Iterable[Table]:
        return figures.tables(records)
