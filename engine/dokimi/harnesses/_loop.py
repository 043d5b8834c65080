"""The one tool loop."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from dokimi.core.cell import Cell
from dokimi.core.chat import Json, Reply, Request, ToolCall, Usage
from dokimi.core.context import Context
from dokimi.core.errors import Failure, unknown
from dokimi.core.record import Attempt
from dokimi.harnesses._atif import Trajectory
from dokimi.harnesses._prompt import messages

LAST_TURN = "You can call no more tools. Give your final answer now."
MAX_CALLS_PER_TURN = 32
OVER_BUDGET = "budget_limit"
"""The outcome of an attempt that was stopped at its item's own `budget_usd`."""


class Conversation:
    """One attempt. Its state outlives `run`, so a caller that cancels that can still `finish`."""

    def __init__(self, context: Context, cell: Cell, trajectory: Trajectory, max_output: int) -> None:
        self.context, self.cell, self.trajectory, self.max_output = context, cell, trajectory, max_output
        self.tools = {tool.name: tool for tool in context.tools}
        self.messages: list[Json] = []
        self.calls: list[Json] = []
        self.used: set[str | None] = set()
        self.text, self.turns, self.forced, self.usage = "", 0, False, Usage()
        self.seconds_left: float | None = None
        """For replies and tools. Waiting for a busy or failing provider is not the agent's doing, and is free."""
        for message in messages(context):
            self._say(message["role"], message["content"])

    async def run(self, max_turns: int, budget_usd: float | None = None) -> str:
        """Let the model call tools for up to `max_turns` turns, then have it answer. Returns the outcome.

        Raises `TimeoutError` once no seconds are left.
        """
        while self.turns < max_turns:
            reply = await self._ask()
            if not reply.tool_calls or not self.tools:
                return _outcome(reply)
            made = [{"name": c.name, "arguments": c.arguments, "turn": self.turns} for c in reply.tool_calls]
            self.calls += made
            chosen = [tool for call in reply.tool_calls if (tool := self.tools.get(call.name)) and tool.run is None]
            self.used.update(tool.delivers for tool in chosen)
            if chosen or reply.outcome != "ok":
                return reply.outcome
            self.messages.append(reply.message or {"role": "assistant", "content": reply.text})
            for number, call in enumerate(reply.tool_calls):
                too_many = f"Error: only {MAX_CALLS_PER_TURN} calls are run in one turn."
                mistake = self._mistake(call) if number < MAX_CALLS_PER_TURN else too_many
                if mistake:
                    made[number]["failed"] = True
                output = bounded(mistake or await self._call(call), self.max_output)
                self.messages.append({"role": "tool", "tool_call_id": call.id, "content": output})
                self.trajectory.observe(call.id, output)
            if used_up(self.usage, budget_usd):
                return OVER_BUDGET
        self.forced = True
        self._say("user", LAST_TURN)
        reply = await self._ask()
        return "turn_limit" if reply.tool_calls else reply.outcome

    def finish(self, outcome: str) -> Attempt:
        metrics: dict[str, float] = {}
        if self.tools:
            metrics = {"turns": self.turns, "tool_calls": len(self.calls), "turn_limit_rate": float(self.forced)}
        for tool in self.tools.values():
            if tool.delivers:
                metrics[f"{tool.delivers}_use_rate"] = float(tool.delivers in self.used)
        return Attempt(self.text, outcome, metrics, self.trajectory.files(self.cell.keep), {"tool_calls": self.calls})

    def _say(self, role: str, text: str) -> None:
        self.messages.append({"role": role, "content": text})
        self.trajectory.say(role, text)

    async def _ask(self) -> Reply:
        request = Request(list(self.messages), self.context.tools, self.context.schema, not self.forced)
        reply = await self.cell.ask(self.context.model, request)
        self._spend(reply.seconds)
        self.text, self.turns, self.usage = reply.text, self.turns + 1, self.usage + reply.usage
        self.trajectory.reply(reply.text, reply.tool_calls, reply.usage)
        return reply

    def _spend(self, seconds: float) -> None:
        if self.seconds_left is not None:
            self.seconds_left -= seconds
            if self.seconds_left <= 0:
                raise TimeoutError

    def _mistake(self, call: ToolCall) -> str | None:
        """The model's mistakes are told to it, and do not count as a use of the tool."""
        tool = self.tools.get(call.name)
        if tool is None or tool.run is None:
            return f"Error: {unknown('tool', call.name, self.tools)}"
        if call.arguments is None:
            return "Error: the arguments must be one JSON object."
        problem = _problem(call.arguments, tool.parameters)
        return problem and f"Error: bad arguments. {problem}"

    async def _call(self, call: ToolCall) -> str:
        tool = self.tools[call.name]
        assert tool.run and call.arguments is not None
        started = time.monotonic()
        async with asyncio.timeout(self.seconds_left):
            output = await tool.run(call.arguments)
        self._spend(time.monotonic() - started)
        if not output.startswith("Error:"):
            self.used.add(tool.delivers)
        return output or "(no output)"


def used_up(usage: Usage, budget_usd: float | None) -> bool:
    if budget_usd is None:
        return False
    if usage.cost_usd is None:
        raise Failure("unpriced", "The task has a budget_usd, and what the model cost is unknown.", retry=False)
    return usage.cost_usd >= budget_usd


def _outcome(reply: Reply) -> str:
    return "empty" if reply.outcome == "ok" and not reply.text.strip() else reply.outcome


def _problem(arguments: Json, schema: Mapping[str, Any]) -> str | None:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry

    try:
        # An empty registry, so that a `$ref` in a server's schema is never fetched.
        error = best_match(Draft202012Validator(dict(schema), registry=Registry()).iter_errors(arguments))
    except Exception:
        return None  # A schema that cannot be applied is not the model's mistake, so the tool decides.
    return error and f"{error.json_path}: {error.message}"


def bounded(text: str, limit: int) -> str:
    """The start and the end of a long output, since a log's verdict comes last."""
    if len(text) <= limit:
        return text
    tail = limit // 4
    note = f"[Cut: {len(text) - limit:,} of {len(text):,} characters are left out here.]"
    return f"{text[: limit - tail]}\n{note}\n{text[len(text) - tail :]}"
