"""One connection to an MCP server, through the official SDK, with its errors sorted by who is at fault."""

import asyncio
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import orjson

from dokimi.arms.lookup.replies import refuse
from dokimi.core.chat import Json
from dokimi.core.errors import Halt
from dokimi.models.wire.client import proxy_for
from dokimi.models.wire.remote import read_key

AT_ONCE = 8
STARTUP_SECONDS = 120
"""A launcher such as npx may first download the server."""
INVALID_PARAMS = -32602


@dataclass(frozen=True)
class Route:
    """Arms with equal routes share a connection."""

    label: str
    command: tuple[str, ...]
    cwd: Path | None
    env: tuple[str, ...]
    url: str | None
    sse: bool
    key_env: str | None
    timeout: float


@dataclass
class Connection:
    route: Route
    client: Any = None
    tools: list[Any] = field(default_factory=list)
    instructions: str = ""
    _denied: int | None = None
    _turn: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(AT_ONCE))

    async def call(self, name: str, arguments: Json) -> tuple[str, bool]:
        """The result's text, and whether the server marked it as an error. Raises where no result came."""
        try:
            async with self._turn, asyncio.timeout(self.route.timeout):
                result = await self.client.call_tool(name, arguments)
        except Exception as error:
            if getattr(error, "code", None) == INVALID_PARAMS:
                return self._masked(f"Invalid arguments: {error}"), True
            self._fail(error)
        blocks = (getattr(block, "resource", block) for block in result.content)
        text = "\n\n".join(block.text for block in blocks if hasattr(block, "text"))
        if not text and any((result.structured_content or {}).values()):
            text = orjson.dumps(result.structured_content).decode()
        return self._masked(text.strip()), bool(result.is_error)

    def _masked(self, text: str) -> str:
        """Servers echo keys in errors. A short value, such as DEBUG=1, is no key."""
        for name in filter(None, (*self.route.env, self.route.key_env)):
            if len(value := os.environ.get(name, "").strip()) >= 8:
                text = text.replace(value, f"[{name}]")
        return text

    def _fail(self, error: BaseException, log: str = "") -> NoReturn:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, Halt):
            raise error
        said = f"no reply in {self.route.timeout:g} s" if isinstance(error, TimeoutError) else str(error) or repr(error)
        last = self._masked(log).strip()[-300:]
        refuse(self.route.label, self._masked(said) + (f". It wrote: {last}" if last else ""), self._denied)

    async def _note_status(self, response: Any) -> None:
        """The SDK reports every refusal alike, so the status is read on the way."""
        if response.status_code in (401, 402, 403) and (self.route.sse or response.request.method == "POST"):
            self._denied = response.status_code

    async def _transport(self, stack: AsyncExitStack, log: Any) -> Any:
        import httpx2
        from mcp import StdioServerParameters
        from mcp.client.sse import sse_client
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        route = self.route
        if route.url is None:
            env = {name: os.environ[name] for name in route.env if name in os.environ}
            program, *words = route.command
            return stdio_client(StdioServerParameters(command=program, args=words, env=env, cwd=route.cwd), log)
        key = read_key(route.key_env)
        http = httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {key}"} if key else None,
            timeout=httpx2.Timeout(route.timeout, read=None),
            event_hooks={"response": [self._note_status]},
            trust_env=route.url.startswith("https") or proxy_for(route.url) is not None,
        )
        if route.sse:
            return sse_client(route.url, httpx_client_factory=lambda *_, **__: http)
        return streamable_http_client(route.url, http_client=await stack.enter_async_context(http))


@asynccontextmanager
async def connect(route: Route) -> AsyncIterator[Connection]:
    from mcp import Client

    # The SDK logs tracebacks for what is reported here as a missing cell.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    connection, patience = Connection(route), max(route.timeout, STARTUP_SECONDS)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            async with AsyncExitStack() as stack:
                client = Client(await connection._transport(stack, log), read_timeout_seconds=patience)
                connection.client = await stack.enter_async_context(client)
                connection.tools = list(await _all_tools(client))
                connection.instructions = client.instructions or ""
                yield connection
        except Exception as error:
            log.seek(0)
            connection._fail(error, log.read())


async def _all_tools(client: Any) -> Sequence[Any]:
    tools, cursors = [], [None]
    while True:
        page = await client.list_tools(cursor=cursors[-1])
        tools += page.tools
        if not page.next_cursor or page.next_cursor in cursors:
            return tools
        cursors.append(page.next_cursor)
