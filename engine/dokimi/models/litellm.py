"""Any provider that litellm knows."""

import os
from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from dokimi.core.chat import Json, Reply, Request, Usage, count_tokens
from dokimi.core.errors import BadInput
from dokimi.core.plugin import Outline
from dokimi.models.wire import bridge, client
from dokimi.models.wire.prices import listed_price, listing
from dokimi.models.wire.remote import Address, Remote, Url, read_key, read_url

KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    **{name: (f"{name.upper()}_API_KEY",) for name in ("openai", "openrouter", "groq", "mistral", "deepseek", "xai")},
}
"""The variables of which one must be set. Other providers have several ways to sign in, which litellm tries."""
CLOUDS = ("bedrock", "sagemaker", "vertex_ai")
"""These sign requests with the cloud's own credentials, and would take a key as a wish for another method."""
OPENAI_URL = "https://api.openai.com/v1"
CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


class Litellm(Remote):
    """A model at any provider that litellm knows, named PROVIDER/MODEL. The key comes from the provider's variable."""

    argument = "name"

    base_url: Url | None = Field(
        None, description="In place of the provider's address. It is sent a key only if key_env names one."
    )

    @model_validator(mode="after")
    def _takes_temperature(self) -> Self:
        if self.temperature is not None and listing(self.name).get("supports_sampling_params") is False:
            raise ValueError(f"{self.name} takes no temperature. Remove that setting.")
        return self

    async def deliver(self, body: Json) -> Reply:
        key, url = read_key(self._key_variable), self._url
        if self._is_plain_openai(body):
            body["model"] = self.name.removeprefix("openai/")
            if "max_tokens" in body and listing(self.name):
                body["max_completion_tokens"] = body.pop("max_tokens")
            return await client.complete(url or OPENAI_URL, body, key, self.timeout)
        if "claude" in self.name:
            body["messages"] = _with_cache_marks(body["messages"], "tools" in body)
        if self._service == "ollama":
            # Otherwise Ollama cuts a long prompt, the artifact included, and answers as if nothing had happened.
            body["extra_body"] = {"truncate": False, "shift": False, **body.get("extra_body", {})}
        return await bridge.complete(self._service, body, url, key, self.timeout, self._borrows_key)

    def _is_plain_openai(self, body: Json) -> bool:
        """OpenAI serves some models, and tool calls with reasoning, only through an API that litellm translates to."""
        if self._service != "openai" or listing(self.name).get("mode") == "responses" or "responses/" in self.name:
            return False
        return "tools" not in body or self._url not in (None, OPENAI_URL)

    @property
    def _service(self) -> str:
        prefix, slash, _ = self.name.partition("/")
        return (prefix if slash else listing(self.name).get("litellm_provider", "")).removesuffix("_chat")

    @property
    def _url_variables(self) -> tuple[str, ...]:
        return (f"{self._service.upper()}_API_BASE", f"{self._service.upper()}_BASE_URL") if self._service else ()

    @property
    def _url(self) -> str | None:
        return self.base_url or next(filter(None, map(read_url, self._url_variables)), None)

    @property
    def _key_variable(self) -> str | None:
        """A manifest's own `base_url` gets no key that the manifest does not name."""
        if self.key_env or self.base_url or self._service not in KEYS:
            return self.key_env
        return _first_set(KEYS[self._service]) or KEYS[self._service][0]

    @property
    def _borrows_key(self) -> bool:
        """Whether litellm may look for credentials by itself."""
        if self._key_variable:
            return not self.key_env and self._key_variable == "ANTHROPIC_AUTH_TOKEN"
        return not self.base_url or self._service.startswith(CLOUDS)

    @property
    def provider(self) -> str:
        """Hosted providers limit each model by itself."""
        return self._url or self.name

    @property
    def address(self) -> Address:
        return Address(self._service, self.name.removeprefix(f"{self._service}/"), self._url, self._key_variable)

    @property
    def capacity(self) -> int | None:
        """Ollama queues what it cannot serve, and a long queue would run into the timeout."""
        return 4 if self._service == "ollama" else None

    @property
    def output_limit(self) -> int | None:
        return super().output_limit or listing(self.name).get("max_output_tokens")

    def cost(self, usage: Usage) -> float | None:
        price = self.price or listed_price(self.name, usage.input or 0)
        return price.of(usage) if price else None

    def cached_prefix(self, request: Request) -> str | None:
        row, system = listing(self.name), _system_text(request.messages)
        # The count is rough, so a prefix that seems somewhat too short is warmed too.
        long_enough = 2 * count_tokens(system) >= row.get("prompt_cache_min_tokens", 1024)
        return system if long_enough and (row.get("supports_prompt_caching") or "claude" in self.name) else None

    def check(self, use: Literal["judge", "tools"]) -> None:
        if use == "tools" and listing(self.name).get("supports_function_calling") is False:
            raise BadInput(f"{self.name} cannot call tools. Choose another model.")

    def outline(self) -> Outline:
        key = self._key_variable
        guessed = (f"{self._service.upper()}_API_KEY",) if self._service and self._borrows_key and not key else ()
        return Outline(
            notes=(f"{self.name} at {self._url}",) if self._url else (),
            variables=(key,) if key else (),
            optional_variables=() if self.base_url else (*guessed, *self._url_variables),
        )

    def fingerprint(self) -> Any:
        """Another server may hold another model under the same name."""
        return [super().fingerprint(), self._url]


def _first_set(variables: Iterable[str]) -> str | None:
    return next((name for name in variables if os.environ.get(name, "").strip()), None)


def _system_text(messages: Any) -> str:
    first = messages[0]
    return first["content"] if first["role"] == "system" and isinstance(first["content"], str) else ""


def _with_cache_marks(messages: list[Json], goes_on: bool) -> list[Json]:
    """Anthropic caches only up to a mark: after the system message, and after a conversation that will go on."""
    marked = list(messages)
    if goes_on and marked[-1]["role"] == "tool":
        marked[-1] = marked[-1] | CACHE_MARK
    if system := _system_text(marked):
        marked[0] = {"role": "system", "content": [{"type": "text", "text": system, **CACHE_MARK}]}
    return marked
