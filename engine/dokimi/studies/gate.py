"""A gate's rules, held against comparisons: a run's own, or those that a sweep has corrected."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dokimi.core.gate import Gate
from dokimi.core.result import Check, Comparison, GateResult, Run
from dokimi.report import numbers, verdicts
from dokimi.report.pairs import Added, Pairs
from dokimi.run.analysis import Scores
from dokimi.stats.sample import Sample
from dokimi.stats.verdicts import MOST_LOST

_AT_WORST = ", with missing cells at their worst,"


def gated(run: Run, gate: Gate | None) -> Run:
    """The run, with the gate's outcome in its result."""
    if gate is None:
        return run
    found = outcome(list(checks(gate, run, run.result.comparisons)))
    return replace(run, result=run.result.model_copy(update={"gate": found}))


def outcome(found: list[Check]) -> GateResult:
    return GateResult(passed=bool(found) and all(check.passed for check in found), checks=found)


def checks(gate: Gate, run: Run, comparisons: Sequence[Comparison], where: str = "") -> Iterator[Check]:
    """`where` names the job of a sweep."""
    result, pairs = run.result, Pairs(run.records)
    if result.unfinished or any(c.verdict == "incomplete" for c in comparisons):
        why = result.stopped.cause if result.stopped else "too many cells are missing"
        yield Check(rule="complete", subject=where or result.name, passed=False, detail=f"Not finished: {why}.")
    left_out = len(result.excluded)
    whole = left_out + (result.looks.items_planned if result.looks else result.items)
    if left_out > MOST_LOST * whole:
        detail = f"{left_out:,} of {whole:,} items were left out before the run. Mend them, or select the others."
        yield Check(rule="coverage", subject=where or result.name, passed=False, detail=detail)
    held = gate.held(result.arms, [(c.arm, c.against) for c in comparisons])
    for c in (comparison for comparison in comparisons if comparison.arm in held):
        rules = {}
        if gate.helps:
            rules["helps"] = c.verdict == "helps", f"The verdict is {verdicts.label(c.verdict)}."
        if gate.bounds_loss:
            rules["no_regression"] = _loss(c, gate.allowed_loss(result.margin))
        if gate.max_added_usd is not None:
            rules["max_added_usd"] = _cost(pairs.added(c.arm, c.against), gate.max_added_usd)
        for rule, (passed, detail) in rules.items():
            yield Check(rule=rule, subject=f"{verdicts.name(c)} on {where or c.model}", passed=passed, detail=detail)
    for name in held if gate.min_score is not None else ():
        passed, detail = _score(run, name, gate.min_score or 0)
        subject = f"{name} on {where or result.arms[name].subject}"
        yield Check(rule="min_score", subject=subject, passed=passed, detail=detail)


def _loss(c: Comparison, margin: float) -> tuple[bool, str]:
    """A census has no interval, and is judged on its delta."""
    if c.delta is None or c.verdict == "incomplete":
        return False, "Too much is missing to tell."
    if c.unsure_share > MOST_LOST and c.verdict != "helps":
        return False, f"The judge could not tell on {c.unsure_share:.0%} of the pairs, which could hide a loss."
    low = round((c.ci_bounds or c.ci or c.bounds or [c.delta])[0], 9)
    what = "The interval's lower end" if c.ci else f"The delta on {numbers.counted(c.n, 'shared item')}"
    what += _AT_WORST * bool(c.bounds)
    detail = f"{what} is {numbers.beside(low, -margin)} points, and the limit is {0 - margin:g}."
    if low < -margin <= c.delta:
        detail += " The delta itself is within the limit: more items would narrow the interval."
    return low >= -margin, detail


def _cost(added: Added | None, most: float) -> tuple[bool, str]:
    if added is None or added.cost_usd is None:
        return False, "The added cost is unknown. Give the model a price."
    usd = round(1000 * added.cost_usd, 9)
    return usd <= most, f"1,000 attempts add ${numbers.beside(usd, most, 2)}, and the limit is ${most:g}."


def _score(run: Run, name: str, least: float) -> tuple[bool, str]:
    arm = run.result.arms[name]
    if arm.mean is None:
        return False, "There is no score."
    score = round(Sample.of(Scores(run.records).arms[name].means(0)).mean, 9)
    what = "The score" + _AT_WORST * bool(arm.missing)
    return score >= least, f"{what} is {numbers.beside(score, least)}, and the minimum is {least:g}."
