"""What a report of a run says. A section added here appears in the terminal, the receipt and the page."""

from collections.abc import Iterator, Sequence

from dokimi.core.result import Comparison, Result, Run
from dokimi.report import breakdowns, ci, numbers, verdicts
from dokimi.report.blocks import Block, Bullets, Grid, Heading, Paragraph, Plot, cautions, from_table
from dokimi.report.numbers import counted
from dokimi.report.pairs import Pairs, mean_score
from dokimi.report.text import line


def summary(run: Run, pairs: Pairs, brief: bool = False) -> list[Block]:
    """All that a reader decides from. A brief summary picks from the breakdowns."""
    result = run.result
    return [
        *_opening(run),
        *_findings(result, pairs),
        *_looks(result),
        *ci.gate(result.gate),
        *cautions(result.warnings),
        *_arms(result),
        *_few_items(result, pairs),
        *_missing(run),
        *_metrics(result),
        *breakdowns.families(result, brief),
        *(block for table in result.tables for block in from_table(table)),
        *_excluded(result),
    ]


def receipt(result: Result) -> list[Block]:
    """What it takes to check a result: the other tests, the hashes, the served models and the versions."""
    return [*_statistics(result), *_provenance(result)]


def _opening(run: Run) -> Iterator[Block]:
    result = run.result
    if description := run.config.get("description"):
        yield Paragraph(str(description))
    size = f"{counted(result.items, 'item')}, {counted(len(result.arms), 'arm')}, {counted(result.trials, 'trial')}"
    subjects = ", ".join(dict.fromkeys(arm.subject for arm in result.arms.values()))
    yield Paragraph(f"{size} on {subjects}. Suite: {result.suite}. Judge: {result.judge}.", "muted")
    yield from ci.stopped(result)


def _plot(rows: Sequence[tuple[str, Comparison]], result: Result) -> Iterator[Block]:
    if any(comparison.ci for _, comparison in rows):
        yield Plot(rows, result.margin)


def _findings(result: Result, pairs: Pairs) -> Iterator[Block]:
    for comparison in result.comparisons:
        yield verdicts.finding(comparison, result, pairs.added(comparison.arm, comparison.against))
    yield from _plot([(verdicts.name(c), c) for c in result.comparisons], result)
    if result.design == "census":
        yield Paragraph("This is a census: every item was measured, so there is no p-value or verdict.", "muted")
    elif result.design == "descriptive":
        yield Paragraph("This suite describes each arm and gives no verdict.", "muted")
    elif not result.comparisons:
        yield Paragraph("With one arm there is nothing to compare. Add another to get a verdict.", "muted")
    elif (tests := len(result.comparisons)) > 1:
        method = verdicts.CORRECTIONS[result.correction]
        yield Paragraph(f"Intervals and p-values are corrected for {tests} comparisons ({method}).", "muted")


def _looks(result: Result) -> Iterator[Block]:
    if not (looks := result.looks) or result.stopped:
        return
    planned = len(looks.sizes)
    if not looks.cells_skipped:
        yield Paragraph(f"No early look settled it, so every item ran. The figures allow for {planned} looks.", "muted")
        return
    share = 1 - result.items / looks.items_planned
    calls = f", about {counted(looks.calls_saved, 'call')}" if looks.calls_saved else ""
    cost = f" and {numbers.dollars(looks.cost_saved_usd)}" if looks.cost_saved_usd else ""
    yield Paragraph(
        f"Stopped as planned at look {looks.taken} of {planned}, after {result.items:,} of {looks.items_planned:,} "
        f"items. That saved {counted(looks.cells_skipped, 'cell')} ({share:.0%}){calls}{cost}."
    )
    yield Paragraph(f"Each comparison's interval and p-value allow for the looks. {verdicts.EARLY_STOP}", "muted")


def _arms(result: Result) -> Iterator[Block]:
    arms = result.arms.values()
    columns = {
        "Arm": list(result.arms),
        "Score": [numbers.score(arm.mean) for arm in arms],
        "95% interval": [numbers.span(arm.ci) for arm in arms],
        "Scored": [f"{arm.scored:,}" for arm in arms],
        "Missing": [f"{arm.missing:,}" for arm in arms],
        "Tokens in": [numbers.number(arm.answering.input_tokens) for arm in arms],
        "Out": [numbers.number(arm.answering.output_tokens) for arm in arms],
        "Cost": [numbers.dollars(arm.answering.cost_usd) for arm in arms],
    }
    if not any(arm.ci for arm in arms):
        del columns["95% interval"]
    yield Heading("Arms")
    yield Grid(list(columns), list(zip(*columns.values(), strict=True)), range(1, len(columns)))
    if notes := list(_arm_notes(result)):
        yield Bullets(notes)
    yield Paragraph(" ".join(_spending(result)), "muted")


def _arm_notes(result: Result) -> Iterator[str]:
    differ = len({(arm.subject, arm.harness) for arm in result.arms.values()}) > 1
    for name, arm in result.arms.items():
        if differ:
            yield f"{name}: {arm.subject}, with the harness {arm.harness}."
        if arm.outcomes:
            yield f"{name}: {numbers.tally(arm.outcomes)} (graded as they stand)."
        yield from (f"{name}: {note}" for note in arm.notes)


def _spending(result: Result) -> Iterator[str]:
    arms = result.arms.values()
    if calls := sum(arm.judging.calls for arm in arms):
        costs = [arm.judging.cost_usd for arm in arms]
        cost = None if None in costs else sum(filter(None, costs))
        yield f"Judging took another {numbers.spending(calls, cost)}."
    attempts, grades = sum(arm.attempts_reused for arm in arms), sum(arm.grades_reused for arm in arms)
    if attempts or grades:
        shares = {name: arm.attempts_reused for name, arm in result.arms.items() if arm.attempts_reused}
        detail = f" ({numbers.tally(shares)})" if shares and len(arms) > 1 else ""
        yield f"Reused from the store: {counted(attempts, 'attempt')}{detail} and {counted(grades, 'grade')}."
    yield f"This run made {numbers.spending(result.calls, result.cost_usd)} in {result.seconds:,.1f} s."


def _few_items(result: Result, pairs: Pairs) -> Iterator[Block]:
    from dokimi.stats.verdicts import FEWEST_UNITS

    if not 0 < len(pairs.items) < FEWEST_UNITS:
        return

    def outcome(arm: str, item: str) -> str:
        trials = pairs.trials(arm, item)
        if (score := mean_score(trials)) is not None:
            return numbers.score(score)
        if any(record.grade is None for record in trials):
            return "missing"
        return next((record.grade.label for record in trials if record.grade and record.grade.label), "no score")

    yield Heading("Each item")
    rows = [[item, *(outcome(arm, item) for arm in result.arms)] for item in pairs.items]
    yield Grid(["Item", *result.arms], rows, range(1, len(result.arms) + 1))
    if result.design == "paired" and result.comparisons:
        yield Paragraph(
            f"With under {FEWEST_UNITS} items, even a win on every one could be luck. Add items to the suite, ideally "
            "from real use: 20 can show a large effect, and small ones take hundreds. More trials are no substitute, "
            "because an item's trials count as one."
        )


def _missing(run: Run) -> Iterator[Block]:
    causes: dict[str, dict[str, int]] = {}
    for name, arm in run.result.arms.items():
        for cause, cells in arm.causes.items():
            causes.setdefault(cause, {})[name] = cells
    if not causes:
        return
    examples = {record.missing.cause: record for record in reversed(run.records) if record.missing}
    rows = []
    for cause, arms in sorted(causes.items(), key=lambda pair: -sum(pair[1].values())):
        where = ", ".join(f"{cells:,} in {name}" for name, cells in arms.items())
        record = examples.get(cause)
        detail = line(record.missing.detail, 400) if record and record.missing else ""
        rows.append(f"{cause}: {where}." + (f" Item {record.item}: {detail}" if record and detail else ""))
    yield Heading("Missing cells")
    yield Bullets(rows)
    yield Paragraph("A missing cell is left out of every score. It never counts as 0.", "muted")


def _metrics(result: Result) -> Iterator[Block]:
    arms = result.arms.values()
    if names := dict.fromkeys(name for arm in arms for name in arm.metrics):
        rows = [
            [name, *(numbers.metric(name, arm.metrics[name]) if name in arm.metrics else "-" for arm in arms)]
            for name in names
        ]
        yield Heading("Metrics")
        yield Grid(["Mean", *result.arms], rows, range(1, len(arms) + 1))


def _excluded(result: Result) -> Iterator[Block]:
    if result.excluded:
        yield Heading(f"Left out before the run: {counted(len(result.excluded), 'item')}")
        yield Bullets([f"{item}: {reason}" for item, reason in result.excluded.items()])


def _statistics(result: Result) -> Iterator[Block]:
    rows = [
        [
            verdicts.name(c),
            *(numbers.p_value(p, result.alpha) for p in (c.p_adjusted, c.p, c.p_t, c.p_wilcoxon)),
            numbers.signed(c.d_z, 2),
        ]
        for c in result.comparisons
        if c.verdict
    ]
    if rows:
        yield Heading("Statistics")
        yield Grid(["Comparison", "p", "Uncorrected", "Paired t", "Wilcoxon", "Cohen's d_z"], rows, range(1, 6))
        yield Paragraph(
            f"The verdict rests on the first p-value and its interval (alpha {result.alpha:g}, margin "
            f"{result.margin:g} points). The other tests are uncorrected, and decide nothing.",
            "muted",
        )


def _provenance(result: Result) -> Iterator[Block]:
    receipt = result.receipt
    facts = [("Created", result.created), ("Seed", str(result.seed))]
    facts += [(f"Served {role}", ", ".join(names) or numbers.UNKNOWN) for role, names in receipt.served.items()]
    facts += [(f"{name} version", version) for name, version in receipt.versions.items()]
    yield Heading("Receipt")
    if receipt.sources:
        yield Grid(["Content", "Path", "SHA-256"], [[s.role, s.path or "", s.sha256] for s in receipt.sources])
    yield Grid(["Fact", "Value"], facts)
