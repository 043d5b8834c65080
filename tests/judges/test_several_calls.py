"""The panel, pairwise judging, RAGAS and the length-adjusted delta, from the command line to the result."""

import json
from importlib.util import find_spec

import pytest

from support import world
from support.judging import Judging, node, table
from support.provider import completion, text_of


def panel(provider, *names):
    return [*provider.model(), "judge=panel", f"judge.models=[{','.join(node(provider, name) for name in names)}]"]


def pairwise(provider, name="judge"):
    return [*provider.model(), "judge=pairwise", f"judge.model={node(provider, name)}"]


def cells(cli):
    return [json.loads(line) for line in (cli.folder / "run/cells.jsonl").read_text().splitlines()]


def test_a_panel_averages_members_that_all_see_the_reference(cli, provider):
    result = cli.run(*world.write(cli, 40), *panel(provider, "judge", "judge-strict"))
    assert result["comparisons"][0]["verdict"] == "helps"
    assert {cell["score"] for cell in cells(cli)} == {10, 60}
    assert result["arms"]["skill"]["metrics"]["agreement_rate"] == 1
    lenient, strict = table(result, "Panel")
    assert lenient["Mean vote"] - strict["Mean vote"] == pytest.approx(20)
    asked = [text_of(request) for request in provider.requests if "judge" in request["model"]]
    assert len(asked) == 160
    assert all("<reference-" in text and world.MARK not in text for text in asked)


def test_one_model_sits_in_three_roles(cli, provider):
    cli.run(*world.write(cli, 2), *panel(provider, "judge"))
    assert len({request["messages"][0]["content"] for request in provider.requests if request["model"] == "judge"}) == 3


def test_members_that_disagree_are_reported(cli, provider):
    warnings = " ".join(cli.run(*world.write(cli, 40), *panel(provider, "judge", "judge-contrary"))["warnings"])
    assert "split on 100%" in warnings
    assert "disagree on whether skill is better" in warnings


def test_a_failed_member_leaves_no_score_and_costs_no_vote(cli, provider):
    words = [*world.write(cli, 5), *panel(provider, "judge", "judge-strict")]
    provider.script.broken = {"judge-strict"}
    assert cli.run(*words, status=3)["arms"]["skill"]["causes"] == {"unreadable_grade": 5}
    provider.script.broken = set()
    result = cli.run(*words)
    assert (result["calls"], provider.counts()["judge"]) == (10, 10)
    assert result["arms"]["skill"]["judging"]["calls"] == 10
    assert cli.run(*words, *panel(provider, "judge", "judge-strict", "judge-wordy"))["calls"] == 10


def test_votes_of_a_model_that_has_changed_are_not_reused(cli, provider):
    script, words = provider.script, [*world.write(cli, 4), *panel(provider, "judge", "judge-strict")]
    cli.run(*words, "suite.limit=3")
    provider.script = lambda request: completion(script(request), model=request["model"].replace("strict", "new"))
    assert cli.run(*words)["receipt"]["served"]["judge"] == ["judge", "judge-new"]


def test_pairwise_gives_the_win_rate_despite_a_leaning_judge(cli, provider):
    words = [*world.write(cli, 40), *pairwise(provider, "judge-leaning"), "trials=2"]
    assert "judging judge-leaning 160 " in cli("plan", *words)
    result = cli.run(*words)
    known = {(c["item"], c["trial"], c["arm"]): "PORT" in c["attempt"]["text"] for c in cells(cli)}
    signs = [known[item, trial, "skill"] - known[item, trial, arm] for item, trial, arm in known if arm == "baseline"]
    (row,), (comparison,) = table(result, "Preferences"), result["comparisons"]
    assert (row["Wins"], row["Flips"], row["Losses"]) == (signs.count(1), signs.count(0), signs.count(-1))
    assert (comparison["verdict"], comparison["delta"]) == ("helps", pytest.approx(50 * sum(signs) / 80))
    assert provider.counts()["judge-leaning"] == 160


def test_a_judge_that_always_picks_the_first_shows_neither_an_effect_nor_its_absence(cli, provider):
    words = [*world.write(cli, 40), "stats.margin=15"]
    result = cli.run(*words, *pairwise(provider, "judge-first"))
    assert (result["comparisons"][0]["delta"], result["comparisons"][0]["verdict"]) == (0, "inconclusive")
    assert table(result, "Preferences")[0]["Flip rate, %"] == 100
    assert any("changed its mind" in warning for warning in result["warnings"])
    assert "could hide a loss" in cli(*words, *pairwise(provider, "judge-first"), "gate=no_regression", status=1)
    assert cli.run(*words, *pairwise(provider, "judge-gullible"))["comparisons"][0]["verdict"] == "no_effect"


def test_pairwise_compares_only_against_the_control(cli, provider):
    words = [*world.write(cli, 20), *pairwise(provider), "+arms.placebo=placebo"]
    assert "cannot compare skill with placebo. Set against=placebo" in cli(*words, status=2)
    assert not provider.requests
    assert {c["against"] for c in cli.run(*words, "against=placebo")["comparisons"]} == {"placebo"}
    assert "there is one arm" in cli("suite.path=questions.json", *pairwise(provider), status=2)


@pytest.mark.parametrize(("given", "judge", "true"), [(0.3, "judge-wordy", 0), (0.8, "judge", 25)])
def test_the_adjusted_delta_leaves_out_a_taste_for_length_and_keeps_a_real_lift(cli, provider, given, judge, true):
    provider.script = Judging(0.3, given, wordy=True)
    result = cli.run(*world.write(cli, 200), *provider.model(), *provider.judge(judge))
    (row,) = table(result, "Length")
    assert result["comparisons"][0]["verdict"] == "helps"
    assert row["Delta"]["value"] == result["comparisons"][0]["delta"]
    low, high = row["At equal length"]["ci"]
    assert low < true < high < low + 20


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["judge=local"], "is too small to judge answers"),
        (["judge=panel", "judge.models=[sonnet,local]"], "is too small to judge answers"),
        (["judge=panel", "judge.models=[sonnet,sonnet]"], "listed twice"),
        (["judge=panel", "judge.models=[sonnet]", "judge.roles=[doc_reveiwer]"], 'Did you mean "doc_reviewer"'),
        (["judge=panel", "judge.models=[sonnet,gpt]", "model=gpt"], "would grade its own answers"),
        (["judge=pairwise"], "judge.model: this needs a value"),
    ],
)
def test_a_judge_that_cannot_work_is_refused(cli, words, message):
    assert message in cli("plan", *world.write(cli), *words, status=2)


@pytest.mark.skipif(bool(find_spec("ragas")), reason="RAGAS is installed")
def test_ragas_says_how_to_install_it(cli):
    assert "[ragas]" in cli("plan", *world.write(cli), "judge=ragas", "judge.model=sonnet", status=2)


def ragas_reply(request):
    """Each text is one claim, and a claim holds where the same port stands on both sides."""
    schema, asked = request["response_format"]["json_schema"]["schema"], text_of(request)[-400:]
    assert all(part["additionalProperties"] is False for part in (schema, *schema.get("$defs", {}).values()))
    holds = asked.count("PORT-") == 2
    if "claims" in schema["properties"]:
        return json.dumps({"claims": ["PORT-1" if "PORT-" in asked else "some port"]})
    if "rating" in schema["properties"]:
        return json.dumps({"rating": 4 * holds})
    return json.dumps({"statements": [{"statement": "It", "reason": "Compared.", "verdict": int(holds)}]})


@pytest.mark.skipif(not find_spec("ragas"), reason="needs the ragas extra")
def test_ragas_stands_beside_the_score_within_the_budget(cli, provider):
    script = provider.script
    provider.script = lambda request: (ragas_reply if request["model"] == "checker" else script)(request)
    words = [*world.write(cli, 10), *provider.model(), "judge=ragas", "judge.primary=checks"]
    words += [f"judge.model={node(provider, 'checker')}", "judge.metrics=[factual_correctness,answer_accuracy]"]
    assert cli.run(*words, "budget.calls=45", status=3)["calls"] == len(provider.requests) <= 45
    result = cli.run(*words)
    assert provider.counts()["checker"] == 20 * 6
    assert [row["RAGAS delta"]["value"] for row in table(result, "RAGAS")] == [result["comparisons"][0]["delta"]] * 2

    provider.script = lambda request: "No." if request["model"] == "checker" else script(request)
    result = cli.run(*words, "fresh=true")
    assert result["arms"]["skill"]["scored"] == 10
    assert any("RAGAS gave no factual_correctness for 20" in warning for warning in result["warnings"])
