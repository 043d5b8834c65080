"""The figures by which executable tasks are usually compared."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import comb
from statistics import fmean

import numpy as np

from dokimi.core.chat import Usage
from dokimi.core.record import Record
from dokimi.core.result import Figure, Interval, Rows, Table
from dokimi.stats.intervals import mean_interval
from dokimi.stats.sample import Sample

Passes = Mapping[str, Sequence[bool]]
"""Each task's graded trials."""


def pass_at(k: int, trials: Sequence[bool]) -> float:
    """The chance that at least one of k trials passes, without bias (Chen et al. 2021)."""
    return 1 - comb(len(trials) - sum(trials), k) / comb(len(trials), k)


def pass_all(k: int, trials: Sequence[bool]) -> float:
    """The chance that all of k trials pass (Yao et al. 2024)."""
    return comb(sum(trials), k) / comb(len(trials), k)


def _percent(shares: Sequence[float], span: Interval = (0, 100)) -> Figure:
    if not shares:
        return Figure(value=None)
    sample = Sample.of(100 * np.array(shares, dtype=float))
    return Figure(value=sample.mean, ci=mean_interval(sample, span))


def _lift(passes: Passes, control: Passes) -> tuple[Figure, float | None]:
    """The paired lift, and the share of the control's headroom that it gains (Hake 1998)."""
    paired = [task for task in passes if task in control]
    lift = _percent([fmean(passes[task]) - fmean(control[task]) for task in paired], (-100, 100))
    room = 1 - fmean(fmean(control[task]) for task in paired) if paired else 0
    return lift, lift.value / room if room and lift.value is not None else None


def _cost_per_pass(records: Sequence[Record]) -> str | None:
    used = sum((record.attempt.usage for record in records if record.attempt and record.grade), Usage())
    passed = sum(record.score == 100 for record in records)
    return f"${used.cost_usd / passed:.3g}" if passed and used.calls and used.cost_usd is not None else None


def _skill_loaded(records: Sequence[Record]) -> float | None:
    metrics = [record.attempt.metrics for record in records if record.attempt]
    loaded = [one[name] for one in metrics for name in ("skill_use_rate", "skill_received_rate") if name in one]
    return 100 * fmean(loaded) if loaded else None


def tables(records: Sequence[Record]) -> Iterator[Table]:
    """The control's records come first."""
    arms: defaultdict[str, list[Record]] = defaultdict(list)
    passes: defaultdict[str, defaultdict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        arms[record.arm].append(record)
        if record.grade:
            passes[record.arm][record.item].append(record.score == 100)
    control, k = next(iter(arms)), max(record.trial for record in records) + 1
    rows: list[dict[str, Figure | str | int | float | None]] = []
    for arm, own in arms.items():
        lift, gain = _lift(passes[arm], passes[control]) if arm != control else (None, None)
        whole = [trials for trials in passes[arm].values() if len(trials) == k > 1]
        rows.append(
            {
                "arm": arm,
                "pass rate %": _percent([fmean(trials) for trials in passes[arm].values()]),
                "lift": lift,
                "normalised gain %": gain,
                f"pass@{k} %": 100 * fmean(pass_at(k, trials) for trials in whole) if whole else None,
                f"pass^{k} %": 100 * fmean(pass_all(k, trials) for trials in whole) if whole else None,
                "cost per pass": _cost_per_pass(own),
                "skill loaded %": _skill_loaded(own),
            }
        )
    columns = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    rows[0] |= {"lift": "", "normalised gain %": "", "skill loaded %": _skill_loaded(arms[control]) or ""}
    note = "A pass is a reward of 1." + (len(arms) > 1) * (
        f" Lift is in points over {control}, on paired tasks. Unlike a verdict's, its interval allows for neither "
        "several comparisons nor an early stop."
    )
    yield Table(title="Pass rates", columns=columns, rows=[[row[name] for name in columns] for row in rows], note=note)
    yield from _diagnostics(arms)


def _diagnostics(arms: Mapping[str, Sequence[Record]]) -> Iterator[Table]:
    counts = {arm: Counter(kind for record in own for kind in _kinds(record)) for arm, own in arms.items()}
    kinds = sorted({kind for count in counts.values() for kind in count})
    if not set(kinds) <= {"pass", "fail"}:
        rows: Rows = [[kind, *(c[kind] for c in counts.values())] for kind in kinds]
        yield Table(title="Diagnostics", columns=["cells", *arms], rows=rows)


def _kinds(record: Record) -> Iterator[str]:
    if record.attempt and record.attempt.outcome != "ok":
        yield f"agent: {record.attempt.outcome}"
    if record.missing:
        yield f"missing: {record.missing.cause}"
    if (grade := record.grade) and grade.label:
        yield grade.label if grade.label in ("pass", "fail") else f"fail: {grade.label}"
