"""A real MCP server: `mcp_server.py [stdio|streamable-http|sse] [context7]`. Over HTTP it prints its port."""

import os
import re
import socket
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp.server.mcpserver import MCPServer

server = MCPServer("ports", instructions="Ask for ports.", log_level="CRITICAL")


def answer(query):
    """Does what a line of script.txt says for this service, or else gives its port."""
    number = int(re.search(r"\d+", query)[0])
    script = Path("script.txt").read_text().split("\n") if Path("script.txt").exists() else []
    line = script[number] if number < len(script) else "ok"
    if line == "die":
        os._exit(1)
    if line == "raise":
        raise RuntimeError("broken")
    if line == "env":
        return f"The server sees {sorted(name for name in os.environ if 'TOKEN' in name)} {os.environ['MY_TOKEN']}."
    return f"Service {number} listens on PORT-{7000 + number}." if line == "ok" else line


if "context7" in sys.argv:

    @server.tool(name="resolve-library-id")
    def resolve(libraryName: str, query: str) -> str:
        return "/some/other"

    @server.tool(name="query-docs")
    def query_docs(libraryId: str, query: str) -> str:
        return f"{libraryId}: {answer(query)}"

else:

    @server.tool(name="ports.search", description="Finds a service's port.")
    async def search(query: str, wait: float = 0) -> str:
        await anyio.sleep(wait)
        return answer(query)

    @server.tool()
    def restart(service: int) -> str:
        return "Restarted."


with Path("starts.log").open("a") as log:
    print(os.getpid(), file=log)
if {"streamable-http", "sse"} & set(sys.argv):
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    app = server.sse_app() if "sse" in sys.argv else server.streamable_http_app()

    async def guarded(scope, receive, send):
        if scope["type"] != "http" or (b"authorization", b"Bearer right-token") in scope["headers"]:
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 401})
        return await send({"type": "http.response.body"})

    uvicorn.Server(uvicorn.Config(guarded, log_level="critical")).run([listener])
else:
    server.run()
