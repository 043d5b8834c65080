"""A repository's own tasks, with and without its guidance."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field

from dokimi.content.git import ContentSource
from dokimi.content.repo.change import changed_lines
from dokimi.content.repo.manifest import MANIFEST, Inside, Manifest
from dokimi.content.repo.tasks import Mode, Task, Timing, task_folders
from dokimi.content.repo.tree import Repository, walk
from dokimi.core.chat import Usage
from dokimi.core.context import Context
from dokimi.core.contracts import Arm, Probe, Screening, Suite
from dokimi.core.errors import BadInput, some, unknown
from dokimi.core.files import File, read_files
from dokimi.core.hashing import digest
from dokimi.core.item import AnswerKey, Item
from dokimi.core.plugin import Outline
from dokimi.core.record import Record
from dokimi.core.result import Table
from dokimi.core.workspace import Environment, Image
from dokimi.harnesses.clis.harness import CliHarness
from dokimi.sandboxes.docker import Docker
from dokimi.sandboxes.local import Local
from dokimi.suites.repos.checkout import CONTENT, RUN, SOURCE, WORK, Checkout
from dokimi.suites.repos.selfcheck import self_check
from dokimi.suites.staging import figures
from dokimi.suites.staging.choosing import (
    AGENT_SECONDS,
    TaskSandbox,
    left_out_notes,
    named,
    none_can_run,
    paid,
)

_MODES = {
    "edit": "",
    "plan": "Change no file. Answer with your plan.",
    "review": "Change no file. Answer with your review.",
}


class RepoTasks(Suite):
    """The tasks that a repository's repo-eval.yaml names, each at its base commit and graded by its own grader."""

    argument = "source"
    default_harness = "agent"

    source: ContentSource = Field(description="The repository: DIR, DIR@REV or URL@REV.")
    manifest: Inside = Field(MANIFEST, description="The manifest's path in it.")
    sandbox: TaskSandbox = Field(Docker(), description="Where tasks run: `docker`, or `local` for trusted ones.")
    only: tuple[str, ...] = Field((), description="Patterns of the task ids to run. Default: all.")
    image: str | None = Field(None, description="A prebuilt image with git, instead of the manifest's Dockerfile.")
    network: Literal["none", "public"] | None = Field(None, description="Overrules the manifest and `egress`.")
    timeout: float | None = Field(None, gt=0, description="Seconds for the agent. Default: the task's, or an hour.")
    grade_timeout: float = Field(1800.0, gt=0, description="Seconds for one run of the grader or the oracle.")
    agent_mode: Mode | None = Field(None, description="Overrules each task's: edit, or plan or review in words alone.")
    team_rules: tuple[str, ...] | None = Field(
        None, description="Overrules each task's rules, which every arm is told."
    )
    timing: Timing | None = Field(None, description="Overrules each task's timing protocol.")
    precheck: bool = Field(True, description="Before a paid run, leave out the tasks that fail the self-check.")

    @cached_property
    def _repo(self) -> Repository:
        return Repository(self.source, self.manifest)

    @cached_property
    def _found(self) -> tuple[dict[str, Checkout], dict[str, str]]:
        """The tasks that can run, and why the others cannot."""
        repo, manifest, folders = self._repo, self._repo.manifest, task_folders(self._repo)
        if not (manifest and manifest.eval_dir and manifest.entry_points and folders):
            raise BadInput(self.manifest, "there are no tasks. Set eval_dir, tasks and entry_points, and add one.")
        paths = (f"{manifest.eval_dir}/{name}" for name in walk(repo.inside(manifest.eval_dir)))
        content = read_files(repo.root, (repo.root / p for p in paths if repo.is_file(p) and "__pycache__" not in p))
        shared = tuple(file for file in content if not file.path.startswith(tuple(f"{one}/" for one in folders)))
        environment = self._environment(manifest, shared)
        own = {
            name: value for name in ("agent_mode", "team_rules", "timing") if (value := getattr(self, name)) is not None
        }
        stages, left_out = {}, {}
        for folder in folders:
            name = posixpath.basename(folder)
            if not named(name, self.only):
                continue
            task = Task.read(repo, folder)
            spec = task.spec.model_copy(update=own)
            try:
                if spec.egress and not self.network:
                    raise BadInput("not supported: a list of hosts. Set suite.network to none or public to run it.")
                for patch in task.patches.values():
                    changed_lines(patch)
                stages[name] = Checkout(
                    sandbox=self.sandbox,
                    environment=environment,
                    timeout=self.timeout or spec.timeout_s or AGENT_SECONDS,
                    launch=spec.model_dump(include={"effort", "max_turns", "budget_usd"}, exclude_none=True),
                    task=replace(task, spec=spec),
                    repo=repo,
                    manifest=manifest,
                    commands=manifest.entry_points,
                    base=task.base(repo),
                    content=(*shared, *(file for file in content if file.path.startswith(f"{folder}/"))),
                    grade_timeout=self.grade_timeout,
                    search="." if isinstance(self.sandbox, Local) else "/",
                )
            except BadInput as error:
                left_out[name] = str(error)
        known = [posixpath.basename(folder) for folder in folders]
        if stray := [pattern for pattern in self.only if not any(fnmatch(name, pattern) for name in known)]:
            raise BadInput("suite.only", unknown("task", stray[0], known))
        if left_out and not stages:
            raise none_can_run(left_out)
        return stages, left_out

    def _environment(self, manifest: Manifest, shared: Sequence[File]) -> Environment:
        repo, asked, image = self._repo, manifest.image, Image(name=self.image)
        if not (self.image or isinstance(self.sandbox, Local)):
            if not asked:
                raise BadInput(self.manifest, "it names no image. Add one, or set suite.image or suite.sandbox=local.")
            # A build that could copy the tree would hand every arm the guidance, the graders and today's code.
            dockerfile, commands = repo.inside(asked.dockerfile), str(manifest.entry_points)
            near = [repo.root / file.path for file in shared if manifest.hides(asked.dockerfile)]
            near = [one for one in near if one.is_relative_to(dockerfile.parent) and f"/{one.name}" not in commands]
            image = Image(
                context=read_files(dockerfile.parent, sorted({dockerfile, *near})), dockerfile=dockerfile.name
            )
        return Environment(
            image=image,
            workdir=WORK,
            network=self.network or (asked.network if asked else "none"),
            env=asked.env if asked else {},
            folders=(RUN, CONTENT, SOURCE, *(cache.path for cache in (asked.caches if asked else ()))),
        )

    def items(self) -> Sequence[Item]:
        return [_item(stage) for stage in self._found[0].values()]

    def default_judge(self, items: Sequence[Item]) -> str:
        return "verifier"

    def default_arms(self) -> Mapping[str, Arm]:
        guidance = Arm.build({"kind": "guidance", "source": self.source, "manifest": self.manifest})
        return {**super().default_arms(), "guidance": guidance}

    def withheld(self) -> Iterable[Path]:
        manifest = self._repo.manifest
        return [self._repo.root / manifest.eval_dir] if manifest and manifest.eval_dir else []

    def outline(self) -> Outline:
        stages, left_out = self._found
        return Outline(
            left_out_notes(left_out),
            hashes={"verifiers": digest([[name, stage.verifier_key] for name, stage in stages.items()])},
            parallel=1 if any(stage.task.spec.timing for stage in stages.values()) else None,
        )

    def check(self, items: Sequence[Item], arms: Mapping[str, Context]) -> None:
        names = [name for name, stage in self._found[0].items() if stage.task.spec.budget_usd]
        for context in arms.values() if names else ():
            if context.harness.uses_model and context.model.cost(Usage(1, 1, 1)) is None:
                fix = f"the price of {context.model.label} is unknown. Give the model a price."
                raise BadInput(f"budget_usd cannot be held to in {some(names)}", fix)

    def review(self, items: Sequence[Item], arms: Mapping[str, Context]) -> Iterable[str]:
        specs = [stage.task.spec for stage in self._found[0].values()]
        harnesses = [one.harness for one in arms.values() if not one.harness.free]
        if (names := [spec.id for spec in specs if spec.budget_usd]) and not all(one.uses_model for one in harnesses):
            yield f"What a command spends is unknown, so budget_usd does not stop it in {some(names)}."
        if any(one.uses_model and not isinstance(one, CliHarness) for one in harnesses):
            yield (
                "This harness is shown the top folder's guidance whole, and ignores a task's effort. "
                "To measure what your users' agent loads, use harness=claude_code or codex."
            )

    async def screen(self, items: Sequence[Item], arms: Mapping[str, Context], probe: Probe) -> Screening:
        stages, left_out = self._found
        warnings = await self.sandbox.ready_everywhere([stage.environment for stage in stages.values()])
        checked = await self_check(items, probe) if paid(arms) and self.precheck else Screening()
        return Screening({**left_out, **checked.excluded}, (*warnings, *checked.warnings))

    def summarize(self, items: Sequence[Item], records: Sequence[Record]) -> Iterable[Table]:
        return figures.tables(records)


def _item(stage: Checkout) -> Item:
    spec = stage.task.spec
    rules = "".join(f"\n- {rule}" for rule in spec.team_rules)
    prompt = "\n\n".join(filter(None, (spec.prompt, rules and f"The team's rules:{rules}", _MODES[spec.agent_mode])))
    key = AnswerKey(extra=stage.verifier_key)
    return Item(spec.id, prompt, key, given=stage.key, tags={"family": spec.family}, source=stage)
