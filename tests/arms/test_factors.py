"""Combined arms, `every_arm`, and models and harnesses as arms."""

import pytest

from dokimi.core.errors import BadInput
from dokimi.run.analysis import recompute
from support import world
from support.provider import text_of

SQUARE = ["+arms.a=skill:kiwi", "+arms.b=profile:ops.md", "+arms.both=profile:ops.md+skill:kiwi"]


@pytest.fixture(autouse=True)
def content(plan, dokimi):
    dokimi.write("ops.md", "You run servers.")
    world.write(dokimi, 20)


def knowing(rule):
    """A model that is right where `rule(number, has the skill, has the profile)`."""

    def script(request):
        number, text = world.asked(request), text_of(request)
        return world.port(number) if rule(number, world.MARK in text, "run servers" in text) else "Unknown."

    return script


@pytest.mark.parametrize(
    ("rule", "delta"),
    [
        (lambda n, a, b: a and b, 100),
        (lambda n, a, b: a or b, -100),
        (lambda n, a, b: a if n % 2 else b, 0),
    ],
)
def test_the_interaction_is_what_the_parts_do_not_explain(run, provider, rule, delta):
    provider.script = knowing(rule)
    finished = run(*SQUARE)
    (row,) = finished.result.families["interactions"]
    assert (row.arm, row.parts, row.against, row.n, row.delta) == ("both", ("a", "b"), "baseline", 20, delta)
    assert row.p_adjusted == row.p and len(finished.result.comparisons) == 3
    blank = finished.result.model_copy(update={"families": {"interactions": [row.model_copy(update={"delta": 1})]}})
    assert recompute(finished.records, blank).families["interactions"] == [row]


def test_an_interaction_needs_all_four_arms_whichever_is_the_control(run):
    assert not run(SQUARE[0], SQUARE[2], "+arms.c=caveman").result.families
    assert run(*SQUARE, "against=a").result.families["interactions"][0].against == "baseline"


def test_the_reports_word_an_interaction_and_name_both_models(dokimi, provider):
    provider.script = lambda request: knowing(lambda n, a, b: a or request["model"] == "big")(request)
    arms = ["+arms.a=skill:kiwi", "+arms.b=model:big", "+arms.both=model:big+skill:kiwi"]
    finished = dokimi.run("suite.path=questions.json", *provider.model(), *arms)
    assert provider.counts() == {"subject": 40, "big": 40}
    assert [c["against_model"] for c in finished.result["comparisons"]] == [None, "subject", "subject"]
    for text in (finished.text, *((finished.out / f"report.{kind}").read_text() for kind in ("md", "html"))):
        assert "b (on big) scores higher than baseline (on subject)." in text and "below the sum" in text


def test_every_arm_reaches_the_baseline_too(run, provider):
    finished = run("+arms.a=skill:kiwi", "every_arm=['plugin:caveman:ultra','truncate:7']")
    assert all("fewest words" in text_of(request) for request in provider.requests)
    assert {record.attempt.text for record in finished.records} == {"It uses"}
    assert run("+arms.a=skill:kiwi", "every_arm=['caveman:ultra','truncate:70']").result.arms["a"].mean == 80


def test_a_model_or_a_harness_is_a_preset_or_a_node(plan):
    arms = plan("+arms.m=model:opus", "+arms.h={kind:harness,harness:{kind:agent,max_turns:3}}").arms
    assert "opus" in arms["m"].subject and arms["h"].context.harness.max_turns == 3
    assert arms["baseline"].context.harness.kind == "chat"
    assert list(plan("arms=placebo", "+arms.a=skill:kiwi").pairs)[-1] == ("a", "placebo")
    assert plan("arms=context7", "product=onetbb").arms["docs"].context.harness.kind == "agent"
    with pytest.raises(BadInput, match="its own answers"):
        plan("+arms.m=model:opus", "judge=opus")
