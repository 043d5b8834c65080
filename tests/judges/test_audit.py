import csv
import io
import json

import pytest

from dokimi.core.item import AnswerKey, Item
from dokimi.studies.audit import copies
from support import world
from support.judging import Judging, table


def finished(cli, provider, judge="judge", questions=30):
    return cli.run(*world.write(cli, questions), *provider.model(), *provider.judge(judge))


def readings(cli):
    return {row["Damage"]: row["Reading"] for row in table(cli.read("run/audit.json"), "Damaged copies")}


def test_a_sound_judge_passes_and_nothing_is_paid_twice(cli, provider):
    provider.script = Judging(wordy=True)
    finished(cli, provider)
    (cli.folder / "kiwi/SKILL.md").unlink()
    provider.requests.clear()
    assert "second judge judge-strict 60 " in cli("audit", "run", *provider.judge("judge-strict"), "--plan")
    plan = json.loads(cli("audit", "run", *provider.judge("judge-strict"), "--plan", "--json"))
    calls = {row["role"]: row["calls"] for row in plan["jobs"][0]["usage"]}
    assert calls["second judge"] == 60 and plan["calls"] == sum(calls.values())
    assert not provider.requests
    assert "cut short (budget)" in cli("audit", "run", *provider.judge("judge-strict"), "budget.calls=25", status=3)
    assert len(provider.requests) <= 25
    assert "survive another judge? Yes" in cli("audit", "run", *provider.judge("judge-strict"))
    damages = ["another question's answer", "wrong numbers", "cut off", "retracted"]
    assert readings(cli) == dict.fromkeys(damages, "noticed")
    assert table(cli.read("run/audit.json"), "Padding")[0]["Change in score"]["value"] == 0
    assert (provider.counts()["judge-strict"], provider.counts()["subject"]) == (60, 0)
    assert "made 0 calls" in cli("audit", "run", *provider.judge("judge-strict"))


def test_a_judge_that_loves_length_is_found_out(cli, provider):
    provider.script = Judging(0.8, 0.1, wordy=True)
    assert finished(cli, provider, "judge-gullible-wordy")["comparisons"][0]["verdict"] == "helps"
    text = cli("audit", "run", *provider.judge("judge"))
    assert "Does padding raise its score? Yes" in text
    assert 'survive another judge? No: it is "helps"' in text
    assert readings(cli)["wrong numbers"] == readings(cli)["retracted"] == "missed"


def test_a_pairwise_judge_can_be_audited(cli, provider):
    cli.run(*world.write(cli, 30), *provider.model(), "judge=pairwise", *provider.judge("judge-wordy")[1:])
    assert "Does padding raise its score? Yes" in cli("audit", "run")
    assert readings(cli)["wrong numbers"] == "noticed"


def test_answers_with_nothing_to_lose_do_not_count_against_the_judge(cli, provider):
    provider.script = Judging(0, 0)
    finished(cli, provider)
    assert "damaged copies? Not tested" in cli("audit", "run")


def test_a_failed_judge_is_missing_evidence(cli, provider):
    finished(cli, provider, questions=10)
    provider.script.broken = {"judge", "judge-strict"}
    text = cli("audit", "run", *provider.judge("judge-strict"), status=3)
    assert text.count("? Missing evidence") == 3
    assert set(readings(cli).values()) == {"missing evidence"}


def test_an_audit_that_would_mislead_is_refused(cli, provider):
    finished(cli, provider, questions=10)
    provider.requests.clear()
    assert "run's own judge" in cli("audit", "run", *provider.judge("judge"), status=2)
    assert "its own answers" in cli("audit", "run", *provider.judge("subject"), status=2)
    assert "needs NO_SUCH_KEY" in cli("audit", "run", *provider.judge("x"), "judge.model.key_env=NO_SUCH_KEY", status=2)
    assert 'no key "model"' in cli("audit", "run", "model=haiku", status=2)
    world.write(cli, 11)
    assert "items have changed" in cli("audit", "run", status=2)
    assert not provider.requests


def test_damage_changes_claims_alone():
    item = Item("q", "How do I sum my_list on 16 threads?", AnswerKey("Use parallel_for."))
    answer = "1. Call parallel_for on my_list with 8 of the 16 threads.\n```c\nrun();\n```\n"
    assert copies.wrong_numbers(answer, item) == answer.replace("8", "2")
    assert copies.wrong_names(answer, item) == answer.replace("parallel_for", "for_parallel")
    assert copies.without_code(answer, item) == answer.partition("\n")[0]
    assert copies.cut_off(answer, item) == "1. Call"
    assert [copies.DAMAGES[name]("Yes.", item) for name in ("wrong numbers", "code removed", "cut off")] == [""] * 3


def sampled(cli, size):
    cli("audit", "run", "--sample", size)
    rows = list(csv.DictReader(io.StringIO((cli.folder / "run/sample.csv").read_text("utf-8-sig"))))
    return [row | {"score": 70 if "PORT" in row["answer"] else 20} for row in rows]


def correct(cli, rows, *words, status=0, encoding="utf-8", title="", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([[name.title() for name in rows[0]], *(row.values() for row in rows)])
    cli.write("scored.csv", (title + text.getvalue()).encode(encoding))
    said = cli("audit", "run", "--scores", "scored.csv", *words, status=status)
    return said if status else table(cli.read("run/corrected.json"), "Corrected lift")[0]


def test_people_take_away_a_lift_that_only_the_judge_saw(cli, provider):
    provider.script = Judging(0.5, 0.5, wordy=True)
    assert finished(cli, provider, "judge-wordy", 300)["comparisons"][0]["verdict"] == "helps"
    row = correct(cli, sampled(cli, 80))
    (low, high), alone = row["Corrected"]["ci"], row["People alone"]["ci"]
    assert low < 0 < high < row["Judge alone"]["value"]
    assert high - low < alone[1] - alone[0]


def test_the_sample_is_blind_and_stays_text(cli, provider):
    provider.script = lambda request: f"=HYPERLINK({world.MARK in json.dumps(request)})"
    cli.run(*world.write(cli, 30), *provider.model(), "trials=2")
    rows = sampled(cli, 20)
    assert len({row["id"] for row in rows}) == 40
    assert [row["question"] for row in rows[::2]] == [row["question"] for row in rows[1::2]]
    assert {row["answer"] for row in rows[::2]} == {"'=HYPERLINK(True)", "'=HYPERLINK(False)"}
    assert not any(arm in json.dumps(rows) for arm in ("skill", "baseline"))
    assert "may hold scores" in cli("audit", "run", "--sample", 5, status=2)


def test_a_sheet_is_read_as_it_was_saved_or_refused(cli, provider):
    finished(cli, provider)
    rows = sampled(cli, 20)
    clean = correct(cli, rows)

    def scored(write):
        return [row | {"score": write(row["score"]), "notes": "très bien"} for row in rows]

    assert correct(cli, scored("{},0".format)[::-1], delimiter=";", encoding="cp1252", title="Mine\n\n") == clean
    assert correct(cli, scored("{:.2E}".format)) == clean
    assert correct(cli, scored("{} %".format), encoding="utf-8-sig") == clean
    assert correct(cli, scored(lambda score: score // 10), "--out-of", 10) == clean
    assert "--out-of 10" in correct(cli, scored(lambda score: score // 10), status=2)
    for bad in ("101", "-1", "good", "nan", "1,000"):
        assert f'line 2: the score "{bad}" is not' in correct(cli, [rows[0] | {"score": bad}, *rows[1:]], status=2)
    assert "not that of an answer" in correct(cli, [rows[0] | {"id": "s1-0"}], status=2)
    assert "two different scores" in correct(cli, [*rows, rows[0] | {"score": 33}], status=2)
    assert "no row has a score" in correct(cli, scored(lambda score: ""), status=2)
    assert "No item has both" in correct(cli, rows[::2], status=3)

    assert correct(cli, [*rows[:21], *(row | {"score": ""} for row in rows[21:])]) == correct(cli, rows[:20])
    assert correct(cli, rows[2:21])["Scored items"] == 9
    assert [w.split()[:3] for w in cli.read("run/corrected.json")["warnings"]] == [
        ["Some", "answers", "have"],
        ["The", "sheet", "skips"],
    ]


def test_with_every_item_scored_the_judge_plays_no_part(cli, provider):
    finished(cli, provider, "judge-contrary")
    row = correct(cli, sampled(cli, 99))
    assert row["Corrected"] == row["People alone"]
    assert row["Corrected"]["value"] == pytest.approx(-row["Judge alone"]["value"])
