"""Against a real server process, through the official SDK."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from dokimi.core.errors import BadInput
from support.command import ROOT
from support.provider import text_of
from support.reader import caller, reader, told

SERVER = ROOT / "tests/support/mcp_server.py"
CMD = f"cmd={sys.executable} {SERVER}"


@pytest.fixture(autouse=True)
def reads(provider):
    provider.script = reader


@contextmanager
def serving(transport):
    with subprocess.Popen([sys.executable, SERVER, transport], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{process.stdout.readline().strip()}"
        finally:
            process.kill()


def test_one_process_serves_all_arms_and_is_neither_started_by_the_plan_nor_left_running(plan, run, dokimi, provider):
    dokimi.write("sub/dokimi.yaml", {"arms": {"a": f"mcp:{CMD}", "b": f"docs:mcp:{CMD};tool=ports.search"}})
    arm = plan("sub/dokimi.yaml").arms["a"]
    assert arm.live and arm.outlines[0].commands == (CMD[4:],)
    assert not Path("sub/starts.log").exists()
    result = run("sub/dokimi.yaml", "trials=2").result
    assert [arm.mean for arm in result.arms.values()] == [0, 100, 100]
    assert "8 of 8 items received documentation" in result.arms["a"].notes
    (pid,) = Path("sub/starts.log").read_text().split()
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


@pytest.mark.parametrize(("transport", "spec"), [("streamable-http", "http={}/mcp"), ("sse", "sse={}/sse")])
def test_over_http_with_a_key_a_wrong_key_and_no_server(run, monkeypatch, transport, spec):
    with serving(transport) as url:
        arm = f"+arms.m='mcp:{spec.format(url)};key_env=MY_TOKEN'"
        monkeypatch.setenv("MY_TOKEN", "right-token")
        assert run(arm).result.arms["m"].mean == 100
        monkeypatch.setenv("MY_TOKEN", "wrong-token")
        assert run(arm).result.stopped.cause == "auth"
    result = run(arm).result
    assert (result.arms["m"].causes, result.comparisons[0].verdict) == ({"retrieval": 8}, "incomplete")


def test_error_text_is_neither_injected_nor_stored(run, dokimi, provider):
    dokimi.write("script.txt", "rate limited\n\nDocumentation not found or not finalized.\nraise")
    result = run(f"+arms.m='mcp:{CMD}'").result
    assert (result.arms["m"].causes, result.comparisons[0].verdict) == ({"retrieval": 4}, "incomplete")
    assert "4 of 8 items received documentation" in result.arms["m"].notes
    assert len(provider.requests) == 12 and not any("limited" in text_of(r) for r in provider.requests)
    Path("script.txt").unlink()
    assert run(f"+arms.m='mcp:{CMD}'").result.arms["m"].mean == 100
    assert len(provider.requests) == 16


@pytest.mark.parametrize(
    ("script", "more", "said"),
    [("die\n" * 8, "}", "Connection closed"), ("ok", ",arguments:{wait:60},timeout:0.1}", "no reply in 0.1 s")],
)
def test_a_server_that_dies_or_hangs_leaves_missing_cells(run, dokimi, script, more, said):
    dokimi.write("script.txt", script)
    finished = run(f"+arms.m={{kind:mcp,cmd:'{CMD[4:]}'{more}")
    assert finished.result.arms["m"].missing == 8
    assert said in finished.records[1].missing.detail


def test_a_server_that_cannot_start_is_quoted(run):
    assert "No module named absent" in run(f"+arms.m='mcp:cmd={sys.executable} -m absent'").records[1].missing.detail


def test_the_server_gets_only_named_variables_and_their_values_go_nowhere(run, dokimi, provider, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "secret-value-1")
    monkeypatch.setenv("OTHER_TOKEN", "secret-value-2")
    dokimi.write("script.txt", "env\nok\nok\nok\nok\nok\nok\nok")
    finished = run(f"+arms.m='mcp:{CMD};env=MY_TOKEN'")
    sent = "".join(map(text_of, provider.requests))
    assert "sees ['MY_TOKEN'] [MY_TOKEN]" in sent and "secret-value" not in sent + repr(finished)


def test_a_context7_server_gets_the_products_id_and_none_is_guessed(run, provider):
    arm = f"+arms.m='mcp:{CMD} context7;resolve=resolve-library-id'"
    assert "`context7_id`" in run(arm).result.stopped.detail
    assert run(arm, "product=onetbb").result.arms["m"].mean == 100
    assert sum("/uxlfoundation/onetbb: Service" in text_of(request) for request in provider.requests) == 8


def test_an_agent_gets_the_servers_own_tools_and_an_outage_is_missing(run, dokimi, provider):
    dokimi.write("script.txt", "Too many requests\nraise\nNo results found.")
    provider.script = caller(("ports_search", {}), ("ports_search", {"query": "{n}"}))
    arm = run(f"+arms.m='agent:mcp:{CMD}'").result.arms["m"]
    assert (arm.missing, arm.scored, arm.metrics["mcp_server_use_rate"]) == (2, 6, 5 / 6)
    request = next(request for request in provider.requests if "tools" in request)
    assert [tool["function"]["name"] for tool in request["tools"]] == ["ports_search", "restart"]
    assert request["messages"][0]["content"] == "Ask for ports."
    assert "'query' is a required property" in told(provider)[0]


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("mcp", "give one of cmd, http and sse"),
        ("mcp:cmd=no-such-program", 'no program "no-such-program"'),
        ("mcp:cmd=sh --api-key hunter2", "may hold a secret"),
        ("mcp:cmd=env GITHUB_TOKEN=hunter2 sh", "may hold a secret"),
        ("mcp:http=http://127.0.0.1/mcp?api_key=hunter2", "holds credentials"),
        ("mcp:cmd=sh;env=TOKEN=hunter2", "name of the variable"),
        ("mcp:cmd=sh;tol=x", "tool"),
        ('mcp:cmd=sh "a', "never closed"),
    ],
)
def test_bad_specs_are_refused_in_the_plan(plan, spec, said):
    with pytest.raises(BadInput) as raised:
        plan(f"+arms.m='{spec}'")
    assert said in str(raised.value) and "hunter2" not in str(raised.value)
