"""Prices: a user's own, or those in the table that litellm ships."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import orjson
from pydantic import Field

from dokimi.core.chat import Json, Usage
from dokimi.core.node import Node

MILLION = 1_000_000
COLUMNS = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cache_read": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}


class Price(Node):
    """Dollars for a million tokens."""

    input: float = Field(ge=0, description="Prompt tokens.")
    output: float = Field(ge=0, description="Reply tokens, reasoning included.")
    cache_read: float | None = Field(None, ge=0, description="Prompt tokens read from the cache. Default: as input.")
    cache_write: float | None = Field(None, ge=0, description="Prompt tokens written to the cache. Default: as input.")

    def of(self, usage: Usage) -> float | None:
        if usage.input is None or usage.output is None:
            return 0.0 if self.input == self.output == 0 else None
        plain = max(0, usage.input - usage.cache_read - usage.cache_write)
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        cached = usage.cache_read * read + usage.cache_write * write
        return (plain * self.input + cached + usage.output * self.output) / MILLION


@cache
def listing(name: str) -> Json:
    """A model's row in litellm's table, or an empty one. Reading the file spares the seconds that an import takes."""
    spec = find_spec("litellm")
    if spec is None or spec.origin is None:
        return {}
    table = orjson.loads(Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes())
    provider, _, bare = name.partition("/")
    row: Json = table.get(name) or table.get(bare) or {}
    # One model has other prices at other providers.
    return row if name in table or row.get("litellm_provider", "").startswith(provider) else {}


def listed_price(name: str, input_tokens: int) -> Price | None:
    """The price of one call. Some models charge more for every token of a call whose prompt is long."""
    return next((price for above, price in _tiers(name) if input_tokens >= above), None)


@cache
def _tiers(name: str) -> list[tuple[int, Price]]:
    row = listing(name)
    if COLUMNS["input"] not in row or COLUMNS["output"] not in row:
        return []
    steps = (re.fullmatch(rf"{COLUMNS['input']}(_above_(\d+)k_tokens)", column) for column in row)
    suffixes = {0: ""} | {int(step[2]) * 1000 + 1: step[1] for step in steps if step}
    return [
        (
            above,
            Price(**{f: row[c + suffix if c + suffix in row else c] * MILLION for f, c in COLUMNS.items() if c in row}),
        )
        for above, suffix in sorted(suffixes.items(), reverse=True)
    ]
