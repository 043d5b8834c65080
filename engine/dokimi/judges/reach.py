"""Which guidance reached the agent."""

from collections.abc import Sequence

import orjson

from dokimi.core.cell import Cell
from dokimi.core.contracts import Judge
from dokimi.core.errors import BadInput, Failure
from dokimi.core.item import Item
from dokimi.core.record import Attempt, Grade
from dokimi.harnesses._atif import TRAJECTORY


class Reach(Judge):
    """Looks for each guidance file's head and tail token in the answer, and calls no model.

    The score is the share of the files about the scenario's folder that were loaded whole. Those written for
    another agent count only where this agent has none.
    """

    def check(self, items: Sequence[Item]) -> None:
        if not all(isinstance(item.key.extra, dict) and "tokens" in item.key.extra for item in items):
            raise BadInput("judge", "reach grades only suite=guidance. Choose another judge.")

    async def grade(self, attempt: Attempt, cell: Cell) -> Grade:
        key, said = cell.item.key.extra, attempt.text.lower()
        if attempt.outcome != "ok" or key["control"] not in said:
            problem = "The agent did not finish, or did not repeat the control token, so its silence proves nothing"
            raise Failure("unusable_answer", f"{problem} ({attempt.outcome}): {attempt.text[:300]!r}", retry=False)
        trajectory = orjson.loads(cell.recall(attempt.files[TRAJECTORY]))
        opened = str([step.get("observation") for step in trajectory["steps"]])

        def status(tokens: Sequence[str]) -> str:
            if any(token in opened for token in tokens):
                return "fetched"
            return ("not_loaded", "truncated", "loaded")[sum(token in said for token in tokens)]

        files = {path: status(tokens) for path, tokens in key["tokens"].items()}
        own = [path for path, readers in key["applies"].items() if {"", trajectory["agent"]["name"]} & set(readers)]
        loaded = [files[path] == "loaded" for path in own or key["applies"]]
        shown = (f"{path}: {one}" for path, one in files.items() if path in key["applies"] or one != "not_loaded")
        return Grade(100 * sum(loaded) / len(loaded) if loaded else None, reason="\n".join(shown), extra=files)
