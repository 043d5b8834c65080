import asyncio

import pytest

from dokimi.config.build import load
from dokimi.content.tree import Tree
from dokimi.core.errors import BadInput
from dokimi.judges.citations import read_citations
from dokimi.run.plan import make_plan
from dokimi.suites import _tree_tools
from support.provider import completion

EXPLORE = ("suite=explore", "suite.path=repo/tasks", "suite.repo_root=repo")
TASK = "id: kiwi\nquery: Where is line five?\nreferences: [{path: src/a.py, lines: [3, 6]}]\n"


@pytest.fixture(autouse=True)
def repo(dokimi):
    dokimi.write("repo/src/a.py", "".join(f"line {n}\n" for n in range(1, 11)))
    dokimi.write("repo/src/my file.py", "x\n")
    dokimi.write("repo/Makefile", "all:\n")
    dokimi.write("repo/tasks/kiwi.yaml", TASK)
    return dokimi.folder / "repo"


def call(repo, name, **arguments):
    tools = {tool.name: tool for tool in _tree_tools.tree_tools(Tree(repo))}
    return asyncio.run(tools[name].run(arguments))


def test_the_shipped_example(dokimi):
    arms = dokimi.run("+experiment=explore").result["arms"]
    assert 0 == arms["baseline"]["mean"] < arms["keywords"]["mean"] < arms["oracle"]["mean"] == 100


def test_a_model_that_no_arm_would_use_is_refused(dokimi, run):
    suite = "suite: {kind: explore, path: repo/tasks, repo_root: repo}\nmodel: haiku\n"
    dokimi.write("idle.yaml", f"{suite}harness: nop")
    dokimi.write("used.yaml", suite)
    for words in (
        ["+experiment=explore", "model=haiku"],
        ["idle.yaml"],
        [*EXPLORE, "model=haiku", "arms.baseline=model:opus"],
    ):
        with pytest.raises(BadInput, match="no arm would use"):
            make_plan(load(words))
    make_plan(load(["+experiment=explore", "model=haiku", "+arms.agent=harness:agent"]))
    assert run("used.yaml", "harness=oracle", "out=out").records[0].score == 100
    make_plan(load(["out/config.yaml"]))


@pytest.mark.parametrize(
    ("answer", "cited"),
    [
        ("<final_answer>b.py</final_answer> <final_answer>src/a.py:3-6</final_answer> c.py:1", ["src/a.py:3-6"]),
        ("<final_answer>\n- `./src/a.py:3–6` (like b.py)\n2. **Makefile**", ["src/a.py:3-6", "Makefile"]),
        ("<final_answer>src/my file.py:1\nsrc\\a.py#L2-L3, 5", ["src/my file.py:1-1", "src/a.py:2-3", "src/a.py:5-5"]),
        ("<final_answer>src/a.py:1, gone.c:2\nnone.h", ["src/a.py:1-1", "gone.c:2-2", "none.h"]),
        ("See [src/a.py](src/a.py#L4), e.g. and/or self.width at 12:30.", ["src/a.py:4-4"]),
        ("It is in `src/a.py`, lines 3-6.", ["src/a.py:3-6"]),
        ("/tmp/x/dokimi-tree/src/a.py:5: open('b.py:1')", ["src/a.py:5-5"]),
        ("I could not find it.", []),
    ],
)
def test_citations_as_explorers_write_them(repo, answer, cited):
    assert [str(place) for place in read_citations(answer, Tree(repo))] == cited


@pytest.mark.parametrize(
    ("cited", "file_f1", "line_f1", "validity"),
    [
        ("src/a.py:3-5\nsrc/a.py:4-6\nsrc/a.py:4-6", 100, 100, 100),
        ("src/a.py:5-8\nsrc/b.py:1", 200 / 3, 50, 50),
        ("src/a.py", 100, 800 / 14, 100),
        ("src/a.py:5-999999999", 100, 0, 0),
    ],
)
def test_scores(run, provider, cited, file_f1, line_f1, validity):
    provider.script = lambda request: f"<final_answer>\n{cited}\n</final_answer>"
    (record,) = run(*EXPLORE, *provider.model()).records
    expected = {"file_f1": file_f1, "line_f1": line_f1, "validity": validity}
    assert record.grade.metrics == pytest.approx(expected, abs=1e-3)
    assert record.score == pytest.approx((file_f1 + line_f1) / 2, abs=1e-3)


def test_the_wrong_tree_fails_the_oracle_and_costs_no_call(dokimi, run, provider, commit):
    commit()
    dokimi.write("repo/src/a.py", "1\n2\n3\n4\n")
    result = run(*EXPLORE, "harness=oracle").result
    assert result.arms["baseline"].mean == 75 and "src/a.py:3-6 (kiwi)" in result.warnings[0]
    assert run(*EXPLORE, "harness=oracle", "suite.repo_root=repo/tasks").result.arms["baseline"].mean == 0
    assert run(*EXPLORE, "harness=oracle", "suite.repo_root=repo@HEAD").result.arms["baseline"].mean == 100
    with pytest.raises(BadInput, match="does not hold these references"):
        run(*EXPLORE, *provider.model())
    assert not provider.requests


@pytest.mark.parametrize("root", ["repo", "repo@HEAD"])
def test_a_model_sees_the_tree_and_nothing_else(dokimi, repo, run, provider, commit, root):
    outside = dokimi.write("outside.txt", "private")
    dokimi.write("repo/.env", "private")
    dokimi.write("repo/notes.txt", "private")
    dokimi.write("repo/guide/SKILL.md", "---\nname: guide\ndescription: A map.\n---\nLook in src.")
    (repo / "out.txt").symlink_to(outside)
    (repo / "key.txt").symlink_to("tasks/kiwi.yaml")
    commit()
    barred = ["../outside.txt", str(outside), "out.txt", "key.txt", "tasks/kiwi.yaml", ".env", "guide/SKILL.md"]
    calls = [("list_files", {}), ("search_files", {"pattern": "private|references|LINE 5$"})]
    calls += [("read_file", {"path": path}) for path in barred]
    provider.script = lambda request: (
        request["messages"][-len(calls) + 1]["content"] if len(request["messages"]) > 2 else completion(calls=calls)
    )
    words = (f"suite.repo_root={root}", "+arms.skill=skill:repo/guide", "withhold=[repo/notes.txt]")
    found = run(*EXPLORE, *provider.model(), *words)
    assert [record.score for record in found.records] == [70, 70]
    for request in provider.requests[-2:]:
        assert [tool["function"]["name"] for tool in request["tools"]] == ["list_files", "search_files", "read_file"]
    listed, searched, *read = (m["content"] for m in provider.requests[-1]["messages"] if m["role"] == "tool")
    assert listed == "Makefile (1 lines)\nsrc/a.py (10 lines)\nsrc/my file.py (1 lines)"
    assert searched == "src/a.py:5: line 5"
    assert len(read) == len(barred) and all(text.startswith("Error: the tree has no file") for text in read)


def test_a_changed_tree_is_explored_again_and_a_changed_reference_is_not(dokimi, run, provider):
    provider.script = lambda request: "src/a.py:3-6"
    run(*EXPLORE, *provider.model())
    dokimi.write("repo/tasks/kiwi.yaml", TASK.replace("3, 6", "7, 8"))
    assert run(*EXPLORE, *provider.model()).records[0].score == 50 and len(provider.requests) == 1
    dokimi.write("repo/Makefile", "other:\n")
    run(*EXPLORE, *provider.model())
    assert len(provider.requests) == 2


def test_tools_are_bounded(dokimi, repo, monkeypatch):
    dokimi.write("repo/big.txt", "a" * 5000 + "!\n" + "b\r\n" * 5000)
    assert call(repo, "read_file", path="src/a.py", start=9, end=99) == "9: line 9\n10: line 10"
    assert call(repo, "search_files", pattern="^|x", path="*.py").count("\n") == 10
    for text in call(repo, "read_file", path="big.txt"), call(repo, "search_files", pattern="^b$|!"):
        assert len(text) < 6000 and "[cut]" in text and "There is more" in text
    assert "not a regular expression" in call(repo, "search_files", pattern="(")
    monkeypatch.setattr(_tree_tools, "SEARCH_SECONDS", 0.05)
    assert call(repo, "search_files", pattern="(a|aa)+$").startswith("Error: the search took over")


@pytest.mark.parametrize("sandbox", ["local", "docker"])
def test_a_command_works_on_a_copy(repo, run, sandbox, request):
    if sandbox == "docker":
        request.getfixturevalue("engine")
    words = (*EXPLORE, "harness=command", "harness.command='grep -rnE \"line 5|kiwi\" {repo_root}; rm -r src'")
    assert run(*words, f"suite.sandbox={sandbox}").records[0].score == 70
    assert (repo / "src/a.py").exists()
    with pytest.raises(BadInput, match=r"suite\.sandbox"):
        run(*words)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["suite.repo_root=null"], "names no tree"),
        (["suite.path=repo/src"], "no task here"),
        (["harness=chat"], "would not see the tree"),
        ([], "built-in model"),
    ],
)
def test_bad_input(run, words, message):
    with pytest.raises(BadInput, match=message):
        run(*EXPLORE, *words)


def test_a_tree_holds_no_ignored_file_and_no_other_version_of_a_task(dokimi, repo, commit):
    dokimi.write(".gitignore", "build/\n*.key\n")
    for name in ("build/lib/a.py", "src/local.key", "old/kiwi.yml", "kiwi.yaml.orig"):
        dokimi.write(f"repo/{name}", TASK.replace("five", "5") if "kiwi" in name else "x")
    commit()
    dokimi.write("repo/new/b.py", "x")
    dokimi.write("repo/new/b.key", "x")
    assert list(Tree(repo).texts) == ["Makefile", "new/b.py", "src/a.py", "src/my file.py"]
    assert list(Tree(repo / "build").texts) == ["lib/a.py"] and list(Tree(repo / "build/lib").texts) == ["a.py"]


def test_a_copy_of_a_withheld_file_is_told_from_others_of_its_size(repo, tmp_path):
    keys = [tmp_path / "one", tmp_path / "two"]
    for key in keys:
        key.write_text(key.name)
    for name, text in {"first": "one", "second": "two", "other": "six"}.items():
        (repo / name).write_text(text)
    assert set(Tree(repo, [*keys, repo / "src"]).texts) == {"Makefile", "other"}
