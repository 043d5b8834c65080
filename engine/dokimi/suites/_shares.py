"""Shares of graded cells, for a suite's own tables."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from dokimi.core.record import Grade, Record
from dokimi.core.result import Figure
from dokimi.stats.intervals import mean_interval
from dokimi.stats.sample import Sample


def by_arm(records: Sequence[Record]) -> dict[str, list[Record]]:
    arms: defaultdict[str, list[Record]] = defaultdict(list)
    for record in sorted(records, key=lambda record: (record.arm, record.item, record.trial)):
        arms[record.arm].append(record)
    return arms


def rate(records: Sequence[Record], metric: str, pooled: bool = False) -> Figure | str | None:
    """A metric's share. It is undefined where cells were graded and none was a case of it."""
    figure = share(records, lambda grade: grade.metrics.get(metric), pooled)
    return figure or ("undefined" if any(record.grade for record in records) else None)


def share(records: Sequence[Record], value: Callable[[Grade], float | None], pooled: bool = False) -> Figure | None:
    """The mean of values from 0 to 1, in percent, or None where no grade has one.

    Each item's trials are averaged first, and the interval is over items or their clusters, as for an arm's score.
    `pooled` weighs an item by its trials that have a value, which a share of events (such as loads) needs.
    """
    items: defaultdict[tuple[str, str | None], list[float]] = defaultdict(list)
    for record in records:
        if record.grade and (found := value(record.grade)) is not None:
            items[record.item, record.cluster].append(100 * found)
    if not items:
        return None
    units: dict[tuple[bool, str], int] = {}
    rows = [
        (each, units.setdefault((cluster is None, cluster or item), len(units)))
        for (item, cluster), trials in items.items()
        for each in (trials if pooled else [fmean(trials)])
    ]
    sample = Sample.of(*map(np.array, zip(*rows, strict=True)))
    return Figure(value=sample.mean, ci=mean_interval(sample))
