"""The settings and behaviour of any model behind an API, whichever client reaches it."""

import os
import re
from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple
from urllib.parse import urlsplit

import orjson
from pydantic import AfterValidator, Field

from dokimi.core.chat import Json, Reply, Request, Usage
from dokimi.core.contracts import Model
from dokimi.core.errors import BadInput, Halt
from dokimi.models.wire.completions import body_of
from dokimi.models.wire.prices import Price

SECRET = re.compile(r"(?:^|[-_])(?:api[-_]?key|key|token|secret|password|credentials|authorization|headers)$", re.I)
RESERVED = {"model", "messages", "tools", "tool_choice", "response_format", "stream", "n", "temperature", "max_tokens"}
RESERVED_BY_LITELLM = {"api_base", "base_url", "drop_params", "num_retries", "max_retries", "fallbacks", "timeout"}


def check_url(url: str) -> str:
    """No message repeats the URL, which may hold a secret."""
    parts = urlsplit(url)
    if "@" in parts.netloc or any(SECRET.search(pair.partition("=")[0]) for pair in parts.query.split("&")):
        raise ValueError("the URL holds credentials, which would end up in results. Use key_env instead.")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or re.search(r"\s", url):
        raise ValueError("this is not an HTTP address. Write it like http://localhost:8000/v1.")
    return url.rstrip("/")


def read_url(variable: str) -> str | None:
    """The URL in an environment variable, if it is set."""
    url = os.environ.get(variable, "").strip()
    try:
        return check_url(url) if url else None
    except ValueError as error:
        raise BadInput(variable, error) from None


def _check_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name) or (len(name) > 30 and not name.isupper()):
        raise ValueError("give the name of the variable that holds the key, such as MY_API_KEY, and not the key.")
    return name


def _check_params(params: Json) -> Json:
    for name in params:
        if name in RESERVED | RESERVED_BY_LITELLM:
            raise ValueError(f'"{name}" is set by Dokimi, or has a field of its own. Remove it from params.')
        if SECRET.search(name):
            raise ValueError(f'"{name}" may hold a secret, which would end up in results. Use key_env instead.')
    return params


Url = Annotated[str, AfterValidator(check_url)]
Variable = Annotated[str, AfterValidator(_check_variable)]


class Address(NamedTuple):
    """Where a model is, for a program that calls it by itself."""

    service: str | None
    """The provider, or None for a server of unknown make."""
    name: str
    url: str | None
    key_variable: str | None


class Remote(Model):
    operational = frozenset({"key_env", "timeout", "price"})

    name: str = Field(min_length=1, description="The model's name at the provider.")
    key_env: Variable | None = Field(None, description="The name of the environment variable that holds the API key.")
    temperature: float | None = Field(None, ge=0, description="Sent only if given, since many models refuse it.")
    max_tokens: int | None = Field(None, ge=1, description="The most tokens in a reply, reasoning included.")
    structured: Literal["native", "prompt"] = Field(
        "native", description="How JSON is asked for: by response_format, or in words for a server without it."
    )
    params: Annotated[dict[str, Any], AfterValidator(_check_params)] = Field(
        {}, description="Further fields of each request, such as reasoning_effort or top_p."
    )
    timeout: float = Field(600, gt=0, description="Seconds to wait for one reply.")
    price: Price | None = Field(None, description="Dollars for a million tokens, as {input: 3, output: 15}.")

    @abstractmethod
    async def deliver(self, body: Json) -> Reply:
        """Post a chat-completions body."""

    @property
    def address(self) -> Address | None:
        return None

    async def send(self, request: Request) -> Reply:
        if request.schema and self.structured == "prompt":
            request = in_words(request)
        settings = {"temperature": self.temperature, "max_tokens": self.max_tokens}
        given = {name: value for name, value in settings.items() if value is not None}
        reply = await self.deliver(body_of(self.name, request) | given | self.params)
        if not reply.usage.calls:
            return reply
        return replace(reply, usage=replace(reply.usage, cost_usd=self.cost(reply.usage)))

    @property
    def label(self) -> str:
        return self.name

    @property
    def output_limit(self) -> int | None:
        limit: int | None = self.params.get("max_completion_tokens", self.max_tokens)
        return limit

    def cost(self, usage: Usage) -> float | None:
        return self.price.of(usage) if self.price else None


def read_key(variable: str | None) -> str | None:
    if variable is None:
        return None
    key = os.environ.get(variable, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        problem = "holds characters that no key has" if key else "is not set"
        raise Halt("auth", f"{variable} {problem}. Set it to the provider's API key.")
    return key


def in_words(request: Request) -> Request:
    *earlier, last = request.messages
    wish = f"Reply with one JSON object that fits this JSON Schema:\n{orjson.dumps(request.schema).decode()}"
    if last["role"] == "user" and isinstance(last["content"], str):
        return replace(request, schema=None, messages=[*earlier, last | {"content": f"{last['content']}\n\n{wish}"}])
    return replace(request, schema=None, messages=[*request.messages, {"role": "user", "content": wish}])
