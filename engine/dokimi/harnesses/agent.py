"""The model, with tools."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version

from pydantic import Field

from dokimi.core.cell import Cell
from dokimi.core.chat import count_tokens
from dokimi.core.context import Context
from dokimi.core.contracts import Estimate, Harness
from dokimi.core.errors import BadInput, Failure, some
from dokimi.core.item import Item
from dokimi.core.record import Attempt
from dokimi.core.stage import Stage, in_workspace, launch_of
from dokimi.core.workspace import SKILL, Job
from dokimi.harnesses._atif import Trajectory
from dokimi.harnesses._loop import Conversation
from dokimi.harnesses._mount import mount_skills
from dokimi.harnesses._prompt import inject_skills, offer_skills, prompt_tokens, refuse_binary, skill_text
from dokimi.harnesses._shell import shell_tool
from dokimi.harnesses.chat import ANSWER_TOKENS

CALL_TOKENS, OUTPUT_TOKENS = 50, 2000
"""A typical tool call and its output, for the plan's price."""

TURNS, WORKSPACE_TURNS = 12, 50
TYPICAL_COMMANDS = 10

_version = cache(version)


class Agent(Harness):
    """Lets the model call the arm's tools, and a shell where the item has a workspace, until it answers.

    With no tools it sends what `chat` sends. The model is called from this machine, so its key enters no workspace.
    """

    max_turns: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="Turns with tools, after which the model must answer. Default: 12, or 50 in a workspace.",
    )
    command_timeout: float = Field(300, gt=0, description="Seconds for one command of the shell tool.")
    max_tool_output: int = Field(
        40_000, ge=100, description="Characters of one tool result. The model is told when more was cut."
    )

    def prepare(self, context: Context) -> Context:
        context = offer_skills(context)
        if context.tools:
            context.model.check("tools")
        if clash := _clash(context):
            raise BadInput(clash)
        refuse_binary([("the arm", context.files)])
        return inject_skills(context)

    def check(self, items: Sequence[Item]) -> None:
        refuse_binary((f"item {item.id}", item.files) for item in items if not isinstance(item.source, Stage))

    def estimate(self, item: Item, context: Context) -> Iterable[Estimate]:
        context = context.with_tools(*item.tools)
        tokens = prompt_tokens(context) + sum(count_tokens(f"{t.description}{t.parameters}") for t in context.tools)
        for _ in range(TYPICAL_COMMANDS if item.tools or isinstance(item.source, Stage) else bool(context.tools)):
            yield Estimate(context.model, tokens, CALL_TOKENS)
            tokens += CALL_TOKENS + OUTPUT_TOKENS
        if not context.tools or any(tool.run for tool in context.tools):
            yield Estimate(context.model, tokens, ANSWER_TOKENS)

    async def attempt(self, context: Context, cell: Cell) -> Attempt:
        context = context.with_tools(*cell.item.tools)
        if isinstance(cell.item.source, Stage) and not cell.item.tools:
            return await in_workspace(context, cell, lambda context, job: self._work(context, job, cell))
        conversation = self.conversation(context, cell)
        return conversation.finish(await conversation.run(self.max_turns or TURNS))

    async def _work(self, context: Context, job: Job, cell: Cell) -> Attempt:
        injected = [skill for skill in context.skills if not skill.on_demand]
        folders = await mount_skills(context.skills, job.workspace)
        # An arm may choose its skills item by item, after `prepare`.
        late = [text for text in map(skill_text, injected) if text not in context.system]
        places = [f"The files of the skill {name} are in {folder}." for name, folder in folders.items()]
        context = replace(context, files=(), system=(*context.system, *late, *places))
        asked = launch_of(cell.item)
        turns = self.max_turns or asked.get("max_turns") or WORKSPACE_TURNS
        shell = shell_tool(job, self.command_timeout, self.max_tool_output)
        conversation = self.conversation(context.with_tools(shell), cell)
        conversation.seconds_left = job.timeout
        try:
            outcome = await conversation.run(turns, asked.get("budget_usd"))
        except TimeoutError:
            if not conversation.turns:
                raise Failure("timeout", f"{context.model.label} did not reply within the time limit.") from None
            outcome = "timeout"
        # Here the work is in the files, so an agent need say nothing at the end.
        attempt = conversation.finish("ok" if outcome == "empty" and conversation.calls else outcome)
        metrics = {**attempt.metrics, **({"skill_received_rate": 1.0} if injected else {})}
        if "skill_use_rate" in metrics and any(SKILL in str(call["arguments"]) for call in conversation.calls):
            metrics["skill_use_rate"] = 1.0
        return replace(attempt, metrics=metrics)

    def conversation(self, context: Context, cell: Cell) -> Conversation:
        if clash := _clash(context):
            raise Failure("undelivered", clash, retry=False)
        trajectory = Trajectory("dokimi", _version("dokimi-engine"), context.model.label, context.tools)
        return Conversation(context, cell, trajectory, self.max_tool_output)


def _clash(context: Context) -> str | None:
    twice = [name for name, count in Counter(tool.name for tool in context.tools).items() if count > 1]
    return f"two tools are named {some(twice)}. Offer each name once." if twice else None
