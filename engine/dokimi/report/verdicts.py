"""Comparisons in plain words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dokimi.core.result import Comparison, Result
from dokimi.report import numbers
from dokimi.report.blocks import Finding, Grid
from dokimi.report.numbers import counted
from dokimi.report.pairs import Added

CORRECTIONS = {"holm": "Holm", "bh": "Benjamini-Hochberg"}

EARLY_STOP = "A delta at an early stop tends to overstate the effect, so quote its interval."
_HEADLINES = {
    "helps": "{on}{arm} scores higher than {against}.",
    "hurts": "{on}{arm} scores lower than {against}.",
    "no_effect": "{on}{arm} is within {margin:g} points of {against}.",
    "inconclusive": "{on}{this} run cannot tell whether {arm} is better or worse than {against}.",
    "incomplete": "{on}{too} much is missing to compare {arm} with {against}.",
    None: "{arm} against {against}",
}

_INTERACTIONS: dict[str | None, str] = {"helps": "above the sum", "hurts": "below the sum", "no_effect": "adds up"}


def label(verdict: str | None) -> str:
    return (verdict or "census").replace("_", " ")


def outcome(comparison: Comparison) -> str:
    """An interaction neither helps nor hurts: it sets two parts together against the sum of each alone."""
    return label(_INTERACTIONS.get(comparison.verdict, comparison.verdict) if comparison.parts else comparison.verdict)


def finding(comparison: Comparison, result: Result, added: Added | None = None) -> Finding:
    c = comparison
    words = {"on": f"On {c.model}, ", "arm": c.arm, "against": c.against, "this": "this", "too": "too"}
    if c.against_model:
        arm, against = f"{c.arm} (on {c.model})", f"{c.against} (on {c.against_model})"
        words = {"on": "", "arm": arm, "against": against, "this": "This", "too": "Too"}
    headline = _HEADLINES[c.verdict].format(**words, margin=result.margin)
    remarks = [*_pairs(comparison), *_advice(comparison, result), *_price(added)]
    return Finding(comparison.verdict, headline, _figures(comparison, result), remarks)


def _figures(comparison: Comparison, result: Result) -> str:
    if comparison.delta is None:
        return "No item has a score in both arms."
    delta, interval = numbers.lift(comparison, result.margin)
    if not comparison.verdict:
        return f"{delta} points"
    p = numbers.p_is(comparison.p_adjusted, result.alpha)
    return f"{delta} points, {numbers.level(result.alpha)} interval {interval}, {p}"


def _pairs(c: Comparison) -> Iterator[str]:
    if c.n:
        means = f"{numbers.score(c.arm_mean)} against {numbers.score(c.against_mean)} on " * (c.arm_mean is not None)
        yield f"{means}{counted(c.n, 'paired item')}: {c.wins:,} better, {c.losses:,} worse, {c.ties:,} the same."


def _advice(c: Comparison, result: Result) -> Iterator[str]:
    from dokimi.stats.verdicts import nothing_scored, too_little_seen

    causes: Counter[str] = Counter()
    for name in (c.against, c.arm):
        if name in result.arms:
            causes.update(result.arms[name].causes)
    if c.lost or c.lost_share:
        yield from _losses(c)
    if c.verdict == "incomplete":
        if causes:
            yield f"Missing cells: {numbers.tally(causes)}."
        if c.bounds:
            low, high = map(numbers.change, c.bounds)
            yield f"With the gaps filled, the difference could be anything from {low} to {high}."
        yield "Remove the cause and run it again to fill them."
    elif c.verdict == "inconclusive" and too_little_seen(c.reached_share, result.margin):
        yield (
            f"The model saw the artifact on {c.reached_share:.0%} of the items, too few to test its content. "
            "Improve its description or its match with the questions, or give it to the model outright."
        )
    elif c.verdict == "inconclusive" and nothing_scored(c):
        yield "Neither arm scored at all, which is no evidence that they are alike. Read some answers and their grades."
    elif c.verdict == "inconclusive":
        needed = (
            f"About {c.items_needed:,} items in all, if they go like these, should"
            if c.items_needed
            else "More items are needed to"
        )
        yield f"{needed} settle it. This is not evidence of no effect."
    elif c.verdict == "no_effect" and c.p_adjusted is not None and c.p_adjusted <= result.alpha:
        yield "The difference is significant, but smaller than the margin."


def _losses(c: Comparison) -> Iterator[str]:
    from dokimi.stats.verdicts import MOST_LOST

    incomplete, rule = c.verdict == "incomplete", f" No verdict is given past {MOST_LOST:.0%}."
    too_many = incomplete and c.lost > MOST_LOST * (c.n + c.lost)
    if c.lost:
        yield f"No pair for {c.lost:,} of {counted(c.n + c.lost, 'item')}.{rule * too_many}"
    if incomplete and not too_many:
        if c.lost_share > MOST_LOST + 1e-12:
            yield f"{c.lost_share:.1%} of the trials lack a score in one arm or both.{rule}"
        else:
            yield "Few cells are missing, but their scores could change the verdict."


def _price(added: Added | None) -> Iterator[str]:
    if added is None:
        return
    tokens = f"{numbers.signed(added.input, 0)} input and {numbers.signed(added.output, 0)} output tokens"
    if added.input is None and added.output is None:
        tokens = "tokens unknown"
    if added.cost_usd is None:
        yield f"Added per attempt: {tokens}; cost unknown."
    elif thousand := round(1000 * added.cost_usd, 6):
        cost = f"{numbers.dollars(abs(thousand))} {'more' if thousand > 0 else 'less'}"
        yield f"Added per attempt: {tokens}; {cost} per 1,000."
    else:
        yield f"Added per attempt: {tokens}; no extra cost."


def name(comparison: Comparison) -> str:
    return f"{comparison.arm} vs {' + '.join(comparison.parts or [comparison.against])}"


def grid(rows: Sequence[tuple[str, Comparison]], margin: float, alpha: float, title: str = "Comparison") -> Grid:
    """Labelled comparisons, one to a row. A census has neither intervals nor verdicts."""
    columns = [title, "Items", "Delta", f"{numbers.level(alpha)} interval", "p", "Verdict"]
    width = len(columns) if any(c.verdict for _, c in rows) else 3

    def figures(c: Comparison) -> list[str]:
        delta, interval = numbers.lift(c, margin)
        tested = [interval, numbers.p_value(c.p_adjusted, alpha), outcome(c)]
        return [f"{c.n:,}", delta, *(tested if c.verdict else ["-", "-", "too few"])]

    cells = [[text, *figures(c)][:width] for text, c in rows]
    return Grid(columns[:width], cells, (1, 2, 3, 4))
