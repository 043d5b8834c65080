import pytest

from dokimi.core.chat import Usage
from dokimi.core.errors import Halt, Transient
from dokimi.core.experiment import Budget
from dokimi.run.calls import Calls
from support.simulation import Simulated, cells, simulate


def run(count, *models, **budget):
    calls = Calls(Budget(**budget), None)
    return simulate(cells(calls, count, *models))[0], calls


@pytest.mark.parametrize("allowed", [0, 1, 7, 500])
def test_a_budget_of_calls_is_used_exactly_and_refusals_are_free(allowed):
    model = Simulated(limit=16)
    ends, calls = run(1000, model, calls=allowed)
    assert model.counts["served"] == calls.spent.calls == ends["ok"] == allowed
    assert "run the command again" in calls.halted.detail


def test_a_budget_that_just_suffices_does_not_halt():
    ends, calls = run(100, Simulated(), Simulated(), calls=200)
    assert (ends, calls.halted) == ({"ok": 100}, None)


@pytest.mark.parametrize("judge", [{}, {"label": "judge", "limit": 2}])
def test_a_small_budget_buys_whole_cells(judge):
    ends, _ = run(1000, Simulated(), Simulated(**judge), calls=50)
    assert ends["ok"] >= 23


def test_dollars_are_reserved_at_the_worst_case():
    model = Simulated(price=1e-4)  # A call costs $0.01, and could cost $0.10.
    _, calls = run(1000, model, usd=1)
    assert 0.9 <= calls.spent.cost_usd <= 1
    assert model.peak <= 10
    assert calls.halted.cause == "budget"


def test_a_call_that_timed_out_may_have_been_billed():
    model = Simulated(lambda: Transient("timeout", ""), price=1e-4)
    _, calls = run(100, model, usd=0.55)
    assert (model.counts["requests"], calls.spent.cost_usd) == (5, None)


def test_dollars_need_a_price_and_a_longest_reply():
    unpriced, endless = Simulated(), Simulated(price=1e-4)
    endless.output_limit = None
    assert "price of m is unknown" in run(1, unpriced, usd=1)[1].halted.detail
    assert "max_tokens" in run(1, endless, usd=1)[1].halted.detail
    assert not unpriced.counts + endless.counts


def test_a_free_model_runs_on_no_dollars():
    assert run(5, Simulated(price=0), usd=0)[0] == {"ok": 5}


@pytest.mark.parametrize("budget", [{"calls": 5}, {"usd": 2}])
def test_charges_from_outside_count(budget):
    calls = Calls(Budget(**budget), None)
    calls.charge(Usage(calls=3, cost_usd=1))
    calls.check()
    calls.charge(Usage(calls=3, cost_usd=1))
    with pytest.raises(Halt, match="used up"):
        calls.check()
