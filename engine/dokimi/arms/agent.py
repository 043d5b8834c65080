"""Documentation or an MCP server, for the model to use or not."""

from dataclasses import replace

from dokimi.arms.lookup.source import Sourced
from dokimi.core.chat import Json, Tool
from dokimi.core.context import Context
from dokimi.core.item import Item

SEARCH = "search_documentation"
_PARAMETERS = {
    "type": "object",
    "properties": {"query": {"type": "string", "minLength": 1, "description": "A question, or a few keywords."}},
    "required": ["query"],
}


class AgentArm(Sourced):
    """A tool that searches the documentation, or an MCP server's own tools. The model decides whether to call."""

    default_harness = "agent"

    def setup(self, context: Context) -> Context:
        context = super().setup(context)
        product = context.product

        async def search(arguments: Json) -> str:
            found = await self.search(arguments["query"], product)
            return "\n\n---\n\n".join(found.passages) or "Error: nothing matches these words. Try others."

        if self.mcp:
            # The server is not started in the plan, so this stands for its tools until `apply`.
            return context.with_tools(Tool(self.mcp.route.label, "", {}, search, "mcp_server"))
        subject = f" of {product.name or product.key}" if product else ""
        earlier = sum(tool.name.startswith(SEARCH) for tool in context.tools)
        name = f"{SEARCH}_{earlier + 1}" if earlier else SEARCH
        description = f"Search the documentation{subject}. Returns the passages that match best."
        return context.with_tools(Tool(name, description, _PARAMETERS, search, "documentation"))

    async def apply(self, item: Item, context: Context) -> Context:
        if not self.mcp:
            return context
        tools, instructions = await self.mcp.offer(context.product)
        others = [tool for tool in context.tools if tool.name != self.mcp.route.label]
        context = replace(context, tools=(*others, *tools))
        return context.with_system(instructions) if instructions else context
