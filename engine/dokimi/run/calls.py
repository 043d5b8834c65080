"""The one way to a model: admission by priority within limits and budget, and the one retry layer."""

import asyncio
import random
import time
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from itertools import count

from dokimi.core.chat import Reply, Request, Usage
from dokimi.core.contracts import Model
from dokimi.core.errors import Halt, Transient
from dokimi.core.experiment import Budget
from dokimi.run.budget import Ledger
from dokimi.run.limiter import Limiter

CEILING = 256
TRIES = 3
BACKOFF = 0.25
"""Seconds. It is short because the scheduler tries failed cells again in later passes."""
LONGEST_WAIT = 60.0
MAYBE_BILLED = ("timeout", "bad_reply")
"""Failures that the provider did not refuse: they count as calls, of unknown cost."""
UNCOUNTED = Usage(calls=1, input=None, output=None)


@dataclass(order=True, slots=True)
class _Waiter:
    priority: int
    arrival: int
    usd: float = field(compare=False)
    admitted: asyncio.Future[bool] = field(compare=False)


@dataclass(slots=True)
class _Lane:
    """One provider's calls."""

    limiter: Limiter
    waiting: list[_Waiter] = field(default_factory=list)
    reached: bool = False


class Calls:
    """All model calls of one command."""

    def __init__(self, budget: Budget, concurrency: int | None, ledger: Ledger | None = None) -> None:
        self.halted: Halt | None = None
        self._ceiling = concurrency or CEILING
        self._ledger = ledger or Ledger(budget)
        self._lanes: dict[str, _Lane] = {}
        self._inflight = 0
        self._arrivals = count()
        self._admitting = False
        self._sleepers: set[asyncio.Future[None]] = set()
        self._warm: dict[tuple[str, str], asyncio.Event] = {}

    @property
    def spent(self) -> Usage:
        return self._ledger.spent

    def charge(self, usage: Usage) -> None:
        """Account for calls that did not go through `ask`."""
        self._ledger.charge(usage)

    def check(self) -> None:
        """Raise `Halt` if no more may be spent."""
        if halt := self._ledger.used_up():
            self.halt(halt)
        self._raise_if_halted()

    def halt(self, halt: Halt) -> None:
        """Refuse every waiting and further call. Those in flight finish, since they are paid for."""
        self.halted = self.halted or halt
        for sleeper in self._sleepers:
            if not sleeper.done():
                sleeper.set_result(None)
        for event in self._warm.values():
            event.set()
        for lane in self._lanes.values():
            while lane.waiting:
                if not (admitted := lane.waiting.pop().admitted).done():
                    admitted.set_result(False)

    async def ask(self, model: Model, request: Request, priority: int = 0) -> Reply:
        """Raises `Failure` or `Halt`. Waiting calls start lowest `priority` first."""
        self._raise_if_halted()
        prefix = model.cached_prefix(request)
        if prefix is None:
            return await self._ask(model, request, priority)
        # A cache entry can be read only once a reply has begun, so a first wave would pay to write it many times.
        if warm := self._warm.get((model.label, prefix)):
            await warm.wait()
            return await self._ask(model, request, priority)
        warm = self._warm[model.label, prefix] = asyncio.Event()
        try:
            return await self._ask(model, request, priority)
        finally:
            warm.set()

    async def _ask(self, model: Model, request: Request, priority: int) -> Reply:
        lane = self._lanes.get(model.provider)
        if lane is None:
            lane = self._lanes[model.provider] = _Lane(Limiter(min(self._ceiling, model.capacity or self._ceiling)))
        failures = 0
        try:
            usd = self._ledger.worst_case(model, request)
            while True:
                await self._enter(lane, priority, usd)
                try:
                    return await self._send(lane, model, request, usd)
                except Transient as error:
                    failures += not error.rate_limited
                    if failures == TRIES:
                        if lane.reached:
                            raise
                        fix = "Check that the server is running, and the model's base_url."
                        raise Halt(error.cause, f"{error.detail.rstrip('.')}. {fix}") from error
                    await self._sleep(_wait(error) or BACKOFF * max(failures, 1) * random.uniform(0.5, 1.5))
        except Halt as halt:
            self.halt(halt)
            raise

    async def _send(self, lane: _Lane, model: Model, request: Request, usd: float) -> Reply:
        """One try, by a call that has been admitted."""
        limiter, served_before, sent = lane.limiter, lane.limiter.served, time.monotonic()
        try:
            reply = await model.send(request)
        except Transient as error:
            lane.reached |= error.cause != "unreachable"
            if error.cause in MAYBE_BILLED:
                self._ledger.charge(replace(UNCOUNTED, cost_usd=model.cost(UNCOUNTED)), usd)
            if error.cause == "timeout":
                # A server that queues calls instead of refusing them shows its limit in this way.
                limiter.back_off()
            if error.rate_limited:
                loop = asyncio.get_running_loop()
                limiter.refused(loop.time(), _wait(error), served_before)
                if limiter.is_hopeless(loop.time()):
                    fix = "It refuses every call: check your limits there, then run the command again."
                    raise Halt(error.cause, f"{error.detail} {fix}") from error
                if limiter.paused_until > loop.time():
                    loop.call_at(limiter.paused_until + 0.02, self._admit_soon)
            raise
        else:
            lane.reached = True
            limiter.succeeded()
            self._ledger.charge(reply.usage, usd)
            return replace(reply, seconds=time.monotonic() - sent)
        finally:
            self._leave(lane, usd)

    async def _enter(self, lane: _Lane, priority: int, usd: float) -> None:
        self._raise_if_halted()
        admitted: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        heappush(lane.waiting, _Waiter(priority, next(self._arrivals), usd, admitted))
        self._admit_soon()
        try:
            await admitted
            self._raise_if_halted()
        except Halt, asyncio.CancelledError:
            if admitted.done() and not admitted.cancelled() and admitted.result():
                self._leave(lane, usd)
            raise

    def _leave(self, lane: _Lane, usd: float) -> None:
        self._inflight -= 1
        lane.limiter.inflight -= 1
        self._ledger.release(usd)
        self._admit_soon()

    def _admit_soon(self) -> None:
        """Not at once, so that a cell whose answer has just come can ask for its grade first."""
        if not self._admitting:
            self._admitting = True
            asyncio.get_running_loop().call_soon(self._admit)

    def _admit(self) -> None:
        self._admitting = False
        now = asyncio.get_running_loop().time()
        while self._inflight < self._ceiling:
            lanes = [lane for lane in self._lanes.values() if lane.waiting and lane.limiter.is_open(now)]
            if not lanes:
                return
            lane = min(lanes, key=lambda lane: lane.waiting[0])
            waiter = lane.waiting[0]
            if not waiter.admitted.cancelled():
                if not self._ledger.admit(waiter.usd, self._ahead_of(waiter)):
                    if halt := self._ledger.shortfall(waiter.usd):
                        self.halt(halt)
                    elif self._ledger.recheck and not self._inflight and not self._admitting:
                        self._admitting = True
                        asyncio.get_running_loop().call_later(self._ledger.recheck, self._admit)
                    return
                self._inflight += 1
                lane.limiter.inflight += 1
                waiter.admitted.set_result(True)
            heappop(lane.waiting)

    def _ahead_of(self, waiter: _Waiter) -> int:
        """The more urgent calls that their own providers hold up. Only a budget of calls needs to know."""
        if self._ledger.budget.calls is None:
            return 0
        held_up = (lane.waiting for lane in self._lanes.values() if lane.waiting and lane.waiting[0] < waiter)
        return sum(other.priority < waiter.priority for waiting in held_up for other in waiting)

    async def _sleep(self, seconds: float) -> None:
        """A halt cuts it short."""
        self._raise_if_halted()
        sleeper: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._sleepers.add(sleeper)
        try:
            await asyncio.wait([sleeper], timeout=seconds)
        finally:
            self._sleepers.discard(sleeper)

    def _raise_if_halted(self) -> None:
        if self.halted:
            raise self.halted.with_traceback(None)


def _wait(error: Transient) -> float | None:
    return error.wait and min(error.wait, LONGEST_WAIT)
