"""One of two equal tools, with one thing changed."""

from dataclasses import replace

from pydantic import Field

from dokimi.content.tool_groups import Change, Setting
from dokimi.core.chat import Tool
from dokimi.core.context import Context
from dokimi.core.contracts import Arm
from dokimi.core.errors import Failure
from dokimi.core.item import Item

STAND_IN, TYPICAL_CHARACTERS = "twins", 1000
"""An item's tools come later. In the plan one tool stands for them, so that they are checked and priced."""


class TwinArm(Arm):
    """Offers the tools of a `tool_pairs` item, and changes the name, wording or position of one twin."""

    argument = "change"
    default_harness = "agent"

    change: Change = Field("plain", description="What is done to the treated twin.")
    append: str = Field("", description="Your own words, added to the treated twin's description.")

    @property
    def label(self) -> str:
        return f"twin:{self.change}" + f" with {self.append!r}" * bool(self.append)

    def setup(self, context: Context) -> Context:
        return context.with_tools(Tool(STAND_IN, " " * TYPICAL_CHARACTERS, {"title": self.change}))

    async def apply(self, item: Item, context: Context) -> Context:
        setting = item.source
        if not isinstance(setting, Setting) or not (treated := setting.treat(self.change)):
            raise Failure("undelivered", "the item has no such twin. Use this arm with suite=tool_pairs.", retry=False)
        treated = treated.model_copy(update={"description": f"{treated.description} {self.append}".strip()})
        ends = (treated, setting.other) if setting.first or self.change == "first" else (setting.other, treated)
        offers = (ends[0], *setting.group.distractors, ends[1])
        tools = (Tool(offer.name, offer.description, offer.parameters) for offer in offers)
        context = replace(context, tools=(*tools, *(tool for tool in context.tools if tool.name != STAND_IN)))
        return context.with_system(setting.file.system) if setting.file.system else context
