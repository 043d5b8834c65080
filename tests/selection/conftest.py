import asyncio

import pytest

from dokimi.config.build import load
from dokimi.studies.single import run_experiment


@pytest.fixture
def run(dokimi, provider, monkeypatch):
    """Runs an experiment in this process, against the loopback provider."""
    monkeypatch.chdir(dokimi.folder)
    return lambda *words: asyncio.run(run_experiment(load([*words, *provider.model()])))[0]


@pytest.fixture
def catalog(dokimi):
    def write(folder="skills", **descriptions):
        for name, text in ({"kiwi": "Service ports.", "other": "Log rotation."} | descriptions).items():
            dokimi.write(f"{folder}/{name}/SKILL.md", f"---\nname: {name}\ndescription: {text}\n---\n\nBody.\n")

    write()
    return write
