"""One model call, in the chat-completions shape that every provider is translated to."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

Json = dict[str, Any]


def count_tokens(text: str) -> int:
    """A rough count for plans and budgets. Reports use the provider's own."""
    return -(-len(text) // 4)


@lru_cache(maxsize=256)
def served_by(*names: str) -> tuple[str, ...]:
    """One copy for all the cells of a run."""
    return names


@dataclass(frozen=True, slots=True)
class Usage:
    """What calls consumed. `input` includes the cached tokens; None means unknown."""

    calls: int = 0
    input: int | None = 0
    output: int | None = 0
    cache_read: int = 0
    cache_write: int = 0
    cost_usd: float | None = 0.0
    served: tuple[str, ...] = ()
    """The models that the provider says answered."""

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.calls + other.calls,
            None if self.input is None or other.input is None else self.input + other.input,
            None if self.output is None or other.output is None else self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            None if self.cost_usd is None or other.cost_usd is None else self.cost_usd + other.cost_usd,
            self.served if self.served == other.served else tuple(sorted({*self.served, *other.served})),
        )


@dataclass(frozen=True, slots=True)
class Tool:
    """A function that a model may call.

    `run` returns what the model is told, its own mistakes included, and raises `Failure` when the tool itself broke.
    """

    name: str
    description: str
    parameters: Mapping[str, Any]
    run: Callable[[Json], Awaitable[str]] | None = None
    """None for a tool that is only offered, to see whether it is chosen."""
    delivers: str | None = None
    """The artifact behind this tool, such as `skill`, for `skill_use_rate`. A result that starts `Error:` is no use."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: Json | None
    """None when the model's arguments were not a JSON object."""


@dataclass(frozen=True, slots=True)
class Request:
    """A leading system message holds what is the same for every item, and is cached where the provider can."""

    messages: Sequence[Json]
    tools: Sequence[Tool] = ()
    schema: Json | None = None
    """The JSON Schema of a structured reply."""
    may_call_tools: bool = True


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    outcome: str
    """ok, or the subject's failure: empty, truncated, refused or overflow."""
    usage: Usage
    tool_calls: tuple[ToolCall, ...] = ()
    message: Json | None = None
    """The assistant's message, to send back in the next turn."""
    seconds: float = field(default=0.0, compare=False)
    """How long the model took, without queues and failed tries."""
