import asyncio
import json
import signal
import time
from xml.etree import ElementTree

import pytest
from jsonschema import Draft202012Validator

from dokimi.config import compose
from dokimi.config.sources import SHIPPED
from support import world
from support.provider import refusal, text_of

LAUNCHERS = {"basic": [], "joblib": ["hydra/launcher=joblib"], "submitit": ["hydra/launcher=submitit_local"]}


def by_model(request):
    """A model named liftN knows N more ports in 10 with the skill."""
    if request["model"] == "locked":
        return refusal(401, "invalid_api_key")
    number, lift = world.asked(request), int(request["model"][4]) * (world.MARK in text_of(request))
    return f"It uses {world.port(number) if number % 10 < 3 + lift else 'some port'}."


@pytest.fixture
def sweep(dokimi, provider):
    provider.script = by_model

    def words(models, questions=20):
        endpoint = ["model=endpoint", f"model.base_url={provider.url}", f"model.name={models}"]
        return ["-m", *world.write(dokimi, questions), *endpoint, "out=sweep"]

    return words


def summary(finished):
    return json.loads((finished.out / "summary.json").read_text())


def test_a_sweep_is_corrected_as_one_family_and_gated_on_that(here, sweep):
    """Six wins give p = 0.031, which holds for a job alone and not for two."""
    done = here(*sweep("lift3,lift0"), "gate=helps", status=1)
    first, second = summary(done)["comparisons"]
    alone = json.loads((done.out / "0/result.json").read_text())
    assert alone["comparisons"][0]["verdict"] == "helps" and alone["gate"] is None
    assert "one job of a sweep" in (done.out / "0/report.md").read_text()
    assert (first["p"], first["p_adjusted"], first["verdict"]) == (1 / 32, 1 / 16, "inconclusive")
    assert first["ci"][0] <= 0 and second["model"] == "lift0"
    assert "HELPS" not in done.text and "lift3 60.0 30.0 +30.0" in done.text and "Gate failed" in done.text
    assert ElementTree.parse(done.out / "junit.xml").getroot().get("failures") == "2"
    assert "| lift3 | 60.0 | 30.0 |" in (done.out / "summary.md").read_text()


def test_models_differ_and_failed_jobs_are_rows(here, sweep, provider):
    done = here(*sweep("locked,lift6,lift0", 30), "+model.key_env=null,NO_SUCH_KEY", status=3)
    found = summary(done)
    verdicts = {row["model"]: row["verdict"] for row in found["comparisons"]}
    assert verdicts == {"locked": "incomplete", "lift6": "helps", "lift0": "inconclusive"}
    assert sum("NO_SUCH_KEY" in job["problem"] for job in found["jobs"]) == 3 == done.text.count("- - - - - failed")
    (difference,) = found["differences"]
    assert difference["p"] < 0.001 and difference["pairs"][0]["delta"] == 60
    assert provider.counts()["lift0"] == 60
    here("verify", "sweep")
    found["comparisons"][1]["p_adjusted"] /= 2
    (done.out / "summary.json").write_text(json.dumps(found))
    assert "comparisons.1.p_adjusted" in here("verify", "sweep", status=1).text


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("trails=2", 'Did you mean "trials"'),
        ("model.key_env=NO_SUCH_KEY", "needs NO_SUCH_KEY"),
        ("budget.calls=5,6", "one value"),
        ("seed=range(0,5000)", "1,000 jobs"),
        ("hydra/launcher=jobleb", "jobleb"),
    ],
)
def test_a_fault_in_every_job_is_one_message(here, sweep, provider, word, message):
    done = here(*sweep("lift1,lift2"), word, status=2)
    assert done.text.count("error:") == 1 and message in done.text
    assert not provider.requests and not done.out.exists()


def test_a_missing_launcher_names_its_extra(here, sweep, monkeypatch):
    monkeypatch.setitem(compose._LAUNCHERS, "absent", "joblib")
    assert "`joblib` extra" in here(*sweep("lift1,lift2"), "hydra/launcher=absent", status=2).text


def test_a_manifest_lists_the_sweep_over_its_inline_model(here, dokimi, provider):
    provider.script = by_model
    world.write(dokimi)
    for name in ("lift1", "lift2"):
        dokimi.write(f"conf/model/{name}.yaml", {"kind": "endpoint", "name": name, "base_url": provider.url})
    params = {"model": "lift1,lift2", "+arms.skill": "skill:../kiwi"}
    manifest = {"model": {"kind": "endpoint"}, "suite": {"path": "../questions.json"}}
    dokimi.write("evals/m.yaml", manifest | {"hydra": {"mode": "MULTIRUN", "sweeper": {"params": params}}})
    plan = here("plan", "evals/m.yaml", "budget.calls=50")
    assert "total 80" in plan.text and "more than budget.calls=50" in plan.text and not provider.requests
    here("evals/m.yaml", "out=a")
    assert provider.counts() == {"lift1": 40, "lift2": 40}
    assert len(summary(here("evals/m.yaml", "model=lift2", "out=b"))["jobs"]) == 1


def test_a_sequential_sweep_stops_on_what_survives_the_correction(here, sweep):
    """Each job has three comparisons. At alpha over the number of jobs, the last of them would stop too soon."""
    words = [*sweep("lift4,lift5,lift6,lift0", 200), "+arms.b=skill:kiwi", "+arms.c=skill:kiwi", "stop=sequential"]
    done = here(*words)
    found = summary(done)
    early = [row for row in found["comparisons"] if found["jobs"][row["job"]]["looks"]["cells_skipped"]]
    assert len(early) >= 9 and all(row["verdict"] != "inconclusive" for row in early)
    assert all(row["p"] <= 0.05 / 12 for row in early if row["verdict"] == "helps")
    assert "Stopped as planned: model.name=lift4" in done.text
    assert json.loads((done.out / "0/result.json").read_text())["alpha"] == found["alpha"] == 0.05
    Draft202012Validator(json.loads((SHIPPED / "schemas/summary.json").read_text())).validate(found)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_jobs_share_one_budget_under_every_launcher(dokimi, here, sweep, provider, launcher):
    words = sweep("lift5,lift6")
    short = (
        dokimi(*words, *LAUNCHERS[launcher], "budget.calls=55")
        if LAUNCHERS[launcher]
        else here(*words, "budget.calls=55", status=3)
    )
    assert short.status == 3 and len(provider.requests) == 55 == summary(short)["calls"], short.text
    done = here(*words, "budget.calls=25")
    assert len(provider.requests) == 80 and [row["verdict"] for row in summary(done)["comparisons"]] == ["helps"] * 2


@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_an_interrupt_stops_every_job_and_still_sums_up(dokimi, sweep, provider, launcher):
    async def script(request):
        await asyncio.sleep(0 if request["model"] == "lift5" else 60)
        return by_model(request)

    provider.script = script
    words = LAUNCHERS[launcher] and [*LAUNCHERS[launcher], "hydra.launcher.n_jobs=2"]
    process = dokimi.start(*sweep("lift5,lift1,lift2,lift3"), *words)
    try:
        while not (provider.counts()["lift1"] and (dokimi.folder / "sweep/0/result.json").exists()):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=40)[1]
    finally:
        process.kill()
    found = json.loads((dokimi.folder / "sweep/summary.json").read_text())
    assert process.returncode == 3 and found["comparisons"][0]["verdict"] == "helps" and not provider.counts()["lift3"]
    assert all("interrupted" in job["problem"] for job in found["jobs"][1:])
