"""The rubric: its five dimensions, the form in which a model marks them, and the grade that they make."""

from functools import cache
from typing import Annotated

from pydantic import Field, create_model

from dokimi.core.item import Item
from dokimi.core.record import Grade
from dokimi.core.structured import Shape

RUBRIC = """\
Assess one answer to a technical question.

Where there is a reference, it is the truth, even against your own knowledge. It may be a model answer, a source \
passage or a description of a good answer. Other wording, and other means that are just as right, lose nothing. \
Length, confidence, formatting and mentions of sources or skills earn nothing.

First give your reasoning in a few sentences. Then give whole numbers from 0 (worthless) to 100 (faultless):
- correctness: its claims, names and figures are true. 20 or less if its main claim is wrong or it gives none.
- completeness: it rightly covers all that was asked.
- specificity: it names the right functions, options and values instead of staying general.
- code_quality: its code would run and do the job. Where no code is given or needed, repeat the correctness score.
- actionability: a reader who followed it would succeed.

Where there are numbered assertions, take each in order: quote or describe the evidence, then say whether the answer \
meets it. An assertion with no evidence in the answer is not met, unless it asks for something to be absent."""

WEIGHTS = {"correctness": 2.0, "completeness": 1.0, "specificity": 0.0, "code_quality": 1.0, "actionability": 1.0}
"""Specificity is only reported: any added text makes an answer more specific, whether or not it is right."""

Points = Annotated[int, Field(ge=0, le=100)]


class Marks(Shape):
    reasoning: str
    correctness: Points
    completeness: Points
    specificity: Points
    code_quality: Points
    actionability: Points


class Finding(Shape):
    evidence: str
    met: bool


@cache
def with_findings[S: Shape](shape: type[S], assertions: int) -> type[S]:
    """The shape, with exactly one finding for each assertion."""
    findings = (list[Finding], Field(min_length=assertions, max_length=assertions))
    return create_model(shape.__name__, __base__=shape, assertions=findings)


def marks_for(assertions: int) -> type[Marks]:
    return with_findings(Marks, assertions) if assertions else Marks


def to_grade(marks: Marks, item: Item) -> Grade:
    """The weighted dimensions. Where there are assertions, the share that is met makes half of the score."""
    metrics = {name: float(getattr(marks, name)) for name in WEIGHTS}
    score = sum(weight * metrics[name] for name, weight in WEIGHTS.items()) / sum(WEIGHTS.values())
    findings: list[Finding] = getattr(marks, "assertions", [])
    if not findings:
        return Grade(min(score, 100.0), metrics, reason=marks.reasoning)
    metrics["assertions_met"] = 100 * sum(finding.met for finding in findings) / len(findings)
    rows = [{"text": text, **dict(finding)} for text, finding in zip(item.key.assertions, findings, strict=True)]
    reason = "\n".join([marks.reasoning, *(f"Not met: {row['text']}" for row in rows if not row["met"])])
    return Grade(
        min((score + metrics["assertions_met"]) / 2, 100.0), metrics, reason=reason, extra={"assertions": rows}
    )


def no_answer(item: Item) -> Grade:
    """The grade of an empty answer, which needs no call."""
    names = [*WEIGHTS, "assertions_met"] if item.key.assertions else WEIGHTS
    return Grade(0.0, dict.fromkeys(names, 0.0), reason="There is no answer.")
