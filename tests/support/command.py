"""The command, run as a user would run it: in a scratch folder, with an empty environment."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
COMMAND = Path(sys.executable).with_name("dokimi")


@dataclass
class Finished:
    status: int
    stdout: str
    stderr: str
    out: Path

    @property
    def text(self):
        """Both streams, with line wrapping undone."""
        return " ".join((self.stdout + self.stderr).split())

    @property
    def result(self):
        return json.loads((self.out / "result.json").read_text())

    @property
    def cells(self):
        return [json.loads(line) for line in (self.out / "cells.jsonl").read_bytes().splitlines()]


class Dokimi:
    def __init__(self, folder, home):
        self.folder = folder
        self.env = {"HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8", "COLUMNS": "160"}
        self._runs = 0

    def __call__(self, *args, env=None, timeout=300):
        """Run any verb."""
        status, stdout, stderr = self._finish(args, env, timeout)
        assert "Traceback" not in stderr, stderr
        out = next((str(arg)[4:] for arg in args if str(arg).startswith("out=")), "")
        return Finished(status, stdout, stderr, self.folder / out)

    def _finish(self, args, env, timeout):
        process = self.start(*args, env=env)
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        finally:
            process.kill()
        return process.returncode, stdout, stderr

    def run(self, *args, status=0, **options):
        """Run an experiment into a new folder, and check the exit status."""
        self._runs += 1
        finished = self(*args, f"out=out{self._runs}", **options)
        assert finished.status == status, finished.stdout + finished.stderr
        return finished

    def start(self, *args, env=None):
        return subprocess.Popen(
            [COMMAND, *map(str, args)],
            cwd=self.folder,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def write(self, name, content):
        """Write text or bytes as they are, and anything else as JSON."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path
