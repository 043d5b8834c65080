"""The item's own tests."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from dokimi.core.cell import Cell
from dokimi.core.contracts import Judge
from dokimi.core.errors import BadInput, Failure, some
from dokimi.core.item import Item
from dokimi.core.record import Attempt, Grade

REPLAY = "replay"
"""In `Attempt.extra`: what it takes to verify the work again, or None where the stored files are not enough."""
VERIFIED = "verified"
"""In `Attempt.extra`: the fields of the grade, where the harness had the verifier run by another program."""


@runtime_checkable
class Verifiable(Protocol):
    """The `Item.source` of an item that has a verifier."""

    async def verify(self, attempt: Attempt, cell: Cell) -> Grade: ...


class Verifier(Judge):
    """Runs each task's verifier on the agent's work, and calls no model."""

    def check(self, items: Sequence[Item]) -> None:
        if bare := [item.id for item in items if not isinstance(item.source, Verifiable)]:
            raise BadInput("judge", f"these items have no verifier: {some(bare)}. Choose another judge.")

    def can_grade_stored(self, attempt: Attempt) -> bool:
        return isinstance(attempt.extra, dict) and bool(attempt.extra.get(REPLAY) or attempt.extra.get(VERIFIED))

    async def grade(self, attempt: Attempt, cell: Cell) -> Grade:
        if VERIFIED in (attempt.extra or ()):
            return Grade(**attempt.extra[VERIFIED])
        if not (isinstance(cell.item.source, Verifiable) and REPLAY in (attempt.extra or ())):
            raise Failure("undelivered", "The harness did not work in the task's workspace.", retry=False)
        return await cell.item.source.verify(attempt, cell)
