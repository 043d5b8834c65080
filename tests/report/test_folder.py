import json
from dataclasses import replace

import pytest

from dokimi.core.errors import BadInput, Failure, Halt
from dokimi.core.hashing import digest
from dokimi.core.record import Grade
from dokimi.report.folder import read_result, read_run, write_run
from support.runs import records, run

LOG = b"1 passed\n"


@pytest.fixture
def subject():
    cells = records([0, 100, None], [100, 100, 50])
    cells[0].grade = Grade(0, reason="é\u2028\n", files={"log": digest(LOG)}, extra={"a": [1]})
    return run(cells, {"description": "${no} é", "trials": 1}, {digest(LOG): LOG})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_run_reads_back_as_written(subject, tmp_path):
    write_run(subject, tmp_path)
    assert set(contents(tmp_path)) == {
        "result.json",
        "cells.jsonl",
        "config.yaml",
        "report.md",
        "report.html",
        "summary.md",
        "junit.xml",
        "seal.json",
    }
    for path in (tmp_path, tmp_path / "result.json"):
        back = read_run(path)
        assert (back.result, back.records, back.config) == (subject.result, subject.records, subject.config)
        assert back.recall(digest(LOG)) == LOG
    lines = [json.loads(line) for line in (tmp_path / "cells.jsonl").read_bytes().splitlines()]
    assert [line["score"] for line in lines] == [0, 100, 100, 100, None, 50]
    assert {line["format"] for line in lines} == {1}


def test_files_saved_on_windows_read_the_same(subject, tmp_path):
    write_run(subject, tmp_path)
    for name, data in contents(tmp_path).items():
        (tmp_path / name).write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") + b"\r\n")
    back = read_run(tmp_path)
    assert (back.result, back.records, back.config) == (subject.result, subject.records, subject.config)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("result.json", lambda text: text.replace('"format": 1', '"format": 2'), "format is 2.*Upgrade"),
        ("result.json", lambda text: text[:200], r"line \d+: the file is damaged"),
        ("result.json", lambda text: "[]", "not a result"),
        ("result.json", lambda text: text.replace('"helps"', '"wins"'), "comparisons.0.verdict: the file is damaged"),
        ("cells.jsonl", lambda text: text[:-30], "line 6: the file is damaged"),
        ("cells.jsonl", lambda text: text.split("\n", 1)[1], "5 of 6 cells"),
        ("cells.jsonl", lambda text: "3\n", "line 1: the file is damaged"),
        ("config.yaml", lambda text: "a: [", "config.yaml: the file is damaged"),
        (f"evidence/{digest(LOG)}", lambda text: "2 passed", "does not match its digest"),
    ],
)
def test_damage_is_named(subject, tmp_path, name, damage, message):
    write_run(subject, tmp_path)
    path = tmp_path / name
    path.write_text(damage(path.read_text("utf-8")), "utf-8")
    with pytest.raises(BadInput, match=message):
        read_run(tmp_path).recall(digest(LOG))


def test_a_wrong_path_is_named(subject, tmp_path):
    with pytest.raises(BadInput, match="no such folder"):
        read_result(tmp_path / "gone")
    with pytest.raises(BadInput, match=r"no result\.json here"):
        read_result(tmp_path)
    write_run(subject, tmp_path)
    with pytest.raises(BadInput, match="not a digest"):
        read_run(tmp_path).recall("../config.yaml")


def test_a_full_disk_leaves_the_earlier_run(subject, tmp_path, monkeypatch):
    def full(record):
        raise OSError(28, "No space left on device")

    write_run(subject, tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr("dokimi.report.folder._line", full)
    with pytest.raises(Halt, match="No space left"):
        write_run(run(name="later"), tmp_path)
    assert contents(tmp_path) == before


def test_lost_evidence_does_not_cost_the_result(subject, tmp_path):
    def lost(key):
        raise Failure("lost_evidence", "It is gone.")

    write_run(replace(subject, recall=lost), tmp_path)
    assert "It is gone." in read_result(tmp_path).warnings[0]
