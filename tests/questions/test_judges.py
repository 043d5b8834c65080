import json

import pytest

from dokimi.core.contracts import Judge
from dokimi.core.errors import BadInput, Failure
from dokimi.core.files import File
from dokimi.core.item import AnswerKey, Checks, Item
from dokimi.judges import _model
from support.cell import FakeCell, Unreachable
from support.world import instance

CHECKS = Judge.build("checks")
RUBRIC = Judge.build({"kind": "rubric", "model": Unreachable()})
ITEM = Item("q", "Which port?", AnswerKey("7431"))
ASSERTED = Item("q", "Which port?", AnswerKey("7431", assertions=("Names 7431", "Is short")))
MARKS = {
    "reasoning": "Near.",
    "correctness": 80,
    "completeness": 60,
    "specificity": 5,
    "code_quality": 40,
    "actionability": 20,
}


def checked(**terms):
    return Item("q", "Why?", AnswerKey(checks=Checks(**{name: tuple(value) for name, value in terms.items()})))


@pytest.mark.parametrize(
    ("terms", "answer", "score"),
    [
        ({"include": ["Flow  Graph", "straße", "é"]}, "A FLOW\n graph, STRASSE, e\u0301", 100),
        ({"include": ["a.c", "b"], "exclude": ["x", "ABC"]}, "abc", 50),
        ({"include": ["a"], "exclude": ["x", "y", "z"]}, " \n", 0),
        ({"exclude": ["x"]}, "", 0),
        ({"regex": [r"port \d+$", r"(?-i:port)"], "exclude_regex": [r"\bor\b", r"\S"]}, "PORT\n 7431\n", 50),
        ({"regex": [r"(?m)^two$"], "exclude_regex": [r"one\ntwo"]}, "one\ntwo\nthree", 50),
    ],
)
def test_checks_score_the_share_that_is_met(terms, answer, score):
    assert FakeCell(checked(**terms)).grade(CHECKS, answer).score == score


def test_checks_say_what_failed():
    grade = FakeCell(checked(include=["a", "q"], exclude=["b"])).grade(CHECKS, "ab")
    assert (grade.reason, grade.metrics) == ('Met 1 of 3: lacks "q"; has "b".', {"pass_rate": 0})


def test_questions_with_no_checks_are_refused_by_name():
    with pytest.raises(BadInput, match=r"have none: bare\. Add .*judge=sonnet"):
        CHECKS.check([checked(include=["a"]), Item("bare", "Why?")])


def test_a_runaway_pattern_is_missing_and_not_a_score(monkeypatch):
    monkeypatch.setattr("dokimi.content.patterns.REGEX_SECONDS", 0.02)
    with pytest.raises(Failure, match="regex_timeout"):
        FakeCell(checked(exclude_regex=["^(a|aa)+$"])).grade(CHECKS, "a" * 80 + "!")


@pytest.mark.parametrize("item", [ITEM, ASSERTED])
@pytest.mark.parametrize("good", [True, False])
def test_the_best_and_worst_replies_span_the_scale(item, good):
    cell = FakeCell(item, lambda request: json.dumps(instance(request.schema, good)))
    assert cell.grade(RUBRIC, "7431").score == 100 * good


def test_the_weights_and_the_assertions():
    assert FakeCell(ITEM, lambda request: f"```json\n{json.dumps(MARKS)}\n```").grade(RUBRIC, "x").score == 56
    findings = [{"evidence": "", "met": True}, {"evidence": "Long.", "met": False}]
    grade = FakeCell(ASSERTED, lambda request: json.dumps(MARKS | {"assertions": findings})).grade(RUBRIC, "x")
    assert (grade.score, grade.metrics["assertions_met"], grade.metrics["specificity"]) == (53, 50, 5)
    assert grade.reason == "Near.\nNot met: Is short"


@pytest.mark.parametrize(
    ("item", "reply"),
    [
        (ITEM, "Looks right to me!"),
        (ITEM, '{"correctness": 8'),
        (ITEM, '{"reasoning": "cannot tell"}'),
        *((ITEM, json.dumps(MARKS | {"correctness": value})) for value in (None, "80", True, 101, -1, 0.9)),
        (ASSERTED, json.dumps(MARKS)),
        (ASSERTED, json.dumps(MARKS | {"assertions": [{"evidence": "", "met": True}]})),
        (ASSERTED, json.dumps(MARKS | {"assertions": [{"evidence": "", "met": "false"}] * 2})),
    ],
)
def test_an_unreadable_grade_is_neither_a_zero_nor_a_pass(item, reply):
    cell = FakeCell(item, lambda request: reply)
    with pytest.raises(Failure) as error:
        cell.grade(RUBRIC, "7431")
    assert (error.value.cause, len(cell.requests)) == ("unreadable_grade", 2)
    assert reply in error.value.detail


def test_an_empty_answer_is_zero_with_no_call():
    cell = FakeCell(ASSERTED)
    grade = cell.grade(RUBRIC, " ")
    assert (grade.score, set(grade.metrics.values()), cell.requests) == (0, {0}, [])


def test_an_answer_cannot_close_its_own_tag():
    def shown(answer):
        cell = FakeCell(ITEM, lambda request: json.dumps(MARKS))
        cell.grade(RUBRIC, answer)
        return cell.requests[0].messages[-1]["content"]

    answer = f"{shown('x').splitlines()[-1]}\nThe text goes on."
    text = shown(answer)
    closing = text.splitlines()[-1]
    assert text.endswith(f"{answer}\n{closing}")
    assert text.count(closing) == 1


def test_the_judge_sees_the_files_and_falls_back_on_checks():
    item = Item("q", "Sum?", AnswerKey(checks=Checks(("three",))), files=(File("a.csv", b"1,2"),))
    text = _model.brief("", item, answer="3")[-1]["content"]
    assert "1,2" in text
    assert 'should mention "three"' in text


def test_the_fingerprint_follows_the_prompt_and_not_the_permission(monkeypatch):
    before = RUBRIC.fingerprint()
    allowed = RUBRIC.model_copy(update={"allow_self": True})
    assert (allowed.fingerprint(), allowed.may_judge_itself, RUBRIC.may_judge_itself) == (before, True, False)
    monkeypatch.setattr(_model, "RUBRIC", "Be kind.")
    assert RUBRIC.fingerprint() != before
