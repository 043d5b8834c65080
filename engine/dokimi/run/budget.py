"""What has been spent, and whether one more call fits."""

from math import inf

import orjson

from dokimi.core.chat import Request, Usage
from dokimi.core.contracts import Model
from dokimi.core.errors import Halt
from dokimi.core.experiment import Budget

FRAMING_TOKENS = 1000
"""An allowance for what providers add to a prompt, such as their instructions for tools."""
GO_ON = "Finished work is stored: run the command again, with a higher budget if need be, to go on."


def unbounded(model: Model) -> str | None:
    """Why a dollar budget could not hold for this model, with the fix."""
    cost = model.cost(Usage(1, 1, 1))
    if cost is None:
        return f"the price of {model.label} is unknown. Give the model a price, or use budget.calls."
    if cost and model.output_limit is None:
        return f"a reply of {model.label} has no known limit. Give the model max_tokens, or use budget.calls."
    return None


class Ledger:
    """Each call reserves its worst case before it starts, so that calls in flight cannot overrun the budget."""

    recheck: float | None = None
    """Seconds after which a waiting call asks again, where another process can make room."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.spent = Usage()
        self._calls_left = inf if budget.calls is None else budget.calls
        self._usd_left = inf if budget.usd is None else budget.usd
        self._calls_held = 0
        self._usd_held = 0.0

    def worst_case(self, model: Model, request: Request) -> float:
        """The dollars to reserve: a token for each byte, none read from a cache, and the longest reply."""
        if self.budget.usd is None:
            return 0.0
        if problem := unbounded(model):
            raise Halt("budget", f"budget.usd cannot be kept: {problem}")
        tools = [(tool.name, tool.description, tool.parameters) for tool in request.tools]
        size = len(orjson.dumps([request.messages, tools, request.schema], default=dict)) + FRAMING_TOKENS
        output = model.output_limit or 0
        return max(model.cost(Usage(1, size, output, cache_write=written)) or 0.0 for written in (0, size))

    def has_room(self, usd: float, ahead: int) -> bool:
        """Whether a call may start now, while `ahead` more urgent ones wait for their providers.

        Each call in flight keeps one more free, or a small budget would buy only answers and no grade.
        """
        return 2 * self._calls_held + ahead < self._calls_left and self._usd_held + usd <= max(self._usd_left, 0)

    def shortfall(self, usd: float) -> Halt | None:
        """The halt, if a call of this worst case would not fit even if all calls in flight were refused."""
        if self._calls_left <= 0:
            return Halt("budget", f"budget.calls={self.budget.calls} is used up. {GO_ON}")
        if usd > max(self._usd_left, 0):
            return Halt(
                "budget",
                f"${max(self._usd_left, 0):.4f} of budget.usd={self.budget.usd:g} is left, and the next call could "
                f"cost ${usd:.4f} (less with a lower max_tokens). {GO_ON}",
            )
        return None

    def used_up(self) -> Halt | None:
        """For work whose cost is known only afterwards."""
        if self._usd_left <= 0:
            return Halt("budget", f"budget.usd={self.budget.usd:g} is used up. {GO_ON}")
        return self.shortfall(0)

    def admit(self, usd: float, ahead: int) -> bool:
        """Reserve one call, if there is room."""
        if room := self.has_room(usd, ahead):
            self._calls_held += 1
            self._usd_held += usd
        return room

    def release(self, usd: float) -> None:
        self._calls_held -= 1
        self._usd_held = self._usd_held - usd if self._calls_held else 0.0

    def charge(self, usage: Usage, worst_case: float = inf) -> None:
        """A cost that is unknown counts against the budget as its worst case."""
        self.spent += usage
        self._calls_left -= usage.calls
        if self.budget.usd is not None:
            self._usd_left -= worst_case if usage.cost_usd is None else usage.cost_usd
