"""Grades that take several calls."""

from dataclasses import asdict

from dokimi.core.cell import Cell
from dokimi.core.contracts import Judge
from dokimi.core.record import Attempt, Grade


async def vote(judge: Judge, attempt: Attempt, cell: Cell) -> Grade:
    """Another judge's grade, as a step that is paid for once."""

    async def grade(step: Cell) -> object:
        return asdict(await judge.grade(attempt, step))

    return Grade.from_json(await cell.once(judge.fingerprint(), grade))
