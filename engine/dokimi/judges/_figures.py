"""What judges work out from a finished run."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

import numpy as np

from dokimi.core.record import Record
from dokimi.core.result import Comparison, Figure, Result, Rows, Table
from dokimi.stats.adjusted import at_equal_length
from dokimi.stats.looks import look_of
from dokimi.stats.sample import Floats, Ints
from dokimi.stats.verdicts import Contrast, decide

SAME_LENGTH = 0.01
"""Lengths within 2% sway no judge. A slope fitted to them shows only that right answers are a little longer."""


def _paired(
    records: Sequence[Record], comparison: Comparison, value: Callable[[Record], float | None]
) -> tuple[Floats, Floats, Ints]:
    """Each item's mean value in the arm and in its control, and its cluster, for the items that have both."""
    ours, theirs = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    units: dict[str, str] = {}
    for record in records:
        if record.arm in (comparison.arm, comparison.against) and (found := value(record)) is not None:
            (ours if record.arm == comparison.arm else theirs)[record.item].append(found)
            units[record.item] = f"item {record.item}" if record.cluster is None else f"cluster {record.cluster}"
    items = sorted(ours.keys() & theirs.keys())
    mine, other = (np.array([fmean(side[item]) for item in items]) for side in (ours, theirs))
    return mine, other, np.unique([units[item] for item in items], return_inverse=True)[1]


def delta_of(
    records: Sequence[Record], comparison: Comparison, value: Callable[[Record], float | None], result: Result
) -> Figure:
    """The comparison's delta in another measure than the score, with an interval that allows for looks alone."""
    ours, theirs, clusters = _paired(records, comparison, value)
    (found,) = decide([Contrast(ours - theirs, clusters=clusters, look=look_of(result.looks))], alpha=result.alpha)
    return Figure(value=found.delta, ci=found.ci)


def length_adjusted(result: Result, records: Sequence[Record]) -> Iterator[Table | str]:
    """Each delta beside what it would be if both arms' answers were equally long."""
    rows: Rows = []
    level = look_of(result.looks).level(result.alpha)
    for c in result.comparisons:
        if not (c.verdict and c.n):
            continue
        ours, theirs, clusters = _paired(records, c, lambda record: record.score)
        mine, other, _ = _paired(records, c, _length)
        longer = (mine - other) / np.maximum(mine + other, 1)
        differ = np.abs(longer).max() > SAME_LENGTH
        raw, name = Figure(value=c.delta, ci=c.ci), f"{c.arm} vs {c.against}"
        adjusted = at_equal_length(ours - theirs, longer, clusters, level) if differ else raw
        rows.append([name, f"{mine.mean():,.0f} vs {other.mean():,.0f}", raw, adjusted])
        if c.verdict == "helps" and longer.mean() > 0 and adjusted.ci and adjusted.ci[1] < (c.delta or 0) / 2:
            yield (
                f"Most of the lift of {name} goes with longer answers. That is fair if the added text is useful: "
                "`dokimi audit` shows whether this judge rewards mere padding."
            )
    if rows:
        yield Table(
            title="Length",
            columns=["Comparison", "Characters", "Delta", "At equal length"],
            rows=rows,
            note="The verdict rests on the plain delta, since an arm may help by saying more. The adjusted one is "
            "unknown where there are too few items, or their lengths vary too little.",
        )


def _length(record: Record) -> float | None:
    return len(record.attempt.text.strip()) if record.attempt and record.score is not None else None
