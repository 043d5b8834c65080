"""A run's records by arm and item, for the parts of a report that look below the totals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dokimi.core.record import Record


def mean_score(trials: Iterable[Record]) -> float | None:
    scores = [record.grade.score for record in trials if record.grade and record.grade.score is not None]
    return sum(scores) / len(scores) if scores else None


@dataclass(frozen=True)
class Added:
    """What an attempt of one arm takes beyond an attempt of another. None is unknown."""

    input: float | None
    output: float | None
    cost_usd: float | None


class Pairs:
    def __init__(self, records: Sequence[Record]) -> None:
        self._trials: dict[str, dict[str, list[Record]]] = defaultdict(dict)
        for record in records:
            self._trials[record.arm].setdefault(record.item, []).append(record)
        self.items = list(dict.fromkeys(record.item for record in records))

    def trials(self, arm: str, item: str) -> Sequence[Record]:
        return self._trials[arm].get(item, ())

    def _matched(self, arm: str, against: str) -> Iterator[tuple[Record, Record]]:
        others = self._trials[against]
        for item, trials in self._trials[arm].items():
            by_trial = {record.trial: record for record in others.get(item, ())}
            yield from ((record, by_trial[record.trial]) for record in trials if record.trial in by_trial)

    def added(self, arm: str, against: str) -> Added | None:
        """Taken over pairs of attempts, since the totals of an arm with missing cells would make it look cheap."""
        usages = [(a.attempt.usage, b.attempt.usage) for a, b in self._matched(arm, against) if a.attempt and b.attempt]
        if not any(a.calls or b.calls or a.input or b.input for a, b in usages):
            return None

        def mean(field: str) -> float | None:
            total = 0.0
            for a, b in usages:
                mine, theirs = getattr(a, field), getattr(b, field)
                if mine is None or theirs is None:
                    return None
                total += mine - theirs
            return total / len(usages)

        return Added(mean("input"), mean("output"), mean("cost_usd"))
