"""What a CI system shows: the gate, a short summary for a pull request, and JUnit XML."""

import re
from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dokimi.core.errors import some
from dokimi.core.result import Comparison, GateResult, Result
from dokimi.report import numbers, verdicts
from dokimi.report.blocks import Block, Bullets, Grid, Heading, Paragraph, from_table
from dokimi.report.text import line


def gate(outcome: GateResult | None) -> Iterator[Block]:
    """Failures come first, so that a shortened list still shows them."""
    if outcome:
        yield Heading(f"Gate {'passed' if outcome.passed else 'failed'}")
        for passed, word in ((False, "FAIL"), (True, "pass")):
            if rows := [f"{word} {c.rule}, {c.subject}: {c.detail}" for c in outcome.checks if c.passed == passed]:
                yield Bullets(rows, "plain" if passed else "warning")


def lifts(
    titles: Sequence[str], rows: Iterable[tuple[Sequence[str], Comparison | None]], margin: float, alpha: float
) -> Grid:
    """With, without and the verdict, after columns that say what was measured. None is a job that failed."""

    def figures(c: Comparison | None) -> list[str]:
        if c is None or not c.n:
            return [*"-----", verdicts.label(c.verdict) if c else "failed"]
        delta, interval = numbers.lift(c, margin)
        verdict = verdicts.label(c.verdict) if c.verdict else "untested"
        inferred = [interval, numbers.p_value(c.p_adjusted, alpha)] if c.verdict else ["-", "-"]
        return [numbers.score(c.arm_mean), numbers.score(c.against_mean), delta, *inferred, verdict]

    columns = [*titles, "With", "Without", "Delta", f"{numbers.level(alpha)} interval", "p", "Verdict"]
    return Grid(columns, [[*labels, *figures(c)] for labels, c in rows], range(len(titles), len(titles) + 5))


def models(c: Comparison) -> str:
    return f"{c.model} vs {c.against_model}" if c.against_model else c.model


def warnings(result: Result) -> list[str]:
    """For a summary, which has no section for what was left out."""
    left_out = f"Left out before the run: {some(result.excluded)}. The run's report says why."
    return [*result.warnings, *[left_out] * bool(result.excluded)]


def stopped(result: Result) -> Iterator[Block]:
    if result.stopped:
        yield Paragraph(f"The run stopped early ({result.stopped.cause}): {result.stopped.detail}", "warning")


def pull_request(result: Result) -> Iterator[Block]:
    yield from gate(result.gate)
    yield Heading("Results")
    yield from stopped(result)
    if result.comparisons:
        rows = [([verdicts.name(c), models(c)], c) for c in result.comparisons]
        yield lifts(["Comparison", "Model"], rows, result.margin, result.alpha)
    else:
        scores = [[name, arm.subject, numbers.score(arm.mean)] for name, arm in result.arms.items()]
        yield Grid(["Arm", "Model", "Score"], scores, [2])
        yield from (block for table in result.tables for block in from_table(table))
    if cautions := warnings(result):
        yield Bullets([line(warning, 300) for warning in cautions], "warning")
    missing = numbers.counted(sum(arm.missing for arm in result.arms.values()), "cell")
    spent = numbers.spending(result.calls, result.cost_usd)
    yield Paragraph(f"{numbers.counted(result.items, 'item')}, {missing} missing, {spent}. Judge: {result.judge}.")


def junit(
    name: str, rows: Iterable[tuple[str, Comparison]], errors: Iterable[tuple[str, str]], outcome: GateResult | None
) -> bytes:
    """It agrees with the exit status: a gate's broken rule is a failure, and unfinished work is an error."""
    suite = Element("testsuite", name=_xml(name))

    def case(group: str, title: str, fault: str | None, text: str) -> None:
        element = SubElement(suite, "testcase", classname=_xml(f"{name}.{group}"), name=_xml(title))
        child = SubElement(element, fault, message=_xml(text)) if fault else SubElement(element, "system-out")
        child.text = _xml(text)

    for title, c in rows:
        interval = " to ".join(map(numbers.change, c.ci)) if c.ci else "none"
        text = f"{verdicts.label(c.verdict)}: {numbers.signed(c.delta)} points, interval {interval}, {c.n} items"
        case("verdict", title, "error" if c.verdict == "incomplete" else None, text)
    for title, problem in errors:
        case("run", title, "error" if problem else None, problem or "Finished.")
    for check in outcome.checks if outcome else ():
        case("gate", f"{check.rule}: {check.subject}", None if check.passed else "failure", check.detail)
    for key, path in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
        suite.set(key, str(len(suite.findall(path))))
    root = Element("testsuites", suite.attrib)
    root.append(suite)
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def run_junit(result: Result) -> bytes:
    rows = [(f"{verdicts.name(c)} on {c.model}", c) for c in result.comparisons]
    return junit(result.name, rows, [("all cells", problem(result))], result.gate)


def problem(result: Result) -> str:
    """Why a run is unfinished, or nothing."""
    if result.stopped:
        return f"{result.stopped.cause}: {result.stopped.detail}"
    causes = [f"{numbers.tally(arm.causes)} in {name}" for name, arm in result.arms.items() if arm.causes]
    return f"Missing cells: {'; '.join(causes)}." if result.unfinished else ""


def _xml(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", line(text))
