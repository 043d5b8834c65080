import asyncio
from dataclasses import replace

import pytest

from dokimi.config.build import load
from dokimi.run.plan import make_plan
from dokimi.run.session import open_session
from support import world


@pytest.fixture
def plan(dokimi, provider, monkeypatch):
    """Plans eight questions about ports, with the loopback provider as the model."""
    monkeypatch.chdir(dokimi.folder)
    world.write(dokimi, 8)
    return lambda *words: make_plan(load(["suite.path=questions.json", *provider.model(), *words]))


@pytest.fixture
def run(plan):
    async def execute(planned):
        async with open_session(planned.experiment) as session:
            finished = await session.run(planned)
            keys = (key for record in finished.records if record.attempt for key in record.attempt.files.values())
            return replace(finished, recall={key: finished.recall(key) for key in keys}.get)

    return lambda *words: asyncio.run(execute(plan(*words)))
