"""The model, with tools."""

from collections import Counter
from collections.abc import Iterable, Sequence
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
from dokimi.harnesses._atif import Trajectory
from dokimi.harnesses._loop import Conversation
from dokimi.harnesses._prompt import inject_skills, offer_skills, prompt_tokens, refuse_binary
from dokimi.harnesses.chat import ANSWER_TOKENS

CALL_TOKENS, OUTPUT_TOKENS = 50, 2000
"""A typical tool call and its output, for the plan's price."""

_version = cache(version)


class Agent(Harness):
    """Lets the model call the arm's tools until it answers. With no tools it sends what `chat` sends."""

    max_turns: int = Field(12, ge=1, le=1000, description="Turns with tools. After them the model must answer.")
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
        refuse_binary((f"item {item.id}", item.files) for item in items)

    def estimate(self, item: Item, context: Context) -> Iterable[Estimate]:
        tokens = prompt_tokens(context) + sum(count_tokens(f"{t.description}{t.parameters}") for t in context.tools)
        if context.tools:
            yield Estimate(context.model, tokens, CALL_TOKENS)
            tokens += CALL_TOKENS + OUTPUT_TOKENS
        if not context.tools or any(tool.run for tool in context.tools):
            yield Estimate(context.model, tokens, ANSWER_TOKENS)

    async def attempt(self, context: Context, cell: Cell) -> Attempt:
        conversation = self.conversation(context, cell)
        return conversation.finish(await conversation.run(self.max_turns))

    def conversation(self, context: Context, cell: Cell) -> Conversation:
        if clash := _clash(context):
            raise Failure("undelivered", clash, retry=False)
        trajectory = Trajectory("dokimi", _version("dokimi-engine"), context.model.label, context.tools)
        return Conversation(context, cell, trajectory, self.max_tool_output)


def _clash(context: Context) -> str | None:
    twice = [name for name, count in Counter(tool.name for tool in context.tools).items() if count > 1]
    return f"two tools are named {some(twice)}. Offer each name once." if twice else None
