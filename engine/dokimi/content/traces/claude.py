"""Claude Code's stream-json output and its transcripts, which hold the same rows under other spellings."""

from dataclasses import dataclass, field

from dokimi.content.traces.trace import Call, Compaction, Trace, Use, text_in
from dokimi.core.chat import Json, Usage

PLACEHOLDER = "<synthetic>"
"""The model of a message that Claude Code wrote itself, such as an API error."""


@dataclass
class ClaudeTrace(Trace):
    """Both logs of one session may be read into one trace: only the transcript has each call's final output count."""

    agent = "Claude Code"
    _calls: dict[str, Call] = field(default_factory=dict)
    _seen: set[str] = field(default_factory=set)

    def add(self, row: Json) -> None:
        repeated = row.get("uuid") in self._seen
        if row.get("uuid"):
            self._seen.add(row["uuid"])
        self.version = str(row.get("claude_code_version") or row.get("version") or self.version)
        match row.get("type"), row.get("subtype"):
            case "assistant", _:
                self._reply(row, repeated)
            case "user", _ if isinstance(content := row["message"]["content"], list):
                for block in content:
                    if use := self._uses.get(block.get("tool_use_id")):
                        use.result, use.failed = text_in(block.get("content")), bool(block.get("is_error"))
            case "attachment", _ if not _is_subagent(row):
                listed = row["attachment"].get("names", ()) if row["attachment"]["type"] == "skill_listing" else ()
                self.offered = {*(self.offered or ()), *listed}
            case "system", "init" if "skills" in row and self.offered is None:
                # For want of a transcript. This list also has the CLI's own commands, which no model is shown.
                self.offered = set(row["skills"])
            case "system", "compact_boundary" if not repeated and not _is_subagent(row):
                details = row.get("compact_metadata") or row.get("compactMetadata") or {}
                self.compactions.append(Compaction(len(self.main), details.get("trigger")))
            case "system", "permission_denied":
                self.denied[row["tool_use_id"]] = row["tool_name"]
            case "system", "api_retry":
                self.error = row.get("error")
            case "result", _:
                self._end(row)

    def _reply(self, row: Json, repeated: bool) -> None:
        message = row["message"]
        if message.get("model") == PLACEHOLDER:
            self.error = row.get("error", self.error)
            return
        key = message.get("id") or row.get("uuid") or str(len(self.calls))
        if key not in self._calls:
            self._calls[key], self.error = Call(subagent=_is_subagent(row)), None
            self.calls.append(self._calls[key])
        call = self._calls[key]
        # Each content block has a row that repeats the message's usage, in which only the output grows.
        if (counts := message.get("usage")) and counts.get("output_tokens", 0) >= (call.usage.output or 0):
            names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
            call.usage = _usage(1, message.get("model"), counts, names)
        for block in message["content"] if isinstance(message.get("content"), list) else ():
            if block["type"] == "tool_use":
                self._use(call, Use(block["id"], str(block["name"]), dict(block.get("input") or {})))
            elif block["type"] == "text" and not repeated:
                call.text += block["text"]

    def _end(self, row: Json) -> None:
        self.ending = row
        self.denied |= {denial["tool_use_id"]: denial["tool_name"] for denial in row.get("permission_denials", ())}
        models = row.get("modelUsage") or {}
        names = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        self.totals = [_usage(0, model, counts, names, cost=_listed_cost(counts)) for model, counts in models.items()]
        served = {name for call in self.main for name in call.usage.served}
        windows = [counts.get("contextWindow") or 0 for name, counts in models.items() if name.split("[")[0] in served]
        self.window = max(windows, default=0) or None


def _is_subagent(row: Json) -> bool:
    return bool(row.get("parent_tool_use_id") or row.get("isSidechain"))


def _listed_cost(counts: Json) -> float | None:
    """Claude Code prices a model that it does not know by a guess."""
    return counts.get("costUSD") if counts.get("costBasis", "list") == "list" else None


def _usage(calls: int, model: str | None, counts: Json, names: tuple[str, ...], cost: float | None = None) -> Usage:
    fresh, output, read, written = (int(counts.get(name) or 0) for name in names)
    return Usage(calls, fresh + read + written, output, read, written, cost, (str(model),) if model else ())
