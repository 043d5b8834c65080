"""A blind sample for people to score, and the lift corrected by their scores."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from dokimi.core.errors import BadInput
from dokimi.core.hashing import digest
from dokimi.core.record import Record
from dokimi.core.result import Comparison, Figure, Rows, Run, Table
from dokimi.report import numbers, verdicts
from dokimi.report.cells import csv_lines
from dokimi.report.stored import write_files
from dokimi.report.text import clip
from dokimi.run.analysis import Scores
from dokimi.stats.adjusted import FEWEST_UNITS, mean_difference, prediction_powered
from dokimi.stats.looks import look_of
from dokimi.stats.sample import Floats, Ints
from dokimi.stats.verdicts import read_interval
from dokimi.studies.audit.findings import Findings

COLUMNS = ("id", "question", "reference", "answer", "score")
FORMAT = 1
CELL_CHARACTERS = 32_000
"""Excel breaks a row whose cell is much longer."""


def row_id(record: Record) -> str:
    """It says nothing of the arm, cannot be read as a number or a date, and fits only this very answer."""
    text = record.attempt and record.attempt.text
    return f"s{FORMAT}-{digest([record.item, record.prompt, record.arm, record.trial, text])[:12]}"


def drawn(run: Run) -> list[list[Record]]:
    """For each item, every arm's answer in one trial. Items, trials and arms are all in a seeded random order.

    An item's answers stay together, so a sheet that is filled in from the top is a random sample wherever it ends.
    """
    if not any(c.verdict for c in run.result.comparisons):
        raise BadInput("this run has no verdict, so there is no lift to correct. Name a run with two arms or more.")
    trials = defaultdict[tuple[str, int], list[Record]](list)
    for record in run.records:
        if record.attempt and record.score is not None:
            trials[record.item, record.trial].append(record)
    chosen: dict[str, list[Record]] = {}
    for item, trial in sorted(trials, key=lambda key: (digest([run.result.seed, key[0]]), digest(key))):
        if len(trials[item, trial]) == len(run.result.arms):
            chosen.setdefault(item, sorted(trials[item, trial], key=row_id))
    if not chosen:
        raise BadInput("no item has a grade in every arm. Finish the run first.")
    return list(chosen.values())


def sheet(groups: Sequence[Sequence[Record]]) -> Iterator[dict[str, str]]:
    for record in (record for group in groups for record in group):
        texts = (record.prompt, record.reference or "", record.attempt.text if record.attempt else "")
        yield dict(zip(COLUMNS, [row_id(record), *(clip(text, CELL_CHARACTERS) for text in texts), ""], strict=True))


def write_sample(run: Run, size: int, path: Path) -> list[list[Record]]:
    """Returns the answers in the sheet, by item."""
    if size < 1:
        raise BadInput("--sample", "this is a number of items. Give 1 or more; 50 is a good start.")
    groups = drawn(run)[:size]
    if path.exists():
        raise BadInput(path, "this sheet exists, and may hold scores. Move it, or choose another folder with out=.")
    write_files(path.parent, {path.name: csv_lines(COLUMNS, sheet(groups))})
    return groups


def correct(run: Run, groups: Sequence[Sequence[Record]], marks: Mapping[str, float]) -> Findings:
    """`marks` holds people's scores by row id."""
    findings = Findings(title=f"{run.result.name}, corrected by people's scores")
    scored = {(r.item, r.arm): (marks[key], r.score or 0.0) for g in groups for r in g if (key := row_id(r)) in marks}
    compared, scores = [c for c in run.result.comparisons if c.verdict], Scores(run.records)
    alpha = look_of(run.result.looks).level(run.result.alpha / len(compared))
    rows: Rows = []
    for c in compared:
        judged, theirs, clusters = _differences(scores, c, scored)
        count, name = int(np.sum(~np.isnan(theirs))), verdicts.name(c)
        lift = prediction_powered(judged, theirs, clusters, alpha)
        complete = lift.ci is not None and c.verdict != "incomplete"
        verdict = verdicts.label(read_interval(lift.ci, run.result.margin) if lift.ci and complete else "incomplete")
        if len(set(clusters[~np.isnan(theirs)])) < FEWEST_UNITS and complete:
            verdict = "inconclusive"
        findings.complete &= complete
        rows.append([name, count, Figure(value=c.delta, ci=c.ci), mean_difference(theirs, clusters, alpha), lift])
        if not lift.ci:
            findings.summary.append(f"{name}: incomplete. No item has both of its answers scored. Fill in more rows.")
            continue
        figures = numbers.lift(c.model_copy(update={"delta": lift.value, "ci": lift.ci}), run.result.margin)
        findings.summary.append(
            f"{name} on {c.model}: {verdict}. The corrected lift is {figures[0]} points, "
            f"{numbers.level(run.result.alpha)} interval {figures[1]}, from people's scores on "
            f"{numbers.counted(count, 'item')}. The judge alone gave {numbers.signed(c.delta)} "
            f"({verdicts.label(c.verdict)})."
        )
    findings.tables.append(
        Table(
            title="Corrected lift",
            columns=["Comparison", "Scored items", "Judge alone", "People alone", "Corrected"],
            rows=rows,
            note="The corrected lift estimates what people would find on all items, by prediction-powered inference."
            + " Its interval allows for all the comparisons (Bonferroni)." * (len(compared) > 1),
        )
    )
    findings.warnings += _cautions(run, [sum(row_id(record) in marks for record in group) for group in groups])
    return findings


def _differences(
    scores: Scores, c: Comparison, scored: Mapping[tuple[str, str], tuple[float, float]]
) -> tuple[Floats, Floats, Ints]:
    """The judge's and the people's. Where people scored a pair, the judge's is that of the very same answers."""
    judged = scores.arms[c.arm].means() - scores.arms[c.against].means()
    theirs = np.full(len(judged), np.nan)
    for row, item in enumerate(scores.items):
        if (item, c.arm) in scored and (item, c.against) in scored:
            theirs[row], judged[row] = np.subtract(scored[item, c.arm], scored[item, c.against])
    known = ~np.isnan(judged)
    return judged[known], theirs[known], scores.clusters[known]


def _cautions(run: Run, filled: Sequence[int]) -> Iterator[str]:
    """`filled` counts each item's scored answers, in the order in which items are drawn."""
    if partial := sum(0 < count < len(run.result.arms) for count in filled):
        yield f"Some answers have no score in {numbers.counted(partial, 'item')}. Only whole pairs are used."
    last = max(place for place, count in enumerate(filled) if count)
    if skipped := list(filled[:last]).count(0):
        yield (
            f"The sheet skips {numbers.counted(skipped, 'item')} before its last score. The correction holds only "
            "for a random sample, so score them too if they were left out for being hard."
        )
