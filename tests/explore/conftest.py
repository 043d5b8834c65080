import asyncio
import os
import subprocess

import pytest

from dokimi.config.build import load
from dokimi.studies.single import run_experiment


@pytest.fixture
def run(dokimi, monkeypatch):
    """Runs an experiment in this process."""
    monkeypatch.chdir(dokimi.folder)
    monkeypatch.setenv("XDG_CACHE_HOME", f"{dokimi.env['HOME']}/cache")
    return lambda *words: asyncio.run(run_experiment(load(list(words))))[0]


@pytest.fixture
def git(dokimi):
    def call(*words, day="2024-01-01"):
        env = {"PATH": os.environ["PATH"], "HOME": dokimi.env["HOME"], "GIT_AUTHOR_DATE": f"{day}T12:00:00Z"}
        who = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
        subprocess.run(["git", *who, *words], cwd=dokimi.folder, env=env, check=True, capture_output=True)

    return call


@pytest.fixture
def commit(git):
    def call(day="2024-01-01"):
        git("init")
        git("add", "--all", "--", ".", ":!.dokimi", ":!runs")
        git("commit", "-m", "change", day=day)

    return call
