import asyncio
import json
import os
import signal
import socket
import sqlite3
from contextlib import closing

import pytest

from dokimi import BadInput, plan
from support import tasks, world
from support.cluster import RAY_ENV, cluster, content, nodes, until  # noqa: F401
from support.containers import containers_of
from support.provider import completion

# ruff: noqa: F811

AGENT = """\
grep -o 7431 /skill/SKILL.md > /app/port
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


def test_tools_keys_and_the_budget_stay_with_the_driver(cluster, dokimi, provider):
    def script(request):
        if request.get("tools") and request["messages"][-1]["role"] != "tool":
            return completion(calls=[("search_documentation", {"query": "ports"})], model=request["model"])
        return world.script(request)

    provider.script = script
    questions, _ = world.write(dokimi, 10)
    dokimi.write("docs/ports.md", f"# Ports\n\nFor ports, see the {world.MARK}.\n")
    words = [questions, "+arms.docs=agent:docs", *provider.model(), "model.key_env=KEY"]
    key = {"KEY": "only-the-driver"}
    assert dokimi.run(*words, *cluster.words, "budget.calls=7", env=key, status=3).result["calls"] == 7
    assert len(provider.requests) == 7
    done = dokimi.run(*words, *cluster.words, env=key)
    assert {name: arm["mean"] for name, arm in done.result["arms"].items()} == {"baseline": 30, "docs": 80}
    assert done.result["calls"] == len(provider.requests) - 7
    assert {headers["Authorization"] for headers in provider.headers} == {"Bearer only-the-driver"}
    assert dokimi.run(*words, "executor=local").result["calls"] == 0


def test_a_worker_that_dies_before_any_cell_is_done_costs_no_cell(cluster, dokimi, provider):
    released = []

    async def script(request):
        while not released:
            await asyncio.sleep(0.02)
        return world.script(request)

    provider.script = script
    process = dokimi.start(*world.write(dokimi, 30), *provider.model(), *cluster.words, "out=out")
    until(lambda: provider.inflight == 60 or process.poll() is not None)
    for name in ("head", "second"):
        os.kill(cluster.worker(name), signal.SIGKILL)
    released.append(True)
    cells = finish(dokimi, process)
    assert process.returncode == 0
    assert len({(cell["item"], cell["arm"]) for cell in cells}) == len(cells) == 60
    assert sum(cell["score"] for cell in cells) == 100 * (9 + 24)
    assert json.loads((dokimi.folder / "out/result.json").read_text())["calls"] == len(provider.requests) == 120


def test_content_travels_to_nodes_that_cannot_see_it(cluster, dokimi):
    if not cluster.hides:
        pytest.skip("this system lets no user hide a folder from a process")
    words = [*task_words(dokimi, 2, 0), "suite.sandbox=local", *cluster.words]
    dokimi.write("agent.sh", f'test -e {dokimi.folder} && exit 1\ngrep -o 7431 "$DOKIMI_SKILL_PATH/SKILL.md" > port')
    done = dokimi.run(*words)
    assert {(cell["arm"], cell["score"]) for cell in done.cells} == {("baseline", 0), ("skill", 100)}
    refused = dokimi.run(*words, "harness.variables=[TOKEN]", env={"TOKEN": "secret"}, status=2)
    assert "on a worker: this run needs TOKEN" in refused.text


def test_an_interruption_removes_the_containers(cluster, dokimi, engine):
    process = dokimi.start(*task_words(dokimi, 1, 600), *cluster.words, "out=out")
    workers = [until(lambda name=name: cluster.worker(name)) for name in ("head", "second")]
    until(lambda: all(containers_of(engine, pid) for pid in workers))
    process.send_signal(signal.SIGINT)
    cells = finish(dokimi, process)
    assert process.returncode == 3
    assert [cell["missing"]["cause"] for cell in cells] == ["interrupted"] * 2
    assert not any(containers_of(engine, pid) for pid in workers)


def test_container_tasks_outlive_a_node(cluster, dokimi, engine):
    process = dokimi.start(*task_words(dokimi, 4, 1), *cluster.words, "concurrency=4", "out=out")
    doomed = until(lambda: cluster.worker("second"))
    try:
        until(lambda: containers_of(engine, doomed) and stored(dokimi, "score"))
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


def test_no_cluster_is_started(dokimi, provider):
    pytest.importorskip("ray")
    words = [*world.write(dokimi), *provider.model(), "executor=ray"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{closed.getsockname()[1]}", "local"):
            refused = dokimi.run(*words, env=RAY_ENV | {"RAY_ADDRESS": address}, status=2)
            assert f"no Ray cluster can be used at {address}" in refused.text
    assert not provider.requests
    with pytest.raises(BadInput, match=r"executor\.address"):
        plan("+experiment=onetbb_skill", "executor=ray", "executor.address=local")
