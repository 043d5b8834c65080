import asyncio
import os
from uuid import uuid4

import pytest

from dokimi.core.errors import Failure
from dokimi.core.files import File
from dokimi.core.resources import resources
from dokimi.core.workspace import Environment, Image, Sandbox, Secrets, Service, TooLarge
from support.containers import IMAGE, containers_of, eventually

ENVIRONMENT = Environment(image=Image(name=IMAGE), workdir="/app", folders=("/logs/verifier",))


@pytest.fixture(params=["docker", "local"])
def sandbox(request):
    if request.param == "docker":
        request.getfixturevalue("engine")
    return Sandbox.build(request.param)


def inside(sandbox, use, environment=ENVIRONMENT):
    async def main():
        async with resources(), sandbox.open(environment, Secrets()) as workspace:
            return await use(workspace)

    return asyncio.run(main())


def test_commands_and_files(sandbox, monkeypatch):
    monkeypatch.setenv("UNNAMED", "must-stay-outside")

    async def use(workspace):
        await workspace.put("/app/src", [File("a/run.sh", b"#!/bin/sh\ncat; echo $WHO$UNNAMED >&2; exit 3", True)])
        done = await workspace.run("/app/src/a/run.sh", stdin=b"x" * 300_000, env={"WHO": "me"})
        assert (done.status, done.stdout, done.stderr) == (3, b"x" * 300_000, b"me\n")
        await workspace.run("ln -s /etc/passwd src/link")
        assert [(file.path, file.executable) for file in await workspace.get("src")] == [("src/a/run.sh", True)]
        assert await workspace.get("/app/absent") == await workspace.get("/app/src/a/run.sh/below") == ()
        with pytest.raises(TooLarge):
            await workspace.get("src", limit=10)

    inside(sandbox, use)


def test_output_is_bounded_and_scrubbed_even_across_a_cut(sandbox, monkeypatch):
    monkeypatch.setenv("KEY", "sk-0123456789")

    async def use(workspace):
        env = workspace.secrets.read(["KEY"])
        done = await workspace.run("echo $KEY > leak; yes $KEY | head -100000; echo the very end", env=env, limit=101)
        assert done.cut and len(done.stdout) < 250 and done.stdout.endswith(b"end\n")
        assert not any(part in done.text for part in ("sk-", "789"))
        assert (await workspace.get("leak"))[0].data == b"[redacted KEY]\n"
        assert await workspace.snapshot() is None

    inside(sandbox, use)


def test_a_timeout_ends_the_command_and_settling_ends_the_rest(sandbox):
    loop = "setsid sh -c 'while :; do touch /app/{}; sleep 0.05; done' >/dev/null 2>&1 & sleep 0.1"

    async def use(workspace):
        await workspace.run(loop.format("server"))
        await workspace.spare()
        await workspace.run(loop.format("stray") + "; touch /logs/verifier/old")
        late = await workspace.run("echo begun; sleep 60", timeout=1.5)
        assert (late.status, late.stdout) == (None, b"begun\n")
        await workspace.settle(["/logs/verifier"])
        return await workspace.run("rm server stray; sleep 0.5; ls; ls /logs/verifier")

    assert inside(sandbox, use).text == "server\n"


def test_a_command_whose_time_ends_before_it_starts_is_ended_too(engine):
    async def use(workspace):
        await workspace.run("true")
        assert (await workspace.run("exec sleep 600", timeout=0.001)).status is None
        return await workspace.run("sleep 0.3; cat /proc/*/cmdline")

    assert "sleep\x00600" not in inside(Sandbox.build("docker"), use).text


def test_a_snapshot_repeats_changes_elsewhere(sandbox):
    context = (
        File("Dockerfile", f"FROM {IMAGE}\nCOPY old kept /app/\n".encode()),
        File("old", b""),
        File("kept", b"1"),
    )
    environment = Environment(image=Image(context=context), workdir="/app")

    async def change(workspace):
        await workspace.run("rm old; echo 2 >> kept; mkdir -p new/empty; chmod 600 kept; ln -s kept link")
        return await workspace.snapshot()

    async def repeat(workspace):
        await workspace.restore(snapshot)
        return await workspace.run("ls . new; cat link; stat -c %a kept")

    snapshot = inside(sandbox, change, environment)
    assert inside(sandbox, repeat, environment).text.split() == [
        ".:",
        "kept",
        "link",
        "new",
        "new:",
        "empty",
        "12",
        "600",
    ]


@pytest.mark.parametrize(
    ("setting", "asked", "allowed"),
    [("auto", "public", {"bridge", "none"}), ("host", "public", {"host"}), ("host", "none", {"none"})],
)
def test_limits_and_networks(engine, setting, asked, allowed):
    async def use(workspace):
        return [engine.api.inspect_container(one)["HostConfig"] for one in containers_of(engine, os.getpid())]

    shared = {"image": Image(name=IMAGE), "cpus": 0.5, "memory_mb": 128}
    services = (Service(name="web", command=("sleep", "600"), **shared),) * (asked == "none")
    environment = Environment(network=asked, services=services, **shared)
    hosts = inside(Sandbox.build({"kind": "docker", "network": setting}), use, environment)
    [network] = [host["NetworkMode"] for host in hosts if not host["NetworkMode"].startswith("container:")]
    assert network in allowed and len(hosts) == 1 + len(services)
    assert {(host["NanoCpus"], host["Memory"], host["Binds"]) for host in hosts} == {(500_000_000, 128 << 20, None)}
    assert not containers_of(engine, os.getpid())


def test_a_failed_build_names_the_fix_and_shows_its_last_lines(engine):
    context = (File("Dockerfile", f"FROM {IMAGE}\nRUN seq 1000 1200 >&2; exit 9\n".encode()),)
    with pytest.raises(Failure, match=r"suite\.sandbox\.network=host") as caught:
        inside(Sandbox.build({"kind": "docker", "network": "none"}), None, Environment(image=Image(context=context)))
    assert caught.value.detail.endswith("code: 9\n1197\n1198\n1199\n1200")


@pytest.mark.parametrize("step", ["sleep 99", "while sleep 0.1; do echo on; done"])
def test_a_build_that_runs_out_of_time_is_ended(engine, step):
    step += f" # {uuid4()}"
    image = Image(context=(File("Dockerfile", f"FROM {IMAGE}\nRUN {step}\n".encode()),), timeout=1)
    with pytest.raises(Failure, match="build_timeout_sec") as caught:
        inside(Sandbox.build("docker"), None, Environment(image=image))
    assert caught.value.cause == "broken_image"
    assert eventually(lambda: not any(step in one["Command"] for one in engine.api.containers(all=True)))


def test_an_image_with_a_user_and_an_entrypoint(engine):
    entry = '["sh", "-c", "sleep 500 & \\"$@\\"", "sh"]'
    context = (File("Dockerfile", f"FROM {IMAGE}\nUSER nobody\nENTRYPOINT {entry}\n".encode()),)

    async def use(workspace):
        await workspace.put("/app", [File("src/a", b"")])
        assert (await workspace.run("echo 1 > src/a && touch new /logs/verifier/x; sleep 600 >&- 2>&- &")).text == ""
        await workspace.settle()
        return await workspace.run("whoami; cat /proc/*/cmdline")

    environment = Environment(image=Image(context=context), folders=("/logs/verifier",))
    text = inside(Sandbox.build("docker"), use, environment).text
    assert text.startswith("nobody") and "sleep\x00500" in text and "sleep\x00600" not in text
