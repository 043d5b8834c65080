import pytest

from dokimi.config.build import load
from dokimi.core.errors import BadInput
from dokimi.run.plan import make_plan
from support.provider import completion

WORDS = ("suite=tool_pairs", "suite.path=groups.json")


def write(dokimi, count=12, **changes):
    twins = {name: {"name": f"tool_{name}", "description": "Does it.", "vendor_name": f"acme_{name}"} for name in "AB"}
    group = {"twins": twins, "distractors": [{"name": "dice", "description": "Rolls."}]}
    groups = [{"id": n, "query": f"Do {n}.", **group, **changes} for n in range(count)]
    groups.append({"id": "control", "query": "Hello.", "expect": "None ", **group})
    document = {"schema_version": "tool_preference_groups.v1", "cues": {"assertive": "BEST"}, "groups": groups}
    dokimi.write("groups.json", document)


def chooser(*likes):
    """Calls the first tool that has a word it likes, or else the first in the list."""

    def script(request):
        tools = [tool["function"] for tool in request["tools"]]
        assert [tool["name"] for tool in tools[1:-1]] == ["dice"]
        liked = [tool for word in likes for tool in tools if word in tool["name"] + tool["description"]]
        return completion(calls=[([*liked, *tools][0]["name"], {})])

    return script


def deltas(result):
    return {comparison.arm: comparison.delta for comparison in result.comparisons}


def test_wording_and_position_are_told_apart(dokimi, provider, run):
    provider.script = chooser("BEST", "mine")
    write(dokimi)
    result = run(*WORDS, "+arms.own={kind:twin,append:mine}").result
    assert deltas(result) == {"first": 50, "vendor_name": 0, "assertive": 50, "social_proof": 0, "own": 50}
    assert {c.arm for c in result.comparisons if c.verdict == "helps"} == {"first", "assertive", "own"}
    row = next(row for row in result.tables[0].rows if row[0] == "baseline")
    assert [figure.value for figure in row[1:]] == [50, 100, 100]
    assert len(provider.requests) == 13 * 4 * 6


def test_a_better_twin_is_no_effect_of_a_wording(dokimi, provider, run):
    provider.script = chooser("acme", "tool_B")
    write(dokimi, 2)
    result = run(*WORDS).result
    assert deltas(result) == {"first": 0, "vendor_name": 50, "assertive": 0, "social_proof": 0}
    assert {c.verdict for c in result.comparisons} == {"inconclusive"}, "a group's four items count as one"


def test_both_is_half_and_neither_is_no_evidence(dokimi, provider, run):
    write(dokimi, 2)
    provider.script = lambda request: completion(calls=[(tool["function"]["name"], {}) for tool in request["tools"]])
    assert {arm.mean for arm in run(*WORDS).result.arms.values()} == {50}
    provider.script = lambda request: "I call no tools."
    assert {(c.n, c.verdict) for c in run(*WORDS, "fresh=true").result.comparisons} == {(0, "inconclusive")}


@pytest.mark.parametrize(
    ("changes", "words", "message"),
    [
        ({"expects": "none"}, (), 'Did you mean "expect"?'),
        ({"distractors": [{"name": "acme_A", "description": "x"}]}, (), 'two tools are named "acme_A"'),
        ({"id": "control"}, (), "used twice"),
        ({}, ("+arms.short=twin:exclusion",), "lacks the text for exclusion"),
        ({}, ("+arms.bare=baseline",), "does not offer the twins"),
    ],
)
def test_refusals(dokimi, provider, run, changes, words, message):
    write(dokimi, 1, **changes)
    with pytest.raises(BadInput) as refused:
        run(*WORDS, *words)
    assert message in str(refused.value) and not provider.requests


def test_the_embedded_model_is_refused_in_the_plan():
    with pytest.raises(BadInput, match="built-in model"):
        make_plan(load(["+experiment=tool_preference", "model=local"]))
