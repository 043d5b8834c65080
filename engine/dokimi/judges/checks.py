"""Grading by words and patterns, with no model."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from dokimi.content.patterns import found_in
from dokimi.core.cell import Cell
from dokimi.core.contracts import Judge
from dokimi.core.errors import BadInput, some
from dokimi.core.item import Checks, Item
from dokimi.core.record import Attempt, Grade

_ABOUT_LINES = re.compile(r"\n|\\[nrR]|\(\?[a-z]*m")


class ChecksJudge(Judge):
    """The share of a question's checks that the answer meets. Letter case and runs of white space do not count."""

    text_only = True

    def check(self, items: Sequence[Item]) -> None:
        if bare := [item.id for item in items if not item.key.checks]:
            fix = 'Add "checks": {"must_include": ["..."]} to each, or let a model grade them, as with judge=sonnet.'
            raise BadInput("judge", f"`checks` cannot grade questions that have none: {some(bare)}. {fix}")

    async def grade(self, attempt: Attempt, cell: Cell) -> Grade:
        if not attempt.text.strip():
            return Grade(0.0, {"pass_rate": 0.0}, reason="There is no answer.")
        results = list(_results(cell.item.key.checks, attempt.text))
        faults = [fault for met, fault in results if not met]
        met = len(results) - len(faults)
        reason = f"Met {met} of {len(results)}" + (f": {'; '.join(faults)}." if faults else ".")
        return Grade(100 * met / len(results), {"pass_rate": float(not faults)}, reason=reason)


def _results(checks: Checks, answer: str) -> Iterator[tuple[bool, str]]:
    """For each check, whether it is met, and what to say if not."""
    folded = _fold(answer)
    yield from ((_fold(term) in folded, f'lacks "{term}"') for term in checks.include)
    yield from ((_fold(term) not in folded, f'has "{term}"') for term in checks.exclude)
    yield from ((_matches(pattern, answer), f"does not match /{pattern}/") for pattern in checks.regex)
    yield from ((not _matches(pattern, answer), f"matches /{pattern}/") for pattern in checks.exclude_regex)


def _collapse(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _fold(text: str) -> str:
    return _collapse(text).casefold()


def _matches(pattern: str, answer: str) -> bool:
    """A pattern that speaks of lines could never match collapsed text, so it sees the answer as it was written."""
    return found_in(answer if _ABOUT_LINES.search(pattern) else _collapse(answer), pattern)
