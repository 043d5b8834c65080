"""Codex's session logs, and the few events of `codex exec --json` that they lack."""

import re
from dataclasses import dataclass
from typing import Any

import orjson

from dokimi.content.traces.trace import Call, Compaction, Trace, Use, text_in
from dokimi.core.chat import Json, Usage

_LISTED = re.compile(r"^- .*\(file: .*?([^/\\]+)[/\\]SKILL\.md\)$", re.MULTILINE)
_INVOKED = re.compile(r"<skill>\s*<name>.*</name>\s*<path>.*?([^/\\]+)[/\\]SKILL\.md</path>")


@dataclass
class CodexTrace(Trace):
    """A subagent has a log of its own, which may be read into the same trace."""

    agent = "Codex"
    _open: Call | None = None
    _model: str | None = None
    _subagent: bool = False
    _counted: int = 0

    def add(self, row: Json) -> None:
        payload = row.get("payload", {})
        match row.get("type"), payload.get("type"):
            case "session_meta", _:
                self.version = str(payload.get("cli_version", ""))
                self._subagent, self._open, self._counted = "subagent" in str(payload.get("source")), None, 0
            case "turn_context", _:
                self._model = payload.get("model")
            case "response_item", _:
                self._item(payload)
            case "token_usage_record", _:
                self._count(payload["usage"], payload["thread_token_usage"], payload.get("model"))
            case "event_msg", "token_count" if info := payload.get("info"):
                self.window = info.get("model_context_window") or self.window
                self._count(info["last_token_usage"], info["total_token_usage"], None)
            case "event_msg", "item_completed" if payload["item"].get("status") in ("failed", "declined"):
                self._fail(payload["item"])
            case "compacted", _ if not self._subagent:
                self.compactions.append(Compaction(len(self.main)))
            case "error", _:
                self.error = row["message"]
            case "item.started" | "item.completed", _:
                self.error = None
            case "turn.completed" | "turn.failed", _:
                self.ending = row

    def _item(self, item: Json) -> None:
        kind = item["type"]
        if kind == "message" and item["role"] == "assistant":
            call = self._call()
            call.text = "\n\n".join(filter(None, [call.text, text_in(item["content"])]))
        elif kind == "message" and not self._subagent:
            self.offered = self.offered or set()
            for text in (part.get("text", "") for part in item["content"]):
                if text.startswith("<skills_instructions>") and item["role"] == "developer":
                    self.offered.update(_LISTED.findall(text))
                elif invoked := _INVOKED.match(text):
                    self.invoked.append(invoked[1])
        elif kind.endswith("_call_output") and (use := self._uses.get(item["call_id"])):
            use.result = (use.result or "") + text_in(item["output"])
        elif kind.endswith("_call"):
            key = item.get("call_id") or item.get("id") or str(len(self._uses))
            self._use(self._call(), Use(key, str(item.get("name", kind.removesuffix("_call"))), _arguments(item)))

    def _call(self) -> Call:
        if self._open is None:
            self._open = Call(subagent=self._subagent)
            self.calls.append(self._open)
        return self._open

    def _count(self, last: Json, total: Json, model: str | None) -> None:
        """A call's figures are logged several times, and the running total tells a new call from a repeat."""
        if total["total_tokens"] <= self._counted or not last["input_tokens"]:
            return
        names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
        read, output, cached, written = (int(last.get(name) or 0) for name in names)
        served = model or self._model
        self._call().usage = Usage(1, read, output, cached, written, None, (str(served),) if served else ())
        self._open, self._counted = None, total["total_tokens"]

    def _fail(self, item: Json) -> None:
        """A command that a script ran has an id of its own, and belongs to the script that is running."""
        if use := self._uses.get(item["id"]) or next(reversed(self._uses.values()), None):
            use.failed = True
            if item["status"] == "declined":
                self.denied[item["id"]] = use.name


def _arguments(item: Json) -> Json:
    given: Any = item.get("arguments", item.get("input", item.get("action")))
    try:
        return dict(orjson.loads(given) if isinstance(given, str) else given)
    except ValueError, TypeError:
        return {"input": given}
