"""Paid steps that run side by side. The session bounds the calls that they make."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any, TypeVar

from dokimi.core.errors import Halt

T = TypeVar("T")


async def every(steps: Iterable[Awaitable[T]]) -> list[T]:
    """Run the steps at once. One that fails is raised only after the others, which are paid for, have been stored."""
    results: list[Any] = await asyncio.gather(*steps, return_exceptions=True)
    if errors := [result for result in results if isinstance(result, BaseException)]:
        raise max(errors, key=lambda error: isinstance(error, Halt))
    return results
