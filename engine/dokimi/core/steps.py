"""Steps that must not be abandoned halfway: paid ones, and clean-ups."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from dokimi.core.errors import Halt


async def every[T](steps: Iterable[Awaitable[T]]) -> list[T]:
    """Run the steps at once. One that fails is raised only after the others, which are paid for, have been stored."""
    results: list[Any] = await asyncio.gather(*steps, return_exceptions=True)
    if errors := [result for result in results if isinstance(result, BaseException)]:
        raise max(errors, key=lambda error: isinstance(error, Halt))
    return results


async def to_the_end(work: Callable[[], Awaitable[object]]) -> None:
    """Finish a clean-up even if an interruption arrives in the middle of it."""
    task = asyncio.ensure_future(work())
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise
