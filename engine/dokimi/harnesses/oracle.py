"""The ceiling."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from dokimi.core.cell import Cell
from dokimi.core.context import Context
from dokimi.core.contracts import Harness
from dokimi.core.errors import BadInput, Failure, some
from dokimi.core.item import Item
from dokimi.core.record import Attempt


@runtime_checkable
class Solvable(Protocol):
    """The `Item.source` of an item that may know its own solution."""

    @property
    def solution_key(self) -> str | None:
        """A hash of the solution, or None where there is none."""

    async def solve(self, context: Context, cell: Cell) -> Attempt: ...


class Oracle(Harness):
    """Applies each item's own solution. An item that it fails is broken."""

    uses_model = False
    free = True

    def check(self, items: Sequence[Item]) -> None:
        if not any(map(_solution, items)):
            problem = f"no item has a solution ({some(item.id for item in items)})"
            raise BadInput("harness", f"{problem}. Add solution/solve.sh to a task, or choose another harness.")

    def depends_on(self, item: Item) -> Any:
        """An attempt is free, so it is made again for a changed verifier, and never graded post hoc."""
        return [_solution(item), item.key]

    async def attempt(self, context: Context, cell: Cell) -> Attempt:
        source = cell.item.source
        if not (isinstance(source, Solvable) and source.solution_key):
            raise Failure("no_solution", f"{cell.item.id} has no solution for the oracle to apply.", retry=False)
        return await source.solve(context, cell)


def _solution(item: Item) -> str | None:
    return item.source.solution_key if isinstance(item.source, Solvable) else None
