import asyncio
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import dokimi as api
from dokimi.cli.main import parser_for, verbs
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


def test_it_runs_in_a_thread_and_in_a_running_loop(words, provider):
    async def in_a_loop():
        return api.evaluate(*words), await api.evaluate_async(*words)

    assert api.plan(*words).forecast.attempts == 40
    assert not provider.requests
    with ThreadPoolExecutor() as pool:
        first = pool.submit(api.evaluate, *words).result()
    for results in (first, *asyncio.run(in_a_loop()), api.load(first.folder)):
        assert [(c.delta, c.verdict) for c in results.result.comparisons] == [(50, "helps")]
    assert len(provider.requests) == 40
    assert sum(row["score"] for row in first.rows()) == 100 * (6 + 16)
    assert "+50.0" in repr(first)
    assert "| skill |" in first._repr_markdown_()
    assert "20 items" in repr(api.plan(*words))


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


def test_ctrl_c_is_raised_once_the_run_has_ended(dokimi, provider, words):
    async def interrupt(request):
        if len(provider.requests) == 1:
            os.kill(int((dokimi.folder / "pid").read_text()), signal.SIGINT)
        await asyncio.sleep(600)

    provider.script = interrupt
    code = f"""
import dokimi, os, pathlib, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
pathlib.Path("pid").write_text(str(os.getpid()))
try:
    dokimi.evaluate(*{words}, "out=out")
except KeyboardInterrupt:
    print(dokimi.load("out").result.stopped.cause)
"""
    assert python(dokimi, code) == "interrupted\n"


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
    assert 'no arm "glossary"' in dokimi.run(*words[:2], *provider.model(), status=2).text
    dokimi.env["PYTHONPATH"] = str(tmp_path / "site")
    [comparison] = dokimi.run(*words).result["comparisons"]
    assert (comparison["delta"], comparison["verdict"]) == (90, "helps")
    assert python(dokimi, f"import dokimi; print(dokimi.evaluate(*{words}).result.calls)") == "0\n"


def test_the_skill_loads_and_its_commands_parse(dokimi, monkeypatch):
    monkeypatch.chdir(dokimi.folder)
    page = "skills/dokimi/SKILL.md"
    assert read_skill((ROOT / page).parent).skill.name == "dokimi"
    dokimi.write("my-skill/SKILL.md", "---\nname: my-skill\ndescription: Use for ports.\n---\nIt is 7431.\n")
    dokimi.write("my-skill/evals/questions.json", blocks(page, "json")[0])
    dokimi.write("my-docs/ports.md", "# Ports\n\nIt is 7431.\n")
    for line in "".join(blocks(page, "sh")).splitlines():
        words = shlex.split(line)[1:]
        verb, *rest = words if words[0] in verbs() else ("run", *words)
        args = parser_for(verb).parse_args(rest)
        if verb in ("init", "scan"):
            assert args.main(args) == 0
        elif verb in ("run", "plan"):
            assert api.plan(*args.words).forecast.cells
    additions = re.findall(r"`(\+arms\S+|trials=\d|gate=\w+)`", (ROOT / page).read_text())
    assert len(additions) == 5
    for addition in additions:
        assert api.plan("my-skill/dokimi.yaml", "model=haiku", addition).forecast.cells
