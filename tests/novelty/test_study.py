"""The whole study, against a model whose knowledge is planted."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from dokimi.cli.main import dispatch
from dokimi.content.skill import read_skill
from dokimi.core.errors import BadInput, Halt
from support import world
from support.browser import browser, visit  # noqa: F401
from support.provider import refusal, text_of

PLANTED = ["added"] * 30 + ["redundant"] * 58 + ["still_missing"] * 10 + ["degraded"] * 2
GUARD = "Never restart service 30 by hand; it uses PORT-7030."
MARKUP = "Greet <script>alert(1)</script> and ![x](pixel.png) warmly."


def line(n):
    return f"- {GUARD}" if n == 30 else f"- Service {n} listens on {world.port(n)}."


def script(request, knows=lambda n, reworded: PLANTED[n] in ("redundant", "degraded")):
    text, last = text_of(request), request["messages"][-1]["content"]
    if "You turn numbered spans" in text:
        spans = json.loads(last)["spans"]
        facts = [(span["id"], int(found[1])) for span in spans if (found := re.search(r"ervice (\d+)", span["text"]))]
        atoms = [
            {
                "span_ids": [name],
                "statement": f"Service {n} uses {world.port(n)}.",
                "question": f"Which port does service {n} use?",
                "paraphrase": f"In other words, what does service {n} use?",
                "answer": world.port(n),
                "terms": [world.port(n)],
            }
            for name, n in facts
        ]
        return json.dumps({"atoms": atoms, "filler": [span["id"] for span in spans if "Welcome" in span["text"]]})
    if "Check each atom" in text:
        return json.dumps({"verdicts": ["supported"] * len(json.loads(last)["atoms"])})
    if "judge" in request["model"]:
        return world.script(request)
    n = world.asked(request)
    right = PLANTED[n] in ("added", "redundant") if line(n) in text else knows(n, "other words" in last)
    return f"It uses {world.port(n) if right else 'some port'}."


@pytest.fixture
def novelty(dokimi, provider, monkeypatch):
    monkeypatch.chdir(dokimi.folder)
    provider.script = script
    header = "---\nname: kiwi\ndescription: Use for service ports.\n---\n\n# Kiwi\n\n"
    main, more = ("\n".join(map(line, numbers)) for numbers in (range(80), range(80, 100)))
    dokimi.write("kiwi/SKILL.md", f"{header}Welcome, reader. {MARKUP}\n\n## Main\n\n{main}\n")
    dokimi.write("kiwi/references/more.md", f"# More\n\n{more}\n")
    dokimi.write("kiwi/scripts/run.sh", "true\n").chmod(0o755)
    dokimi.write("kiwi/evals/evals.json", "[]")

    def run(*words, status=0, judge=True):
        assert dispatch(["novelty", *words, *provider.model(), *provider.judge() * judge, "out=out"]) == status
        return json.loads(path.read_text()) if (path := Path("out/novelty.json")).exists() else None

    return run


def tree(root="kiwi"):
    return {path: path.read_bytes() for path in Path(root).rglob("*") if path.is_file()}


def test_the_planted_classes_are_recovered_and_the_short_version_is_no_worse(novelty, provider, capsys):
    before = tree()
    novelty("kiwi", "--plan", "--choose=lean", "budget.calls=5")
    assert "more than budget.calls=5" in capsys.readouterr().out
    novelty("kiwi", "--plan", "--json", "judge=sonnet", judge=False)
    [job] = json.loads(capsys.readouterr().out)["jobs"]
    assert job["usage"][0]["role"] == "extracting" and job["calls"] == sum(row["calls"] for row in job["usage"])
    assert not provider.requests
    found = novelty("kiwi")
    assert list(found["atoms"].values()) == PLANTED
    assert found["classes"]["added"]["share"]["ci"] == pytest.approx([21.2, 40.0], abs=0.5)
    assert found["attribution"][0]["rows"] == [["Main", 30, 50, 0, 0], ["More", 0, 8, 2, 10]]
    assert (found["chosen"], found["check"]["verdict"]) == ("lean", "no_worse")
    versions = {version["name"]: version for version in found["versions"]}
    assert versions["75"]["tokens"] <= 75 and versions["50"]["tokens"] <= 50
    assert (versions["lean"]["knowledge"], versions["lean"]["routing"], versions["original"]["routing"]) == (
        41,
        41,
        100,
    )
    assert versions["lean"]["value"] == pytest.approx(100 * 36.1 / 41.8)
    for name in ("75", "50", "lean"):
        skill = read_skill(Path(f"out/versions/{name}/kiwi")).skill
        assert GUARD in skill.body and MARKUP in skill.body and "Welcome" not in skill.body
        assert [(f.path, f.executable) for f in skill.files if "md" not in f.path] == [("scripts/run.sh", True)]
    assert tree() == before
    assert found["calls"] == len(provider.requests)
    assert novelty("kiwi")["calls"] == 0


def test_the_check_is_not_scored_on_the_samples_that_chose_the_version(novelty, provider):
    """The model knows the redundant ports only as the probes word them, so cutting them does harm."""
    provider.script = lambda request: script(request, lambda n, reworded: PLANTED[n] == "redundant" and not reworded)
    found = novelty("kiwi", "suite.model=${model}", judge=False)
    assert (found["check"]["verdict"], found["check"]["comparison"]["delta"]) == ("worse", -57)


def test_a_model_that_gets_nothing_right_proves_nothing(novelty, provider):
    provider.script = lambda request: script(request) if "judge" in request["model"] else "No idea."
    found = novelty("kiwi")
    assert (found["check"]["verdict"], found["check"]["comparison"]["verdict"]) == ("floor", "inconclusive")


def test_few_atoms_cannot_show_no_worse_and_no_sample_is_shared(novelty, dokimi, provider):
    dokimi.write("notes.md", "\r\n".join(map(line, range(25, 35))))
    novelty("atoms", "notes.md")
    atoms = json.loads(Path("out/atoms.json").read_text())
    dokimi.write("mine.json", atoms | {"atoms": [atom | {"paraphrase": None} for atom in atoms["atoms"]]})
    found = novelty("notes.md", "suite.path=mine.json", judge=False)
    assert (found["check"]["verdict"], found["check"]["comparison"]["delta"]) == ("inconclusive", 0)
    assert found["calls"] == 40
    assert Path("out/versions/lean/notes.md").read_text().splitlines() == list(map(line, range(25, 31)))


def test_a_failed_judge_is_missing_evidence(novelty, provider, capsys):
    provider.script = lambda request: "Fine!" if "Assess one answer" in text_of(request) else script(request)
    found = novelty("kiwi", "suite.limit=8", status=3)
    assert found["classes"]["added"] == {"atoms": None, "share": None}
    assert set(found["atoms"].values()) == {"unmeasured"}
    assert not found["versions"] and not found["attribution"]
    assert re.search(r"added +wrong +right +unknown", capsys.readouterr().out)


def test_all_stages_share_one_budget_and_resume(novelty, provider):
    words = ("kiwi", "suite.limit=10")
    with pytest.raises(Halt, match="budget"):
        novelty(*words, "budget.calls=5")
    found = novelty(*words, "budget.calls=70", status=3)
    assert len(provider.requests) == 75 and found["check"]["verdict"] == "incomplete"
    assert Counter(span["class"] for span in novelty(*words)["spans"] if span["cut"]) == {"redundant": 5, "filler": 1}
    assert len(provider.requests) == 2 * 9 + 80


def test_the_stages_run_alone_and_notice_an_edit(novelty, dokimi, provider, capsys):
    novelty("atoms", "kiwi", "--json")
    assert json.loads(capsys.readouterr().out)["format"] == "atoms.v1"
    assert set(provider.counts()) == {"judge"}
    calls, words = len(provider.requests), ("kiwi", "suite.path=out/atoms.json")
    blind = novelty("shorten", *words, "--budgets", "0.01", "--json", judge=False)
    assert json.loads(capsys.readouterr().out) == blind
    assert len(provider.requests) == calls and blind["check"] is None
    assert blind["versions"][1]["protection"] == 100 and blind["versions"][1]["knowledge"] == 1
    dokimi.write("rivals/a/SKILL.md", "---\nname: a\ndescription: Which port does service 30 use?\n---\nText.")
    assert novelty("shorten", *words, "--catalog", "rivals", judge=False)["versions"][0]["routing"] < 100

    plain = dokimi.run("suite=atoms", words[1], "+arms.skill=skill:kiwi", *provider.model())
    assert [row[3] for row in plain.result["tables"][0]["rows"]] == [30, 58, 2, 10]
    assert novelty("shorten", *words, judge=False)["chosen"] == "lean"

    dokimi.write("kiwi/SKILL.md", Path("kiwi/SKILL.md").read_text().replace("PORT-7003", "PORT-9"))
    with pytest.raises(BadInput, match="stale"):
        novelty(*words)
    with pytest.raises(BadInput, match="stale"):
        dispatch(["suite=atoms", words[1], "+arms.skill=skill:kiwi", *provider.model()])
    assert novelty("atoms", "kiwi") and len(list(Path("out").glob("atoms*.json"))) == 2


def test_a_manifest_for_questions_lends_its_arm(novelty, dokimi):
    dokimi.write("kiwi/q.json", [{"question": "secret"}])
    dokimi.write("kiwi/dokimi.yaml", "suite: {kind: questions, path: q.json}\narms: {skill: 'skill:.', p: placebo}\n")
    novelty("kiwi", "suite.limit=4")
    assert Path("out/versions/lean/kiwi/SKILL.md").exists() and not list(Path("out").rglob("q.json"))


def test_bad_input_is_refused_before_any_call(novelty, dokimi, provider):
    for words, message in [
        (["kiwi", "--budgets", "75"], "share of tokens"),
        (["kiwi", "--choose", "60"], "no version"),
        (["kiwi", "budget.usd=1"], "price"),
        (["shorten", "kiwi"], "needs atoms"),
        (["kiwi", "gate=helps"], "plain run"),
        (["gone.md"], "no such file"),
        (["prob", "kiwi"], "folder or stage"),
        ([], "one skill or profile"),
    ]:
        with pytest.raises(BadInput, match=message):
            novelty(*words)
    with pytest.raises(BadInput, match="its own answers"):
        dispatch(["novelty", "kiwi", *provider.model("m"), *provider.judge("m")])
    with pytest.raises(BadInput, match="part of a skill"):
        dispatch(["novelty", "kiwi", *provider.model(), *provider.judge(), "out=kiwi/references"])
    mine = dokimi.write("out/versions/mine.txt", "mine")
    with pytest.raises(BadInput, match="would be lost"):
        novelty("kiwi")
    assert mine.exists() and not provider.requests


def test_a_failed_extraction_writes_no_atoms(novelty, provider):
    provider.script = lambda request: refusal(400, "bad") if "Service 90" in text_of(request) else script(request)
    with pytest.raises(Halt):
        novelty("kiwi")
    assert not Path("out/atoms.json").exists() and set(provider.counts()) == {"judge"}


def test_the_view_in_a_browser(dokimi, novelty, provider, visit):  # noqa: F811
    """It comes last, since the browser's event loop stays until the module ends."""
    dokimi.run("novelty", "kiwi", *provider.model(), *provider.judge())
    page = visit(Path("out1/novelty.html").resolve(), viewport={"width": 390, "height": 800})
    assert page.locator(".tile > b").all_inner_texts() == ["30%", "58%", "2%", "10%"]
    assert page.locator(".finding.no_worse").count() == 1
    assert "<script>alert(1)</script>" in page.locator(".case.untested").inner_text()
    assert "100% 100% 100% 100% 100%" in " ".join(page.locator("table").first.inner_text().split())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_label("Degraded").check(force=True)
    assert page.locator("details.case.cut:visible").count() == page.locator("details.case:visible").count() == 2
    page.locator("details.case:visible summary").first.click()
    assert page.locator(".side .badge:visible").all_inner_texts() == ["right", "wrong"]
