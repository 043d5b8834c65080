"""The chat-completions format: a `Request` to a body, and a body to a `Reply`."""

import re
from typing import Any

import orjson

from dokimi.core.chat import Json, Reply, Request, ToolCall, Usage, served_by
from dokimi.core.errors import Transient
from dokimi.models.wire.refusals import scrub

OUTCOMES = {
    "length": "truncated",
    "max_tokens": "truncated",
    "model_length": "truncated",
    "model_context_window_exceeded": "truncated",
    "content_filter": "refused",
    "refusal": "refused",
}
BROKEN_OFF = ("error", "abort", "cancel", "failed", "malformed", "insufficient_system_resource", "pause_turn")
"""Parts of the finish reasons by which a provider says that it, not the model, ended the reply."""
THINKING = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)", re.DOTALL)
"""Some servers leave reasoning in the text, where a check would find what the model went on to reject."""


def body_of(name: str, request: Request) -> Json:
    """The part of a body that does not depend on the model's settings."""
    body: Json = {"model": name, "messages": request.messages}
    if request.tools:
        body["tools"] = [
            {"type": "function", "function": {"name": t.name, "description": t.description, "parameters": t.parameters}}
            for t in request.tools
        ]
        if not request.may_call_tools:
            body["tool_choice"] = "none"
    if request.schema:
        wanted = {"name": "reply", "schema": request.schema, "strict": _is_closed(request.schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": wanted}
    return body


def _is_closed(schema: Any) -> bool:
    """Strict mode is refused unless each object requires all its properties and allows no others."""
    if isinstance(schema, list):
        return all(map(_is_closed, schema))
    if not isinstance(schema, dict):
        return True
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != set(schema.get("properties", ()))
    ):
        return False
    return all(map(_is_closed, schema.values()))


def reply_of(data: Any, name: str, key: str | None) -> Reply:
    """The reply in a completion, with no cost yet. Raises `Transient` where the provider did not deliver one."""
    try:
        return _read(data)
    except ValueError as error:
        problem = str(error)
    except AttributeError, LookupError, TypeError:
        problem = f"the reply is not a chat completion: {data!r}"
    raise Transient("bad_reply", f"{name}: {scrub(problem, key)}")


def _read(data: Json) -> Reply:
    choice = data["choices"][0]
    message = choice["message"]
    finish = (choice.get("finish_reason") or "").lower()
    # Routers turn reasons that they do not know into "stop", and keep the original beside it.
    native = (choice | (choice.get("provider_specific_fields") or {})).get("native_finish_reason") or ""
    reasons = f"{finish} {native}".lower().strip()
    if choice.get("error") or any(word in reasons for word in BROKEN_OFF):
        raise ValueError(f"the provider broke off its reply: {choice.get('error') or reasons}")
    text = THINKING.sub("", _text(message.get("content"))) or _text(message.get("refusal"))
    calls = tuple(_tool_call(call) for call in message.get("tool_calls") or ())
    if not (text or calls or finish):
        raise ValueError("the reply has neither content nor a reason for its end.")
    outcome = "refused" if message.get("refusal") else OUTCOMES.get(finish, "ok" if calls or text.strip() else "empty")
    # Unknown fields stay, since providers want their reasoning signatures back in the next turn.
    echo = {"role": "assistant", "content": ""} | {name: value for name, value in message.items() if value}
    return Reply(text, outcome, _usage(data), calls, echo)


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content or () if part.get("type") == "text")


def _tool_call(call: Json) -> ToolCall:
    arguments = call["function"].get("arguments") or {}
    if isinstance(arguments, str):
        try:
            arguments = orjson.loads(arguments)
        except orjson.JSONDecodeError:
            arguments = None
    return ToolCall(call.get("id") or "", call["function"]["name"], arguments if isinstance(arguments, dict) else None)


def _usage(data: Json) -> Usage:
    usage = data.get("usage") or {}
    details = usage.get("prompt_tokens_details") or {}
    # No prompt is empty, so a count of 0 is a server's way to say that it does not count.
    read = _count(usage.get("prompt_tokens")) or None
    written = _count(usage.get("completion_tokens")) if read else None
    if read and written is not None:
        # Some providers count reasoning, which they bill as output, in the total alone.
        written = max(written, (_count(usage.get("total_tokens")) or 0) - read)
    return Usage(
        calls=1,
        input=read,
        output=written,
        cache_read=_count(details.get("cached_tokens")) or 0,
        cache_write=_count(details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens")) or 0,
        cost_usd=None,
        served=served_by(str(data["model"])) if data.get("model") else (),
    )


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and value >= 0 else None
