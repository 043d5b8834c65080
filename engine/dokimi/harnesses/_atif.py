"""Trajectories in ATIF, Harbor's Agent Trajectory Interchange Format, for every harness that records one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import orjson

from dokimi.core.chat import Json, Tool, ToolCall, Usage

VERSION = "ATIF-v1.6"
TRAJECTORY = "trajectory.json"
"""Its name in `Attempt.files`."""
TOOLS, MAX_INLINE_TOOLS = "tools.json", 4096


@dataclass
class Trajectory:
    """Built step by step, so that an attempt which is cut short still has one. It needs at least one step."""

    agent: str
    version: str
    model: str | None = None
    tools: Sequence[Tool] = ()
    steps: list[Json] = field(default_factory=list)
    usage: Usage = Usage()
    """The steps' sum. A harness that learns only the total sets it."""

    def say(self, source: str, message: str) -> None:
        """Add a step from `system` or `user`."""
        self.steps.append({"step_id": len(self.steps) + 1, "source": source, "message": message})

    def reply(self, message: str, calls: Sequence[ToolCall] = (), usage: Usage | None = None) -> None:
        """Add one turn of the agent."""
        self.say("agent", message)
        if calls:
            self.steps[-1]["tool_calls"] = [
                {"tool_call_id": call.id, "function_name": call.name, "arguments": call.arguments or {}}
                for call in calls
            ]
        if usage:
            self.steps[-1]["metrics"] = _metrics(usage)
            self.usage += usage

    def observe(self, call_id: str, content: str) -> None:
        """Add a tool's result to the latest step that made this call. A result of no known call is dropped."""
        for step in reversed(self.steps):
            if any(call["tool_call_id"] == call_id for call in step.get("tool_calls", ())):
                results = step.setdefault("observation", {"results": []})["results"]
                results.append({"source_call_id": call_id, "content": content})
                return

    def files(self, keep: Callable[[bytes], str]) -> dict[str, str]:
        """Long tool definitions, such as a catalog's, are a file of their own, which all attempts then share."""
        tools = [
            {"type": "function", "function": {"name": t.name, "description": t.description, "parameters": t.parameters}}
            for t in self.tools
        ]
        if len(listing := orjson.dumps(tools, default=dict)) <= MAX_INLINE_TOOLS:
            return {TRAJECTORY: keep(self.dump(tools))}
        return {TRAJECTORY: keep(self.dump()), TOOLS: keep(listing)}

    def dump(self, tools: Sequence[Json] = ()) -> bytes:
        agent = {"name": self.agent, "version": self.version, "model_name": self.model, "tool_definitions": tools}
        totals = _metrics(self.usage, "total_") if self.usage != Usage() else {}
        return orjson.dumps(
            {
                "schema_version": VERSION,
                "agent": {name: value for name, value in agent.items() if value or name == "version"},
                "steps": self.steps,
                "final_metrics": {**totals, "total_steps": len(self.steps)},
            },
            default=dict,
        )


def _metrics(usage: Usage, prefix: str = "") -> Json:
    figures = {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "cached_tokens": usage.cache_read,
        "cost_usd": usage.cost_usd,
    }
    return {prefix + name: value for name, value in figures.items() if value is not None}
