"""No model at all."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import orjson
from pydantic import Field

from dokimi.core.chat import Json, Reply, ToolCall, Usage
from dokimi.core.errors import BadInput, Halt
from dokimi.models.endpoint import Endpoint
from dokimi.models.wire.remote import Address, Remote

_PROBLEM = "the recorder is no model, and serves only suite=guidance. Choose another."


class Recorder(Remote):
    """A loopback server in a model's place, which reads what an agent CLI sends. It is free, and needs no key."""

    name: str = Field("recorder", min_length=1, description="The model that the CLI is told it speaks to.")

    @property
    def address(self) -> Address:
        return Address(None, self.name, "http://127.0.0.1:0/v1", None)

    def cost(self, usage: Usage) -> float:
        return 0.0

    def check(self, use: str) -> None:
        raise BadInput("model", _PROBLEM)

    async def deliver(self, body: Json) -> Reply:
        raise Halt("not_found", _PROBLEM)

    @asynccontextmanager
    async def serve(self, pattern: str, first: Callable[[bool], ToolCall] | None) -> AsyncIterator[Endpoint]:
        """Answers with each match in the request. `first` makes a call before that, given whether Claude Code asks."""
        from aiohttp import web

        from dokimi.harnesses.clis.replies import CONTENT_TYPE, messages_stream, responses_stream

        async def answer(request: web.Request) -> web.Response:
            text = await request.text()
            claude = "messages" in orjson.loads(text)
            calls = [call for call in [first and first(claude)] if call and call.id not in text]
            said = "" if calls else "\n".join(dict.fromkeys(re.findall(pattern, text))) or "None."
            reply = Reply(said, "ok", Usage(1), tuple(calls))
            stream = (messages_stream if claude else responses_stream)(reply, self.name)
            return web.Response(body=stream, content_type=CONTENT_TYPE)

        app = web.Application(client_max_size=1 << 28)
        app.router.add_post("/v1/{api:messages|responses}", answer)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
            yield Endpoint.model_validate({"name": self.name, "base_url": url, "price": {"input": 0, "output": 0}})
        finally:
            await runner.cleanup()
