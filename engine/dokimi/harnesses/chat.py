"""One request, one answer."""

from collections.abc import Iterable, Sequence

from dokimi.core.cell import Cell
from dokimi.core.chat import Request
from dokimi.core.context import Context
from dokimi.core.contracts import Estimate, Harness
from dokimi.core.errors import BadInput, Failure, some
from dokimi.core.item import Item
from dokimi.core.record import Attempt
from dokimi.harnesses._prompt import inject_skills, messages, offer_skills, prompt_tokens, refuse_binary

ANSWER_TOKENS = 500
"""A typical answer, for the plan's price."""


class Chat(Harness):
    """Asks the model once, with no tools. Skills, passages and text files go into the prompt."""

    def prepare(self, context: Context) -> Context:
        context = offer_skills(context)
        if context.tools:
            raise BadInput(_no_tools(context))
        refuse_binary([("the arm", context.files)])
        return inject_skills(context)

    def check(self, items: Sequence[Item]) -> None:
        refuse_binary((f"item {item.id}", item.files) for item in items)

    def estimate(self, item: Item, context: Context) -> Iterable[Estimate]:
        yield Estimate(context.model, prompt_tokens(context), ANSWER_TOKENS)

    async def attempt(self, context: Context, cell: Cell) -> Attempt:
        if context.tools:
            raise Failure("undelivered", _no_tools(context), retry=False)
        reply = await cell.ask(context.model, Request(messages(context), schema=context.schema))
        return Attempt(reply.text, reply.outcome)


def _no_tools(context: Context) -> str:
    return f"the chat harness cannot run tools ({some(tool.name for tool in context.tools)}). Use harness=agent."
