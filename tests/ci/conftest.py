import io
from contextlib import redirect_stderr, redirect_stdout

import pytest

from dokimi.cli.main import main
from support.command import Finished


@pytest.fixture
def here(dokimi, monkeypatch):
    """The command, in this process. It is quicker than `dokimi`, and works in the same folder."""
    monkeypatch.chdir(dokimi.folder)
    monkeypatch.setenv("COLUMNS", "200")

    def call(*words, status=0):
        monkeypatch.setattr("sys.argv", ["dokimi", *map(str, words)])
        with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
            code = main()
        out = next((str(word)[4:] for word in words if str(word).startswith("out=")), "")
        finished = Finished(code, stdout.getvalue(), stderr.getvalue(), dokimi.folder / out)
        assert code == status, finished.text
        return finished

    return call
