import csv
import json
import shutil

import pytest

from dokimi.core.hashing import digest
from dokimi.core.record import Attempt
from dokimi.report.folder import write_run
from dokimi.studies.compare import pair_runs
from support import runs, world


@pytest.fixture
def words(dokimi, provider):
    return [*world.write(dokimi), *provider.model()]


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("a/result.json", '"delta": 50.0', '"delta": 55.0', "comparisons.0.delta is given as 55.0"),
        ("a/cells.jsonl", '"grade":{"score":0.0', '"grade":{"score":100.0', "MISMATCH figures"),
        ("a/cells.jsonl", "\n{", "\n[", "line 2"),
        ("a/cells.jsonl", '"score":0.0', '"score":100.0', "cells.jsonl was changed"),
        ("a/cells.jsonl", "some port", "PORT-7003", "cells.jsonl was changed"),
        ("a/result.json", '"judge": "checks"', '"judge": "opus"', "result.json was changed"),
        ("a/summary.md", "+50.0", "+60.0", "summary.md was changed"),
        ("kiwi/SKILL.md", "See", "Read", "arm skill: skill kiwi has changed"),
        ("questions.json", "PORT-7001", "PORT-1", "items has changed"),
    ],
)
def test_verify_names_what_no_longer_matches(here, dokimi, words, file, old, new, message):
    here(*words, "out=a")
    assert "MISMATCH" not in here("verify", "a").text
    edit(dokimi.folder / file, old, new)
    assert message in here("verify", "a", status=1).text


def test_verify_checks_evidence_and_can_leave_content_out(here, dokimi, words):
    here(*words, "out=a")
    shutil.rmtree("kiwi")
    assert "can no longer be read" in here("verify", "a", status=1).text
    here("verify", "a", "--no-content")
    here("verify", "nowhere", status=2)
    key = digest(b"log")
    cell = runs.record("q", "baseline", 100, attempt=Attempt("x", files={"log": key}))
    write_run(runs.run([cell], evidence={key: b"log"}, comparisons=[]), dokimi.folder / "b")
    assert "ok evidence" in here("verify", "b", "--no-content", status=1).text
    dokimi.write(f"b/evidence/{key}", "other")
    assert "does not match its digest" in here("verify", "b", "--no-content", status=1).text


def test_verify_follows_a_checkout_that_was_copied_and_a_run_that_was_moved(here, dokimi, words, tmp_path_factory):
    here(*words, "out=runs/a")
    copy = shutil.copytree(dokimi.folder, tmp_path_factory.mktemp("elsewhere") / "copy")
    for file in (copy / "runs/a").iterdir():
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    here("verify", shutil.move("runs/a", tmp_path_factory.mktemp("archive")))
    edit(dokimi.folder / "kiwi/SKILL.md", "See", "Read")
    here("verify", copy / "runs/a")
    edit(dokimi.folder / "kiwi/SKILL.md", "Read", "See")
    edit(copy / "kiwi/SKILL.md", "See", "Read")
    assert "skill kiwi has changed" in here("verify", copy / "runs/a", status=1).text


def test_compare_gives_no_verdict_on_cells_that_both_runs_share(here, dokimi, provider):
    words = [*world.write(dokimi, 200), *provider.model()]
    here(*words, "stop=sequential", "out=a")
    here(*words, "out=b")
    here(*words, "fresh=true", "out=c")
    shared, fresh = (json.loads(here("compare", first, last, "--json").stdout) for first, last in ("ab", "bc"))
    assert [c["verdict"] for c in (*shared["comparisons"], *shared["effects"])] == [None] * 3
    assert shared["effects"][0]["arm_mean"] == shared["effects"][0]["against_mean"]
    assert "fresh=true" in shared["warnings"][0]
    assert [c["verdict"] for c in fresh["comparisons"]] == ["no_effect"] * 2


def test_the_dashboard_calls_a_placebo_by_its_name(here, words):
    here(*words, "+arms.sham=placebo", "out=a")
    assert "sham on subject" in here("report", "a").text


def test_compare_pairs_two_runs_and_refuses_unlike_ones(here, dokimi, provider, words):
    here(*words, "out=a")
    here(*words, *provider.judge(), "out=judged")
    edit(dokimi.folder / "kiwi/SKILL.md", world.MARK, "handbook")
    here(*words, "out=b")
    found = json.loads(here("compare", "a", "b", "--json").stdout)
    assert [(c["arm"], c["delta"]) for c in found["comparisons"]] == [("baseline", 0), ("skill", -50)]
    (effect,) = found["effects"]
    assert (effect["against_mean"], effect["arm_mean"], effect["verdict"]) == (50, 0, "hurts")
    assert "+50.0" in here("compare", "a", "a", "--arms", "baseline", "skill").text
    assert "different judges" in here("compare", "a", "judged", status=2).text
    assert "The judges differ" in here("compare", "a", "judged", "--any-judge").text
    edit(dokimi.folder / "questions.json", "service 3 use?", "service 3 use now?")
    here(*words, "out=c")
    assert "different question sets, which differ in q3" in here("compare", "a", "c", status=2).text


def test_compared_effects_rest_on_the_same_items():
    a = runs.run(runs.records([0] * 20, [100, 100] + [0] * 18))
    b = runs.run(runs.records([0] * 20, [None] + [100] * 19))
    (effect,) = pair_runs(a, b).effects
    assert (effect.arm_mean, effect.against_mean, effect.delta) == pytest.approx((100, 100 / 19, 1800 / 19))


def test_exported_text_stays_text(here, dokimi):
    texts = ["=1+1", " @SUM(A1)", "-2", "'quoted", 'two\nlines, "é"']
    cells = [runs.record(f"q{n}", "baseline", 50, text=text) for n, text in enumerate(texts)]
    write_run(runs.run([*cells, runs.record("q9", "baseline", None)], comparisons=[]), dokimi.folder / "a")
    here("export", "a")
    with (dokimi.folder / "cells.csv").open(encoding="utf-8-sig", newline="") as file:
        *rows, missing = csv.DictReader(file)
    assert [row["answer"] for row in rows] == [*(f"'{text}" for text in texts[:4]), texts[4]]
    assert (rows[0]["score"], missing["score"], missing["missing"]) == ("50", "", "provider_error")
    assert "exists already" in here("export", "a", status=2).text
