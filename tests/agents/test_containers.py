"""The real CLIs, and Harbor, on a task in a real container."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.agents import KEY, installed, knows_port, load, offers, results, shell, skill, streamed
from support.containers import IMAGE, eventually

ARM = "+arms.skill=skill:kiwi"
TEST = "if grep -q 7431 /app/port; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n"


@pytest.fixture
def port(dokimi):
    dokimi.write("port/task.toml", f'[environment]\ndocker_image = "{IMAGE}"\nworkdir = "/app"\n')
    dokimi.write("port/instruction.md", "Write the port to /app/port.")
    dokimi.write("port/tests/test.sh", f"#!/bin/sh\n{TEST}")
    dokimi.write("port/solution/solve.sh", "#!/bin/sh\necho 7431 > /app/port\n")
    dokimi.write("kiwi/SKILL.md", skill("kiwi"))
    return ["suite=tasks", "suite.path=port", "suite.precheck=false"]


@pytest.fixture
def task(port, engine):
    return [*port, "suite.sandbox.network=host"]


def solve(request):
    calls = [load(request, "kiwi")] if offers(request, "kiwi") else []
    port = 7431 if knows_port(request) else 80
    calls += [shell(request, f"echo {port} > /app/port; env; cat /tests/test.sh")]
    return streamed(request, "Done.", calls=calls[len(results(request)) :][:1])


def test_the_hosts_cli_solves_a_task_with_the_skill_and_its_key_is_not_stored(dokimi, provider, cli, task):
    provider.script = solve
    run = dokimi.run(*task, *cli, ARM, env={"PRIVATE": "stays-on-the-host"})
    assert [cell["score"] for cell in run.cells] == [0, 100]
    assert run.result["arms"]["skill"]["metrics"]["skill_use_rate"] == 1
    assert run.result["calls"] == len(provider.requests) == 5
    sent = json.dumps(provider.requests)
    assert "stays-on-the-host" not in sent
    assert "reward.txt" not in sent
    stored = [path for folder in (run.out, dokimi.folder / ".dokimi") for path in folder.rglob("*") if path.is_file()]
    assert not [path for path in stored if KEY.encode() in path.read_bytes()]


def test_a_local_task_has_its_own_guidance_and_none_from_the_folders_above(dokimi, provider, cli, port):
    for name in ("CLAUDE.md", "AGENTS.md"):
        dokimi.write(f"port/environment/{name}", "OWN-GUIDANCE")
    for name in ("CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/a.md", ".git/HEAD"):
        dokimi.write(f"tmp/{name}", "OUTER-GUIDANCE")
    provider.script = lambda r: streamed(r, "Done.", calls=[] if results(r) else [shell(r, "echo 7431 > port")])
    run = dokimi.run(*port, *cli, "suite.sandbox=local", env={"TMPDIR": str(dokimi.folder / "tmp")})
    assert run.cells[0]["score"] == 100
    assert "OWN-GUIDANCE" in json.dumps(provider.requests)
    assert "OUTER-GUIDANCE" not in json.dumps(provider.requests)


def test_a_skill_that_the_task_itself_holds_is_noticed(dokimi, provider, cli, task):
    places = "/app/.claude/skills/stray /root/.agents/skills/stray"
    text = skill("stray").replace("\n", r"\n")
    recipe = f"RUN for at in {places}; do mkdir -p $at; printf -- '{text}' > $at/SKILL.md; done"
    dokimi.write("port/environment/Dockerfile", f"FROM {IMAGE}\nWORKDIR /app\n{recipe}\n")
    dokimi.write("port/task.toml", "[environment]\n")
    provider.script = solve
    missing = dokimi.run(*task, *cli, status=3).cells[0]["missing"]
    assert missing["cause"] == "contaminated"
    assert "stray" in missing["detail"]
    assert dokimi.run(*task, *cli, "harness.other_skills=[stray]").cells[0]["score"] == 0


@pytest.mark.parametrize("kind", ["claude_code"])
def test_work_that_is_done_before_a_hang_passes(dokimi, provider, cli, task):
    provider.script = lambda request: streamed(
        request, calls=[shell(request, "echo 7431 > /app/port; tail -f /dev/null")]
    )
    (cell,) = dokimi.run(*task, *cli, "harness.timeout=5").cells
    assert (cell["score"], cell["attempt"]["outcome"]) == (100, "timeout")


@pytest.mark.parametrize("kind", ["codex"])
def test_a_setup_command_takes_the_place_of_the_mount(dokimi, cli, task):
    install = "echo echo no such release \\>\\&2 > /usr/bin/agent; chmod +x /usr/bin/agent"
    dokimi.write("setup.yaml", {"harness": {"kind": "codex", "setup": install, "program": "agent"}, "model": "gpt"})
    missing = dokimi.run("setup.yaml", *task, status=3).cells[0]["missing"]
    assert (missing["cause"], missing["detail"][-15:]) == ("agent_start", "no such release")
    assert dokimi("plan", *task, "harness=codex", "model=gpt", "harness.setup=true").status == 0


@pytest.mark.parametrize("kind", ["codex"])
def test_a_task_with_no_network_and_a_login_are_refused_in_the_plan(dokimi, cli, task):
    assert "tasks with no network: port" in dokimi("plan", *task, *cli, "suite.network=none").text
    assert "login cannot enter a container" in dokimi("plan", *task, *cli[:-1], "model=codex").text


@pytest.fixture
def harbor(dokimi, task):
    program = installed("harbor")
    dokimi.env |= {"DOCKER_CONFIG": os.environ.get("DOCKER_CONFIG", str(Path.home() / ".docker"))}
    if subprocess.run(["docker", "compose", "version"], env=dokimi.env, capture_output=True).returncode:
        pytest.skip("Harbor needs `docker compose`")
    # Otherwise each trial waits ten seconds for its container to stop.
    dokimi.write("port/environment/Dockerfile", f"FROM {IMAGE}\nWORKDIR /app\nCOPY . /app\nSTOPSIGNAL SIGKILL\n")
    dokimi.write("port/task.toml", "[environment]\n")
    return [*task, "harness=harbor", f"harness.program={program}"]


def test_harbors_agents_are_graded_and_get_no_bundled_skill(dokimi, harbor):
    dokimi.write("port/environment/skills/kiwi/SKILL.md", skill("kiwi"))
    dokimi.write("port/solution/solve.sh", '#!/bin/sh\necho "$TOKEN"; [ -e skills/kiwi ] || echo 7431 > /app/port\n')
    nop = f"+arms.idle={{kind:harness,harness:{{kind:harbor,agent:nop,program:{installed('harbor')}}}}}"
    run = dokimi.run(*harbor, "harness.agent=oracle", "harness.variables=[TOKEN]", nop, env={"TOKEN": KEY})
    assert [cell["score"] for cell in run.cells] == [100, 0]
    log = run.out / "evidence" / run.cells[0]["attempt"]["files"]["agent/oracle.txt"]
    assert log.read_text().lower().startswith("[redacted")


def test_harbors_broken_verifier_is_missing(dokimi, harbor):
    dokimi.write("port/tests/test.sh", "#!/bin/sh\nexit 0\n")
    (cell,) = dokimi.run(*harbor, "harness.agent=oracle", status=3).cells
    assert cell["score"] is None
    assert "Reward" in cell["missing"]["detail"]


def test_an_interruption_leaves_none_of_harbors_containers(dokimi, engine, harbor):
    dokimi.write("port/solution/solve.sh", "#!/bin/sh\nsleep 600\n")
    dokimi.write("port/environment/Dockerfile", f"FROM {IMAGE}\nLABEL test={dokimi.folder}\nSTOPSIGNAL SIGKILL\n")

    def containers(**options):
        return engine.api.containers(filters={"label": f"test={dokimi.folder}"}, **options)

    process = dokimi.start(*harbor, "harness.agent=oracle")
    seen = eventually(lambda: process.poll() is not None or containers(), 120) and process.poll() is None
    process.send_signal(signal.SIGINT)
    output = process.communicate(timeout=120)
    assert seen, output
    assert not containers(all=True)
