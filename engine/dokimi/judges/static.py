"""A page's health, with no model."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean

from pydantic import Field

from dokimi.arms.snapshot import ABSENT, AGE
from dokimi.content.prose import Prose, read_prose
from dokimi.core.cell import Cell
from dokimi.core.contracts import Judge
from dokimi.core.node import Node
from dokimi.core.record import Attempt, Grade
from dokimi.judges._examples import Runner, runnable

STUB_WORDS, SECTION_WORDS, GRADES_TO_ZERO = 50, 400, 10


class Weights(Node):
    """What each part counts for. A part that is unknown for a page is left out of its score."""

    structure: float = Field(35, ge=0, description="The share of the structure checks that pass.")
    freshness: float = Field(25, ge=0, description="The time since the last commit.")
    readability: float = Field(20, ge=0, description="The Flesch-Kincaid grade.")
    examples: float = Field(20, ge=0, description="The share of examples that run.")


class Static(Judge):
    """Scores a Markdown page on structure, freshness, readability and whether its examples run."""

    weights: Weights = Weights()
    stale_days: float = Field(365, gt=0, description="The age at which freshness reaches 0.")
    reading_grade: float = Field(8, description="The hardest grade that scores 100. Ten grades more score 0.")

    async def grade(self, attempt: Attempt, cell: Cell) -> Grade:
        if attempt.text == ABSENT:
            return Grade(None, label="absent")
        prose = read_prose(attempt.text)
        if not (prose.words or prose.shows):
            return Grade(0, {"structure": 0}, "empty", "the page has no content")
        checks = list(_structure(prose))
        findings = [fault for passed, fault in checks if not passed]
        parts = {"structure": 1 - len(findings) / len(checks)}
        if AGE in attempt.metrics:
            parts["freshness"] = 1 - attempt.metrics[AGE] / self.stale_days
            findings += [f"unchanged for {attempt.metrics[AGE]:,.0f} days"] * (parts["freshness"] <= 0.5)
        if (level := prose.grade()) is not None:
            parts["readability"] = 1 - (level - self.reading_grade) / GRADES_TO_ZERO
            findings += [f"reads at grade {level:.1f}"] * (parts["readability"] < 0.8)
        if isinstance(cell.item.source, Runner) and (examples := runnable(prose.fences)):
            failed, untried = await cell.item.source.failures(examples)
            if tried := len(examples) - len(untried):
                parts["examples"] = 1 - len(failed) / tried
            findings += [*failed, *untried]
        scores = {name: 100.0 * min(1, max(0, part)) for name, part in parts.items()}
        weights = [getattr(self.weights, name) for name in scores]
        score = round(fmean(scores.values(), weights), 6) if any(weights) else None
        return Grade(score, scores, reason="; ".join(findings))


def _structure(prose: Prose) -> Iterator[tuple[bool, str]]:
    """A check that has nothing to look at is left out, so that a bare page does not pass it."""
    words, levels, fences = prose.words.total(), prose.headings, prose.fences
    yield levels[:1] == [1], "no title"
    yield words >= STUB_WORDS, f"fewer than {STUB_WORDS} words of prose"
    yield prose.shows, "no example or table"
    if levels or words > SECTION_WORDS:
        yield words <= SECTION_WORDS * len(levels), f"over {SECTION_WORDS} words to a heading"
    if len(levels) > 1:
        yield all(b <= a + 1 for a, b in pairwise(levels)), "a heading skips a level"
    if fences:
        bad = next((fence for fence in fences if not (fence.closed and fence.info)), fences[0])
        fault = "names no language" if bad.closed else "is never closed"
        yield bad.closed and bool(bad.info), f"the fence at line {bad.line} {fault}"
