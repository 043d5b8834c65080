import asyncio

import pytest

from dokimi.core.chat import Request
from dokimi.core.errors import Failure, Halt, Transient
from dokimi.core.experiment import Budget
from dokimi.run.calls import Calls
from support.simulation import REQUEST, Simulated, cells, now, simulate, too_fast


def run(model, count=1):
    return simulate(cells(Calls(Budget(), None), count, model))


def first(*errors):
    remaining = iter(errors)
    return lambda: next(remaining, None)


@pytest.mark.parametrize(
    ("errors", "end", "requests"),
    [
        ([Transient("provider_error", "")] * 2, "ok", 3),
        ([Transient("provider_error", "")] * 3, "provider_error", 3),
        ([Failure("request_refused", "")], "request_refused", 1),
        ([too_fast(1)] * 6, "ok", 7),
    ],
)
def test_what_is_tried_again(errors, end, requests):
    model = Simulated(first(*errors))
    assert (run(model)[0], model.counts["requests"]) == ({end: 1}, requests)


@pytest.mark.parametrize(("asked", "waited"), [(7, 7), (86_400, 60)])
def test_retry_after_is_honoured_up_to_a_cap(asked, waited):
    assert waited <= run(Simulated(first(too_fast(asked))))[1] < waited + 1


@pytest.mark.parametrize(("served", "wait", "bound"), [(0, 1, 70), (0, None, 90), (0, 3600, 190), (20, 1, 130)])
def test_endless_rate_limits_end(served, wait, bound):
    model = Simulated(lambda: too_fast(wait) if len(model.order) >= served else None)
    ends, seconds = run(model, 1000)
    assert ends["rate_limit"] == 1000 - served
    assert seconds < bound
    assert model.counts["refused"] < 250


@pytest.mark.parametrize("wait", [None, 1, 60])
def test_a_minute_that_was_used_up_before_the_run_is_waited_out(wait):
    model = Simulated(lambda: too_fast(wait) if now() < 60 else None)
    assert run(model, 100)[0] == {"ok": 100}


def test_a_provider_that_never_answered_halts_and_one_that_did_only_fails():
    unreachable = Transient("unreachable", "Connection refused")
    calls = Calls(Budget(), None)
    _, seconds = simulate(cells(calls, 5000, Simulated(lambda: unreachable)))
    assert "Connection refused. Check that the server is running" in str(calls.halted)
    assert seconds < 2
    calls = Calls(Budget(), 1)
    ends, _ = simulate(cells(calls, 3, Simulated(first(None, *[unreachable] * 6))))
    assert (ends, calls.halted) == ({"ok": 1, "unreachable": 2}, None)


def test_a_halt_reaches_the_waiting_at_once_and_lets_calls_in_flight_finish():
    model = Simulated(first(too_fast(50), None, None, None, Halt("quota", "")), latency=10)
    calls, ended = Calls(Budget(), 5), []

    async def ask():
        try:
            await calls.ask(model, REQUEST)
        except Halt:
            ended.append(now())

    async def main():
        await asyncio.gather(*(ask() for _ in range(20)))
        await ask()

    simulate(main())
    assert (model.counts["requests"], calls.spent.calls, len(ended)) == (5, 3, 18)
    assert max(ended[:-1]) < 1
    with pytest.raises(Halt, match="quota"):
        calls.check()


def test_the_lowest_priority_goes_first():
    model, calls = Simulated(), Calls(Budget(), 1)

    async def main():
        await asyncio.gather(*(calls.ask(model, Request([{"n": n}]), n) for n in (3, 1, 2, 0)))

    simulate(main())
    assert [request.messages[0]["n"] for request in model.order] == [0, 1, 2, 3]


def test_cancelled_calls_give_back_their_places():
    model, calls = Simulated(), Calls(Budget(calls=4), 2)

    async def main():
        for turns in range(5):
            tasks = [asyncio.create_task(calls.ask(model, REQUEST)) for _ in range(5)]
            for _ in range(turns):
                await asyncio.sleep(0)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        model.peak = 0
        return await cells(calls, 4, model)

    assert (simulate(main())[0], model.peak) == ({"ok": 4}, 2)
