"""Whether a candidate's scores are good enough."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dokimi.core.errors import Halt
from dokimi.core.experiment import Stats
from dokimi.core.record import Record
from dokimi.run.analysis import compare
from dokimi.studies.optimize.state import Outcome

ALPHA = 0.05
MOST_REGRESSION = 2.0


@dataclass(frozen=True)
class Measurement:
    score: float
    records: Sequence[Record]
    """Empty where a runner gives no result for each item."""
    failures: Counter[str]
    """By category, from a fixed vocabulary: no text of the evaluation's gets into it."""
    attempts: int


def judge(before: Measurement, after: Measurement, least: float, candidates: int | None = None) -> Outcome:
    """The gain must be `least` points or more and, where `candidates` is given, significant among so many.

    Bonferroni's bound needs no independence, so it holds although all candidates share one measurement of the original.
    """
    if {record.item for record in before.records} != {record.item for record in after.records}:
        raise Halt("unpaired", "the two versions' results are for different items. Give each trace a stable `uid`.")
    outcome = Outcome(passed=False, before=before.score, after=after.score, delta=after.score - before.score)
    worst, significant = outcome.delta, True
    if before.records:
        records = [replace(one, arm=arm) for arm, each in (("old", before), ("new", after)) for one in each.records]
        stats = Stats(alpha=ALPHA / (candidates or 1))
        [found] = compare(records, [("new", "old")], models={"new": ""}, stats=stats, design="paired")
        if found.verdict == "incomplete" or found.p is None or found.delta is None:
            raise _incomplete()
        if found.bounds:
            outcome.delta, worst = found.delta, found.bounds[0]
        outcome.ci, outcome.p_adjusted = found.ci, min(1.0, found.p * (candidates or 1))
        significant = not candidates or (found.delta > 0 and outcome.p_adjusted <= ALPHA)
    outcome.passed = significant and outcome.delta >= least - 1e-9
    if outcome.passed and worst < least - 1e-9:
        raise _incomplete()
    return outcome


def _incomplete() -> Halt:
    return Halt("incomplete", "the cells that have no grade could overturn the gate. Run the command again.")
