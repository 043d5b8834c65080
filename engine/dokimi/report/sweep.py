"""A sweep's summary: in words, written to its folder, and read back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from dokimi.core.result import Comparison
from dokimi.core.summary import FORMAT, Difference, Job, Summary
from dokimi.report import ci, contradictions, markdown, numbers, verdicts
from dokimi.report.blocks import Block, Bullets, Grid, Heading, Paragraph, Plot, cautions, from_table, shorten
from dokimi.report.numbers import counted
from dokimi.report.stored import json_file, read_stored, write_sealed
from dokimi.report.text import line

SUMMARY = "summary.json"
MAX_ROWS = 40


def describe(summary: Summary) -> Iterator[Block]:
    spent = numbers.spending(summary.calls, summary.cost_usd)
    yield Paragraph(f"A sweep of {counted(len(summary.jobs), 'job')}, which made {spent}.", "muted")
    titles, rows = _rows(summary)
    if summary.comparisons:
        yield ci.lifts(titles, rows, summary.margin, summary.alpha)
    if plotted := [(" · ".join(filter(None, labels)), c) for labels, c in rows if c and c.ci]:
        yield Plot(plotted, summary.margin)
    if tests := sum(row.verdict is not None for row in summary.comparisons):
        (first, *others) = dict.fromkeys(verdicts.name(row) for row in summary.comparisons)
        method = f"{counted(tests, 'comparison')} ({verdicts.CORRECTIONS[summary.correction]})"
        what = "" if others else f"{first}. "
        yield Paragraph(f"{what}Intervals and p-values are corrected across the sweep, for {method}.", "muted")
    yield from _stops(summary.jobs)
    yield from _scores(summary)
    if summary.differences:
        yield Heading("Does the effect differ by model?")
        yield Bullets([_difference(difference, summary) for difference in summary.differences])
    yield from ci.gate(summary.gate)
    yield from _by_job("Failed or unfinished", summary.jobs, [[job.problem] for job in summary.jobs])
    yield from _by_job("Warnings", summary.jobs, [job.warnings for job in summary.jobs])


def _rows(summary: Summary) -> tuple[list[str], list[tuple[list[str], Comparison | None]]]:
    """Rows that share a harness and `every_arm` stand together. Only columns that tell rows apart are kept."""
    jobs = summary.jobs
    rows: list[tuple[Job, Comparison | None]] = [(jobs[row.job], row) for row in summary.comparisons]
    groups = [(job.harness, job.every_arm) for job, _ in rows]
    rows.sort(key=lambda row: groups.index((row[0].harness, row[0].every_arm)))
    columns = {
        "Model": [ci.models(c) for _, c in rows if c],
        "Harness": [job.harness for job, _ in rows],
        "Every arm": [job.every_arm or "none" for job, _ in rows],
        "Comparison": [verdicts.name(c) for _, c in rows if c],
    }
    columns = {title: cells for title, cells in columns.items() if title == "Model" or len(set(cells)) > 1}
    if len(set(zip(*columns.values(), strict=True))) < len(rows):
        columns["Job"] = [job.label for job, _ in rows]
    labelled = [([cells[n] for cells in columns.values()], c) for n, (_, c) in enumerate(rows)]
    labelled += [([job.label, *[""] * (len(columns) - 1)], None) for job in jobs if not job.folder]
    return list(columns), labelled


def _stops(jobs: Sequence[Job]) -> Iterator[Block]:
    if early := [(job, job.looks) for job in jobs if job.looks and job.looks.cells_skipped]:
        stops = "; ".join(f"{job.label} at look {looks.taken} of {len(looks.sizes)}" for job, looks in early)
        cells, calls = sum(looks.cells_skipped for _, looks in early), sum(looks.calls_saved for _, looks in early)
        saved = counted(cells, "cell") + f", about {counted(calls, 'call')}" * bool(calls)
        yield Paragraph(f"Stopped as planned: {stops}. That saved {saved}. {verdicts.EARLY_STOP}")


def _scores(summary: Summary) -> Iterator[Block]:
    """For jobs with nothing to compare."""
    compared = {row.job for row in summary.comparisons}
    jobs = [job for n, job in enumerate(summary.jobs) if n not in compared and (job.folder or not compared)]
    if jobs:
        arms = list(dict.fromkeys(arm for job in jobs for arm in job.scores))
        rows = [
            [job.label, *(numbers.score(job.scores[arm]) if arm in job.scores else "-" for arm in arms), _state(job)]
            for job in jobs
        ]
        yield Grid(["Job", *arms, "State"], rows, range(1, len(arms) + 1))
    for job in jobs:
        for table in job.tables:
            yield from shorten(from_table(table.model_copy(update={"title": f"{job.label}: {table.title}"})), MAX_ROWS)


def _state(job: Job) -> str:
    return "failed" if not job.folder else "unfinished" if job.problem else "done"


def _difference(difference: Difference, summary: Summary) -> str:
    own = [set(summary.jobs[n].overrides) for n in difference.jobs]
    setting = " ".join([f"{difference.arm} vs {difference.against}", *sorted(set.intersection(*own))])
    if difference.p is None:
        return f"{setting}: too much is missing to tell."
    p = numbers.p_is(difference.p, summary.alpha)
    if difference.p > summary.alpha:
        if all(pair.verdict == "no_effect" for pair in difference.pairs):
            return f"{setting}: no. The models' effects lie within {summary.margin:g} points of each other ({p})."
        early = any((looks := summary.jobs[n].looks) and looks.cells_skipped for n in difference.jobs)
        return (
            f"{setting}: this sweep cannot tell ({p}). Different verdicts alone do not show different effects."
            + " A job stopped early, which leaves this test fewer items: stop=all gives it the rest." * early
        )
    gaps = []
    for pair in difference.pairs:
        if pair.verdict != "incomplete" and (pair.p_adjusted or 1) <= summary.alpha:
            delta, interval = numbers.lift(pair, summary.margin)
            gaps.append(f"{pair.arm} less {pair.against} is {delta} points ({interval})")
    return f"{setting}: yes ({p}). The effect on {'; on '.join(gaps)}."


def _by_job(title: str, jobs: Sequence[Job], texts: Sequence[Sequence[str]]) -> Iterator[Block]:
    """What several jobs say is said once."""
    who = defaultdict(list)
    for job, own in zip(jobs, texts, strict=True):
        for text in filter(None, own):
            who[text].append(job.label)
    rows = [f"{'All jobs' if len(w) == len(jobs) else ', '.join(w)}: {line(t, 600)}" for t, w in who.items()]
    yield from cautions(rows, title)


def write_summary(summary: Summary, folder: Path) -> None:
    from dokimi.report import page

    blocks, jobs = list(describe(summary)), summary.jobs
    rows = [(f"{verdicts.name(row)} on {jobs[row.job].label}", row) for row in summary.comparisons]
    files = {
        "summary.md": [markdown.render(summary.name, blocks).encode()],
        "summary.html": [page.render(summary.name, blocks, "sweep.html", jobs=jobs).encode()],
        "junit.xml": [ci.junit(summary.name, rows, [(job.label, job.problem) for job in jobs], summary.gate)],
        SUMMARY: json_file(summary),
    }
    write_sealed(folder, files)


def read_summary(folder: Path) -> Summary:
    return read_stored(folder / SUMMARY, Summary, FORMAT, contradictions=contradictions.of_summary)
