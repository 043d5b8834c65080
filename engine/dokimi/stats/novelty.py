"""The two-by-two of right and wrong, without and with an artifact."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from dokimi.core.record import Grade, Record
from dokimi.core.result import Figure, Table
from dokimi.stats.intervals import mean_interval
from dokimi.stats.sample import Sample
from dokimi.stats.verdicts import MOST_LOST

CLASSES = {
    (False, True): "added",
    (True, True): "redundant",
    (True, False): "degraded",
    (False, False): "still_missing",
}
UNMEASURED = "unmeasured"
RIGHT_FROM = 70


def is_right(grade: Grade | None) -> bool | None:
    """Every check is met, or a model found it correct. None where no grade says, as a mere preference does not."""
    metrics = grade.metrics if grade else {}
    if "pass_rate" in metrics:
        return metrics["pass_rate"] == 1
    return metrics["correctness"] >= RIGHT_FROM if "correctness" in metrics else None


def classify(records: Iterable[Record], arm: str, against: str) -> dict[str, str]:
    """Each item's class. An arm is right where most of its graded trials are."""
    marks: defaultdict[str, dict[str, list[bool]]] = defaultdict(lambda: {against: [], arm: []})
    for record in records:
        trials, right = marks[record.item].get(record.arm), is_right(record.grade)
        if trials is not None and right is not None:
            trials.append(right)

    def one(before: list[bool], after: list[bool]) -> str:
        return CLASSES[2 * sum(before) > len(before), 2 * sum(after) > len(after)] if before and after else UNMEASURED

    return {item: one(*arms.values()) for item, arms in marks.items()}


def shares(classes: Sequence[str]) -> dict[str, tuple[int | None, Figure | None]]:
    """Each class's count and share. Where too many are unmeasured, the rest are no fair sample, and all is unknown."""
    known = np.array([name for name in classes if name != UNMEASURED])
    if not len(known) or len(classes) - len(known) > MOST_LOST * len(classes):
        return dict.fromkeys(CLASSES.values(), (None, None))
    samples = {name: Sample.of(100.0 * (known == name)) for name in CLASSES.values()}
    return {n: (int((known == n).sum()), Figure(value=s.mean, ci=mean_interval(s))) for n, s in samples.items()}


def two_by_two(classes: Mapping[str, str], arm: str, against: str) -> Table:
    found, words = shares(list(classes.values())), ("wrong", "right")
    table = Table(
        title=f"Atoms: {arm} against {against}",
        columns=["class", against, arm, "atoms", "share, %"],
        rows=[[name.replace("_", " "), words[a], words[b], *found[name]] for (a, b), name in CLASSES.items()],
        note="Intervals are 95%, over atoms. One atom's class can change with the sample: more trials steady it.",
    )
    if lost := list(classes.values()).count(UNMEASURED):
        table.note += f" Unmeasured, and in no class: {lost:,} of {len(classes):,} atoms."
    return table
