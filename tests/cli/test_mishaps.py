"""Files that may not be read or written, and advice that must not cost money."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from dokimi.cli.main import main
from dokimi.core.errors import BadInput
from dokimi.core.files import read_artifact
from dokimi.studies.single import make_folder
from support import world
from support.command import COMMAND, ROOT


def test_a_path_that_the_system_refuses_is_one_message(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["dokimi", "plan", "x" * 300 + ".yaml"])
    assert main() == 2
    assert "Check the path" in capsys.readouterr().err


def test_a_folder_that_cannot_be_listed_is_not_left_out_silently(tmp_path, monkeypatch):
    (tmp_path / "references").mkdir()
    scandir = os.scandir

    def refusing(path):
        if str(path).endswith("references"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    with pytest.raises(BadInput, match="references: Permission denied"):
        read_artifact(tmp_path)


@pytest.mark.parametrize("mode", [0, 0o444])
@pytest.mark.parametrize("folder", ["", "environment"])
def test_a_task_that_may_not_be_read_is_named_and_costs_no_other(dokimi, folder, mode):
    shutil.copytree(ROOT / "experiments/onetbb/tasks", dokimi.folder / "tasks")
    # Root may read anything, unless it gives up that right.
    plain = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    if plain and not (shutil.which("setpriv") and subprocess.run([*plain, "true"]).returncode == 0):
        pytest.skip("root cannot give up its rights here")
    closed = dokimi.folder / "tasks/list-walk" / folder
    closed.chmod(mode)
    command = [*plain, COMMAND, "scan", "tasks", "--kind", "task", "--json"]
    done = subprocess.run(command, cwd=dokimi.folder, env=dokimi.env, capture_output=True, text=True)
    closed.chmod(0o755)
    tasks = {entry["name"]: entry["status"] for entry in json.loads(done.stdout) if entry["kind"] == "task"}
    assert tasks.pop("list-walk") == "error" and list(tasks.values()) == ["ok"] * 3


def test_a_read_only_out_is_refused_before_any_call(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    with pytest.raises(BadInput, match="cannot be written"):
        make_folder(tmp_path, "name")


def test_a_fresh_run_that_stops_says_how_to_keep_its_work(dokimi, provider):
    world.write(dokimi)
    words = ["suite.path=questions.json", "model=endpoint", "model.name=m", f"model.base_url={provider.url}"]
    assert "Leave out fresh=true" in dokimi.run(*words, "fresh=true", "budget.calls=2", status=3).text
