import pytest

from support.judging import InProcess, Judging


@pytest.fixture
def cli(dokimi, provider, monkeypatch, capsys):
    provider.script = Judging()
    return InProcess(dokimi, monkeypatch, capsys)
