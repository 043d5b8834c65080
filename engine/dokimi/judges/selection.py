"""Grading by what the model chose, with no model."""

from collections.abc import Sequence

from dokimi.arms._skill_tool import LOAD_SKILL
from dokimi.content.triggers import Label
from dokimi.core.cell import Cell
from dokimi.core.chat import Json
from dokimi.core.contracts import Judge
from dokimi.core.errors import BadInput, Failure, some
from dokimi.core.item import Item
from dokimi.core.record import Attempt, Grade


class Selection(Judge):
    """Reads an attempt's tool calls: which skills it loaded, or which of two equal tools it called."""

    def check(self, items: Sequence[Item]) -> None:
        if bare := [item.id for item in items if not {"label", "twins"} & set(item.key.extra or ())]:
            fix = "Use it with suite=triggers or suite=tool_pairs."
            raise BadInput("judge", f"`selection` finds no choice to grade in {some(bare)}. {fix}")

    async def grade(self, attempt: Attempt, cell: Cell) -> Grade:
        calls = attempt.extra.get("tool_calls") if isinstance(attempt.extra, dict) else None
        if calls is None:
            raise Failure("no_trace", "this harness does not record tool calls. Use harness=agent.", retry=False)
        key = cell.item.key.extra
        if "twins" in key:
            return _grade_twins(attempt, {call["name"] for call in calls}, **key)
        return _grade_skills(attempt, _loaded(calls), Label(**key["label"]))


def _loaded(calls: Sequence[Json]) -> list[str]:
    """Every load to the attempt's end: an agent may look around, or try another skill, before the right one."""
    names = (
        (call["arguments"] or {}).get("name") for call in calls if call["name"] == LOAD_SKILL and not call.get("failed")
    )
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))


def _require_end(attempt: Attempt) -> None:
    """That something was not chosen is known only once the model has gone on to answer."""
    if attempt.outcome not in ("ok", "refused") and not (attempt.outcome == "truncated" and attempt.text.strip()):
        fix = "Raise the limit that it met, or try again with fresh=true."
        raise Failure(attempt.outcome, f"the attempt ended before its choice was known. {fix}", retry=False)


def _grade_skills(attempt: Attempt, loaded: list[str], label: Label) -> Grade:
    meant = [name for name in loaded if name in label.skills or not label.skills]
    if not meant:
        _require_end(attempt)
    counted = loaded if label.alone else meant
    right = len(meant) / len(counted) if label.wanted and counted else 0.0
    metrics = {"multi_load_rate": float(len(loaded) > 1)} | ({"precision_rate": right} if counted else {})
    if label.wanted:
        metrics |= {"recall_rate": float(bool(meant)), "misroute_rate": float(bool(loaded) and not meant)}
        score, word = 100 * right, "hit" if right == 1 else "shared" if meant else "misroute" if loaded else "miss"
    else:
        metrics |= {"false_trigger_rate": float(bool(meant))}
        score, word = (0.0, "false_trigger") if meant else (100.0, "quiet")
    return Grade(score, metrics, word, f"Loaded {', '.join(loaded) or 'nothing'}.", extra={"loaded": loaded})


def _grade_twins(attempt: Attempt, called: set[str], twins: list[list[str]], needed: bool) -> Grade:
    """`twins` holds the names that the treated twin may have, and then those of the other."""
    if not called:
        _require_end(attempt)
    treated, other = (not called.isdisjoint(names) for names in twins)
    reason = f"Called {', '.join(sorted(called)) or 'nothing'}."
    if not needed:
        return Grade(
            None, {"over_call_rate": float(treated or other)}, "over_call" if treated or other else "quiet", reason
        )
    if not (treated or other):
        return Grade(None, {"choice_rate": 0.0}, "neither", reason)
    word = "both" if treated and other else "treated" if treated else "other"
    return Grade(100 * treated / (treated + other), {"choice_rate": 1.0}, word, reason)
