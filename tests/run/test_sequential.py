"""`stop=sequential` and the plan's power, through the command."""

import json
import random
from collections import Counter

import pytest

from dokimi.report.folder import read_run
from dokimi.run.analysis import recompute
from support import world
from support.provider import refusal, text_of


@pytest.fixture
def words(dokimi, provider):
    return [*world.write(dokimi, 200), *provider.model(), "stop=sequential"]


def edit(dokimi, change):
    rows = json.loads((dokimi.folder / "questions.json").read_text())["questions"]
    dokimi.write("questions.json", {"questions": [row | change(n) for n, row in enumerate(rows)]})


def test_a_stop_saves_calls_and_is_the_same_whatever_the_store_holds(dokimi, provider, words):
    edit(dokimi, lambda n: {"category": "odd" if n % 2 else "even"})
    key = ["model.key_env=MODEL_KEY"]
    first = dokimi.run(*words, *key, env={"MODEL_KEY": "dummy"})
    result, looks = first.result, first.result["looks"]
    assert (result["comparisons"][0]["verdict"], result["stopped"]) == ("helps", None)
    assert len(provider.requests) == len(first.cells) == 2 * result["items"] == 2 * looks["sizes"][looks["taken"] - 1]
    assert looks["calls_saved"] == looks["cells_skipped"] == 400 - len(first.cells) >= 240
    assert all(arm["missing"] == 0 for arm in result["arms"].values())
    assert "tends to overstate" in first.text and "0 of 400 cells done" in first.text

    run = read_run(first.out)
    blank = [c.model_copy(update={"delta": None, "verdict": None}) for c in run.result.comparisons]
    assert recompute(run.records, run.result.model_copy(update={"comparisons": blank, "families": {}})) == run.result
    assert len(run.result.families["Breakdowns"]) == 2

    again = dokimi.run(*words, *key).result
    assert (again["calls"], again["looks"], again["comparisons"]) == (0, looks, result["comparisons"])
    assert dokimi.run(*words, *key, "stop=all", env={"MODEL_KEY": "dummy"}).result["calls"] == looks["calls_saved"]
    assert dokimi.run(*words, *key).result["comparisons"] == result["comparisons"]


def test_clusters_stay_whole(dokimi, words):
    edit(dokimi, lambda n: {"cluster": f"page {n // 2}"})
    run = dokimi.run(*words, "trials=2")
    assert run.result["looks"]["sizes"][-1] == 100 and run.result["looks"]["cells_skipped"]
    assert set(Counter(cell["cluster"] for cell in run.cells).values()) == {8}


def test_a_spent_budget_is_no_planned_stop(dokimi, words):
    result = dokimi.run(*words, "budget.calls=30", status=3).result
    assert (result["comparisons"][0]["verdict"], result["looks"]["cells_skipped"]) == ("incomplete", 0)
    assert sum(arm["missing"] for arm in result["arms"].values()) == 370


def test_a_look_with_too_much_missing_does_not_stop(dokimi, provider, words):
    def script(request):
        lost = world.MARK in text_of(request) and world.asked(request) % 3 == 0
        return refusal(400, "bad_request") if lost else world.script(request)

    provider.script = script
    result = dokimi.run(*words, status=3).result
    assert (result["comparisons"][0]["verdict"], result["items"]) == ("incomplete", 200)


def test_the_plan_takes_its_spread_from_the_store(dokimi, provider, words):
    assert "is assumed, for pass/fail" in dokimi("plan", *words).text
    dokimi.run(*words, "stop=all")
    text = dokimi("plan", *words, "fresh=true", "power.effect=20").text
    assert "50.1, is measured on 200 stored pairs" in text
    assert "To detect 20 points" in text and " 65 1 130 " in text
    dokimi.write("kiwi/notes.md", "An edit.")
    assert "from baseline's own spread on 200 stored items" in dokimi("plan", *words).text


def test_the_plan_of_a_large_suite_counts_whole_clusters(dokimi, provider):
    words = [*world.write(dokimi, 600), *provider.model(), "trials=20"]
    edit(dokimi, lambda n: {"cluster": f"page {n // 4}"})
    assert f"per item, {45 * (4 / 2 + 1 / 40) ** 0.5:.1f}, is assumed" in dokimi("plan", *words).text


def test_the_shipped_a_a_manifest_shows_the_noise(dokimi, provider, words):
    coin = random.Random(0)
    provider.script = lambda request: world.port(world.asked(request)) if coin.random() < 0.5 else "No idea."
    run = dokimi.run("+experiment=aa", "suite.path=questions.json", *provider.model(), "concurrency=1")
    (comparison,) = run.result["comparisons"]
    assert comparison["verdict"] == "inconclusive" and comparison["wins"] + comparison["losses"] > 70
