"""What a CLI's session amounts to: its cost, the skills that it saw and loaded, and its trajectory."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import orjson

from dokimi.arms._skill_tool import LOAD_SKILL
from dokimi.content.traces.trace import Trace, Use
from dokimi.core.cell import Cell
from dokimi.core.chat import Json, ToolCall, Usage
from dokimi.core.context import Skill
from dokimi.core.contracts import Model
from dokimi.core.errors import BadInput, Failure, some
from dokimi.core.record import Attempt
from dokimi.harnesses._atif import TRAJECTORY, Trajectory
from dokimi.harnesses._loop import bounded
from dokimi.harnesses.clis.driver import Launch
from dokimi.harnesses.clis.session import MAX_STREAM, Session

SESSION_LOG = "session.jsonl"
MAX_RESULT = 40_000


def spent(trace: Trace, model: Model) -> Usage:
    """Each call is priced by itself, since a long prompt can cost more for each token."""
    parts = [call.usage for call in trace.calls if call.usage.input is not None]
    if trace.totals:
        unlogged = beyond(sum(trace.totals, Usage()), sum(parts, Usage()))
        parts += [replace(unlogged, calls=max(len(trace.compactions), 1))] if unlogged.input else []
        parts += [replace(unlogged, calls=0)] if not unlogged.input and unlogged.output else []
    total = sum((replace(part, cost_usd=model.cost(part)) for part in parts), Usage())
    return replace(total, served=tuple(sorted({name for call in trace.main for name in call.usage.served})))


def beyond(total: Usage, part: Usage) -> Usage:
    """What `total` holds that `part` does not."""
    counts = ("calls", "input", "output", "cache_read", "cache_write")
    rest: Json = {name: max((getattr(total, name) or 0) - (getattr(part, name) or 0), 0) for name in counts}
    cost = None if total.cost_usd is None else max(total.cost_usd - (part.cost_usd or 0), 0)
    return Usage(**rest, cost_usd=cost, served=total.served)


def check_installable(skills: Sequence[Skill]) -> None:
    for name, count in Counter(skill.name for skill in skills).items():
        if not re.fullmatch(r"\w[\w .-]*", name):
            raise BadInput(f'"{name}" cannot name a folder. Name the skill with letters, digits and hyphens.')
        if count > 1:
            raise BadInput(f"two skills are named {name}. Give each its own name.")


def check_no_others(trace: Trace, skills: Sequence[Skill], allowed: Collection[str]) -> None:
    if others := sorted((trace.offered or set()) - {skill.name for skill in skills} - set(allowed)):
        raise Failure(
            "contaminated",
            f"{trace.agent} found skills that this arm does not give it: {some(others)}. Take them out of the task or "
            "its image, or list them in harness.other_skills if every arm should have them.",
            retry=False,
        )


def check_delivered(trace: Trace, skills: Sequence[Skill]) -> None:
    if trace.offered is None:
        problem = f"{trace.agent} {trace.version} did not log which skills it found, so the arm cannot be checked."
        raise Failure("undelivered", problem, retry=False)
    if lost := [skill.name for skill in skills if skill.name not in {*trace.offered, *trace.invoked}]:
        fix = "Check the frontmatter, and that the model is allowed to invoke it."
        raise Failure("undelivered", f"{trace.agent} did not offer the skill {some(lost)}. {fix}", retry=False)


def to_attempt(session: Session, outcome: str, launch: Launch, usage: Usage, cell: Cell) -> Attempt:
    trace = session.trace
    calls, loaded = tool_calls(trace, launch.skills)
    metrics = {
        "turns": float(len(trace.main)),
        "tool_calls": len(trace.uses),
        "turn_limit_rate": float(outcome == "turn_limit"),
        "permission_denials": len(trace.denied),
        **loaded,
    }
    files = {TRAJECTORY: cell.keep(_trajectory(trace, launch, usage).dump())}
    if session.logs and len(session.logs[0].data) <= MAX_STREAM:
        files[SESSION_LOG] = cell.keep(session.logs[0].data)
    extra = {"tool_calls": calls, "denied": list(trace.denied.values()), "version": trace.version}
    empty = outcome == "ok" and not session.text.strip()
    return Attempt(session.text, "empty" if empty else outcome, metrics, files, extra)


def tool_calls(trace: Trace, skills: Sequence[Skill]) -> tuple[list[Json], dict[str, float]]:
    """The calls, and the rate of skill use, as the `agent` harness has them: a skill's load is a tool call."""
    calls = list(_calls(trace, skills))
    loaded = {call["arguments"].get("name") for call in calls if call["name"] == LOAD_SKILL}
    return calls, {"skill_use_rate": float(any(skill.name in loaded for skill in skills))} if skills else {}


def _calls(trace: Trace, skills: Sequence[Skill]) -> Iterator[Json]:
    yield from ({"name": LOAD_SKILL, "arguments": {"name": name}, "turn": 0} for name in trace.invoked)
    turn = 0
    for call in trace.calls:
        turn += not call.subagent
        for use in call.uses:
            if use.name == "Skill" and use.result is not None and not use.failed:
                loaded = [str(use.arguments.get("skill")).strip().lstrip("/")]
            else:
                yield {"name": use.name, "arguments": use.arguments, "turn": turn}
                loaded = [skill.name for skill in skills if _reads(use, skill)]
            yield from ({"name": LOAD_SKILL, "arguments": {"name": name}, "turn": turn} for name in loaded)


def _reads(use: Use, skill: Skill) -> bool:
    """Whether the skill's instructions came back from this call. To list or name its file is not to load it."""
    result = use.result or ""
    opening = max(skill.body.splitlines()[:10] or [skill.description], key=len).strip()[:80]
    if opening not in result and orjson.dumps(opening).decode()[1:-1] not in result:
        return False
    name = rf"{re.escape(skill.name)}(?![\w-])"
    return bool(re.search(rf"(?<![\w-]){name}", str(use.arguments)) or re.search(rf"name: \W*{name}", result))


def _trajectory(trace: Trace, launch: Launch, usage: Usage) -> Trajectory:
    trajectory = Trajectory(trace.agent.lower().replace(" ", "-"), trace.version, launch.model)
    if launch.system:
        trajectory.say("system", launch.system)
    trajectory.say("user", launch.prompt)
    for call in trace.calls:
        trajectory.reply(call.text, [ToolCall(use.id, use.name, use.arguments) for use in call.uses], call.usage)
        if call.subagent:
            trajectory.steps[-1]["extra"] = {"subagent": True}
        for use in call.uses:
            if use.result is not None:
                trajectory.observe(use.id, bounded(use.result, MAX_RESULT))
    trajectory.usage = usage
    return trajectory
