"""Documentation, retrieved for each item."""

from dokimi.arms.lookup.replies import expect
from dokimi.arms.lookup.source import Sourced
from dokimi.content.passages import PASSAGE
from dokimi.core.context import Context
from dokimi.core.item import Item


class Docs(Sourced):
    """Passages from files, a URL or Context7, looked up with the item's prompt and shown before it."""

    def setup(self, context: Context) -> Context:
        context = super().setup(context)
        most = self.top_k * PASSAGE if self.path or self.url else self.max_chars
        size = sum(len(document.text) for document in self._documents)
        return expect(context, min(most, size or most))

    async def apply(self, item: Item, context: Context) -> Context:
        return (await self.search(item.prompt, context.product)).added_to(context)
