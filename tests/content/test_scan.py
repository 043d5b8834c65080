import json

import pytest

from dokimi.cli.main import dispatch
from dokimi.content.explore import Reference, read_explore_task
from dokimi.content.scan import Scan
from dokimi.core.errors import BadInput

TASKS = "evaluation/harbor/tasks"
SET = {"evals": [{"id": 1, "prompt": "Which port?", "expected_output": "7431"}]}


def skill(dokimi, folder):
    dokimi.write(f"{folder}/SKILL.md", "---\ndescription: Use for ports.\n---\nThe port is 7431.\n")


def task(dokimi, folder, toml=""):
    dokimi.write(f"{folder}/task.toml", toml)
    dokimi.write(f"{folder}/instruction.md", "Fix it.")
    dokimi.write(f"{folder}/environment/Dockerfile", "FROM python:3.12-slim\n")
    dokimi.write(f"{folder}/tests/test.sh", "echo 1 > /logs/verifier/reward.txt\n")


def statuses(dokimi, kind, tasks=None):
    return {entry.name: entry.status for entry in Scan(dokimi.folder, tasks).entries([kind])}


def test_a_plain_walk_finds_every_kind_and_no_fixture(dokimi):
    skill(dokimi, "skills/kiwi")
    skill(dokimi, "skills/.curated/lime")
    dokimi.write("skills/kiwi/evals/evals.json", SET)
    dokimi.write("skills/kiwi/evals/trigger_eval_set.json", [{"query": "Which port?", "should_trigger": True}])
    dokimi.write("skills/kiwi/evals/input.csv", "a,b\n1,2\n")
    dokimi.write("skills/kiwi/assets/questions.json", {"schema_version": "1", "questions": []})
    dokimi.write("skills/.curated/lime/evals/evals.json", [])
    dokimi.write("questions/demo_golden.csv", "question\nWhich port?\n")
    dokimi.write("explore_tasks/a.yaml", "id: where\nquery: Where?\nreferences: [{path: a.c}]\n")
    dokimi.write("agent_profiles/expert.md", "You are an expert.")
    task(dokimi, "tasks/fix")
    for fixture in ("tasks/fix/environment/skills/x", "skills/kiwi/evals/files/x", "node_modules/x"):
        skill(dokimi, fixture)
    done = dokimi("scan", ".", "--json")
    entries = json.loads(done.stdout)
    assert done.status == 0
    assert all(list(entry) == ["kind", "name", "status", "detail"] for entry in entries)
    assert {(entry["kind"], entry["name"], entry["status"]) for entry in entries} == {
        ("skill", "kiwi", "ok"),
        ("skill", "lime", "ok"),
        ("questions", "skills/kiwi/evals/evals.json", "ok"),
        ("questions", "skills/kiwi/evals/input.csv", "skipped"),
        ("questions", "skills/.curated/lime/evals/evals.json", "skipped"),
        ("questions", "questions/demo_golden.csv", "ok"),
        ("triggers", "skills/kiwi/evals/trigger_eval_set.json", "ok"),
        ("task", "fix", "ok"),
        ("explore", "where", "ok"),
        ("profile", "expert", "ok"),
    }


@pytest.mark.parametrize(
    "manifest",
    [
        "skills:\n- {name: kiwi, catalog_path: skills\\kiwi}\n- {name: gone, catalog_path: skills/gone}\n"
        "- {name: out, catalog_path: ../out}\n",
        "\ufeff- name: kiwi\r\n  maintainer: me\r\n- Name: gone\r\n  status: planned\r\n- name: ../out\r\n",
    ],
)
def test_both_shapes_of_skills_yaml(dokimi, manifest):
    skill(dokimi, "skills/kiwi")
    skill(dokimi, "template")
    dokimi.write("skills.yaml", manifest)
    assert statuses(dokimi, "skill") == {"kiwi": "ok", "gone": "error", "skills.yaml": "error", "template": "skipped"}


def test_a_broken_manifest_hides_nothing(dokimi):
    skill(dokimi, "skills/kiwi")
    dokimi.write("skills.yaml", "skills: [")
    assert statuses(dokimi, "skill") == {"skills.yaml": "error", "kiwi": "ok"}


def test_only_a_task_that_is_declared_as_written_must_load(dokimi):
    rows = {
        "answer": ("implemented", "answer-quality", "ok"),
        "gpu": ("implemented", "hardware", "ok"),
        "later": ("planned", "executable", "skipped"),
        "draft": ("planned", "executable", "skipped"),
        "quiz": ("published", "answer-quality", "skipped"),
        "lost": ("implemented", "answer-quality", "error"),
        "broken": ("published", "executable", "error"),
    }
    tasks = [{"name": name, "status": status, "track": track} for name, (status, track, _) in rows.items()]
    suites = json.dumps([{"skill": "kiwi", "tasks": tasks}])
    dokimi.write("evaluation/harbor/suites.json", f'{{"$comment": "a", "$comment": "b", "suites": {suites}}}')
    for name, toml in {"answer": "", "gpu": "[environment]\ngpus = 1\n", "draft": "[", "broken": "["}.items():
        task(dokimi, f"{TASKS}/{name}", toml)
    assert statuses(dokimi, "task") == {name: row[2] for name, row in rows.items()}
    assert "GPU" in next(entry.detail for entry in Scan(dokimi.folder).entries() if entry.name == "gpu")


def test_a_chosen_folder_of_tasks(dokimi):
    task(dokimi, "mine/a")
    task(dokimi, "other/b")
    assert statuses(dokimi, "task", dokimi.folder / "mine") == {"a": "ok"}


def test_only_an_error_fails_and_a_missing_root_is_bad_input(dokimi, capsys):
    skill(dokimi, "kiwi")
    dokimi.write("demo_golden.json", "{")
    root = str(dokimi.folder)
    assert dispatch(["scan", root]) == 1
    assert "not valid JSON" in capsys.readouterr().out
    assert dispatch(["scan", root, "--kind", "skills"]) == 0
    for words in (["scan", f"{root}/no"], ["scan", root, "--tasks-root", "no"], ["coverage", f"{root}/no"]):
        with pytest.raises(BadInput, match="no such folder"):
            dispatch(words)


def test_an_exploration_task(dokimi):
    head = "id: a\nquery: Where?\nrepo_root: ../tree\nlevel: 2\nreferences:\n"
    rows = "- {path: src\\a.c, lines: [3, 9]}\n- {path: b.c, lines: [4]}\n- {path: c.c, lines: 5-6}\n- d.c\n"
    read = read_explore_task(dokimi.write("explore/a.yaml", head + rows))
    spans = {"src/a.c": (3, 9), "b.c": (4, 4), "c.c": (5, 6), "d.c": None}
    assert read.references == tuple(Reference(*each) for each in spans.items())
    assert (read.repo_root.resolve(), read.metadata) == (dokimi.folder / "tree", {"level": 2})
    for row in ("- {path: a.c, lines: [9, 3]}", "- {path: a.c, lines: [0]}", "- ../a.c", ""):
        with pytest.raises(BadInput, match="reference"):
            read_explore_task(dokimi.write("explore/a.yaml", head + row))


def coverage(capsys, *words):
    status = dispatch(["coverage", *map(str, words), "--json", "--check"])
    document = json.loads(capsys.readouterr().out)
    return status, {row["product"]: row["status"] for row in document["products"]}, document["problems"]


def test_coverage_follows_tags_aliases_and_skills(dokimi, capsys):
    dokimi.write("questions/onetbb_golden.json", SET)
    task(dokimi, "tasks/a", '[metadata]\ntags = ["TBB"]\n')
    skill(dokimi, "skills/uxl-onedal")
    dokimi.write("skills/uxl-onedal/evals/evals.json", SET)
    task(dokimi, "tasks/b", '[metadata]\nskill = "uxl-onednn"\n')
    status, rows, _ = coverage(capsys, dokimi.folder)
    expected = {"onetbb": "covered", "onedal": "questions-only", "onednn": "tasks-only", "onemkl": "none"}
    assert status == 0
    assert rows.items() >= expected.items()
    assert coverage(capsys, "--tasks-root", dokimi.folder / "tasks")[1]["onetbb"] == "unknown"


def test_the_check_holds_the_registries_to_their_claims(dokimi, capsys):
    dokimi.write("products.yaml", "products:\n  Demo: {coverage_status: covered}\n  lone:\n")
    dokimi.write("intents.yaml", "domains:\n  ports: {products: [demo, ghost]}\n")
    dokimi.write("demo_golden.json", SET)
    status, _, problems = coverage(capsys, dokimi.folder)
    assert status == 1
    assert all(word in text for word, text in zip(("has no task", "ghost", "lone"), problems, strict=True))
    task(dokimi, "tasks/a", '[metadata]\ntags = ["demo"]\n')
    dokimi.write("intents.yaml", "domains:\n  ports: {products: [demo, lone]}\n")
    assert coverage(capsys, dokimi.folder) == (0, {"demo": "covered", "lone": "none"}, [])
    dokimi.write("onetbb_golden.json", SET)
    assert coverage(capsys, dokimi.folder) == (0, {"demo": "covered", "lone": "none", "onetbb": "questions-only"}, [])
