"""Any other agent that Harbor can run, through Harbor's own CLI."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import Field

from dokimi.content.tasks import read_task
from dokimi.core.cell import Cell
from dokimi.core.chat import Json
from dokimi.core.context import Context
from dokimi.core.contracts import Estimate, Harness, Model
from dokimi.core.errors import BadInput, Failure, some
from dokimi.core.item import Item
from dokimi.core.plugin import Outline
from dokimi.core.record import Attempt
from dokimi.core.workspace import Secrets
from dokimi.harnesses._prompt import passages
from dokimi.harnesses.clis.access import NO_KEY, refuse_sampling
from dokimi.harnesses.clis.evidence import check_installable
from dokimi.harnesses.clis.harness import TURNS, typical_calls
from dokimi.harnesses.trials.launch import run_trial, stage_trial
from dokimi.models._cli import PARALLEL
from dokimi.models.wire.remote import Address, Remote, read_key
from dokimi.sandboxes.docker import Docker
from dokimi.suites.staging.stage import TaskStage

KEY = "DOKIMI_MODEL_KEY"
PROMPT_TOKENS = 5000
_INSTALL = "Install it (uv tool install --python 3.14 harbor), or set harness.program to its path."


class Harbor(Harness):
    """One of Harbor's agents on Harbor tasks. Harbor starts the container and runs the verifier."""

    argument = "agent"
    portable = False
    operational = frozenset({"program"})

    agent: str = Field(min_length=1, description="Harbor's name for the agent, such as terminus-2 or gemini-cli.")
    program: str = Field("harbor", description="The name or path of Harbor's CLI.")
    effort: str | None = Field(None, description="The reasoning effort. Default: the agent's own.")
    options: dict[str, Any] = Field({}, description="The agent's own options, as for Harbor's --agent-kwarg.")
    variables: tuple[str, ...] = Field((), description="More host variables for the agent, such as a cloud's keys.")

    @property
    def label(self) -> str:
        return f"harbor:{self.agent}"

    @property
    def uses_model(self) -> bool:  # type: ignore[override]
        return self.agent not in ("oracle", "nop")

    @property
    def free(self) -> bool:  # type: ignore[override]
        return not self.uses_model

    def outline(self) -> Outline:
        command = f"{self.program} trial start, with the agent {self.agent}"
        return Outline(commands=(command,), variables=self.variables, parallel=PARALLEL)

    def prepare(self, context: Context) -> Context:
        if self.uses_model:
            _address(context.model)
        if problem := _undeliverable(context):
            raise BadInput(problem)
        check_installable(context.skills)
        if context.skills and not self.uses_model:
            raise BadInput(f"Harbor's {self.agent} takes no skills. Choose another agent.")
        notes = [f"installed by Harbor: {skill.name}" for skill in context.skills]
        notes += ["Harbor has no system prompt, so the text follows the task's instruction"] * bool(context.system)
        return context.with_notes(*notes)

    def check(self, items: Sequence[Item]) -> None:
        stages = {item.id: item.source for item in items if isinstance(item.source, TaskStage)}
        if other := [item.id for item in items if item.id not in stages or stages[item.id].task.format != "harbor"]:
            raise BadInput("harness", f"Harbor runs only tasks with a task.toml, unlike {some(other)}. Leave them out.")
        for stage in stages.values():
            own, wanted = read_task(stage.task.path).environment, stage.environment
            if not isinstance(stage.sandbox, Docker) or (own.image, own.network) != (wanted.image, wanted.network):
                fix = "Remove suite.image, suite.network and suite.sandbox=local."
                raise BadInput("harness", f"Harbor runs a task in Docker, as its task.toml says. {fix}")
        if not shutil.which(self.program):
            raise BadInput("harness", f"Harbor is needed, and there is no program `{self.program}`. {_INSTALL}")

    def depends_on(self, item: Item) -> Any:
        """Harbor keeps no workspace to verify again, so a changed verifier needs a new attempt."""
        return [item.key, item.source.solution_key if isinstance(item.source, TaskStage) and self.free else None]

    def estimate(self, item: Item, context: Context) -> Iterable[Estimate]:
        return typical_calls(context, PROMPT_TOKENS, TURNS["task"] if self.uses_model else 0)

    async def attempt(self, context: Context, cell: Cell) -> Attempt:
        stage = cell.item.source
        assert isinstance(stage, TaskStage)
        if problem := _undeliverable(context):
            raise Failure("undelivered", problem, retry=False)
        if self.uses_model:
            cell.check()
        secrets = Secrets()
        env = secrets.read((*self.variables, *stage.variables))
        agent: Json = {
            "name": self.agent,
            "kwargs": self.options,
            "env": {name: f"${{{name}}}" for name in self.variables},
            "override_timeout_sec": stage.timeout if len(stage.task.steps) == 1 else None,
        }
        if self.uses_model:
            service, name, url, variable = _address(context.model)
            agent |= {"model_name": f"{service or 'openai'}/{name}", "base_url": url}
            if variable or url:
                agent["model_api_key_name"], env[KEY] = KEY, read_key(variable) or NO_KEY
                secrets.add("key", env[KEY])
        # An arm may have added to the prompt, and Harbor reads the task's own.
        added = context.prompt.replace(cell.item.prompt, "").strip()
        texts = [*context.system, *passages(context), added]
        with TemporaryDirectory(prefix="dokimi-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            config = stage_trial(folder, stage, context.skills, agent, [text for text in texts if text])
            program = os.path.abspath(shutil.which(self.program) or self.program)  # noqa: PTH100
            arguments = ["--effort", self.effort] if self.effort else []
            trial = await run_trial([program, "trial", "start", *arguments], folder, config, env, secrets)
        usage = trial.usage
        if self.uses_model:
            ours = usage.cost_usd is None or getattr(context.model, "price", None)
            cost = context.model.cost(usage) if ours else usage.cost_usd
            cell.charge(replace(usage, cost_usd=cost))
        return trial.attempt(stage, context.skills, cell)


def _address(model: Model) -> Address:
    if not (isinstance(model, Remote) and model.address):
        raise BadInput("model", f"Harbor cannot use {model.label}. Add model=sonnet (or gpt, gemini, endpoint).")
    refuse_sampling(model, "Harbor", "harness.effort or harness.options")
    return model.address


def _undeliverable(context: Context) -> str | None:
    parts = [*(tool.name for tool in context.tools), *(file.path for file in context.files)]
    return f"Harbor cannot be given this arm's tools or files ({some(parts)}). Use harness=agent." if parts else None
