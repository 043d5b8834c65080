"""A plan, in words: what would run, what it needs and what it would cost."""

import os
from collections.abc import Iterator

from dokimi.core.plugin import Outline
from dokimi.report import numbers, power
from dokimi.report.blocks import Block, Bullets, Grid, Heading, Paragraph
from dokimi.run.forecast import Forecast
from dokimi.run.plan import Plan, unset_variables


def describe(plan: Plan, forecast: Forecast) -> Iterator[Block]:
    experiment = plan.experiment
    yield Heading(f"Plan for {experiment.name}")
    if experiment.description:
        yield Paragraph(experiment.description, "muted")
    suite, stats = experiment.suite, experiment.stats
    rows = [
        f"Suite: {suite.label}, {len(plan.items):,} items x {len(plan.arms)} arms x {experiment.trials} trials",
        *_notes(plan.suite_outlines),
        f"Judge: {plan.judge.label}",
        *_notes(plan.judge_outlines),
    ]
    if plan.pairs and plan.design == "paired":
        pairs = ", ".join(f"{arm} against {against}" for arm, against in plan.pairs)
        rows.append(f"Compares {pairs} (alpha {stats.alpha:g}, margin {stats.margin:g} points, {stats.correction})")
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
    yield from _limits(plan, forecast)
    if forecast.sizing:
        yield from power.power(plan, forecast.sizing)
    yield from _needs(plan)
    if warnings := [*plan.warnings, *forecast.warnings]:
        yield Heading("Warnings")
        yield Bullets(warnings, "warning")


def _notes(outlines: list[Outline]) -> list[str]:
    return list(dict.fromkeys(note for outline in outlines for note in outline.notes))


def cost(forecast: Forecast) -> Iterator[Block]:
    yield Heading("Calls and estimated cost")
    usages = [*forecast.usage.items(), (("total", ""), forecast.total)]
    rows = [
        [role, model, f"{use.calls:,}", f"{use.input:,}", f"{use.output:,}", numbers.dollars(use.cost_usd)]
        for (role, model), use in usages
    ]
    yield Grid(["role", "model", "calls", "tokens in", "tokens out", "cost"], rows, (2, 3, 4, 5))
    yield Paragraph(
        f"{forecast.cells:,} cells: {forecast.attempts:,} attempts and {forecast.grades:,} grades are to be made, and "
        "the store holds the rest. Tokens are rough guesses, with no discount for prompt caching.",
        "muted",
    )


def _limits(plan: Plan, forecast: Forecast) -> Iterator[Block]:
    budget, total = plan.experiment.budget, forecast.total
    would = "could" if len(forecast.looks) > 1 else "would"
    for key, limit, need in (("calls", budget.calls, total.calls), ("usd", budget.usd, total.cost_usd)):
        if limit is not None and need is not None and need > limit:
            yield Paragraph(f"This is more than budget.{key}={limit:g}, so the run {would} be cut short.", "warning")


def _needs(plan: Plan) -> Iterator[Block]:
    unset = unset_variables(plan.outlines)
    names = sorted({name for outline in plan.outlines for name in (*outline.variables, *outline.optional_variables)})
    commands = list(dict.fromkeys(command for outline in plan.outlines for command in outline.commands))
    states = {name: "MISSING" if name in unset else "set" if os.environ.get(name) else "not set" for name in names}
    yield Heading("From this host")
    rows = [*(f"variable {name}: {state}" for name, state in states.items()), *(f"command: {c}" for c in commands)]
    yield Bullets(rows or ["No variable is read and no command is run."])
    if unset:
        yield Paragraph(f"Missing: set {' and '.join(unset)} before the run.", "warning")
