import pytest

from support import world
from support.command import Dokimi
from support.containers import engine  # noqa: F401
from support.provider import Provider


@pytest.fixture
def dokimi(tmp_path, tmp_path_factory):
    return Dokimi(tmp_path, tmp_path_factory.mktemp("home"))


@pytest.fixture
def provider():
    """A loopback provider. Set its `script` for anything other than the planted world."""
    with Provider(world.script) as server:
        yield server
