"""The far end: it holds cells' sandboxes, and passes all else that a cell does back to the driver."""

import asyncio
import tempfile
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from dokimi.core.cell import Cell
from dokimi.core.chat import Reply, Request, Tool, Usage
from dokimi.core.context import Context
from dokimi.core.contracts import Model
from dokimi.core.errors import Halt
from dokimi.core.executor import Machines
from dokimi.core.item import Item
from dokimi.core.record import Attempt, Grade
from dokimi.core.resources import resources, shared
from dokimi.executors.remote.channel import Channel, Message
from dokimi.executors.remote.parcel import Parcel


class Worker:
    """A transport calls `post` and `fetch` from threads of its own, so the work may block on a reply."""

    def __init__(self) -> None:
        self._outbox: SimpleQueue[Message] = SimpleQueue()
        opened: Future[Channel] = Future()
        threading.Thread(target=asyncio.run, args=[_live(self._outbox.put, opened)], daemon=True).start()
        self._channel = opened.result()

    def post(self, messages: list[Message]) -> None:
        for message in messages:
            self._channel.receive(message)

    def fetch(self) -> list[Message]:
        return [self._outbox.get(), *(self._outbox.get() for _ in range(self._outbox.qsize()))]


async def _live(send: Callable[[Message], None], opened: Future[Channel]) -> None:
    """Until the driver has no more work. Then what the cells shared is closed, before the process is ended."""
    async with resources():
        opened.set_result(Channel(send))
        await _finishing.wait()
    _finished.set()
    await asyncio.Event().wait()


@dataclass
class _Cell:
    """Stands for the driver's cell, whose methods are reached through the function lent as `home`."""

    channel: Channel
    item: Item
    trial: int
    home: int
    stack: AsyncExitStack = field(default_factory=AsyncExitStack)
    held: dict[str, Any] = field(default_factory=dict)

    async def ask(self, model: Model, request: Request) -> Reply:
        offered = [replace(tool, run=None) for tool in request.tools]
        reply: Reply = await self.channel.call(self.home, "ask", model, replace(request, tools=offered))
        return reply

    async def once(self, identity: object, make: Callable[[Cell], Awaitable[Any]]) -> Any:
        with self.channel.lend(lambda home: make(replace(self, home=home))) as step:
            return await self.channel.call(self.home, "once", identity, step)

    def charge(self, usage: Usage) -> None:
        self.channel.call_blocking(self.home, "charge", usage)

    def check(self) -> None:
        self.channel.call_blocking(self.home, "check")

    def keep(self, data: bytes) -> str:
        return str(self.channel.call_blocking(self.home, "keep", data))

    def recall(self, key: str) -> bytes:
        return bytes(self.channel.call_blocking(self.home, "recall", key))


# A worker is a process of its own, and serves one driver. Cells go by the number of their `home`.
_cells: dict[int, _Cell] = {}
_plugins: dict[int, Any] = {}
_finishing, _finished = asyncio.Event(), asyncio.Event()


def greet(channel: Channel, release: str) -> None:
    if (own := version("dokimi-engine")) != release:
        raise Halt("worker", f"It has Dokimi {own}, and this machine {release}. Install one release on every node.")


async def perform(channel: Channel, work: Callable[[], Awaitable[Any]]) -> Any:
    return await work()


async def install(channel: Channel, number: int, parcel: Parcel) -> None:
    _plugins[number] = parcel.unpack(Path(await shared((__name__, number), _folder)))


@asynccontextmanager
async def _folder() -> AsyncIterator[str]:
    with tempfile.TemporaryDirectory(prefix="dokimi-") as folder:
        yield folder


def seat(channel: Channel, home: int, item: Item, trial: int) -> None:
    _cells[home] = _Cell(channel, replace(item, tools=_borrowed(channel, item.tools)), trial, home)


async def attempt(channel: Channel, home: int, harness: int, context: Context) -> Attempt:
    context = replace(context, harness=_plugins[harness], tools=_borrowed(channel, context.tools))
    return await Machines().attempt(context, _cells[home])


def holds(channel: Channel, home: int) -> bool:
    return bool(_cells[home].held)


async def grade(channel: Channel, home: int, judge: int, attempts: Sequence[Attempt]) -> Sequence[Grade]:
    return await Machines().grade(_plugins[judge], attempts, _cells[home])


async def leave(channel: Channel, home: int) -> None:
    if cell := _cells.pop(home, None):
        await cell.stack.aclose()


async def finish(channel: Channel) -> None:
    _finishing.set()
    await _finished.wait()


def _borrowed(channel: Channel, tools: Sequence[Tool]) -> tuple[Tool, ...]:
    """A tool runs at the driver, with its index, its server and its key. Its number travels in place of `run`."""
    return tuple(tool if tool.run is None else replace(tool, run=partial(channel.call, tool.run)) for tool in tools)
