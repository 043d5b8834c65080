"""The command in a process that is forked with its libraries loaded, which saves most of a second on each start."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import pytest

from support.command import Dokimi

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    [
        *("pytest", "aiohttp", "docker", "jinja2", "scipy.special"),
        *(f"dokimi.cli.{name}" for name in ("main", "verbs.run", "verbs.plan")),
        *("dokimi.harnesses.clis.harness", "dokimi.suites.tasks", "dokimi.suites.questions"),
        *(f"dokimi.{name}" for name in ("config.build", "run.session", "report.plan", "report.folder")),
    ]
)


class WarmDokimi(Dokimi):
    """Each call is still a new process with its own environment. `start` runs the installed command."""

    def _finish(self, args, env, timeout):
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("stdout", "stderr")]
            process = _SERVER.Process(target=_main, args=(args, self.env | (env or {}), self.folder, streams))
            process.start()
            try:
                process.join(timeout)
                assert not process.is_alive(), f"the command took more than {timeout} s"
            finally:
                process.kill()
            return process.exitcode, *(stream.read_text() for stream in streams)


@pytest.fixture
def dokimi(tmp_path, tmp_path_factory):
    """Import it into a folder's conftest.py to use it there."""
    return WarmDokimi(tmp_path, tmp_path_factory.mktemp("home"))


def _main(args, env, folder, streams):
    from dokimi.cli.main import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    for number, stream in enumerate(streams, 1):
        os.dup2(os.open(stream, os.O_WRONLY | os.O_CREAT), number)
    sys.argv, tempfile.tempdir = ["dokimi", *map(str, args)], None
    sys.exit(main())
