"""Products, subject descriptors and the warnings before spending."""

import json

import pytest

from dokimi.cli.main import dispatch
from dokimi.config.build import load, resolve
from dokimi.config.compose import Invocation
from dokimi.config.sources import SHIPPED
from dokimi.core.errors import BadInput
from dokimi.run.plan import make_plan
from support import world

MODEL = ["model=endpoint", "model.name=m", "model.base_url=http://127.0.0.1:9/v1"]
SUBJECT = '[subject]\nid = "kiwi"\nkind = "skill"\nref = "kiwi"\n[suite]\n'
TWO_SETS = 'products = ["b", "a"]\nquestions = ["a_golden.json", "b_golden.json"]\n'
CELLS = """
[[matrix.cells]]
id = "small"
provider = "anthropic"
model = "one"
harness = "arms-runner"
[[matrix.cells]]
id = "short"
provider = "openai"
model = "two"
plugins = "plugin:caveman"
"""


@pytest.fixture
def words(dokimi, monkeypatch):
    monkeypatch.chdir(dokimi.folder)
    words = world.write(dokimi)
    for key in "ab":
        dokimi.write(f"{key}_golden.json", (dokimi.folder / "questions.json").read_text())
    return [*words, *MODEL]


def warnings(words):
    return " ".join(make_plan(load(words)).warnings)


def ask(dokimi, question="Which port?", answer="unknown to all", count=1, **more):
    row = {"expected_answer": answer, "checks": {"must_include": ["x"]}, **more}
    dokimi.write("questions.json", [{"id": n, "question": f"{question} ({n})", **row} for n in range(count)])


def test_a_prompt_that_names_the_skill_is_reported_before_any_call(dokimi, words, provider, capsys):
    ask(dokimi, "Use $kiwi and its three-pass audit to review this file.")
    assert dispatch(["plan", *words, f"model.base_url={provider.url}"]) == 0
    assert 'The skill "kiwi" is named in 0' in capsys.readouterr().out
    assert not provider.requests
    provider.script = lambda request: "x"
    done = dokimi.run(*words, f"model.base_url={provider.url}")
    assert 'The skill "kiwi" is named in 0' in " ".join(done.stderr.split())
    assert len({request["messages"][-1]["content"] for request in provider.requests}) == 1
    ask(dokimi, "Is a kiwi a bird?")
    assert "is named" not in warnings(words)


@pytest.mark.parametrize(
    ("answer", "held"), [("The port is  TEAL-92.", True), ("TEAL-92", True), ("TEAL-9", False), ("port", False)]
)
def test_a_reference_answer_in_the_artifact(dokimi, words, answer, held):
    ask(dokimi, answer=answer)
    dokimi.write("kiwi/evals/evals.json", answer)
    dokimi.write("kiwi/references/a.md", "Note: the port\nis `TEAL-92`, always.")
    for arm in ("skill:kiwi", "docs:kiwi/references"):
        assert ("appear verbatim" in warnings([*words, f"arms.skill={arm}"])) == held


@pytest.mark.parametrize(
    ("count", "more", "small"),
    [
        (5, ["trials=9"], True),
        (6, [], False),
        (6, ["+arms.again=skill:kiwi"], True),
        (7, ["+arms.again=skill:kiwi"], False),
        (9, ["suite.cluster_by=page"], True),
        (1, ["~arms.baseline"], False),
    ],
)
def test_a_suite_that_can_never_reach_significance(dokimi, words, count, more, small):
    ask(dokimi, count=count, page="one")
    assert ("too small" in warnings([*words, *more])) == small


def test_products_come_from_the_group_or_a_registry(dokimi, words):
    for file in (SHIPPED / "conf/product").glob("*.yaml"):
        assert load([*words, f"product={file.stem.upper()}"]).product.key == file.stem
    dokimi.write("c/products.yaml", "products:\n  A: {context7_id: org/a}\n  c: {}\n")
    dokimi.write("c/run.yaml", "registry: products.yaml\nproduct: a\nsuite: {path: ..}\n")
    experiment = load(["c/run.yaml"])
    assert (experiment.product.context7_id, experiment.suite.path.name) == ("org/a", "a_golden.json")
    with pytest.raises(BadInput, match=r"no c_golden\.json"):
        load(["c/run.yaml", "product=c"])
    with pytest.raises(BadInput, match=r"registry=products\.yaml"):
        load([*words, "product=a"])


def test_no_cell_product_or_task_of_a_descriptor_is_dropped(dokimi, words):
    for name in ("fix", "other"):
        for file in ("task.toml", "instruction.md", "tests/test.sh", "environment/Dockerfile"):
            dokimi.write(f"evaluation/harbor/tasks/{name}/{file}", "# FROM x\nFROM x" * (file != "task.toml"))
    dokimi.write("s.toml", SUBJECT + TWO_SETS + 'tasks = "fix"\n' + CELLS)
    runs = {run.name: run for run in map(resolve, Invocation.parse(["s.toml", "judge=checks"]).each_part())}
    assert list(runs) == [f"kiwi ({cell}-{suite})" for cell in ("small", "short") for suite in ("a", "b", "tasks")]
    short, tasks = runs["kiwi (short-b)"], runs["kiwi (small-tasks)"]
    assert (short.model.name, short.product.key, short.suite.path.name) == ("openai/two", "b", "b_golden.json")
    assert [arm.kind for arm in short.every_arm] == ["caveman"]
    assert ([item.id for item in tasks.suite.items()], tasks.judge) == (["fix"], None)
    with pytest.raises(BadInput, match="describes 6 runs"):
        load(["s.toml"])
    with pytest.raises(BadInput, match="every matrix cell"):
        load(["s.toml", "model=haiku"])


def test_a_descriptor_runs_each_part_and_checks_all_first(dokimi, words, provider):
    model = [*MODEL, f"model.base_url={provider.url}"]
    dokimi.write("s.toml", SUBJECT + TWO_SETS)
    done = dokimi.run("s.toml", *model)
    results = [json.loads(path.read_text()) for path in sorted(done.out.glob("*/result.json"))]
    assert [(each["name"], each["comparisons"][0]["verdict"]) for each in results] == [
        ("kiwi (a)", "helps"),
        ("kiwi (b)", "helps"),
    ]
    provider.requests.clear()
    dokimi.write("b_golden.json", "{")
    dokimi.run("s.toml", *model, "fresh=true", status=2)
    assert not provider.requests


def test_a_json_descriptor_of_a_bundle_from_another_folder(dokimi, words, monkeypatch, tmp_path_factory):
    dokimi.write("expert.md", "You are an expert.")
    members = [{"kind": "skill", "ref": ".\\kiwi"}, {"kind": "profile", "ref": "expert.md"}]
    subject = {"id": "both", "kind": "bundle", "members": members}
    path = dokimi.write("s.json", {"subject": subject, "suite": {"products": "oneTBB", "questions": "questions.json"}})
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    experiment = load([path])
    assert (experiment.arms["both"].label, experiment.product.name) == ("skill+profile", "oneTBB")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SUBJECT + TWO_SETS + 'baseline = "skill:kiwi"', "belongs at the top"),
        (SUBJECT + 'tasks = ["gone"]', "tasks_root="),
        (SUBJECT + 'tasks = ["kiwi"]', 'no task "kiwi"'),
        ('model = "${oc.env:KEY}"\n' + SUBJECT + 'questions = "questions.json"', "refused"),
    ],
)
def test_a_faulty_descriptor(dokimi, words, text, message):
    with pytest.raises(BadInput, match=message):
        load([dokimi.write("s.toml", text)])
