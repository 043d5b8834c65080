from dataclasses import replace
from xml.etree import ElementTree

import pytest

from dokimi.core.chat import Usage
from dokimi.core.errors import BadInput
from dokimi.core.experiment import Budget
from dokimi.core.gate import Gate
from dokimi.core.result import Stop
from dokimi.report import ci, markdown
from dokimi.run import purse
from dokimi.run.analysis import recompute
from dokimi.studies.gate import gated
from support import runs, world
from support.provider import completion
from support.runs import comparison

CENSUS = {"verdict": None, "ci": None, "p": None, "p_adjusted": None}


@pytest.mark.parametrize(
    ("rules", "figures", "status"),
    [
        ({"helps": True}, {}, 0),
        ({"helps": True}, {"verdict": "inconclusive", "ci": (-1, 60)}, 1),
        ({"helps": True}, {"verdict": "incomplete"}, 3),
        ({"no_regression": True}, {"verdict": "inconclusive", "ci": (-5, 60)}, 0),
        ({"no_regression": True}, {"verdict": "inconclusive", "ci": (-5.01, 60)}, 1),
        ({"no_regression": True}, {"verdict": "inconclusive", "ci": (-4, 60), "ci_bounds": (-6, 62)}, 1),
        ({"no_regression": True}, {"verdict": "inconclusive", "ci": (-1, 1), "unsure_share": 0.8}, 1),
        ({"margin": 10}, {"verdict": "inconclusive", "ci": (-9, 60)}, 0),
        ({"margin": 0}, CENSUS | {"delta": -0.1}, 1),
        ({"margin": 0}, CENSUS | {"delta": 0}, 0),
        ({"max_added_usd": 4}, {}, 0),
        ({"max_added_usd": 3.99}, {}, 1),
        ({"min_score": 80}, {}, 0),
        ({"min_score": 80, "arms": ["baseline"]}, {}, 1),
        ({"helps": True, "min_score": 81}, {}, 1),
    ],
)
def test_each_rule(rules, figures, status):
    result = gated(runs.run(comparisons=[comparison(**figures)]), Gate(**rules)).result
    assert (result.exit_status, result.gate.passed) == (status, status == 0)


def test_what_is_unknown_or_unfinished_never_passes():
    unpriced = runs.run([runs.record("q", arm, 50, cost=None) for arm in ("baseline", "skill")])
    assert not gated(unpriced, Gate(max_added_usd=1e9)).result.gate.passed
    stopped = gated(runs.run(stopped=Stop(cause="budget", detail="")), Gate(helps=True)).result
    assert stopped.exit_status == 3 and not stopped.gate.passed
    holed = runs.run([runs.record(f"q{n}", "baseline", 100 if n else None) for n in range(20)], comparisons=[])
    assert [gated(holed, Gate(min_score=least)).result.exit_status for least in (95, 96)] == [0, 1]


def test_missing_cells_are_taken_at_their_worst():
    """One lost pair in 50 moves the delta by 2 points, and the interval by more, since it adds spread."""
    cells = runs.records([100] * 50, [None] + [100] * 49)
    run = runs.run(cells)
    run = replace(run, result=recompute(cells, run.result))
    filled = recompute(runs.records([100] * 50, [0] + [100] * 49), run.result).comparisons[0].ci[0]
    assert [gated(run, Gate(margin=-filled + slack)).result.exit_status for slack in (-0.1, 0.1)] == [1, 0]

    trials = [runs.record("hard", "baseline", 0, trial) for trial in range(10)]
    trials += [runs.record("easy", "baseline", 100 if trial else None, trial) for trial in range(10)]
    lopsided = runs.run(trials, comparisons=[])
    lopsided = replace(lopsided, result=recompute(trials, lopsided.result))
    assert [gated(lopsided, Gate(min_score=least)).result.exit_status for least in (45, 46)] == [0, 1]


def test_an_early_stop_does_not_decide_a_gate_that_is_still_open(here, dokimi, provider):
    words = [*world.write(dokimi, 200), *provider.model(), "stop=sequential"]
    early = here(*words, "gate.min_score=40", "out=a").result
    assert early["items"] < 100
    for least, status in ((80, 0), (80.5, 1)):
        assert here(*words, f"gate.min_score={least}", "out=b", status=status).result["items"] == 200

    provider.script = lambda request: world.port(world.asked(request) // 2 * 2)
    words = [*world.write(dokimi, 500), *provider.model("other"), "stop=sequential"]
    assert here(*words, "out=c").result["items"] < here(*words, "gate.margin=2", "out=d").result["items"]


def test_a_gate_fails_where_much_of_the_suite_was_left_out():
    one, two = (gated(runs.run(excluded=dict.fromkeys(names, "broken")), Gate(helps=True)) for names in ("a", "ab"))
    assert (one.result.exit_status, two.result.exit_status) == (0, 1)
    assert "2 of 12 items" in two.result.gate.checks[0].detail
    assert "Left out before the run: a." in markdown.render("", ci.pull_request(one.result))


def test_stored_attempts_are_held_to_a_cost_gate_at_todays_price(here, dokimi, provider):
    provider.script = lambda request: completion("A port.", usage=(1100 if world.MARK in str(request) else 100, 0))
    words = [*world.write(dokimi), *provider.model(), "gate.max_added_usd=5"]
    assert "Give the model a price" in here(*words, "out=a", status=1).text
    assert "add $1.00" in here(*words, "+model.price={input:1,output:0}", "out=b").text
    assert "add $10.00" in here(*words, "+model.price={input:10,output:0}", "out=c", status=1).text
    assert len(provider.requests) == 40
    assert "very same stored cells" in here("compare", "b", "c").text


def test_controls_and_the_baseline_are_not_on_trial():
    gate = Gate(helps=True)
    assert gate.held(["main", "baseline", "pr"], [("baseline", "main"), ("pr", "main")]) == ["pr"]
    pairs = [("skill", "baseline"), ("placebo", "baseline"), ("skill", "placebo")]
    assert gate.held(["baseline", "skill", "placebo"], pairs) == ["skill"]
    with pytest.raises(BadInput, match="gives no verdict"):
        gate.check("census", ["a", "b"], [("b", "a")])


def test_the_outcome_is_in_every_report(here, dokimi, provider):
    words = [*world.write(dokimi), *provider.model()]
    assert here(*words, "gate=helps", "out=a").result["gate"]["passed"]
    failed = here(*words, "gate=no_regression", "gate.min_score=90", "out=b", status=1)
    assert [check["passed"] for check in failed.result["gate"]["checks"]] == [True, False]
    texts = [(failed.out / name).read_text() for name in ("report.md", "report.html", "summary.md")]
    assert all("Gate failed" in text for text in (failed.text, *texts))
    (failure,) = ElementTree.parse(failed.out / "junit.xml").iter("failure")
    assert failure.get("message") == "The score is 80.0, and the minimum is 90."
    here("verify", "b")
    short = here(*words, "gate=helps", "fresh=true", "budget.calls=9", "out=c", status=3)
    assert ElementTree.parse(short.out / "junit.xml").getroot().get("errors") == "2"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["gate=help"], 'Did you mean "helps"'),
        (["gate.margn=2"], 'Did you mean "margin"'),
        (["gate.helps=false"], "has no rule"),
        (["gate=helps", "gate.arms=[skil]"], 'Did you mean "skill"'),
        (["gate=helps", "~arms.baseline"], "compared against no other arm"),
    ],
)
def test_a_gate_that_cannot_work_is_refused_before_any_call(here, dokimi, provider, words, message):
    assert message in here(*world.write(dokimi), *provider.model(), *words, status=2).text
    assert not provider.requests


def test_a_purse_counts_what_others_hold_and_does_not_wait_for_ever(tmp_path, monkeypatch):
    one, other = (purse.Purse(Budget(usd=1), tmp_path / "balance") for _ in range(2))
    assert one.admit(0.6, 0) and not other.admit(0.6, 0) and not other.shortfall(0.6)
    one.charge(Usage(1, cost_usd=0.25))
    one.release(0.6)
    assert other.admit(0.6, 0) and not one.admit(0.6, 0) and one.shortfall(0.8)
    monkeypatch.setattr(purse, "STALE_SECONDS", -1)
    assert "never ended" in one.shortfall(0.6).detail


def test_no_job_starts_an_agent_on_dollars_that_another_job_has_spent(tmp_path):
    one, other = (purse.Purse(Budget(usd=1), tmp_path / "balance") for _ in range(2))
    assert not other.used_up()
    one.charge(Usage(9, cost_usd=1.2))
    assert other.used_up()
    assert purse.Purse(Budget(usd=0), tmp_path / "empty").used_up()
