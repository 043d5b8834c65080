"""Whether an arm's artifact reached the model, so that a tie can be told from "never loaded"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dokimi.core.context import Context
from dokimi.core.record import Missing, Record

_METRIC = re.compile(r"(\w+)_(use|received)_rate")
UPTAKE = ("_use_rate", "_received_rate")


@dataclass(frozen=True)
class Uptake:
    artifact: str
    chosen: bool
    """Whether it was the model's choice."""
    reached: int
    items: int

    @property
    def note(self) -> str:
        if self.chosen:
            return f"the model used the {self.artifact} on {self.reached:,} of {self.items:,} items"
        return f"{self.reached:,} of {self.items:,} items received {self.artifact}"

    def warning(self, arm: str) -> str:
        fact = f"the model never used the {self.artifact}" if self.chosen else f"no item received {self.artifact}"
        return f"In {arm}, {fact}, so its score says nothing about the content."


def uptake(context: Context, records: Sequence[Record]) -> Iterator[Uptake]:
    """One for each metric named X_use_rate or X_received_rate. An item counts if any of its trials does."""
    attempts = [(record.item, record.attempt.metrics) for record in records if record.attempt]
    for name in dict.fromkeys([*context.metrics, *(name for _, metrics in attempts for name in metrics)]):
        if match := _METRIC.fullmatch(name):
            reached = {item for item, metrics in attempts if metrics.get(name)}
            artifact = match[1].replace("_", " ")
            yield Uptake(artifact, match[2] == "use", len(reached), len({record.item for record in records}))


def drop_undelivered(context: Context, records: Sequence[Record]) -> None:
    """Where no item at all received what the arm should give, its scores are the control's and not a finding."""
    for found in uptake(context, records):
        if not (found.chosen or found.reached):
            missing = Missing("undelivered", f"No item received {found.artifact}. Check the arm's source.")
            for record in records:
                if record.grade:
                    record.grade, record.missing = None, missing
