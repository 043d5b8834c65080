from datetime import timedelta

import pytest

from dokimi.config.build import load
from dokimi.core.errors import BadInput
from support import world

ENDPOINT = "{kind: endpoint, name: inline, base_url: 'http://127.0.0.1:1/v1', temperature: 0.5}"
MANIFEST = "suite: {path: ../questions.json}\narms: {skill: 'skill:../kiwi'}\n"


@pytest.fixture
def here(dokimi, monkeypatch):
    world.write(dokimi)
    monkeypatch.chdir(dokimi.folder)
    return dokimi


def refusal(*words):
    with pytest.raises(BadInput) as caught:
        load(words)
    return str(caught.value)


def test_paths_follow_their_origin(here, monkeypatch):
    manifest = here.write("evals/m.yaml", MANIFEST + "out: results")
    other = here.write("elsewhere/questions.json", "[]")
    monkeypatch.chdir(other.parent)
    experiment = load([manifest])
    assert experiment.suite.path == here.folder / "questions.json"
    assert experiment.arms["skill"].path == here.folder / "kiwi"
    assert (experiment.name, experiment.out) == ("m", here.folder / "evals/results")
    assert load([manifest, "suite.path=questions.json"]).suite.path == other


@pytest.mark.parametrize("chosen", [f"model: {ENDPOINT}", "model: opus", "defaults: [{override /model: opus}]"])
def test_a_group_on_the_command_line_replaces_the_whole_node(here, chosen):
    here.write("experiments/mine.yaml", MANIFEST + chosen)
    model = load(["+experiment=mine", "model=haiku"]).model
    assert "haiku" in model.label and model.temperature is None
    assert "haiku" not in load(["+experiment=mine"]).model.label


def test_a_key_can_be_set_below_a_preset_or_a_shorthand(here):
    here.write("experiments/mine.yaml", MANIFEST + "model: haiku\njudge: sonnet")
    here.write("v2/SKILL.md", "---\ndescription: Two.\n---\nTwo")
    words = ["model.max_tokens=77", "judge.model.max_tokens=99", "arms.skill.path=v2"]
    experiment = load(["+experiment=mine", *words])
    assert (experiment.model.max_tokens, experiment.judge.model.max_tokens) == (77, 99)
    assert "sonnet" in experiment.judge.model.label and experiment.arms["skill"].path.name == "v2"


def test_the_order_of_overrides_does_not_matter(here):
    words = ["judge.model.name=j", "judge.model.base_url=http://127.0.0.1:1", "model@judge.model=endpoint", "judge=llm"]
    assert load(["suite.path=questions.json", *words]).judge.model.label == "j"


def test_a_users_conf_adds_presets_but_does_not_replace_the_root(here):
    here.write("conf/config.yaml", "learning_rate: 0.1")
    here.write("conf/model/ours.yaml", ENDPOINT)
    here.write("conf/speed/quick.yaml", "# @package _global_\ntrials: 2")
    experiment = load(["suite.path=questions.json", "model=ours", "+speed=quick"])
    assert (experiment.model.label, experiment.trials) == ("inline", 2)


def test_a_manifest_can_extend_its_sibling_and_refer_to_keys(here):
    here.write("evals/base.yaml", MANIFEST + "trials: 2")
    manifest = here.write("evals/my test.yml", "defaults: [base, _self_]\nseed: ${trials}\ndescription: \\${x}")
    experiment = load([manifest, "trials=4", "reuse.max_age=12h"])
    assert (experiment.seed, experiment.description, experiment.name) == (4, "${x}", "my test")
    assert experiment.reuse.max_age == timedelta(hours=12)


def test_a_manifest_saved_on_windows_is_the_same(here):
    manifest = here.write("evals/m.yaml", b"\xef\xbb\xbf" + (MANIFEST + "trials: 3\n").replace("\n", "\r\n").encode())
    assert load([manifest]).trials == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("arms: {mine: {kind: skil}}", 'm.yaml: arms.mine.kind: no arm "skil". Did you mean "skill"? Choices: '),
        ("arms: {mine: 'skil:x'}", 'm.yaml: arms.mine: no arm "skil". Did you mean "skill"?'),
        ("trails: 3", 'm.yaml: trails: no key "trails". Did you mean "trials"?'),
        ("trials: many", "m.yaml: trials: this must be a whole number"),
        ("trials: 0", "m.yaml: trials: 0 is less than the minimum of 1"),
        ("budget: {dollars: 3}", 'm.yaml: budget.dollars: no key "dollars"'),
        ("model: hiaku", 'm.yaml: model: no model "hiaku". Did you mean "haiku"?'),
        ("model: endpoint", "m.yaml: model.name: this needs a value"),
        ("judge: llm", "m.yaml: judge.model: this needs a value"),
        ("arms: {a: 'skill:nowhere'}", "nowhere does not exist"),
        ("trials: 1\ntrials: 2", 'line 3: this is not valid YAML (the key "trials" is repeated)'),
        ("seed: ${nothing}", "m.yaml: seed: Interpolation key 'nothing' not found"),
        ("reuse: {max_age: soon}", 'reuse.max_age: "soon" is not a duration'),
    ],
)
def test_a_fault_names_the_file_the_place_and_the_fix(here, text, message):
    here.write("m.yaml", f"suite: {{path: questions.json}}\n{text}\n")
    assert message in refusal("m.yaml")


def test_a_fault_on_the_command_line_says_so(here):
    assert refusal("suite.path=questions.json", "trails=3").startswith('command line: trails: no key "trails"')
    assert 'no experiment "onetbb_skil". Did you mean "onetbb_skill"?' in refusal("+experiment=onetbb_skil")
    assert "there is no such manifest" in refusal("nothing.yaml")
    assert "Quote a value" in refusal("description=[a")
    assert "`dokimi plan -m`: no other verb sweeps" in refusal("model=haiku,opus")


@pytest.mark.parametrize(
    "text",
    [
        "model: {_target_: os.system}",
        "hydra: {callbacks: {x: {_target_: os.system}}}",
        "hydra: {job_logging: {handlers: {h: {class: os.system}}}}",
        "hydra: {job: {env_copy: [SECRET]}}",
        "description: ${oc.env:SECRET}",
        "name: env\ndescription: ${oc.${name}:SECRET}",
        "description: \\\\${oc.env:SECRET}",
        "defaults: [{override /model: '${oc.env:SECRET}'}]",
    ],
)
def test_a_manifest_runs_nothing_and_reads_no_secret(here, monkeypatch, text):
    monkeypatch.setenv("SECRET", "hunter2")
    here.write("m.yaml", f"suite: {{path: questions.json}}\n{text}\n")
    message = refusal("m.yaml")
    assert ("refused" in message or "may set only" in message) and "hunter2" not in message


def test_an_alias_bomb_is_refused(here):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    here.write("m.yaml", "\n".join(["a0: &a0 [x]", *levels]))
    assert "aliases expand" in refusal("m.yaml")
