import asyncio
import json

import pytest

from dokimi.content.triggers import Label, read_triggers
from dokimi.core.errors import BadInput, Failure
from dokimi.core.item import AnswerKey, Item
from dokimi.core.record import Attempt
from dokimi.judges.selection import Selection
from dokimi.suites.triggers import Triggers
from support.cell import FakeCell
from support.provider import completion

WORDS = ("suite=triggers", "suite.path=set.json", "+arms.catalog=skill-catalog:skills")


def obey(request):
    """Takes one step of the query in each turn: a skill to load, or `ls` for another tool."""
    steps = [word for word in request["messages"][0]["content"].split() if word.isalpha()]
    done = sum(message["role"] == "tool" for message in request["messages"])
    if done == len(steps):
        return "An answer."
    return completion(calls=[("ls", {}) if steps[done] == "ls" else ("load_skill", {"name": steps[done]})])


def figures(result):
    return {row[0]: getattr(row[1], "value", row[1]) for row in result.tables[0].rows}


def labelled(*pairs):
    return [{"id": n, "question": f"{text} #{n}", "expected_skill": skill} for n, (text, skill) in enumerate(pairs)]


def test_the_command_describes_one_catalog_with_no_baseline(dokimi, provider, catalog):
    provider.script = obey
    positives = [
        ("kiwi", "kiwi"),
        ("other", ["kiwi", "other"]),
        ("other", "kiwi"),
        ("", "kiwi"),
        ("other kiwi", "kiwi"),
    ]
    dokimi.write("set.json", labelled(*positives, ("", None), ("", "none"), ("", None), ("kiwi", None)))
    done = dokimi.run(*WORDS, *provider.model(), "trials=2")
    result = done.result
    assert (result["design"], list(result["arms"]), result["comparisons"]) == ("descriptive", ["catalog"], [])
    table, confusion = result["tables"][:2]
    found = dict(table["rows"])
    assert found.pop("Unknown cells") == 0
    assert {name: figure["value"] for name, figure in found.items()} == pytest.approx(
        {"Recall": 60, "Misroutes": 20, "False triggers": 25, "Precision": 50, "Multi-loads": 100 / 9}
    )
    # Clopper-Pearson for 3 of 5 queries is 14.7 to 94.7. For 6 of 10 cells it would be 26.2 to 87.8.
    assert found["Recall"]["ci"] == pytest.approx([14.7, 94.7], abs=3)
    counts = {(row[0], row[1]): row[2] for row in confusion["rows"]}
    assert (counts["kiwi", "other"], counts["kiwi", "kiwi + other"], counts["none", "none"]) == (2, 2, 6)
    assert "Recall" in done.text and "Confusion in catalog" in (done.out / "report.md").read_text()


@pytest.mark.parametrize("workers", [1, 8])
def test_a_load_counts_after_other_calls(dokimi, provider, catalog, run, workers):
    provider.script = obey
    dokimi.write("set.json", [{"query": f"ls other kiwi #{n}", "should_trigger": True} for n in range(8)])
    result = run(*WORDS, "suite.skill=kiwi", f"concurrency={workers}").result
    assert (result.arms["catalog"].mean, figures(result)["Recall"], figures(result)["Multi-loads"]) == (100, 100, 100)


def test_a_misspelt_name_loads_nothing(dokimi, provider, catalog, run):
    provider.script = obey
    dokimi.write("set.json", labelled(("kiwii", None), ("kiwii kiwi", "kiwi")))
    assert [record.grade.label for record in sorted(run(*WORDS).records, key=lambda r: r.item)] == ["quiet", "hit"]


def test_a_near_miss_of_one_skill_may_load_another(dokimi, provider, catalog, run):
    provider.script = obey
    queries = [{"query": "other #1", "should_trigger": False}, {"query": "#2", "should_trigger": True}]
    dokimi.write("skills/kiwi/evals/trigger_eval_set.json", queries)
    found = figures(run("suite=triggers", "suite.path=skills/kiwi", WORDS[2]).result)
    assert (found["False triggers"], found["Recall"], found["Precision"]) == (0, 0, "undefined")
    assert "should_trigger" not in json.dumps(provider.requests)


def test_timeouts_are_unknown_and_give_no_score(dokimi, provider, catalog, run, monkeypatch):
    async def hang(request):
        await asyncio.sleep(60)

    monkeypatch.setattr("dokimi.run.calls.LONGEST_WAIT", 0.01)
    provider.script = hang
    dokimi.write("set.json", labelled(("a", "kiwi"), ("b", "kiwi"), ("c", None), ("d", None)))
    result = run(*WORDS, "+model.timeout=0.05").result
    assert (result.arms["catalog"].mean, result.arms["catalog"].causes, result.exit_status) == (None, {"timeout": 4}, 3)
    assert set(figures(result).values()) == {None, 4}


@pytest.mark.parametrize("wanted", [True, False])
@pytest.mark.parametrize("outcome", ["timeout", "turn_limit", "overflow", "truncated", "empty", "error"])
def test_an_unfinished_attempt_counts_only_if_the_skill_had_loaded(outcome, wanted):
    def grade(*names):
        calls = [{"name": "load_skill", "arguments": {"name": name}} for name in names]
        cell = FakeCell(Item("q", "?", AnswerKey(extra={"label": {"wanted": wanted, "skills": ["kiwi"]}})))
        return asyncio.run(Selection().grade(Attempt("", outcome, extra={"tool_calls": calls}), cell))

    with pytest.raises(Failure, match=outcome):
        grade("other")
    assert grade("kiwi").label == ("hit" if wanted else "false_trigger")


def test_two_catalogs_get_a_paired_verdict(dokimi, provider, catalog, run):
    provider.script = lambda request: obey(request) if "Any port" in json.dumps(request["tools"]) else "An answer."
    catalog("new", kiwi="Any port.")
    dokimi.write("set.json", labelled(*[("kiwi", "kiwi")] * 12, *[("", None)] * 4))
    result = run(*WORDS[:2], "+arms.old=skill-catalog:skills", "+arms.new=skill-catalog:new").result
    (found,) = result.comparisons
    assert (result.design, found.arm, found.against, found.delta, found.verdict) == (
        "paired",
        "new",
        "old",
        75,
        "helps",
    )


@pytest.mark.parametrize(
    ("record", "words", "message"),
    [
        ({"expected_skill": "kiwy"}, WORDS, 'no skill "kiwy". Did you mean "kiwi"?'),
        ({"should_trigger": True}, WORDS, "which of 2 skills it means. Set suite.skill"),
        ({"should_trigger": "perhaps"}, WORDS, "neither true nor false"),
        ({"should_trigger": True, "expected_skill": None}, WORDS, "names no skill"),
        ({}, WORDS, "nothing says which skill should load"),
        ({"expected_skill": "kiwi"}, WORDS[:2], "Add +arms.catalog=skill-catalog:DIR"),
        ({"expected_skill": "kiwi"}, (*WORDS, "+arms.injected=skill:skills/kiwi"), "offers no skill"),
        ({"expected_skill": "kiwi"}, (*WORDS, "harness=chat"), "cannot run tools"),
        ({"expected_skill": "kiwi"}, (*WORDS, "judge=sonnet"), "graded by `selection` alone"),
    ],
)
def test_what_cannot_be_measured_is_refused_before_any_call(dokimi, provider, catalog, run, record, words, message):
    dokimi.write("set.json", [{"query": "Which port?", **record}])
    with pytest.raises(BadInput) as refused:
        run(*words)
    assert message in str(refused.value) and not provider.requests


def test_labels_in_every_form(dokimi):
    queries = [
        {"text": "a", "expected_skill": "kiwi", "acceptable_skills": ["other"]},
        {"text": "b", "kind": "out_of_scope"},
        {"text": "c", "expected_skill": "kiwi", "should_trigger": False},
        {"text": "d", "should_trigger": "FALSE"},
    ]
    found = read_triggers(dokimi.write("set.json", {"catalog_id": "c", "queries": queries}), "other").queries
    assert [query.label for query in found] == [
        Label(True, ("kiwi", "other")),
        Label(False),
        Label(False, ("kiwi",), alone=False),
        Label(False, ("other",), alone=False),
    ]


def test_input_files_past_the_limit_are_refused_before_they_are_read(tmp_path):
    names = [f"{number}.bin" for number in range(5)]
    for name in names:
        with (tmp_path / name).open("wb") as file:
            file.truncate(60 << 20)
    (tmp_path / "set.json").write_text(json.dumps([{"query": "Hi", "should_trigger": True, "files": names}]))
    with pytest.raises(BadInput, match="more than 256 MiB"):
        Triggers(path=tmp_path / "set.json").items()
