"""A sweep's runs, summed up from their cells."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat

from dokimi.core.experiment import Stats
from dokimi.core.gate import Gate
from dokimi.core.result import Check, Comparison, Run
from dokimi.core.summary import Difference, Job, Row, Summary
from dokimi.report import ci
from dokimi.run.analysis import contrasts
from dokimi.stats.looks import look_of
from dokimi.stats.verdicts import Contrast, decide
from dokimi.studies.across import compare_effects
from dokimi.studies.gate import checks, outcome

ONE_JOB = "This is one job of a sweep. Decide from the sweep's summary, whose verdicts are corrected across all jobs."


def summarize(name: str, jobs: Sequence[Job], runs: Mapping[int, Run], stats: Stats, gate: Gate | None) -> Summary:
    """`runs` holds, by its place in `jobs`, each job that left a result."""
    jobs = [_described(job, runs[n]) if n in runs else job for n, job in enumerate(jobs)]
    rows = _corrected(runs, stats)
    costs = [run.result.cost_usd for run in runs.values()]
    return Summary(
        name=name,
        alpha=stats.alpha,
        margin=stats.margin,
        correction=stats.correction,
        jobs=jobs,
        comparisons=rows,
        differences=list(_differences(jobs, rows, runs, stats)),
        rules=gate,
        gate=outcome(list(_checks(gate, jobs, rows, runs))) if gate else None,
        calls=sum(run.result.calls for run in runs.values()),
        cost_usd=None if None in costs else sum(filter(None, costs)),
    )


def _described(job: Job, run: Run) -> Job:
    result = run.result
    facts = {
        "created": result.created,
        "problem": ci.problem(result),
        "looks": result.looks,
        "scores": {name: arm.mean for name, arm in result.arms.items()},
        "tables": [] if result.comparisons else result.tables,
        "warnings": [warning for warning in ci.warnings(result) if warning != ONE_JOB],
    }
    return job.model_copy(update=facts)


def _corrected(runs: Mapping[int, Run], stats: Stats) -> list[Row]:
    found: list[tuple[int, Comparison, Contrast]] = []
    for n, run in runs.items():
        own = run.result.comparisons
        pairs, models = [(c.arm, c.against) for c in own], {c.arm: c.model for c in own}
        found += zip(repeat(n), own, contrasts(run.records, pairs, models, look_of(run.result.looks)))
    decided = iter(decide([contrast for _, c, contrast in found if c.verdict], **stats.model_dump()))
    return [
        Row(job=n, **dict(next(decided) if c.verdict else c) | {"against_model": c.against_model}) for n, c, _ in found
    ]


def _differences(
    jobs: Sequence[Job], rows: Sequence[Row], runs: Mapping[int, Run], stats: Stats
) -> Iterator[Difference]:
    groups: defaultdict[object, list[Row]] = defaultdict(list)
    for row in (row for row in rows if row.verdict and row.n):
        job, result = jobs[row.job], runs[row.job].result
        hashes = tuple(source.sha256 for source in result.receipt.sources if source.role in ("items", "judge"))
        others = tuple(word for word in job.overrides if not word.startswith(("model=", "model.")))
        groups[row.arm, row.against, job.harness, job.every_arm, hashes, others].append(row)
    for group in (group for group in groups.values() if len(group) > 1):
        distinct = len({row.model for row in group}) == len(group)
        named = {row.model if distinct else jobs[row.job].label: runs[row.job] for row in group}
        pairs = compare_effects(named, group[0].arm, group[0].against, stats)
        yield Difference(
            arm=group[0].arm,
            against=group[0].against,
            jobs=[row.job for row in group],
            p=min((c.p_adjusted for c in pairs if c.p_adjusted and c.verdict != "incomplete"), default=None),
            pairs=pairs,
        )


def _checks(gate: Gate, jobs: Sequence[Job], rows: Sequence[Row], runs: Mapping[int, Run]) -> Iterator[Check]:
    for n, job in enumerate(jobs):
        if n in runs:
            yield from checks(gate, runs[n], [row for row in rows if row.job == n], job.label)
        else:
            yield Check(rule="complete", subject=job.label, passed=False, detail="The job failed.")
