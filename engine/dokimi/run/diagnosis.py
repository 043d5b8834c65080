"""Warnings about a suite that leaves the arms little room to differ."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dokimi.core.record import Record
from dokimi.core.result import Result
from dokimi.stats.verdicts import FEWEST_UNITS

CEILING, FLOOR = 90.0, 10.0
_EXAMPLES = 3


def diagnose(result: Result, records: Sequence[Record]) -> Iterator[str]:
    """At most one warning: a ceiling or a floor already explains why most items tie."""
    compared = [c for c in result.comparisons if c.verdict and c.n >= FEWEST_UNITS]
    if not compared:
        return
    control = compared[0].against
    means = {name: arm.mean for name, arm in result.arms.items() if arm.mean is not None}
    if means[control] >= CEILING and not any(c.verdict == "hurts" for c in compared):
        yield (
            f"Ceiling: {control} already scores {means[control]:.1f}, so no arm can gain more than "
            f"{100 - means[control]:.1f} points here. Add harder items."
        )
    elif max(means.values()) <= FLOOR:
        yield (
            f"Floor: no arm scores above {max(means.values()):.1f}, which can hide a difference. "
            "Read some answers, check the references and the judge, or add easier items."
        )
    else:
        yield from _ties(records)


def _ties(records: Sequence[Record]) -> Iterator[str]:
    scores: defaultdict[str, set[float | None]] = defaultdict(set)
    for record in records:
        scores[record.item].add(record.score)
    whole = {item: seen for item, seen in scores.items() if None not in seen}
    tied = {item: seen.pop() for item, seen in whole.items() if len(seen) == 1}
    if 2 * len(tied) <= len(whole):
        return
    kinds: defaultdict[str, list[str]] = defaultdict(list)
    for item, score in tied.items():
        kinds["always score 100" if score == 100 else "always score 0" if score == 0 else "tie in between"].append(item)
    parts = [
        f"{len(items):,} {kind} ({', '.join(items[:_EXAMPLES])}{', ...' * (len(items) > _EXAMPLES)})"
        for kind, items in sorted(kinds.items())
    ]
    yield (
        f"{len(tied):,} of {len(whole):,} items never discriminate between the arms: {'; '.join(parts)}. "
        "Check that they can be passed and failed. Dropping them for their scores alone would inflate the delta."
    )
