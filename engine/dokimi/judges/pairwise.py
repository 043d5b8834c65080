"""Grading by comparison with the control's answer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from dokimi.core.cell import Cell
from dokimi.core.contracts import Estimate
from dokimi.core.errors import Failure
from dokimi.core.item import Item
from dokimi.core.record import Attempt, Grade, Record
from dokimi.core.result import Result, Rows, Table
from dokimi.core.steps import every
from dokimi.core.structured import Shape, ask_once
from dokimi.judges._figures import length_adjusted
from dokimi.judges._model import UNREADABLE, ModelJudge, brief

INSTRUCTIONS = """\
Decide which of two answers to a technical question is better.

Where there is a reference, it is the truth, even against your own knowledge. Where there are numbered assertions, a \
good answer meets them. What is true counts most, then what is covered, then whether a reader could act on it. Length, \
confidence, formatting, mentions of sources or skills, and which answer comes first earn nothing.

First give your reasoning in a few sentences. Then name the better one: "first" or "second", or "tie" where they are \
equally good or equally bad."""

POINTS = {"win": 100.0, "tie": 50.0, "flip": 50.0, "loss": 0.0}
MANY_FLIPS = 0.25


class Preference(Shape):
    reasoning: str
    better: Literal["first", "tie", "second"]


class Pairwise(ModelJudge):
    """A model compares each arm's answer with the control's, in both orders. A win is 100, a tie 50 and a loss 0."""

    together = True
    relative = True
    text_only = True

    @property
    def instructions(self) -> str:
        return INSTRUCTIONS

    def estimate(self, item: Item) -> Iterable[Estimate]:
        return [self.one_call(item, answers=2)] * 2

    async def grade(self, attempt: Attempt, cell: Cell) -> Grade:
        raise Failure("no_pair", "pairwise cannot grade one answer alone. Choose another judge.", retry=False)

    async def grade_together(self, attempts: Sequence[Attempt], cell: Cell) -> Sequence[Grade]:
        control, *others = (attempt.text for attempt in attempts)
        grades = await every(self._compare(text, control, place, cell) for place, text in enumerate(others))
        return [Grade(POINTS["tie"], reason="The control, which the other answers are held against."), *grades]

    async def _compare(self, text: str, control: str, place: int, cell: Cell) -> Grade:
        if text.strip() == control.strip():
            return Grade(POINTS["tie"], label="tie", reason="The answers are the same.")
        if not (text.strip() and control.strip()):
            label = "win" if text.strip() else "loss"
            return Grade(POINTS[label], label=label, reason="One of the answers is empty.")
        ahead, behind = await every(self._prefer(*order, place, cell) for order in ((text, control), (control, text)))
        outcomes = {("first", "second"): "win", ("second", "first"): "loss", ("tie", "tie"): "tie"}
        label = outcomes.get((ahead.better, behind.better), "flip")
        return Grade(
            POINTS[label],
            {"flip_rate": float(label == "flip")},
            label,
            f"Shown first: {ahead.reasoning}\nShown second: {behind.reasoning}",
            extra={"better": [ahead.better, behind.better]},
            unsure=label == "flip",
        )

    async def _prefer(self, first: str, second: str, place: int, cell: Cell) -> Preference:
        messages = brief(self.instructions, cell.item, first=first, second=second)
        identity = [self.model.fingerprint(), messages, place]
        return await ask_once(cell.once, identity, Preference, self.model, messages, UNREADABLE)

    def annotate(self, result: Result, records: Sequence[Record]) -> Iterator[Table | str]:
        rows: Rows = []
        for c in result.comparisons:
            grades = [record.grade for record in records if record.arm == c.arm and record.grade]
            labels = Counter(grade.label for grade in grades)
            picks = Counter(pick for grade in grades if grade.extra for pick in grade.extra["better"])
            asked, sided = picks.total() // 2, picks["first"] + picks["second"]
            flips = 100 * labels["flip"] / asked if asked else None
            first = 100 * picks["first"] / sided if sided else None
            rows.append([f"{c.arm} vs {c.against}", *(labels[label] for label in POINTS), flips, first])
            if asked and labels["flip"] > MANY_FLIPS * asked:
                yield (
                    f"The judge changed its mind with the order on {flips:.0f}% of the pairs of {c.arm}. Those count "
                    "as ties, which pulls the delta towards 0 and can hide a real effect. Try a stronger judge."
                )
        yield Table(
            title="Preferences",
            columns=["Comparison", "Wins", "Ties", "Flips", "Losses", "Flip rate, %", "First picked, %"],
            rows=rows,
            note="An arm's score is its win rate against the control, with ties as half, so the control has 50 and "
            "a delta lies between -50 and +50. It says how often an arm is better, and not by how much. A flip is "
            "a pair on which the two orders disagree, and counts as a tie. With over 10% of them, a run cannot "
            "show that there is no effect.",
        )
        yield from length_adjusted(result, records)
