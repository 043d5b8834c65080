"""Grading by a model."""

from collections.abc import Iterable, Sequence

from pydantic import Field

from dokimi.core.cell import Cell
from dokimi.core.contracts import Estimate
from dokimi.core.item import Item
from dokimi.core.record import Attempt, Grade, Record
from dokimi.core.result import Result, Table
from dokimi.judges._figures import length_adjusted
from dokimi.judges._marks import marks_for, no_answer, to_grade
from dokimi.judges._model import ModelJudge, brief


class Rubric(ModelJudge):
    """A model scores five dimensions against the reference answer, and tests each of the question's assertions."""

    text_only = True

    role: str = Field("", description="Whom the model reads as, such as `a security reviewer`.")

    @property
    def instructions(self) -> str:
        return super().instructions + (f"\n\nRead the answer as {self.role}." if self.role else "")

    def annotate(self, result: Result, records: Sequence[Record]) -> Iterable[Table | str]:
        return length_adjusted(result, records)

    def estimate(self, item: Item) -> Iterable[Estimate]:
        yield self.one_call(item)

    async def grade(self, attempt: Attempt, cell: Cell) -> Grade:
        item = cell.item
        if not attempt.text.strip():
            return no_answer(item)
        messages = brief(self.instructions, item, answer=attempt.text)
        return to_grade(await self.ask(marks_for(len(item.key.assertions)), cell, messages), item)
