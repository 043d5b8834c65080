"""How close the adaptive limit comes to a provider's own, in simulated time."""

import random
from collections import Counter

import pytest

from dokimi.core.errors import Transient
from dokimi.core.experiment import Budget
from dokimi.run.calls import Calls
from support.simulation import Simulated, cells, now, simulate, too_fast


def run(model, count):
    return simulate(cells(Calls(Budget(), None), count, model))


@pytest.mark.parametrize("limit", [1, 2, 16, 48, 150])
def test_it_finds_a_limit_on_concurrency(limit):
    model = Simulated(limit=limit)
    ends, seconds = run(model, 6000)
    assert ends == {"ok": 6000}
    assert seconds < 1.15 * 6000 * 0.5 / limit
    assert model.counts["refused"] < 0.03 * model.counts["requests"]


def test_a_small_run_goes_out_at_once_and_a_large_one_reaches_the_ceiling():
    assert run(Simulated(), 40)[1] <= 0.75
    model = Simulated()
    assert run(model, 4000)[1] < 1.25 * 4000 * 0.5 / 256
    assert model.peak == 256


def test_it_recovers_when_the_limit_is_lifted():
    model = Simulated(lambda: too_fast(1) if now() < 5 and model.inflight >= 4 else None)
    assert run(model, 4000)[1] < 30


@pytest.mark.parametrize(("per_minute", "latency"), [(50, 0.5), (50, 10), (1000, 0.5), (1000, 5)])
def test_it_keeps_up_with_a_bucket_of_requests(per_minute, latency):
    rate, tokens, last = per_minute / 60, per_minute, 0

    def refuse():
        nonlocal tokens, last
        tokens, last = min(per_minute, tokens + (now() - last) * rate), now()
        if tokens < 1:
            return too_fast(1 + int((1 - tokens) / rate))
        tokens -= 1
        return None

    model = Simulated(refuse, latency)
    ends, seconds = run(model, 5 * per_minute)
    assert ends == {"ok": 5 * per_minute}
    assert seconds < 1.15 * 240 + 2 * latency
    # At worst each call is refused once, and then waits as it was told.
    assert model.counts["refused"] < 1.5 * model.counts["served"]


@pytest.mark.parametrize("told", [True, False])
@pytest.mark.parametrize(("per_minute", "latency"), [(15, 2), (1000, 5)])
def test_it_keeps_up_with_windows_of_a_minute(per_minute, latency, told):
    used = Counter()

    def refuse():
        used[now() // 60] += 1
        return too_fast(60 - now() % 60 if told else None) if used[now() // 60] > per_minute else None

    ends, seconds = run(Simulated(refuse, latency), 5 * per_minute)
    assert ends == {"ok": 5 * per_minute}
    assert seconds < 320


def test_random_errors_neither_lower_the_limit_nor_idle_it():
    model = Simulated(lambda: Transient("provider_error", "") if random.random() < 0.2 else None, 0.02, limit=16)
    ends, seconds = run(model, 4000)
    assert ends["ok"] > 3940
    assert seconds < 4000 * 0.02 / 16 + 2


def test_capacity_and_the_ceiling_hold():
    small, one, other = Simulated(capacity=3), Simulated(label="one"), Simulated(label="other")
    run(small, 50)
    one.refuse = other.refuse = lambda: together.append(one.inflight + other.inflight + 1)
    together = []
    simulate(cells(Calls(Budget(), 8), 100, one, other))
    assert (small.peak, max(together)) == (3, 8)
