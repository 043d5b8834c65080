"""Simulated providers in simulated time, so that a test of minutes takes milliseconds and never depends on load."""

import asyncio
import random
import selectors
from collections import Counter
from math import inf

from dokimi.core.chat import Reply, Request, Usage
from dokimi.core.errors import Failure, Halt, Transient

REQUEST = Request([{"role": "user", "content": "Which port?"}])


class _Clock(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task is waiting for another"
        self.now += timeout
        return []


def simulate(coroutine):
    """The coroutine's result, and the seconds that it took."""
    random.seed(0)
    clock = _Clock()
    loop = asyncio.SelectorEventLoop(clock)
    loop.time = lambda: clock.now
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        return runner.run(coroutine), clock.now


def now():
    return asyncio.get_running_loop().time()


class Simulated:
    """A model whose `refuse()` returns the error for a request, or None to serve it."""

    def __init__(self, refuse=lambda: None, latency=0.5, limit=inf, label="m", price=None, capacity=None):
        self.refuse, self.latency, self.limit, self.price = refuse, latency, limit, price
        self.label = self.provider = label
        self.capacity, self.output_limit = capacity, 1000
        self.counts = Counter()
        self.inflight = self.peak = 0
        self.order = []

    def cached_prefix(self, request):
        return None

    def cost(self, usage):
        return None if self.price is None or usage.output is None else usage.output * self.price

    async def send(self, request):
        self.counts["requests"] += 1
        if error := too_fast(1) if self.inflight >= self.limit else self.refuse():
            self.counts["refused"] += 1
            await asyncio.sleep(self.latency / 50)
            raise error
        self.order.append(request)
        self.inflight += 1
        self.peak = max(self.peak, self.inflight)
        try:
            await asyncio.sleep(self.latency * random.uniform(0.5, 1.5))
        finally:
            self.inflight -= 1
        self.counts["served"] += 1
        return Reply("7000", "ok", Usage(1, 10, 100, cost_usd=self.cost(Usage(1, 10, 100))))


def too_fast(wait=None):
    return Transient("rate_limit", "Too fast.", rate_limited=True, wait=wait)


async def cells(calls, count, *models):
    """Ask each model in turn for each cell, with 256 cells open. Counts how the cells ended."""
    ends, numbers = Counter(), iter(range(count))

    async def work():
        for number in numbers:
            try:
                for model in models:
                    await calls.ask(model, REQUEST, number)
                ends["ok"] += 1
            except (Failure, Halt) as error:
                ends[error.cause] += 1

    await asyncio.gather(*(work() for _ in range(256)))
    return ends
