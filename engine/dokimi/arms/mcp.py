"""An MCP server, asked for each item."""

from typing import Any

from pydantic import Field

from dokimi.arms.lookup.replies import MAX_CHARS, expect
from dokimi.arms.lookup.server import Server
from dokimi.core.chat import Json
from dokimi.core.context import Context
from dokimi.core.contracts import Arm
from dokimi.core.item import Item


class Mcp(Server, Arm):
    """Calls one tool of an MCP server with the item's prompt, and shows the reply before it."""

    operational = frozenset(Server.model_fields)

    max_chars: int = Field(MAX_CHARS, ge=100, description="Characters of a reply to keep.")

    @classmethod
    def from_argument(cls, argument: str) -> Json:
        return Server.parse(argument)

    def fingerprint(self) -> Any:
        return [super().fingerprint(), self.identity()]

    def setup(self, context: Context) -> Context:
        self.check()
        return expect(context, self.max_chars).with_notes(self.route.label)

    async def apply(self, item: Item, context: Context) -> Context:
        return (await self.search(item.prompt, context.product, self.max_chars)).added_to(context)
