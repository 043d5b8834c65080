"""Where a session's context went."""

from collections import defaultdict
from collections.abc import Sequence

from dokimi.content.traces.trace import Compaction, Trace, Use
from dokimi.core.chat import Usage
from dokimi.core.hashing import digest
from dokimi.core.result import Part

READERS = frozenset({"Read", "Grep", "Glob", "LS", "WebFetch", "WebSearch", "Skill", "ToolSearch", "view_image"})
"""Tools that change nothing. After any other, the same call may give another result, and is no repeat."""


class ToolFigures(Part):
    name: str
    calls: int
    failures: int
    characters: int
    largest: int


class Figures(Part):
    """trace.json. A context is the size of one call's prompt in tokens, cached ones included."""

    format: int = 1
    agent: str
    version: str
    models: list[str]
    contexts: list[int]
    """Of each call in the main conversation."""
    first: int
    peak: int
    final: int
    growth: int
    window: int | None
    fill: float | None
    compactions: list[Compaction]
    subagent_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int
    cost_usd: float | None
    tool_calls: int
    failures: int
    repeats: int
    denials: int
    result_characters: int
    tools: list[ToolFigures]
    """Those whose results weigh most come first."""
    unreadable_lines: int


def measure(trace: Trace, window: int | None = None) -> Figures:
    # A subagent's own transcript has no other conversation.
    main = [call for call in trace.main if call.usage.input] or trace.calls
    contexts = [call.usage.input for call in main if call.usage.input]
    uses = [use for call in trace.main or trace.calls for use in call.uses]
    counted = trace.totals or [call.usage for call in trace.calls if call.usage.input is not None]
    total, window = sum(counted, Usage()), window or trace.window
    return Figures(
        agent=trace.agent,
        version=trace.version,
        models=list(dict.fromkeys(name for call in main for name in call.usage.served)),
        contexts=contexts,
        first=contexts[0],
        peak=max(contexts),
        final=contexts[-1],
        growth=max(contexts) - contexts[0],
        window=window,
        fill=max(contexts) / window if window else None,
        compactions=trace.compactions,
        subagent_calls=sum(call.subagent for call in trace.calls),
        input_tokens=total.input,
        output_tokens=total.output,
        cached_tokens=total.cache_read,
        cost_usd=total.cost_usd,
        tool_calls=len(uses),
        failures=sum(use.failed for use in uses),
        repeats=_repeats(uses),
        denials=len(trace.denied),
        result_characters=sum(len(use.result or "") for use in uses),
        tools=_by_tool(uses),
        unreadable_lines=trace.unreadable,
    )


def _repeats(uses: Sequence[Use]) -> int:
    seen: set[str] = set()
    repeats = 0
    for use in uses:
        key = digest([use.name, use.arguments])
        repeats += key in seen
        if use.name not in READERS:
            seen.clear()
        seen.add(key)
    return repeats


def _by_tool(uses: Sequence[Use]) -> list[ToolFigures]:
    groups: defaultdict[str, list[Use]] = defaultdict(list)
    for use in uses:
        groups[use.name].append(use)
    tools = []
    for name, group in groups.items():
        sizes, failures = [len(use.result or "") for use in group], sum(use.failed for use in group)
        tools.append(
            ToolFigures(name=name, calls=len(group), failures=failures, characters=sum(sizes), largest=max(sizes))
        )
    return sorted(tools, key=lambda tool: -tool.characters)
