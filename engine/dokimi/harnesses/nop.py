"""The floor."""

from typing import Any

from dokimi.core.cell import Cell
from dokimi.core.context import Context
from dokimi.core.contracts import Harness
from dokimi.core.item import Item
from dokimi.core.record import Attempt
from dokimi.core.stage import Stage, in_workspace
from dokimi.core.workspace import Job


class Nop(Harness):
    """Does nothing. An item that it passes measures nothing."""

    uses_model = False
    free = True

    def depends_on(self, item: Item) -> Any:
        """An attempt is free, so it is made again for a changed verifier, and never graded post hoc."""
        return item.key if isinstance(item.source, Stage) else None

    async def attempt(self, context: Context, cell: Cell) -> Attempt:
        async def rest(context: Context, job: Job) -> Attempt:
            return Attempt("")

        return await in_workspace(context, cell, rest) if isinstance(cell.item.source, Stage) else Attempt("")
