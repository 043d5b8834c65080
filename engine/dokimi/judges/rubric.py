"""Grading by a model."""

from collections.abc import Iterable

from dokimi.core.cell import Cell
from dokimi.core.contracts import Estimate
from dokimi.core.item import Item
from dokimi.core.record import Attempt, Grade
from dokimi.judges._model import ModelJudge, brief, marks_for, no_answer, to_grade


class Rubric(ModelJudge):
    """A model scores five dimensions against the reference answer, and tests each of the question's assertions."""

    def estimate(self, item: Item) -> Iterable[Estimate]:
        yield self.one_call(item)

    async def grade(self, attempt: Attempt, cell: Cell) -> Grade:
        item = cell.item
        if not attempt.text.strip():
            return no_answer(item)
        messages = brief(self.instructions, item, answer=attempt.text)
        return to_grade(await self.ask(marks_for(len(item.key.assertions)), cell, messages), item)
