"""A cell and a model with no engine behind them, for testing one plugin in-process."""

import asyncio
from contextlib import AsyncExitStack

from dokimi.core.chat import Reply, Usage
from dokimi.core.contracts import Model
from dokimi.core.record import Attempt


class Unreachable(Model):
    """A model that is only named. `FakeCell` answers for it."""

    async def send(self, request):
        raise AssertionError("calls go through the cell")


class FakeCell:
    """Answers each call with `script(request)`, which returns text or a `Reply`."""

    def __init__(self, item, script=lambda request: "An answer."):
        self.item, self.trial, self.script = item, 0, script
        self.stack, self.held, self.requests = AsyncExitStack(), {}, []

    async def ask(self, model, request):
        self.requests.append(request)
        reply = self.script(request)
        return Reply(reply, "ok", Usage(1)) if isinstance(reply, str) else reply

    def grade(self, judge, text):
        return asyncio.run(judge.grade(Attempt(text), self))
