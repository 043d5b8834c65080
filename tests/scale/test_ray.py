import asyncio
import json
import os
import signal
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from dokimi import BadInput, evaluate, plan
from dokimi.core.executor import Machines
from support import tasks, world
from support.cluster import NODE_TOKEN, RAY_ENV, cluster, content, nodes, until  # noqa: F401
from support.containers import containers_of
from support.provider import completion, text_of

# ruff: noqa: F811

AGENT = """\
grep -o 7431 /skill/SKILL.md > /app/port
echo "$TOKEN"
sleep "$1"
"""


def task_words(dokimi, count, seconds):
    for n in range(count):
        tasks.harbor(dokimi.folder / "tasks" / f"t{n}")
    dokimi.write("kiwi/SKILL.md", tasks.SKILL)
    dokimi.write("agent.sh", AGENT)
    harness = ["harness=command", f"harness.command='sh agent.sh {seconds}'"]
    return ["suite=tasks", "suite.path=tasks", "suite.precheck=false", "+arms.skill=skill:kiwi", *harness]


def finish(dokimi, process):
    try:
        stdout, stderr = process.communicate(timeout=180)
    finally:
        process.kill()
    assert "Traceback" not in stderr, stderr
    assert (dokimi.folder / "out/cells.jsonl").exists(), stdout + stderr
    return [json.loads(line) for line in (dokimi.folder / "out/cells.jsonl").read_text().splitlines()]


def stored(dokimi, field):
    """The keys of the entries that have this field."""
    if not (path := dokimi.folder / ".dokimi/store.db").exists():
        return []
    with closing(sqlite3.connect(path)) as store:
        rows = store.execute("SELECT key, data FROM entries").fetchall()
    return [key for key, data in rows if data.startswith(b'{"%b"' % field.encode())]


def holding(secret, *folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if secret.encode() in path.read_bytes()]


def test_the_budget_and_the_store_stay_with_the_driver(cluster, dokimi, provider, tmp_path):
    dokimi.folder = tmp_path  # The nodes can see this one, and must not import from it.
    dokimi.write("cloudpickle.py", "raise SystemExit('content ran as code')")
    words = [*world.write(dokimi, 10), *provider.model()]
    short = dokimi.run(*words, *cluster.words, "budget.calls=7", status=3)
    assert short.result["calls"] == 7 and "SIGTERM" not in short.stderr
    assert dokimi.run(*words, "executor=local").result["calls"] == 13
    assert len(provider.requests) == 20


def test_killed_workers_cost_no_cell_and_never_see_the_key(cluster, dokimi, provider):
    released = []

    async def script(request):
        while not released:
            await asyncio.sleep(0.02)
        if request.get("tools") and request["messages"][-1]["role"] != "tool":
            return completion(calls=[("search_documentation", {"query": "ports"})], model=request["model"])
        return world.script(request)

    provider.script = script
    questions, _ = world.write(dokimi, 20)
    dokimi.write("docs/ports.md", f"# Ports\n\nFor ports, see the {world.MARK}.\n")
    words = [questions, "+arms.docs=agent:docs", *provider.model(), "model.key_env=KEY", *cluster.words, "out=out"]
    process = dokimi.start(*words, env={"KEY": "only-the-driver"})
    until(lambda: provider.inflight == 40 or process.poll() is not None)
    for pid in map(cluster.worker, ("head", "second")):
        assert b"only-the-driver" not in Path(f"/proc/{pid}/environ").read_bytes()
        os.kill(pid, signal.SIGKILL)
    released.append(True)
    cells = finish(dokimi, process)
    assert process.returncode == 0
    assert len({(cell["item"], cell["arm"]) for cell in cells}) == len(cells) == 40
    assert sum(cell["score"] for cell in cells) == 100 * (6 + 16)
    assert json.loads((dokimi.folder / "out/result.json").read_text())["calls"] == len(provider.requests) == 40 + 60
    assert {headers["Authorization"] for headers in provider.headers} == {"Bearer only-the-driver"}
    assert not holding("only-the-driver", cluster.home)


@pytest.mark.parametrize(
    ("address", "problem"),
    [("ANTHROPIC_BASE_URL", "is another model there"), ("ANTHROPIC_API_BASE", "needs ANTHROPIC_API_B")],
)
def test_an_agent_cli_is_not_started_where_it_would_reach_another_server(cluster, dokimi, provider, address, problem):
    words = [*world.write(dokimi), "harness=claude_code", "harness.program=/bin/true", "model=haiku", *cluster.words]
    refused = dokimi.run(*words, env={"ANTHROPIC_API_KEY": "dummy", address: provider.url}, status=2)
    assert "on a worker" in refused.text and problem in refused.text


def test_a_wrong_token_is_named(cluster, dokimi, provider):
    refused = dokimi.run(*world.write(dokimi), *provider.model(), *cluster.words, env={"RAY_AUTH_TOKEN": "a"}, status=2)
    assert "token is missing or wrong" in refused.text


def test_an_interruption_removes_the_containers(cluster, dokimi, engine):
    process = dokimi.start(*task_words(dokimi, 1, 600), *cluster.words, "out=out")
    workers = [until(lambda name=name: cluster.worker(name)) for name in ("head", "second")]
    until(lambda: all(containers_of(engine, pid) for pid in workers))
    process.send_signal(signal.SIGTERM)  # Ctrl-C takes the same path, but Ray wants this one for itself.
    cells = finish(dokimi, process)
    assert process.returncode == 3
    assert [cell["missing"]["cause"] for cell in cells] == ["interrupted"] * 2
    assert not any(containers_of(engine, pid) for pid in workers)


def test_container_tasks_reach_nodes_that_lack_their_files_and_outlive_one(cluster, dokimi, engine):
    words = [*task_words(dokimi, 4, 1), *cluster.words, "harness.variables=[TOKEN]", "concurrency=4", "out=out"]
    process = dokimi.start(*words, env={"TOKEN": "only-the-driver"})
    doomed = until(lambda: cluster.worker("second"))
    try:
        until(lambda: stored(dokimi, "score"))
        until(lambda: any(one["State"] == "running" for one in containers_of(engine, doomed)))
        cluster.kill("second")
        cells = finish(dokimi, process)
    finally:
        for container in containers_of(engine, doomed):
            engine.api.remove_container(container["Id"], force=True)
    assert process.returncode == 0
    assert sorted((cell["item"], cell["arm"], cell["score"]) for cell in cells) == [
        (f"t{n}", arm, score) for n in range(4) for arm, score in (("baseline", 0), ("skill", 100))
    ]
    assert len(stored(dokimi, "score")) == len(set(stored(dokimi, "text"))) == 8
    assert {cell["attempt"]["text"] for cell in cells} == {"[redacted TOKEN]\n"}
    assert not holding(NODE_TOKEN, cluster.home, dokimi.folder) and not holding("only-the-driver", cluster.home)


def test_no_cluster_is_started(dokimi, provider):
    pytest.importorskip("ray", reason="this needs Ray: install dokimi-engine[ray]")
    words = [*world.write(dokimi), *provider.model(), "executor=ray"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{closed.getsockname()[1]}", "local"):
            refused = dokimi.run(*words, env=RAY_ENV | {"RAY_ADDRESS": address}, status=2)
            assert f"no Ray cluster can be used at {address}" in refused.text
    assert not provider.requests
    with pytest.raises(BadInput, match=r"executor\.address"):
        plan("+experiment=onetbb_skill", "executor=ray", "executor.address=local")


def test_no_arm_falls_into_step_with_a_machine(dokimi, provider, monkeypatch):
    monkeypatch.chdir(dokimi.folder)
    monkeypatch.setattr(Machines, "count", 4)
    evaluate(*world.write(dokimi, 40), *provider.model(), "concurrency=1")
    skilled = [world.MARK in text_of(request) for request in provider.requests]
    assert all(4 <= sum(skilled[machine::4]) <= 16 for machine in range(4))
    assert len({world.asked(request) for request in provider.requests[:20]}) == 10
