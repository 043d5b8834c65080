"""Tells documentation from a service's excuse for it, which often comes as an ordinary, successful reply."""

import math
import re
from collections.abc import Awaitable, Callable, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from dokimi.content.patterns import found_in
from dokimi.core.chat import count_tokens
from dokimi.core.context import Context
from dokimi.core.errors import Failure, Halt
from dokimi.core.resources import shared
from dokimi.models.wire.refusals import scrub

CAUSE = "retrieval"
RECEIVED = "documentation_received_rate"
MAX_CHARS = 20_000
SHORT = 600
"""A longer reply, or one under a heading, is documentation, even if errors are its subject."""

_BAD_KEY = (
    r"(?:invalid|missing|incorrect|expired) (?:api.?key|(?:access )?token)|unauthori[sz]ed|forbidden|access denied"
    r"|authentication (?:failed|required)|api.?key (?:is )?(?:invalid|missing|required)"
)
_NO_QUOTA = r"(?:quota|spending.limit) (?:\w+ ){0,2}(?:exceeded|reached)|insufficient (?:quota|credit)"
_BUSY = r"rate.limited(?! (?:to|at|by|per|when|if)\b)|rate.limit (?:exceeded|reached)|too many requests"
_EXCUSE = re.compile(
    r'\{(?:[^{]*,)?\s*"error"\s*:\s*["{t]'
    r"|\W*(?:(?:mcp |http )?error(?: -?\d+)?\s*(?::|-|$)|error (?:fetch|execut|call|retriev|search|whil|occurr)"
    r"|traceback \(|(?:http )?[45]\d\d (?:not found|bad|internal|service)|failed to|unable to|could not"
    r"|request (?:failed|timed out)|(?:an? )?(?:internal|unexpected|unknown) (?:server )?error|an error occurred"
    r"|service (?:temporarily )?unavailable|bad gateway|gateway time|(?:documentation |library |page )?not found"
    r"|no (?:\w+ ){0,2}(?:results?|documentation|docs|documents|matches|content|libraries)\b"
    r"|(?:the |this )?library .{0,80}(?:does not exist|not found|not available|being processed|still processing"
    r"|too large|has moved|redirected)|(?:\[\]|\{\}|null)$)"
    rf"|[^.\n]{{0,30}}\b(?:{_BUSY}|{_NO_QUOTA})|\W*(?:\d{{3}}\W+)?(?:{_BAD_KEY})"
    r"|[^\n]*(?:not (?:yet )?finalized|please try again later)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Found:
    passages: list[str]
    metrics: dict[str, float] = field(default_factory=dict)

    def added_to(self, context: Context) -> Context:
        """Sources are asked in the order in which they were announced, so the first open rate is this one's."""
        name = next((name for name, value in context.metrics.items() if math.isnan(value)), RECEIVED)
        return context.with_passages(*self.passages).with_metrics(**self.metrics, **{name: float(bool(self.passages))})


def expect(context: Context, characters: int) -> Context:
    """Announce retrieval in the plan, so that it is priced, and counted even if every look-up fails.

    Each source of an arm has its own rate, or one that works would hide one that never delivers.
    """
    earlier = sum(map(math.isnan, context.metrics.values()))
    name = f"documentation_{earlier + 1}_received_rate" if earlier else RECEIVED
    tokens = context.retrieved_tokens + count_tokens(" " * characters)
    return replace(context, retrieved_tokens=tokens).with_metrics(**{name: math.nan})


def limited(text: str, limit: int, **metrics: float) -> Found:
    """A service ranks its own reply, so the start is kept. The report says how often the rest was cut."""
    cut = f"\n[Cut after {limit:,} of {len(text):,} characters.]" if len(text) > limit else ""
    return Found([text[:limit] + cut], {**metrics, "documentation_cut_rate": float(bool(cut))})


def is_excuse(text: str, pattern: str | None = None) -> bool:
    text = text.strip()
    if pattern is not None:
        return not text or found_in(text, pattern)
    return not text or (len(text) < SHORT and not text.startswith(("#", "```")) and bool(_EXCUSE.match(text)))


def refuse(service: str, said: str, status: int | None = None) -> NoReturn:
    """Raises `Halt` where the key or the quota is at fault, since every other look-up would fail too."""
    detail = f"{service} gave no documentation{f' (HTTP {status})' if status else ''}: "
    detail += scrub(said, None).rstrip(".") or "the reply is empty"
    # An error page may mention anything.
    gist = said[:SHORT].lower()
    if status == 402 or (re.search(_NO_QUOTA, gist) and not re.search(_BUSY, gist)):
        raise Halt("quota", f"{detail}. Add credit or wait for the quota, then run the command again.")
    if status in (401, 403) or re.search(_BAD_KEY, gist):
        raise Halt("auth", f"{detail}. Check the key, and the variable that the arm names for it.")
    raise Failure(CAUSE, f"{detail}.", retry=status not in (400, 404, 410, 422))


async def once[T](key: Hashable, make: Callable[[], Awaitable[T]]) -> T:
    """Made once in a run, so that trials, placebos and combined arms see the same text. A failure is not kept."""

    @asynccontextmanager
    async def held() -> Any:
        yield await make()

    value: T = await shared((__name__, key), held)
    return value
