"""A scripted model provider on loopback."""

import asyncio
import inspect
import json
import threading
from collections import Counter

from aiohttp import web


def completion(text=None, *, calls=(), finish=None, model="served", usage=(100, 20)):
    """A chat completion. `calls` holds (tool name, arguments) pairs."""
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": f"call{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for n, (name, arguments) in enumerate(calls)
        ]
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish or ("tool_calls" if calls else "stop")}],
        "usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)},
    }


def refusal(status, kind, headers=None):
    body = {"error": {"message": kind.replace("_", " "), "type": kind, "code": kind}}
    return web.json_response(body, status=status, headers=headers)


def text_of(request):
    """All the text in a chat request's messages."""
    parts = [message.get("content") or "" for message in request["messages"]]
    return "\n".join(p if isinstance(p, str) else "\n".join(b.get("text", "") for b in p) for p in parts)


class Provider:
    """Answers each POST, at any path, with `script(body)`.

    A script may be async. It returns text (sent as a chat completion), a JSON object or an aiohttp response.
    """

    def __init__(self, script=lambda request: "An answer."):
        self.script = script
        self.requests, self.headers, self.paths = [], [], []
        self.inflight = self.peak = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *error):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def counts(self):
        """Requests so far, by model name."""
        return Counter(request.get("model") for request in self.requests)

    def model(self, name="subject"):
        """Overrides that make this server the answering model."""
        return ["model=endpoint", f"model.name={name}", f"model.base_url={self.url}"]

    def judge(self, name="judge"):
        """Overrides that make this server the rubric judge's model."""
        node = ["model@judge.model=endpoint", f"judge.model.name={name}", f"judge.model.base_url={self.url}"]
        return ["judge=llm", *node]

    async def _start(self):
        app = web.Application(client_max_size=1 << 26)
        app.router.add_post("/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.root = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"{self.root}/v1"

    async def _handle(self, http):
        request = await http.json()
        self.requests.append(request)
        self.headers.append(dict(http.headers))
        self.paths.append(http.path)
        self.inflight += 1
        self.peak = max(self.peak, self.inflight)
        try:
            reply = self.script(request)
            reply = await reply if inspect.isawaitable(reply) else reply
        finally:
            self.inflight -= 1
        if isinstance(reply, str):
            reply = completion(reply, model=request["model"])
        return web.json_response(reply) if isinstance(reply, dict) else reply
