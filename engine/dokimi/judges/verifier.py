"""The item's own tests."""

from collections.abc import Iterator, Sequence
from typing import Protocol, runtime_checkable

from dokimi.core.cell import Cell
from dokimi.core.contracts import Judge
from dokimi.core.errors import BadInput, Failure, some
from dokimi.core.item import Item
from dokimi.core.record import Attempt, Grade, Record
from dokimi.core.result import Result

REPLAY = "replay"
"""In `Attempt.extra`: what it takes to verify the work again, or None where the stored files are not enough."""
VERIFIED = "verified"
"""In `Attempt.extra`: the fields of the grade, where the harness had the verifier run by another program."""
POST_HOC = "post_hoc"
"""In `Grade.extra`: whether the verifier changed after the attempt."""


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

    def annotate(self, result: Result, records: Sequence[Record]) -> Iterator[str]:
        grades = [record.grade for record in records if record.grade]
        if late := sum(bool(grade.extra and grade.extra.get(POST_HOC)) for grade in grades):
            yield (
                f"{late:,} of {len(grades):,} grades are post hoc: the verifier changed after the attempts were made. "
                "Confirm the result with fresh=true."
            )
        passed = {record.item for record in records if record.score == 100}
        if failed := sorted({record.item for record in records if record.grade} - passed):
            yield f"No attempt passed {some(failed, 10)}. The HTML report has the agent's and the verifier's output."
