"""The driver's end: it gives each cell a worker, and replaces a worker that dies."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any, Protocol

from dokimi.core.cell import Cell
from dokimi.core.chat import Tool
from dokimi.core.context import Context
from dokimi.core.contracts import Judge
from dokimi.core.errors import BadInput, DokimiError, Halt, Lost
from dokimi.core.executor import Machines
from dokimi.core.plugin import Plugin
from dokimi.core.record import Attempt, Grade
from dokimi.core.stage import Stage
from dokimi.core.steps import to_the_end
from dokimi.executors.remote import worker
from dokimi.executors.remote.channel import Channel, Message
from dokimi.executors.remote.parcel import Parcel

START_SECONDS, END_SECONDS = 120, 10
_SEAT = "worker"


class Transport(Protocol):
    """Starts a `Worker` somewhere, and reaches it. Any error means that it is gone."""

    def end(self) -> None: ...

    async def post(self, messages: list[Message]) -> None: ...

    async def fetch(self) -> list[Message]: ...


class _Link:
    """One life of a worker."""

    def __init__(self, transport: Transport) -> None:
        self.cells = 0
        self.installed: dict[int, asyncio.Task[None]] = {}
        self._transport, self._outbox = transport, asyncio.Queue[Message]()
        self.channel = Channel(self._outbox.put_nowait)

    async def carry(self, name: str) -> None:
        """Messages, until the worker is gone."""
        pumps = [asyncio.create_task(self._post()), asyncio.create_task(self._fetch())]
        cause = "It was ended."
        try:
            await asyncio.gather(*pumps)
        except Exception as error:
            cause = " ".join(str(error).split())[-300:]
        finally:
            for pump in pumps:
                pump.cancel()
            self.channel.lose(Lost("worker_lost", f"The worker on {name} was lost. {cause}"))
            self._transport.end()

    async def _post(self) -> None:
        outbox = self._outbox
        while True:
            await self._transport.post([await outbox.get(), *(outbox.get_nowait() for _ in range(outbox.qsize()))])

    async def _fetch(self) -> None:
        while True:
            for message in await self._transport.fetch():
                self.channel.receive(message)


class Cluster(Machines):
    def __init__(self, nodes: Sequence[tuple[str, Callable[[], Transport]]]) -> None:
        self.count = len(nodes)
        self._links: list[_Link] = []
        self._gone: list[str] = []
        self._parcels: dict[int, tuple[Plugin, Parcel]] = {}
        self._wanted = 0
        self._changed = asyncio.Event()
        self._keepers = [asyncio.create_task(self._keep(*node)) for node in nodes]

    async def start(self) -> None:
        while len(self._links) < self.count:
            if self._gone:
                fix = "Every node needs the same Python, Ray and Dokimi as this machine."
                raise BadInput("executor", f"{self._gone[0]} {fix}")
            await self._changed.wait()

    async def close(self) -> None:
        with suppress(DokimiError, TimeoutError):
            async with asyncio.timeout(END_SECONDS):
                await asyncio.gather(*(link.channel.call(worker.finish) for link in self._links))
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.wait(self._keepers)

    async def _keep(self, name: str, connect: Callable[[], Transport]) -> None:
        """A worker on this node, for as long as one can be started there."""
        while True:
            link = _Link(connect())
            carrying = asyncio.create_task(link.carry(name))
            patience = asyncio.get_running_loop().call_later(START_SECONDS, carrying.cancel)
            try:
                await link.channel.call(worker.greet, version("dokimi-engine"))
                patience.cancel()
                self._links.append(link)
                self._notify()
                await carrying
                self._links.remove(link)
            except DokimiError as error:
                self._gone.append(f"No worker can be started on {name} ({error}).")
                return self._notify()
            finally:
                carrying.cancel()
                await asyncio.wait([carrying])

    def _notify(self) -> None:
        self._changed.set()
        self._changed.clear()

    async def each[T](self, work: Callable[[], Awaitable[T]]) -> list[T]:
        found = await asyncio.gather(
            *(x.channel.call(worker.perform, work) for x in self._links), return_exceptions=True
        )
        for error in found:
            if isinstance(error, Exception) and not isinstance(error, Lost):
                raise BadInput("executor", "on a worker", getattr(error, "detail", error))
        return [value for value in found if not isinstance(value, BaseException)]

    async def attempt(self, context: Context, cell: Cell) -> Attempt:
        link, home = await self._seat(cell)
        harness = await self._install(link, context.harness)
        tools = _lent(link.channel, context.tools, cell.stack)
        sent = replace(context, harness=None, tools=tools, post=(), corpus=())  # type: ignore[arg-type]
        attempt: Attempt = await link.channel.call(worker.attempt, home, harness, sent)
        return attempt

    async def grade(self, judge: Judge, attempts: Sequence[Attempt], cell: Cell) -> Sequence[Grade]:
        """A judge goes where the sandbox is, or could be. With none, it has only text to read, and stays here."""
        if not isinstance(cell.item.source, Stage) and not (_SEAT in cell.held and await self._holds(cell)):
            return await super().grade(judge, attempts, cell)
        link, home = await self._seat(cell)
        return list(await link.channel.call(worker.grade, home, await self._install(link, judge), attempts))

    async def _holds(self, cell: Cell) -> bool:
        link, home = cell.held[_SEAT]
        return bool(await link.channel.call(worker.holds, home))

    async def _seat(self, cell: Cell) -> tuple[_Link, int]:
        """The cell's worker, from its first step until its stack is closed."""
        if _SEAT not in cell.held:
            self._wanted += 1
            cell.stack.callback(self._count_out, None)
            link = await self._free()
            link.cells += 1
            cell.stack.callback(self._count_out, link)
            home = cell.stack.enter_context(link.channel.lend(partial(_at_home, link.channel, cell)))
            cell.stack.push_async_callback(to_the_end, partial(_leave, link.channel, home))
            item = replace(cell.item, tools=_lent(link.channel, cell.item.tools, cell.stack))
            await link.channel.call(worker.seat, home, item, cell.trial)
            cell.held[_SEAT] = link, home
        seat: tuple[_Link, int] = cell.held[_SEAT]
        return seat

    async def _free(self) -> _Link:
        """No node takes more than its share of the open cells: overloaded, it would turn passes into timeouts."""
        while len(self._gone) < self.count:
            link = min((link for link in self._links if not link.channel.lost), key=lambda x: x.cells, default=None)
            if link and link.cells < math.ceil(self._wanted / self.count):
                return link
            await self._changed.wait()
        raise Halt("worker_lost", f"{self._gone[-1]} None is left. Mend the cluster, and run the command again.")

    def _count_out(self, link: _Link | None) -> None:
        if link:
            link.cells -= 1
        else:
            self._wanted -= 1
        self._notify()

    async def _install(self, link: _Link, plugin: Plugin) -> int:
        """A plugin is packed once, and sent once to each worker. It is kept here, so that its id stays its own."""
        if (number := id(plugin)) not in self._parcels:
            self._parcels[number] = plugin, Parcel.of(plugin)
        if number not in link.installed:
            sending = link.channel.call(worker.install, number, self._parcels[number][1])
            link.installed[number] = asyncio.create_task(sending)
        await asyncio.shield(link.installed[number])
        return number


def _at_home(channel: Channel, cell: Cell, method: str, *args: Any) -> Any:
    """What a worker asks of a cell. A step of `once` is made there, with a cell of its own here."""
    if method != "once":
        return getattr(cell, method)(*args)
    identity, make = args

    async def step(own: Cell) -> Any:
        with channel.lend(partial(_at_home, channel, own)) as home:
            return await channel.call(make, home)

    return cell.once(identity, step)


async def _leave(channel: Channel, home: int) -> None:
    """This removes the cell's containers."""
    with suppress(Lost):
        await channel.call(worker.leave, home)


def _lent(channel: Channel, tools: Sequence[Tool], stack: AsyncExitStack) -> tuple[Tool, ...]:
    numbers: list[Any] = [tool.run and stack.enter_context(channel.lend(tool.run)) for tool in tools]
    return tuple(replace(tool, run=number) for tool, number in zip(tools, numbers, strict=True))
