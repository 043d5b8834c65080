"""Grades that take several calls."""

import asyncio
from collections.abc import Awaitable, Iterable
from dataclasses import asdict
from typing import Any, TypeVar

from dokimi.core.cell import Cell
from dokimi.core.contracts import Judge
from dokimi.core.errors import Halt
from dokimi.core.record import Attempt, Grade

T = TypeVar("T")


async def every(steps: Iterable[Awaitable[T]]) -> list[T]:
    """Run the steps at once. One that fails is raised only after the others, which are paid for, have been stored."""
    results: list[Any] = await asyncio.gather(*steps, return_exceptions=True)
    if errors := [result for result in results if isinstance(result, BaseException)]:
        raise max(errors, key=lambda error: isinstance(error, Halt))
    return results


async def vote(judge: Judge, attempt: Attempt, cell: Cell) -> Grade:
    """Another judge's grade, as a step that is paid for once."""

    async def grade(step: Cell) -> object:
        return asdict(await judge.grade(attempt, step))

    return Grade.from_json(await cell.once(judge.fingerprint(), grade))
