"""An MCP server as a manifest describes it, and its two uses: asked for each item, or offered to the model."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from dokimi.arms.lookup.connection import Connection, Route, connect
from dokimi.arms.lookup.replies import CAUSE, Found, is_excuse, limited, once, refuse
from dokimi.arms.lookup.web import MAX_QUERY, ExactUrl, library_id
from dokimi.content.patterns import compile_pattern
from dokimi.core import registry
from dokimi.core.chat import Json, Tool
from dokimi.core.context import Product
from dokimi.core.errors import BadInput, Halt, some, unknown
from dokimi.core.node import ContentPath, Node, like
from dokimi.core.plugin import Outline
from dokimi.core.resources import shared
from dokimi.models.wire.remote import SECRET, Variable

_QUERIES = ("query", "question", "topic", "q", "search", "search_query", "search_phrase")
_CONTEXT7_TOOLS = ("query-docs", "get-library-docs")
_IDS = ("libraryId", "context7CompatibleLibraryID")
_MISTAKE = re.compile(
    r"validation error|invalid (?:\w+ )?(?:argument|param|input|id)|not found|does not exist|no such|unknown (?!error)"
    r"|\bno (?:\w+ ){0,2}(?:results?|matches|documents|libraries)|^(?:\[\]|\{\}|null|)$",
    re.IGNORECASE,
)
"""What a server says when it works, and the model asked it for the wrong thing."""
_CREDENTIAL = re.compile(
    r"://[^/\s:@]*:[^/\s@]+@|[?&](?:\w+[-_])?(?:(?:api)?key|token|secret|password)="
    r"|^(?:--?\w+=)?(?:[\w-]*[-_])?(?:authorization|(?:api)?key|token|secret)\s*:[^$]+$",
    re.IGNORECASE,
)
"""A password or a key in a URL, or a header with its value. A header that names a variable holds none."""


class Server(Node):
    """An MCP server. Give one of `cmd`, `http` and `sse`."""

    cmd: str | None = Field(None, description="The command of a stdio server. No shell reads it.")
    http: ExactUrl | None = Field(None, description="The URL of a streamable HTTP server.")
    sse: ExactUrl | None = Field(None, description="The URL of a server with the older SSE transport.")
    cwd: ContentPath | None = Field(None, description="Where the command starts. Default: beside the manifest.")
    env: tuple[Variable, ...] = Field((), description="Names of the environment variables that the command gets.")
    key_env: Variable | None = Field(None, description="The name of the variable that holds a bearer token.")
    tool: str | None = Field(None, description="The tool to use. Default: the only one, or the only one to search.")
    query: str | None = Field(None, description="The argument that takes the question. Default: from its schema.")
    arguments: dict[str, Any] = Field({}, description="Fixed arguments, for each tool that takes them.")
    id: str | None = Field(None, description="For a tool that takes a Context7 id. Default: the product's.")
    resolve: str | None = Field(None, description="A tool that looks up ids. It is accepted, and never asked.")
    errors: str | None = Field(None, description="A regular expression for replies that are errors.")
    timeout: float = Field(60, gt=0, description="Seconds to wait for one reply.")

    @staticmethod
    def parse(text: str) -> Json:
        """The fields in `cmd=...;tool=...`. A bare URL or command is accepted too."""
        if (part := re.search(r"\+\s*([\w-]+):", text)) and registry.normal(part[1]) in registry.kinds("arm"):
            raise BadInput(f'"{part[0]}" would be read as a part of the MCP server. Put `mcp:` last in the arm.')
        if not re.match(r"[a-z_]+=", text):
            text = like(text, f"{'http' if re.match('https?://', text) else 'cmd'}={text}")
        pairs = (part.partition("=") for part in re.split(r";\s*(?=\w+=)", text.rstrip("; ")))
        fields: Json = {name: like(text, value.strip()) for name, _, value in pairs}
        if "env" in fields:
            fields["env"] = [name.strip() for name in fields["env"].split(",")]
        if re.fullmatch(r"\d+(\.\d+)?", fields.get("timeout", "")):
            fields["timeout"] = float(fields["timeout"])
        return fields

    @model_validator(mode="before")
    @classmethod
    def _beside_the_manifest(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and isinstance(data.get("cmd"), str) and not data.get("cwd"):
            return {**data, "cwd": like(data["cmd"], ".")}
        return data

    @field_validator("errors")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            return pattern and compile_pattern(pattern).pattern
        except BadInput as error:
            raise ValueError(str(error)) from error

    @model_validator(mode="after")
    def _one_route(self) -> Self:
        if sum(map(bool, (self.cmd and self.cmd.strip(), self.http, self.sse))) != 1:
            raise ValueError("give one of cmd, http and sse, as in mcp:cmd=COMMAND or mcp:http=URL.")
        if self.key_env if self.cmd else self.env:
            raise ValueError("`env` is for a command, and `key_env` for a URL. Use the other one.")
        settings = [word.partition("=")[0] for word in self._command if word.startswith("--") or "=" in word]
        if any(map(SECRET.search, (*settings, *self.arguments))) or any(map(_CREDENTIAL.search, self._command)):
            raise ValueError("this may hold a secret, which would end up in results. Name a variable in `env` instead.")
        return self

    @property
    def _command(self) -> tuple[str, ...]:
        try:
            words = shlex.split(self.cmd or "", posix=os.name != "nt")
        except ValueError as error:
            raise ValueError("cmd has a quote that is never closed. Close it.") from error
        return tuple(word.strip('"') if os.name == "nt" else word for word in words)

    @property
    def route(self) -> Route:
        url = self.http or self.sse
        label = f"the MCP server {url or self.cmd}"
        return Route(label, self._command, self.cwd, self.env, url, bool(self.sse), self.key_env, self.timeout)

    def outline(self) -> Outline:
        variables = tuple(filter(None, (*self.env, self.key_env)))
        return Outline(variables=variables, commands=(self.cmd,) if self.cmd else (), live=True)

    def identity(self) -> Json:
        """For a fingerprint. The folder counts by its name, since a live server's work is only reused to resume."""
        return self.model_dump(mode="json", include=set(Server.model_fields) - {"timeout", "key_env"})

    def check(self) -> None:
        if self.cmd and self.cwd:
            program = self._command[0]
            if not shutil.which(program if Path(program).name == program else self.cwd / program):
                raise BadInput("cmd", f'there is no program "{program}". Install it, or give its path.')

    async def search(self, query: str, product: Product | None, limit: int) -> Found:
        connection = await self._connection()
        tool = self._search_tool(connection)
        arguments = self._arguments(tool, query, product)

        async def ask() -> str:
            text, failed = await connection.call(tool.name, arguments)
            if failed or is_excuse(text, self.errors):
                refuse(self.route.label, text)
            return text

        return limited(await once((self.route, tool.name, repr(arguments), self.errors), ask), limit)

    async def offer(self, product: Product | None) -> tuple[list[Tool], str]:
        """The server's tools and instructions, as an agent would get them. Fixed arguments are hidden."""
        connection = await self._connection()
        tools = []
        for tool in [self._search_tool(connection)] if self.tool or not connection.tools else connection.tools:
            schema = tool.input_schema
            fixed = {name: value for name, value in self._fixed(tool, product).items() if name in _properties(tool)}
            schema = schema | {
                "properties": {name: value for name, value in _properties(tool).items() if name not in fixed},
                "required": [name for name in schema.get("required", ()) if name not in fixed],
            }
            # Providers allow fewer names than MCP does.
            name = re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)[:64]
            run = partial(self._relay, connection, tool.name, fixed)
            tools.append(Tool(name, tool.description or "", schema, run, "mcp_server"))
        return tools, connection.instructions

    async def _relay(self, connection: Connection, name: str, fixed: Json, arguments: Json) -> str:
        text, failed = await connection.call(name, arguments | fixed)
        if not failed and not is_excuse(text, self.errors):
            return text
        if fixed.keys() & _IDS or not _MISTAKE.search(text):
            refuse(self.route.label, text)
        return f"Error: {text or 'the result is empty.'}"

    async def _connection(self) -> Connection:
        route = self.route
        return await shared(route, lambda: connect(route))

    def _search_tool(self, connection: Connection) -> Any:
        tools = {tool.name: tool for tool in connection.tools}
        if self.tool and self.tool not in tools:
            raise Halt(CAUSE, f"{self.route.label} has {unknown('tool', self.tool, tools)}")
        names = [self.tool] if self.tool else list(tools)
        if len(names) > 1:
            searching = [name for name in names if re.search("search|query", name, re.IGNORECASE)]
            names = [name for name in names if name in _CONTEXT7_TOOLS] or searching
        if len(names) != 1:
            raise Halt(CAUSE, f"{self.route.label} has these tools: {some(tools, 20) or 'none'}. Name one as `tool`.")
        return tools[names[0]]

    def _fixed(self, tool: Any, product: Product | None) -> Json:
        name = next((name for name in _IDS if name in _properties(tool) and name not in self.arguments), None)
        if name is None or not (self.id or (product and product.context7_id)):
            return self.arguments
        try:
            return {name: library_id(self.id, product), **self.arguments}
        except BadInput as error:
            raise Halt(CAUSE, str(error)) from error

    def _arguments(self, tool: Any, query: str, product: Product | None) -> Json:
        properties, fixed = _properties(tool), self._fixed(tool, product)
        required = [name for name in tool.input_schema.get("required", ()) if name not in fixed]
        if set(required) & set(_IDS):
            raise Halt(CAUSE, f"{tool.name} needs a Context7 id. Give the arm's `id`, or the product's `context7_id`.")
        usual = [name for name in _QUERIES if name in properties and name not in fixed]
        name = self.query or next(iter(usual or required), "")
        if name not in properties or set(required) - {name}:
            fix = "Name the one for the question as `query`, and give the required others in `arguments`."
            raise Halt(CAUSE, f"the tool {tool.name} takes {some(properties, 20) or 'no arguments'}. {fix}")
        longest = MAX_QUERY if fixed.keys() & _IDS else properties[name].get("maxLength")
        return {**fixed, name: query[:longest]}


def _properties(tool: Any) -> Json:
    return tool.input_schema.get("properties") or {}
