import asyncio
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import dokimi as api
from dokimi.cli.main import dispatch
from dokimi.content.skill import read_skill
from support import world
from support.command import ROOT
from support.provider import text_of


@pytest.fixture
def words(dokimi, provider, monkeypatch):
    monkeypatch.chdir(dokimi.folder)
    return [*world.write(dokimi), *provider.model()]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def python(dokimi, code):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=dokimi.folder, env=dokimi.env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_it_runs_in_a_thread_and_shares_the_store(words, provider):
    assert api.plan(*words).forecast.attempts == 40
    assert not provider.requests
    with ThreadPoolExecutor() as pool:
        first = pool.submit(api.evaluate, *words).result()
    for results in (first, asyncio.run(api.evaluate_async(*words)), api.load(first.folder)):
        assert [(c.delta, c.verdict) for c in results.result.comparisons] == [(50, "helps")]
    assert len(provider.requests) == 40
    assert sum(row["score"] for row in first.rows()) == 100 * (6 + 16)


def test_cancelling_ends_the_run_and_keeps_what_was_paid_for(words, provider):
    async def stall(request):
        await asyncio.sleep(600 * (world.asked(request) >= 10))
        return world.script(request)

    async def cancel_halfway():
        done = []
        running = asyncio.create_task(api.evaluate_async(*words, progress=lambda count, total: done.append(count)))
        while 20 not in done and not running.done():
            await asyncio.sleep(0.02)
        running.cancel()
        await running

    provider.script = stall
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_halfway())
    assert api.plan(*words).forecast.attempts == 20


def test_a_notebook_shows_tables_and_its_stop_button_ends_a_run(dokimi, provider, words, tmp_path_factory):
    pytest.importorskip("ipykernel")
    from jupyter_client import KernelManager

    async def stall(request):
        if len(provider.requests) == 1:
            os.kill(kernel.provisioner.pid, signal.SIGINT)
        await asyncio.sleep(600)

    def cell(code):
        messages = []
        client.execute_interactive(code, output_hook=messages.append, timeout=120)
        shown = [one["content"] for one in messages if one["msg_type"] in ("execute_result", "error", "stream")]
        return [one.get("data") or one.get("ename") or one["text"] for one in shown]

    kernel = KernelManager(connection_file=str(tmp_path_factory.mktemp("kernel") / "kernel.json"))
    kernel.start_kernel(cwd=dokimi.folder, env=dokimi.env)
    client = kernel.client()
    try:
        client.start_channels()
        client.wait_for_ready(120)
        provider.script = stall
        assert cell(f"import dokimi; words = {words}; dokimi.evaluate(*words, 'out=out')") == ["KeyboardInterrupt"]
        assert api.load("out").result.stopped.cause == "interrupted"
        provider.script = world.script
        for code in ("dokimi.evaluate(*words)", "await dokimi.evaluate_async(*words)"):
            [shown] = cell(code)
            assert "| skill |" in shown["text/markdown"] and "+50.0" in shown["text/plain"]
        assert "20 items" in cell("dokimi.plan(*words)")[0]["text/markdown"]
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


def test_bad_input_and_sweeps_are_refused(dokimi, words):
    with pytest.raises(api.BadInput, match='Did you mean "trials"'):
        api.evaluate(*words, "trails=2")
    with pytest.raises(api.BadInput, match="sweep"):
        api.evaluate(dokimi.write("sweep.yaml", "hydra: {mode: MULTIRUN}"), *words)


def test_the_manuals_example_runs_and_leaves_no_global_state(dokimi, provider, words):
    model = {"kind": "endpoint", "name": "subject", "base_url": provider.url}
    manifest = {"suite": {"path": "../questions.json"}, "arms": {"skill": "skill:../kiwi"}, "model": model}
    dokimi.write("my-skill/dokimi.yaml", manifest | {"description": "${now:%Y}"})
    code = f"""
import sys, dokimi
assert "pydantic" not in sys.modules
import logging, os, signal, warnings, hydra
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf
warnings.simplefilter("ignore")
hydra.version.setbase("1.2")
OmegaConf.register_new_resolver("now", lambda: "mine")
def state():
    loggers = [(log.level, log.handlers[:], log.propagate) for log in (logging.root, logging.getLogger("dokimi"))]
    hydras = hydra.version.getbase(), GlobalHydra().is_initialized(), OmegaConf.has_resolver("hydra")
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    return loggers, hydras, handlers, OmegaConf.create({{"a": "${{now:}}"}}).a, dict(os.environ)
before = state()
{blocks("docs/python.md", "python")[0]}
assert state() == before
print(len(failed))
"""
    assert re.fullmatch(r"80\nskill helps 50.0 \(.*\)\n8\n", python(dokimi, code))


def test_the_manuals_plugin_installs_and_runs(dokimi, provider, tmp_path):
    page = (ROOT / "docs/plugins.md").read_text()
    for name, text in re.findall(r"^`(\S+)`\n\n```\w+\n(.*?)```", page, re.DOTALL | re.MULTILINE):
        dokimi.write(name, text)
    install, command = map(shlex.split, blocks("docs/plugins.md", "sh")[0].splitlines())
    uv = shutil.which("uv")
    pip = [uv, "pip", "install", "--python", sys.executable] if uv else [sys.executable, "-m", "pip", "install"]
    # With no index and no isolation, it is built by this environment's hatchling.
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--target", tmp_path / "site"]
    subprocess.run([*pip, *options, install[-1]], cwd=dokimi.folder, env=dokimi.env, check=True)
    shutil.rmtree(dokimi.folder / install[-1])

    world.write(dokimi, 10)
    dokimi.write("glossary.txt", "".join(f"service {n}: {world.port(n)}\n" for n in range(9)))
    provider.script = lambda request: " ".join(re.findall(r"PORT-\d+", text_of(request))) or "No idea."
    words = [*command[1:], *provider.model()]
    dokimi.env["PYTHONPATH"] = str(tmp_path / "site")
    [comparison] = dokimi.run(*words).result["comparisons"]
    assert (comparison["delta"], comparison["verdict"]) == (90, "helps")
    assert dokimi.run(*words).result["calls"] == 0


def test_the_skills_commands_work(dokimi, provider, monkeypatch):
    monkeypatch.chdir(dokimi.folder)
    page = "skills/dokimi/SKILL.md"
    dokimi.write("my-skill/SKILL.md", "---\nname: my-skill\ndescription: Use for ports.\n---\nIt is 7431.\n")
    dokimi.write("my-docs/ports.md", "# Ports\n\nIt is 7431.\n")

    def script(request):
        known, schema = "It is 7431" in text_of(request), request.get("response_format")
        return json.dumps(world.instance(schema["json_schema"]["schema"], known)) if schema else "It is 7431" * known

    def endpoint(key, name):
        node = [f"name={name}", f"base_url={provider.url}", "price={input: 1, output: 1}", "max_tokens=100"]
        return [f"{key}.{field}" for field in node]

    provider.script = script
    stand_ins = {
        "model=haiku": ["model=endpoint", *endpoint("model", "subject")],
        "judge=sonnet": ["judge=llm", "model@judge.model=endpoint", *endpoint("judge.model", "judge")],
        "harness=oracle": ["harness=oracle", "suite.sandbox=local"],
    }
    for line in "".join(blocks(page, "sh")).splitlines():
        words = shlex.split(line, comments=True)[1:]
        assert dispatch([new for word in words for new in stand_ins.get(word, [word])]) == 0, line
        if words == ["init", "my-skill"]:
            (dokimi.folder / "my-skill/evals/evals.json").write_text(blocks(page, "json")[0])
    assert api.load("runs/first").result.comparisons[0].delta == 100
    additions = re.findall(r"`(\+arms\S+|trials=\d|gate=\w+)`", (ROOT / page).read_text())
    assert len(additions) == 5
    for addition in additions:
        assert api.plan("my-skill/dokimi.yaml", "model=haiku", "judge=sonnet", addition).forecast.cells


def test_the_wheel_has_its_types_its_manual_and_the_skill(dokimi, tmp_path):
    builders = pytest.importorskip("hatchling.builders.wheel")
    [wheel] = builders.WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    package = tmp_path / "site/dokimi"
    assert (package / "py.typed").is_file() and (package / "docs/python.md").is_file()
    skill = Path(dokimi("manual", "--skill", env={"PYTHONPATH": str(package.parent)}).stdout.strip())
    assert skill.is_relative_to(package) and read_skill(skill).skill.name == "dokimi"
