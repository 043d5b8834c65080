"""A reply as the event stream that an agent CLI expects, for a server that stands in for its model."""

from collections.abc import Iterable
from uuid import uuid4

import orjson

from dokimi.core.chat import Json, Reply

CONTENT_TYPE = "text/event-stream"


def messages_stream(reply: Reply, model: str) -> bytes:
    """Anthropic's Messages API, which Claude Code speaks."""
    usage = reply.usage
    read = {
        "input_tokens": (usage.input or 0) - usage.cache_read - usage.cache_write,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write,
    }
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": model, "content": []}
    events: list[Json] = [{"type": "message_start", "message": message | {"usage": read | {"output_tokens": 1}}}]
    blocks: list[tuple[Json, Json]] = []
    if reply.text:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}))
    for call in reply.tool_calls:
        arguments = {"type": "input_json_delta", "partial_json": orjson.dumps(call.arguments).decode()}
        blocks.append(({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, arguments))
    for index, (block, delta) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    reasons = {"truncated": "max_tokens", "refused": "refusal"}
    stop = {"stop_reason": reasons.get(reply.outcome, "tool_use" if reply.tool_calls else "end_turn")}
    events += [
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": usage.output}},
        {"type": "message_stop"},
    ]
    return _stream(events)


def responses_stream(reply: Reply, model: str) -> bytes:
    """OpenAI's Responses API, which Codex speaks."""
    items: list[Json] = []
    if reply.text:
        items.append({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]})
    for call in reply.tool_calls:
        arguments = orjson.dumps(call.arguments).decode()
        items.append({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments})
    read, written = reply.usage.input or 0, reply.usage.output or 0
    usage = {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": reply.usage.cache_read},
        "output_tokens": written,
        "total_tokens": read + written,
    }
    response = {"id": f"resp_{uuid4().hex}", "model": model}
    return _stream(
        [
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": "response.completed", "response": response | {"usage": usage}},
        ]
    )


def _stream(events: Iterable[Json]) -> bytes:
    return b"".join(b"event: %s\ndata: %s\n\n" % (event["type"].encode(), orjson.dumps(event)) for event in events)
