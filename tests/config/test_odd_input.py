"""Overrides and manifests as users really type them."""

import shutil

import pytest

from dokimi.config.build import load
from dokimi.config.compose import Invocation, parse_overrides
from dokimi.core.errors import BadInput
from dokimi.run.plan import make_plan
from support import world

BASE = ["suite.path=questions.json", "model=endpoint", "model.name=m", "model.base_url=http://127.0.0.1:1/v1"]


@pytest.fixture(autouse=True)
def here(dokimi, monkeypatch):
    world.write(dokimi)
    monkeypatch.chdir(dokimi.folder)
    monkeypatch.setenv("HOME", str(dokimi.folder))
    return dokimi


@pytest.mark.parametrize("name", ["a,b", "naïve-技能", "x (1)", "a=b", "[x]", "it's", "c++"])
def test_a_path_needs_no_second_quotes(here, name):
    shutil.copytree("kiwi", name)
    shutil.copy("questions.json", f"{name}.json")
    experiment = load([*BASE, f"suite.path={name}.json", f"+arms.s=skill:{name}", "out=~/é"])
    paths = experiment.suite.path, experiment.arms["s"].path, experiment.out
    assert paths == (here.folder / f"{name}.json", here.folder / name, here.folder / "é")


def test_other_commas_still_make_a_sweep():
    (override,) = parse_overrides(Invocation.parse(["name=é,b"]).overrides)
    assert list(override.sweep_string_iterator()) == ["'é'", "'b'"]


def test_a_number_stands_as_it_was_typed_where_text_is_wanted(here):
    experiment = load([*BASE, "model.name=3.10", "out=2024", "+arms.1=skill:kiwi", "against=1", "trials=2"])
    assert (experiment.model.name, experiment.against, experiment.trials) == ("3.10", "1", 2)
    assert experiment.out == here.folder / "2024"


def test_keys_alone_choose_the_harness_and_the_judge():
    experiment = load([*BASE, "judge.model=sonnet", "harness.max_turns=3", "out=7"])
    assert (experiment.judge.kind, experiment.harness.kind, experiment.harness.max_turns) == ("rubric", "agent", 3)
    assert "sonnet" in experiment.judge.model.label
    assert load([*BASE, "harness.command='sh fix.sh'"]).harness.kind == "command"


@pytest.mark.parametrize(
    ("word", "said"),
    [
        ("out=", "a path is needed"),
        ("reuse.max_age=-1", "not a duration"),
        ("budget=5", "Its keys: usd, calls"),
        ("arms=[placebo]", "Give each entry a name"),
        ("model.threads=2", "choose local"),
        ("judge.modle=sonnet", 'no key "modle"'),
        ("suite.path=~nobody-at-all/q.json", "does not exist"),
        ("kiwi", "dokimi init kiwi"),
    ],
)
def test_a_bad_word_gets_its_fix(word, said):
    with pytest.raises(BadInput, match=said):
        load([*BASE, word])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("arms:\n  baseline:\n  s: skill:kiwi", "arms.baseline: this arm has no value"),
        ("arms: {1.1: placebo, 1.10: placebo}", "Put it in quotes"),
        ("defaults: 5", "defaults"),
        ("defaults: [{model: haiku}]", "override /model: haiku"),
    ],
)
def test_a_bad_manifest_gets_its_fix(here, text, said):
    with pytest.raises(BadInput, match=f"m.yaml.*{said}"):
        load([here.write("m.yaml", text), *BASE])


def test_any_age_can_be_asked_for():
    assert load([*BASE, "reuse.max_age=1e20"]).reuse.max_age.days > 36_500


def test_no_answer_key_reaches_a_skill_from_its_own_folder(here):
    words = [*BASE, "+arms.s=skill:kiwi", "out=kiwi", "store=kiwi/cache.db"]
    before = make_plan(load(words)).arms["s"].key
    shutil.copy("questions.json", "kiwi/copy.json")
    for name in ("cells.jsonl", "report.html", "cache.db", "cache.db-wal"):
        here.write(f"kiwi/{name}", f"the answers, in {name}")
    assert make_plan(load(words)).arms["s"].key == before


def test_an_exponent_is_a_number_in_a_manifest_and_text_in_content(here):
    here.write("q.yaml", "- {question: How small?, checks: {must_include: [1e-6]}}")
    here.write("m.yaml", "stats: {alpha: 1e-3}\nbudget: {usd: 2.5E1}\nname: '1e3'\nsuite: {path: q.yaml}")
    experiment = load(["m.yaml"])
    assert (experiment.stats.alpha, experiment.budget.usd, experiment.name) == (0.001, 25, "1e3")
    assert "1e-6" in repr(experiment.suite.items()[0].key)
