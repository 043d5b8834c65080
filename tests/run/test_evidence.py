"""The rules of evidence, through the command."""

import asyncio
import itertools
import json
import signal
import sqlite3
import time

import pytest

from support import world
from support.provider import completion, refusal, text_of


@pytest.fixture
def words(dokimi, provider):
    return [*world.write(dokimi), *provider.model()]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_both_judges_find_the_planted_effect_and_nothing_is_paid_twice(dokimi, provider, words):
    first = dokimi.run(*words)
    (comparison,) = first.result["comparisons"]
    assert (comparison["delta"], comparison["verdict"], comparison["n"]) == (50, "helps", 20)
    assert {path.name for path in first.out.iterdir()} >= {"cells.jsonl", "config.yaml", "report.md", "report.html"}
    assert provider.counts() == {"subject": 40}

    judged = dokimi.run(*words, *provider.judge())
    assert judged.result["comparisons"][0]["delta"] == 50
    assert provider.counts() == {"subject": 40, "judge": 40}
    graded = [text_of(request) for request in provider.requests if request["model"] == "judge"]
    assert not any(world.MARK in text or "baseline" in text for text in graded)

    again = dokimi.run(judged.out / "config.yaml")
    assert len(provider.requests) == 80 and again.result["arms"]["skill"]["attempts_reused"] == 20
    assert again.result["comparisons"] == judged.result["comparisons"]


def test_an_edit_reruns_only_what_it_touches(dokimi, provider, words):
    dokimi.run(*words)
    dokimi.write("kiwi/evals/evals.json", "[]")
    questions = json.loads((dokimi.folder / "questions.json").read_text())
    for row in questions["questions"]:
        row.update(id=f"renamed-{row['id']}", checks={"must_include": ["It uses"]})
    dokimi.write("questions.json", questions)
    assert dokimi.run(*words).result["arms"]["baseline"]["mean"] == 100
    assert len(provider.requests) == 40
    dokimi.write("kiwi/scripts/new.sh", "true")
    dokimi.run(*words)
    assert len(provider.requests) == 60 and all(world.MARK in text_of(r) for r in provider.requests[40:])


def test_trials_and_identical_arms_are_sampled_apart_and_then_reused(dokimi, provider):
    numbers = itertools.count(1)
    provider.script = lambda request: str(next(numbers))
    words = [world.write(dokimi, 1)[0], *provider.model(), "trials=3", "+arms.again=baseline"]
    first, second = ([cell["attempt"]["text"] for cell in dokimi.run(*words).cells] for _ in range(2))
    assert first == second and sorted(first) == list("123456")


@pytest.mark.parametrize("override", ["fresh=true", "reuse.max_age=0s"])
def test_reuse_can_be_refused(dokimi, provider, words, override):
    dokimi.run(*words)
    dokimi.run(*words, override)
    assert len(provider.requests) == 80


def test_a_changed_served_model_reruns_both_arms(dokimi, provider, words):
    dokimi.run(*words)
    provider.script = lambda request: completion(world.script(request), model="subject-2")
    dokimi.write("kiwi/notes.md", "More.")
    result = dokimi.run(*words).result
    assert len(provider.requests) == 80 and result["arms"]["baseline"]["served"] == ["subject-2"]
    assert any("served model changed" in warning for warning in result["warnings"])


def test_the_answer_key_beside_a_skill_stays_out_of_it(dokimi, provider, words):
    (dokimi.folder / "questions.json").rename(dokimi.folder / "kiwi/questions.json")
    for _ in range(2):
        assert dokimi(*words, "suite.path=kiwi/questions.json", "out=kiwi/out", "store=kiwi/s.db").status == 0
    assert len(provider.requests) == 40 and not any("PORT-" in text_of(r) for r in provider.requests)


def test_a_model_does_not_judge_itself_unless_asked(dokimi, provider):
    words = [*world.write(dokimi, 2), *provider.model("judge"), *provider.judge()]
    assert "grade its own answers" in dokimi.run(*words, status=2).text and not provider.requests
    assert dokimi("plan", *words, "judge.allow_self=true").status == 0


def test_failed_cells_are_tried_again_in_a_later_pass(dokimi, provider, words):
    failures = iter(range(4))
    provider.script = lambda request: (
        refusal(500, "server_error")
        if world.asked(request) == 7 and world.MARK in text_of(request) and next(failures, None) is not None
        else world.script(request)
    )
    assert dokimi.run(*words).result["arms"]["skill"]["missing"] == 0


def test_a_lasting_failure_is_missing_and_costs_few_requests(dokimi, provider, words):
    provider.script = lambda r: refusal(500, "server_error") if world.asked(r) == 0 else world.script(r)
    finished = dokimi(*words, "out=out")
    assert finished.result["arms"]["skill"]["missing"] == 1 and finished.result["comparisons"][0]["n"] == 19
    assert sum(world.asked(request) == 0 for request in provider.requests) == 2 * 6
    provider.script = world.script
    before = len(provider.requests)
    assert dokimi.run(*words).result["arms"]["skill"]["missing"] == 0 and len(provider.requests) == before + 2


def test_a_cut_off_answer_is_graded_once_and_kept(dokimi, provider, words):
    provider.script = lambda request: completion(None, finish="length", usage=(10, 512))
    for _ in range(2):
        arm = dokimi.run(*words).result["arms"]["skill"]
    assert (arm["mean"], arm["outcomes"], arm["answering"]["output_tokens"]) == (0, {"truncated": 20}, 20 * 512)
    assert len(provider.requests) == 40


def test_a_judge_that_never_gives_a_grade_stops_the_run(dokimi, provider):
    provider.script = lambda request: "Looks right to me!" if "judge" in request["model"] else world.script(request)
    finished = dokimi.run(*world.write(dokimi, 300), *provider.model(), *provider.judge(), "concurrency=4", status=3)
    result = finished.result
    assert result["stopped"]["cause"] == "unreadable_grade" and "Looks right to me!" in finished.text
    assert [arm["mean"] for arm in result["arms"].values()] == [None, None]
    assert result["comparisons"][0]["verdict"] == "incomplete" and len(provider.requests) < 120


def test_a_spent_quota_stops_the_run(dokimi, provider, words):
    provider.script = lambda r: refusal(429, "insufficient_quota") if len(provider.requests) > 9 else world.script(r)
    finished = dokimi.run(*words, "concurrency=2", status=3)
    assert "quota" in finished.text and len(provider.requests) <= 12
    assert sum(arm["scored"] for arm in finished.result["arms"].values()) == 9


def test_a_budget_holds_and_the_run_resumes(dokimi, provider, words):
    assert dokimi.run(*words, "budget.calls=15", status=3).result["stopped"]["cause"] == "budget"
    assert len(provider.requests) == 15
    assert dokimi.run(*words, "budget.calls=25").result["calls"] == 25
    assert "price" in dokimi.run(*words, "budget.usd=1", status=2).text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_after_a_signal_only_the_calls_in_flight_are_repeated(dokimi, provider, words, number):
    async def hang_after_ten(request):
        await asyncio.sleep(0 if len(provider.requests) <= 10 else 600)
        return world.script(request)

    provider.script = hang_after_ten
    process = dokimi.start(*words, "concurrency=4", "out=cut")
    wait_for(lambda: len(provider.requests) == 14)
    process.send_signal(number)
    process.communicate(timeout=60)
    assert len(provider.requests) == 14
    if number == signal.SIGINT:
        result = json.loads((dokimi.folder / "cut/result.json").read_text())
        assert (process.returncode, result["stopped"]["cause"]) == (3, "interrupted")
    provider.script = world.script
    assert dokimi.run(*words).result["calls"] == 30


def test_two_runs_share_a_store(dokimi, provider):
    words = [*world.write(dokimi, 200), *provider.model()]
    processes = [dokimi.start(*words, f"out=both{n}") for n in range(2)]
    assert [(process.communicate(timeout=120), process.returncode)[1] for process in processes] == [0, 0]
    assert dokimi.run(*words).result["calls"] == 0


def test_a_store_that_cannot_be_used_is_named_and_left_alone(dokimi, provider, words):
    damaged = dokimi.write("damaged.db", b"not a database" * 100)
    assert "the store is damaged" in dokimi.run(*words, "store=damaged.db", status=2).text
    assert damaged.read_bytes() == b"not a database" * 100
    dokimi.run(*words, "store=newer.db")
    with sqlite3.connect(dokimi.folder / "newer.db") as store:
        store.execute("PRAGMA user_version = 99")
    assert "from a newer Dokimi" in dokimi.run(*words, "store=newer.db", status=2).text


def test_an_out_folder_with_other_files_is_not_overwritten(dokimi, provider, words):
    mine = dokimi.write("docs/report.md", "mine")
    assert dokimi(*words, "out=docs").status == 2
    assert mine.read_text() == "mine" and not provider.requests
