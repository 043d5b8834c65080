"""Things that are opened once, on first use, and live for a whole run: connections, servers, clients."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import ContextVar
from typing import Any


class _Pool:
    def __init__(self) -> None:
        self.values: dict[Hashable, asyncio.Future[Any]] = {}
        self.keepers: list[tuple[asyncio.Task[None], asyncio.Future[Any], asyncio.Event]] = []

    def open(self, key: Hashable, factory: Callable[[], AbstractAsyncContextManager[Any]]) -> None:
        value = self.values[key] = asyncio.get_running_loop().create_future()
        release = asyncio.Event()

        # One task enters and leaves the context, as libraries built on task groups require.
        async def keep() -> None:
            try:
                async with factory() as opened:
                    value.set_result(opened)
                    await release.wait()
            except Exception as error:
                del self.values[key]
                if not value.done():
                    value.set_exception(error)
                    value.exception()

        self.keepers.append((asyncio.create_task(keep()), value, release))

    async def close(self) -> None:
        for keeper, value, release in reversed(self.keepers):
            release.set()
            if not value.done():
                keeper.cancel()
            await asyncio.wait([keeper])


_pool: ContextVar[_Pool] = ContextVar("resources")


@asynccontextmanager
async def resources() -> AsyncIterator[None]:
    """The span in which `shared` works. The engine opens one per session."""
    pool = _Pool()
    token = _pool.set(pool)
    try:
        yield
    finally:
        await pool.close()
        _pool.reset(token)


async def shared[T](key: Hashable, factory: Callable[[], AbstractAsyncContextManager[T]]) -> T:
    """The run's one value for `key`. If opening fails, those who waited get the error and the next call tries again."""
    pool = _pool.get()
    if key not in pool.values:
        pool.open(key, factory)
    value = pool.values[key]
    opened: T = value.result() if value.done() else await asyncio.shield(value)
    return opened
