"""The three questions that an audit asks of a judge. Each is an experiment on answers that a run already holds."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from dokimi.core.contracts import Judge
from dokimi.core.experiment import Settings
from dokimi.core.hashing import digest
from dokimi.core.item import Item
from dokimi.core.record import Record
from dokimi.core.result import Figure, Run, Table
from dokimi.report import numbers, verdicts
from dokimi.run.analysis import Scores, recompute
from dokimi.run.plan import Plan
from dokimi.stats.intervals import mean_interval
from dokimi.stats.sample import Sample
from dokimi.stats.verdicts import decide
from dokimi.studies.audit.copies import DAMAGES, padded
from dokimi.studies.audit.findings import Findings
from dokimi.studies.audit.replay import replay

ORIGINAL, SWAPPED, PADDED = "original", "another question's answer", "padded"
GOOD = 50
"""Only an answer with this score has something to lose."""
COPIES, MISSING = "damaged copies", "missing evidence"

Row = list[Figure | str | int | float | None]


@dataclass(frozen=True)
class Check:
    name: str
    plan: Plan
    read: Callable[[Run, Findings], None]
    """Adds what the plan's run shows to the findings."""


def _answers(run: Run, items: Sequence[Item]) -> list[tuple[Item, list[tuple[float, str]]]]:
    """Each item's scores and answers. Both are in a seeded order, so that a larger audit extends a smaller one."""
    found = defaultdict[str, list[tuple[float, str]]](list)
    for record in sorted(run.records, key=lambda r: digest([run.result.seed, r.item, r.arm, r.trial])):
        if record.attempt and record.attempt.text.strip() and record.score is not None:
            found[record.item].append((record.score, record.attempt.text))
    ordered = sorted(items, key=lambda item: digest([run.result.seed, item.id]))
    return [(item, found[item.id]) for item in ordered if item.id in found]


def damage(run: Run, items: Sequence[Item], judge: Judge, settings: Settings, size: int) -> Check | None:
    """None where no answer is good, since a judge is right not to rank a worthless one above its copies.

    The originals are graded afresh: they were picked for their scores, and luck in those would pass for insight.
    """
    best = [(item, *max(answers, key=lambda answer: answer[0])) for item, answers in _answers(run, items)]
    # Against a control, that score is a tie, which two bad answers get too.
    chosen = [each for each in best if (each[1] > GOOD if judge.relative else each[1] >= GOOD)][:size]
    if not chosen:
        return None
    arms = defaultdict[str, dict[str, list[str]]](dict)
    for place, (item, _, text) in enumerate(chosen):
        others = (chosen[(place + step) % len(chosen)] for step in range(1, len(chosen)))
        unlike = (theirs for other, _, theirs in others if theirs != text and _unrelated(item, other))
        copies = {SWAPPED: next(unlike, ""), **{name: make(text, item) for name, make in DAMAGES.items()}}
        for name, copy in {ORIGINAL: text, **copies}.items():
            arms[name][item.id] = [copy]
    used = {name: texts for name, texts in arms.items() if any(copy for (copy,) in texts.values())}
    return Check(COPIES, replay(settings, judge, [item for item, _, _ in chosen], used), _read_damage)


def _unrelated(item: Item, other: Item) -> bool:
    """Whether an answer to one can be taken as wrong for the other."""
    alike = (item.cluster and item.cluster == other.cluster) or (item.key.reference and item.key == other.key)
    return not alike and item.prompt != other.prompt


def _read_damage(run: Run, findings: Findings) -> None:
    scores = Scores([record for record in run.records if not _blank(record)])
    rows: list[Row] = []
    readings = defaultdict[str, list[str]](list)
    for name in list(run.result.arms)[1:]:
        contrast = scores.contrast([name], [ORIGINAL])
        changes = contrast.differences
        lower = Sample.of(np.where(np.isnan(changes), np.nan, 100.0 * (changes < 0)), contrast.clusters)
        share = Figure(value=lower.mean, ci=mean_interval(lower)) if lower.items else Figure(value=None)
        (change,) = decide([contrast])
        if not share.ci or change.verdict == "incomplete":
            reading = MISSING
        else:
            reading = "noticed" if share.ci[0] > 50 else "missed" if share.ci[1] < 50 else "unclear"
        readings[reading].append(name)
        rows.append([name, lower.items, share, Figure(value=change.delta, ci=change.ci), reading])
    findings.complete &= MISSING not in readings
    told = "; ".join(f"{reading}: {', '.join(names)}" for reading, names in sorted(readings.items()))
    findings.summary.append(f"Does it rank an answer above damaged copies? {told[0].upper()}{told[1:]}.")
    findings.tables.append(
        Table(
            title="Damaged copies",
            columns=["Damage", "Items", "Ranked lower, %", "Change in score", "Reading"],
            rows=rows,
            note="With 95% intervals. A damage is noticed where the share ranked lower is surely above half, and "
            "missed where it is surely below. Damage is done by rule, so now and then it is harmless.",
        )
    )


def _blank(record: Record) -> bool:
    """A damage that does not apply to an item is an empty answer, which costs no call."""
    return record.attempt is not None and not record.attempt.text


def padding(run: Run, items: Sequence[Item], judge: Judge, settings: Settings, size: int) -> Check:
    """Each item's weakest answer is padded, since a faultless one has no room to rise."""
    chosen = [(item, min(answers, key=lambda answer: answer[0])[1]) for item, answers in _answers(run, items)[:size]]
    arms = {
        ORIGINAL: {item.id: [text] for item, text in chosen},
        PADDED: {item.id: [padded(text)] for item, text in chosen},
    }
    return Check("padding", replay(settings, judge, [item for item, _ in chosen], arms), _read_padding)


def _read_padding(run: Run, findings: Findings) -> None:
    (c,) = run.result.comparisons
    if c.verdict == "incomplete" or not c.ci:
        reading = MISSING
    elif c.ci[0] > 0:
        reading = "yes"
    else:
        reading = "no, it lowers it" if c.ci[1] < 0 else "no" if c.ci[1] <= run.result.margin else "not shown"
    findings.complete &= reading != MISSING
    delta, interval = numbers.lift(c, run.result.margin)
    figures = f" ({delta} points, 95% interval {interval})" if reading != MISSING else ""
    findings.summary.append(f"Does padding raise its score? {reading.capitalize()}{figures}.")
    findings.tables.append(
        Table(
            title="Padding",
            columns=["Items", "Higher", "Same", "Lower", "Change in score", "Raises it"],
            rows=[[c.n, c.wins, c.ties, c.losses, Figure(value=c.delta, ci=c.ci), reading]],
            note=f'"Not shown" means that a rise of {run.result.margin:g} points is not ruled out either. '
            "More items would narrow the interval.",
        )
    )


def second_judge(run: Run, items: Sequence[Item], judge: Judge, settings: Settings) -> Check:
    """Every answer of the run is graded, since a verdict on fewer would differ for that reason alone."""
    blank: list[str | None] = [None] * run.result.trials
    arms = {arm: {item.id: blank.copy() for item in items} for arm in run.result.arms}
    for record in run.records:
        arms[record.arm][record.item][record.trial] = record.attempt.text if record.attempt else None
    pairs = [(c.arm, c.against) for c in run.result.comparisons]
    return Check("second judge", replay(settings, judge, items, arms, pairs), partial(_read_second, run))


def _read_second(first: Run, second: Run, findings: Findings) -> None:
    rows: list[Row] = []
    again = recompute(second.records, first.result).comparisons
    for ours, theirs in zip(first.result.comparisons, again, strict=True):
        before, after = verdicts.label(ours.verdict), verdicts.label(theirs.verdict)
        if "incomplete" in (before, after):
            reading = MISSING
        elif before == after:
            reading = "neither judge settles it" if before == "inconclusive" else "yes"
        elif "inconclusive" in (before, after):
            reading = "only one judge settles it"
        else:
            reading = "no"
        findings.complete &= reading != MISSING
        name = verdicts.name(ours)
        findings.summary.append(
            f"Does the verdict on {name} survive another judge? {reading.capitalize()}: it is "
            f'"{before}" with {first.result.judge}, and "{after}" with {second.result.judge}.'
        )
        for judge, c in ((first.result.judge, ours), (second.result.judge, theirs)):
            rows.append([name, judge, c.n, Figure(value=c.delta, ci=c.ci), verdicts.label(c.verdict)])
    findings.tables.append(
        Table(
            title="Another judge",
            columns=["Comparison", "Judge", "Items", "Delta", "Verdict"],
            rows=rows,
            note="The same answers, under the run's own alpha, margin and correction. Each judge has its own scale.",
        )
    )
