"""From records to each arm's figures and the comparisons between arms."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from dokimi.core.chat import Usage
from dokimi.core.experiment import Stats
from dokimi.core.record import Record
from dokimi.core.result import ArmResult, Comparison, Design, Looks, Result, Spend
from dokimi.run.interactions import Square
from dokimi.run.uptake import UPTAKE
from dokimi.stats.intervals import mean_interval
from dokimi.stats.looks import Look, look_of
from dokimi.stats.sample import Floats, Ints, Sample
from dokimi.stats.verdicts import FEWEST_UNITS, Contrast, decide, describe

BREAKDOWNS = "Breakdowns"
INTERACTIONS = "interactions"
MOST_GROUPS = 100
"""A tag with more values than this names items rather than groups."""

_Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class _Cells:
    """One arm's cells, with a row per item and a column per trial."""

    scores: Floats
    """NaN where there is none."""
    missing: _Mask
    unsure: _Mask
    reached: dict[str, set[int]] = field(default_factory=dict)
    """For each artifact whose uptake is measured, the items on which the model saw it."""

    def means(self, filling: float = math.nan) -> Floats:
        """Each item's mean over its trials, or NaN. Missing cells are left out unless they are given a score."""
        scores = np.where(self.missing, filling, self.scores)
        counts = np.sum(~np.isnan(scores), axis=1)
        return np.asarray(np.nansum(scores, axis=1) / np.where(counts, counts, np.nan))


class Scores:
    """The records' scores by arm, item and trial. Items are sorted, so the order of the records plays no part."""

    def __init__(self, records: Sequence[Record]) -> None:
        sources = {record.item: record.cluster for record in records}
        rows = {item: row for row, item in enumerate(sorted(sources))}
        self.items = list(rows)
        firsts: dict[str, int] = {}
        self.clusters: Ints = np.array(
            [row if (name := sources[item]) is None else firsts.setdefault(name, row) for item, row in rows.items()],
            dtype=np.int64,
        )
        shape = len(rows), 1 + max((record.trial for record in records), default=0)
        self.arms: dict[str, _Cells] = defaultdict(
            lambda: _Cells(np.full(shape, np.nan), np.zeros(shape, bool), np.zeros(shape, bool))
        )
        for record in records:
            for name, value in record.attempt.metrics.items() if record.attempt else ():
                if name.endswith(UPTAKE):
                    self.arms[record.arm].reached.setdefault(name, set()).update([rows[record.item]] * bool(value))
            if record.grade is None:
                self.arms[record.arm].missing[rows[record.item], record.trial] = True
            elif record.grade.score is not None:
                self.arms[record.arm].scores[rows[record.item], record.trial] = record.grade.score
                self.arms[record.arm].unsure[rows[record.item], record.trial] = record.grade.unsure

    def contrast(self, added: Sequence[str], subtracted: Sequence[str], among: _Mask | bool = True) -> Contrast:
        """Per item, some arms' scores less as many others': one of each for a comparison, two for an interaction.

        An item that one of the arms never ran, or that has no score by nature, is neither paired nor lost.
        `among` marks which of `items` to keep.
        """

        def total(arms: Sequence[str], filling: float = math.nan) -> Floats:
            return np.asarray(np.sum([self.arms[arm].means(filling) for arm in arms], axis=0))

        lowest, highest = total(added, 0) - total(subtracted, 100), total(added, 100) - total(subtracted, 0)
        planned = ~np.isnan(lowest) & among
        ours, theirs = total(added)[planned], total(subtracted)[planned]
        paired = ~np.isnan(ours - theirs)
        cells = [self.arms[arm] for arm in (*added, *subtracted)]
        lost = np.any([each.missing[planned] for each in cells], axis=0)
        tried = lost | np.any([~np.isnan(each.scores[planned]) for each in cells], axis=0)
        unsure = np.any([each.unsure[planned] for each in cells], axis=0)
        reached: defaultdict[str, set[int]] = defaultdict(set)
        for each in cells:
            for name, rows in each.reached.items():
                reached[name] |= rows
        seen = (float(planned[list(rows)].sum() / max(1, int(planned.sum()))) for rows in reached.values())
        return Contrast(
            differences=ours - theirs,
            fillings=(lowest[planned], highest[planned]) if lost.any() else None,
            clusters=self.clusters[planned],
            limit=100.0 * len(added),
            lost_share=float(lost.sum() / max(1, tried.sum())),
            unsure_share=float(unsure.sum() / max(1, tried.sum())),
            reached_share=min(seen, default=1.0),
            arm=" + ".join(added),
            against=" + ".join(subtracted),
            arm_mean=float(ours[paired].mean()) if paired.any() else None,
            against_mean=float(theirs[paired].mean()) if paired.any() else None,
        )


def contrasts(
    records: Sequence[Record], pairs: Sequence[tuple[str, str]], models: Mapping[str, str], look: Look
) -> list[Contrast]:
    """What each (arm, against) pair rests on, ready for `decide`."""
    scores = Scores(records)
    return [replace(scores.contrast([arm], [against]), model=models[arm], look=look) for arm, against in pairs]


def compare(
    records: Sequence[Record],
    pairs: Sequence[tuple[str, str]],
    *,
    models: Mapping[str, str],
    stats: Stats,
    design: Design,
    looks: Looks | None = None,
) -> list[Comparison]:
    """Each (arm, against) pair, corrected as one family."""
    if design == "descriptive":
        return []
    family = contrasts(records, pairs, models, look_of(looks))
    return [_with_both_models(each, models) for each in _judged(family, stats, design)]


def _judged(family: Sequence[Contrast], stats: Stats, design: Design) -> list[Comparison]:
    return decide(family, **stats.model_dump()) if design == "paired" else [describe(each) for each in family]


def _with_both_models(comparison: Comparison, models: Mapping[str, str]) -> Comparison:
    other = models.get(comparison.against, comparison.model)
    return comparison if other == comparison.model else comparison.model_copy(update={"against_model": other})


def interactions(records: Sequence[Record], result: Result, squares: Sequence[Square]) -> dict[str, list[Comparison]]:
    """What two parts do together beyond the sum of what each does alone, corrected as one family."""
    if not squares or result.design == "descriptive":
        return {}
    scores, models = Scores(records), {name: arm.subject for name, arm in result.arms.items()}
    family = [
        replace(scores.contrast([both, neither], parts), model=models[both], look=look_of(result.looks))
        for both, *parts, neither in squares
    ]
    rows = [
        row.model_copy(
            update={"arm": both, "against": neither, "parts": (a, b), "arm_mean": None, "against_mean": None}
        )
        for row, (both, a, b, neither) in zip(_judged(family, _stats(result), result.design), squares, strict=True)
    ]
    return {INTERACTIONS: [_with_both_models(row, models) for row in rows]}


def further_families(records: Sequence[Record], result: Result) -> dict[str, list[Comparison]]:
    """The result's comparisons within each group of items that share a tag's value, corrected as one family.

    A group too small for any verdict is only described, so that it costs the others no power. A stop depends on
    these items too, so the groups allow for the looks as the whole does.
    """
    tags = {record.item: record.tags for record in records if record.tags}
    if not tags:
        return {}
    scores, look, family = Scores(records), look_of(result.looks), []
    for tag in sorted({tag for each in tags.values() for tag in each}):
        values = np.array([tags.get(item, {}).get(tag, "") for item in scores.items], dtype=object)
        if not 1 < len(names := set(values)) <= MOST_GROUPS:
            continue
        for name in sorted(names - {""}):
            for c in result.comparisons:
                contrast = scores.contrast([c.arm], [c.against], values == name)
                if len(contrast.differences):
                    family.append(replace(contrast, model=c.model, look=look, group=f"{tag}: {name}"))
    tested = [result.design == "paired" and _units(contrast) >= FEWEST_UNITS for contrast in family]
    decided = iter(decide(list(compress(family, tested)), **_stats(result).model_dump()))
    rows = [next(decided) if test else describe(contrast) for contrast, test in zip(family, tested, strict=True)]
    models = {c.against: c.against_model for c in result.comparisons if c.against_model}
    return {BREAKDOWNS: [_with_both_models(row, models) for row in rows]} if rows else {}


def _units(contrast: Contrast) -> int:
    return len(Sample.of(np.zeros(len(contrast.differences)), contrast.clusters).sizes)


def _stats(result: Result) -> Stats:
    return Stats(alpha=result.alpha, margin=result.margin, correction=result.correction)


def recompute(records: Sequence[Record], result: Result) -> Result:
    """The result with its arms, comparisons and families worked out afresh from the records.

    Only names and settings are taken from `result`: change its alpha, say, to see the verdicts under another.
    """
    arms = {
        name: summarize_arm(
            [record for record in records if record.arm == name],
            subject=arm.subject,
            harness=arm.harness,
            notes=arm.notes,
            design=result.design,
        )
        for name, arm in result.arms.items()
    }
    comparisons = compare(
        records,
        [(c.arm, c.against) for c in result.comparisons],
        models={name: arm.subject for name, arm in arms.items()} | {c.arm: c.model for c in result.comparisons},
        stats=_stats(result),
        design=result.design,
        looks=result.looks,
    )
    squares = [(c.arm, *c.parts, c.against) for c in result.families.get(INTERACTIONS, ()) if c.parts]
    families = {**result.families, **interactions(records, result, squares), **further_families(records, result)}
    return result.model_copy(update={"arms": arms, "comparisons": comparisons, "families": families})


def summarize_arm(
    records: Sequence[Record], *, subject: str, harness: str, notes: Sequence[str], design: Design = "paired"
) -> ArmResult:
    """One arm's figures. Its mean is over items, with each item's trials averaged first."""
    records = sorted(records, key=lambda record: (record.item, record.trial))
    scores = Scores(records)
    sample = Sample.of(scores.arms[records[0].arm if records else ""].means(), scores.clusters)
    answering, judging = _usage(records)
    causes = Counter(r.missing.cause if r.missing else "unfinished" for r in records if r.grade is None)
    return ArmResult(
        mean=sample.mean if sample.items else None,
        ci=mean_interval(sample) if sample.items and design != "census" else None,
        cells=len(records),
        scored=sum(record.score is not None for record in records),
        missing=causes.total(),
        subject=subject,
        harness=harness,
        served=sorted(answering.served),
        causes=dict(causes.most_common()),
        outcomes=dict(Counter(r.attempt.outcome for r in records if r.attempt and r.attempt.outcome != "ok")),
        metrics=_metrics(records),
        answering=_spend(answering),
        judging=_spend(judging),
        attempts_reused=sum(record.attempt_reused for record in records),
        grades_reused=sum(record.grade_reused for record in records),
        notes=list(notes),
    )


def _usage(records: Sequence[Record]) -> tuple[Usage, Usage]:
    """What answering and judging consumed. A failure is charged to the step that it ended."""
    answering = judging = Usage()
    for record in records:
        if answer := record.attempt or record.missing:
            answering += answer.usage
        if verdict := record.grade or (record.attempt and record.missing):
            judging += verdict.usage
    return answering, judging


def _spend(usage: Usage) -> Spend:
    return Spend(
        calls=usage.calls,
        input_tokens=usage.input,
        output_tokens=usage.output,
        cached_tokens=usage.cache_read,
        cost_usd=usage.cost_usd,
    )


def _metrics(records: Sequence[Record]) -> dict[str, float]:
    """Each metric's mean over the cells that report it."""
    values = defaultdict(list)
    for record in records:
        for part in (record.attempt, record.grade):
            for name, value in part.metrics.items() if part else ():
                if math.isfinite(value):
                    values[name].append(value)
    return {name: math.fsum(each) / len(each) for name, each in values.items()}
