"""Files that may not be read or written, and advice that must not cost money."""

import os
import sys

import pytest

from dokimi.cli.main import main
from dokimi.core.errors import BadInput
from dokimi.core.files import read_artifact
from dokimi.studies.single import make_folder
from support import world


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


def test_a_read_only_out_is_refused_before_any_call(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    with pytest.raises(BadInput, match="cannot be written"):
        make_folder(tmp_path, "name")


def test_a_fresh_run_that_stops_says_how_to_keep_its_work(dokimi, provider):
    world.write(dokimi)
    words = ["suite.path=questions.json", "model=endpoint", "model.name=m", f"model.base_url={provider.url}"]
    assert "Leave out fresh=true" in dokimi.run(*words, "fresh=true", "budget.calls=2", status=3).text
