import pytest

from dokimi.config.build import load
from dokimi.run.plan import make_plan
from support.tasks import SKILL, run_plan, write
from support.warm import dokimi  # noqa: F401


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"kiwi/SKILL.md": SKILL, "kiwi/evals/evals.json": '"TEAL-92"'}))
    return tmp_path


@pytest.fixture
def plan():
    return lambda *words: make_plan(load(["suite=tasks", "suite.path=tasks", *words]))


@pytest.fixture
def run(plan, folder):
    """Runs tasks/. `agent` is the text of a shell script that acts as the agent."""

    def go(*words, agent=None):
        if agent is not None:
            write(folder, {"fix.sh": agent})
            words = ("harness=command", "harness.command='sh fix.sh'", *words)
        return run_plan(plan(*words))

    return go


@pytest.fixture
def local(run):
    return lambda *words, **options: run("suite.sandbox=local", *words, **options)
