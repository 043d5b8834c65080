"""A plan, in words: what would run, what it needs and what it would cost."""

import os
from collections.abc import Iterable, Iterator, Sequence

from dokimi.core.chat import Usage
from dokimi.core.experiment import Budget
from dokimi.core.plugin import Outline
from dokimi.core.summary import Job
from dokimi.report import numbers, power
from dokimi.report.blocks import Block, Bullets, Grid, Heading, Paragraph, cautions
from dokimi.run.forecast import Forecast
from dokimi.run.plan import Plan, unset_variables

PricedJob = tuple[Job, tuple[Plan, Forecast] | None]
"""With None where the job cannot run."""


def describe(plan: Plan, forecast: Forecast) -> Iterator[Block]:
    experiment = plan.experiment
    yield Heading(f"Plan for {experiment.name}")
    if experiment.description:
        yield Paragraph(experiment.description, "muted")
    suite, stats = experiment.suite, experiment.stats
    counts = {"item": len(plan.items), "arm": len(plan.arms), "trial": experiment.trials}
    sizes = (numbers.counted(count, noun) for noun, count in counts.items())
    rows = [
        f"Suite: {suite.label}, {' x '.join(sizes)}",
        *_notes(plan.suite_outlines),
        f"Judge: {plan.judge.label}",
        *_notes(plan.judge_outlines),
        *(experiment.executor.outline().notes if experiment.executor else ()),
    ]
    if plan.pairs and plan.design == "paired":
        pairs = ", ".join(f"{arm} against {against}" for arm, against in plan.pairs)
        rows.append(f"Compares {pairs} (alpha {stats.alpha:g}, margin {stats.margin:g} points, {stats.correction})")
    if gate := experiment.gate:
        rules = ", ".join(
            f"{key}={value}" for key, value in gate.model_dump(exclude_defaults=True, exclude={"arms"}).items()
        )
        rows.append(f"Gate on {', '.join(gate.held(plan.arms, plan.pairs))}: {rules}")
    yield Bullets(rows)
    for name, arm in plan.arms.items():
        kinds = " + ".join(change.label for change in arm.changes)
        yield Heading(f"Arm {name}")
        yield Bullets([f"{kinds}; subject {arm.subject}; harness {arm.context.harness.label}", *arm.context.notes])
    if notes := _notes([outline for arm in plan.arms.values() for outline in arm.outlines]):
        yield Heading("Notes")
        yield Bullets(notes)
    yield from cost(forecast)
    yield from power.looks(plan, forecast)
    yield from limits(experiment.budget, forecast.total, len(forecast.looks) > 1)
    if forecast.sizing:
        yield from power.power(plan, forecast.sizing)
    yield from needs(plan.outlines)
    yield from _warnings([*plan.warnings, *forecast.warnings])


def describe_sweep(jobs: Sequence[PricedJob]) -> Iterator[Block]:
    priced = {job.label: found for job, found in jobs if found}
    plans = [plan for plan, _ in priced.values()]
    total = sum((forecast.total for _, forecast in priced.values()), Usage())
    yield Heading(f"Plan for {plans[0].experiment.name}: a sweep of {numbers.counted(len(jobs), 'job')}")
    yield _usages(
        ["job"], [*(([label], forecast.total) for label, (_, forecast) in priced.items()), (["total"], total)]
    )
    tests = numbers.counted(sum(len(plan.pairs) for plan in plans if plan.design == "paired"), "comparison")
    yield Paragraph(
        f"{tests} will be corrected together. The store's work is left out, and work that jobs share is counted in "
        "each. Tokens are rough guesses. Plan one job to see its arms and its power.",
        "muted",
    )
    yield from limits(plans[0].experiment.budget, total, at_most=True)
    yield from needs([outline for plan in plans for outline in plan.outlines])
    problems = [f"{job.label} cannot run: {job.problem}" for job, found in jobs if not found]
    yield from _warnings([*problems, *(warning for plan in plans for warning in plan.warnings)])


def _notes(outlines: list[Outline]) -> list[str]:
    return list(dict.fromkeys(note for outline in outlines for note in outline.notes))


def price(forecast: Forecast, budget: Budget, outlines: Sequence[Outline], *notes: str) -> Iterator[Block]:
    """A study's preview. What its later steps need depends on its earlier ones, so the figures are a guess."""
    yield from calls(forecast)
    yield from (Paragraph(note, "muted") for note in notes)
    yield from limits(budget, forecast.total, at_most=True)
    yield from needs(outlines)
    yield from _warnings(warning for outline in outlines for warning in outline.warnings)


def _warnings(found: Iterable[str]) -> list[Block]:
    return cautions(list(dict.fromkeys(found)))


def calls(forecast: Forecast) -> Iterator[Block]:
    yield Heading("Calls and estimated cost")
    yield _usages(["role", "model"], [*forecast.usage.items(), (("total", ""), forecast.total)])


def _usages(titles: Sequence[str], usages: Iterable[tuple[Sequence[str], Usage]]) -> Grid:
    columns = [*titles, "calls", "tokens in", "tokens out", "cost"]
    rows = [
        [*labels, f"{use.calls:,}", f"{use.input:,}", f"{use.output:,}", numbers.dollars(use.cost_usd)]
        for labels, use in usages
    ]
    return Grid(columns, rows, range(len(titles), len(columns)))


def cost(forecast: Forecast) -> Iterator[Block]:
    yield from calls(forecast)
    yield Paragraph(
        f"{forecast.cells:,} cells: {forecast.attempts:,} attempts and {forecast.grades:,} grades are to be made, and "
        "the store holds the rest. Tokens are rough guesses, with no discount for prompt caching.",
        "muted",
    )


def limits(budget: Budget, total: Usage, at_most: bool) -> Iterator[Block]:
    would = "could" if at_most else "would"
    for key, limit, need in (("calls", budget.calls, total.calls), ("usd", budget.usd, total.cost_usd)):
        if limit is not None and need is not None and need > limit:
            yield Paragraph(f"This is more than budget.{key}={limit:g}, so the run {would} be cut short.", "warning")


def needs(outlines: Sequence[Outline]) -> Iterator[Block]:
    unset = unset_variables(outlines)
    names = sorted({name for outline in outlines for name in (*outline.variables, *outline.optional_variables)})
    commands = list(dict.fromkeys(command for outline in outlines for command in outline.commands))
    states = {name: "MISSING" if name in unset else "set" if os.environ.get(name) else "not set" for name in names}
    yield Heading("From this host")
    rows = [*(f"variable {name}: {state}" for name, state in states.items()), *(f"command: {c}" for c in commands)]
    yield Bullets(rows or ["No variable is read and no command is run."])
    if unset:
        yield Paragraph(f"Missing: set {' and '.join(unset)} before the run.", "warning")
