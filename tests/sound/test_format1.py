"""What an earlier Dokimi left must always open. support/format1.py made these files."""

import json
import shutil
import subprocess

import pytest

from dokimi.core.errors import BadInput
from dokimi.report.folder import read_run
from dokimi.studies.optimize.campaign import only_use
from dokimi.studies.optimize.state import State, home
from dokimi.studies.verify import verify
from support.format1 import FIXTURES, RUN, SWEEP


@pytest.fixture
def old(dokimi, monkeypatch):
    shutil.copytree(FIXTURES, dokimi.folder, dirs_exist_ok=True)
    monkeypatch.chdir(dokimi.folder)
    return dokimi.folder


def test_a_rerun_on_the_store_makes_no_call(old, dokimi, provider):
    """This pins the keys too: a change to one would make every user pay again."""
    dokimi.env["http_proxy"] = provider.root
    again = dokimi.run(*RUN, "reuse.max_age=36500d")
    dokimi.run(*SWEEP, "reuse.max_age=36500d")
    assert not provider.requests
    assert [cell["score"] for cell in again.cells] == [record.score for record in read_run(old / "run").records]


def test_the_run_and_the_sweep_open_and_verify(old, dokimi):
    run = read_run(old / "run")
    assert {name: arm.mean for name, arm in run.result.arms.items()} == {"baseline": 50, "skill": 100}
    assert len(run.records) == 12
    for name in ("run", "sweep"):
        findings = verify(old / name)
        assert {"files", "figures", "content"} <= findings.keys() and not any(findings.values()), findings
    finished = dokimi("report", "run", "sweep")
    assert finished.status == 0 and "Left out" not in finished.text


def test_the_campaign_opens_and_its_test_split_stays_used(old, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(old / "state"))
    for name, folder in {"state.json": State(skill=old.resolve()).folder, "used.json": home() / "tests"}.items():
        folder.mkdir(parents=True)
        shutil.copy(old / "campaign" / name, folder)
    state = State.read(old)
    assert (state.waiting.candidate.probe.delta, state.current().left) == (100, 0)
    with pytest.raises(BadInput, match="measured once"), only_use(state.current().splits["test"], "another"):
        pass


def test_the_campaigns_pull_request_is_listed_and_viewed(old, dokimi, monkeypatch):
    """The fixture holds no repository, so two new commits stand in for the pull request's own."""

    def git(*words):
        command = ["git", "-c", "user.name=U", "-c", "user.email=u@example.org", *words]
        return subprocess.check_output(command, cwd=old / "kiwi", env=dokimi.env, text=True).strip()

    text = (old / "campaign/state.json").read_text().replace("/project/skill", (old / "kiwi").resolve().as_posix())
    (pull,) = json.loads(text)["pulls"]
    git("init", "-q")
    for name in ("base", "commit"):
        dokimi.write("kiwi/note.md", f"The {name}.\n")
        git("add", ".")
        git("commit", "-qm", name)
        text = text.replace(pull[name], git("rev-parse", "HEAD"))
    monkeypatch.setenv("XDG_STATE_HOME", str(old / "state"))
    dokimi.env["XDG_STATE_HOME"] = str(old / "state")
    (folder := State(skill=(old / "kiwi").resolve()).folder).mkdir(parents=True)
    (folder / "state.json").write_text(text)

    assert "wrong-answer 7 of 7" in dokimi("optimize", "list", "--skill=kiwi").text
    view = dokimi("optimize", "view", "1", "--skill=kiwi")
    assert view.status == 0
    for expected in ("Pull request 1 (open)", "0.0 to 100.0", "isolates nothing", "+The commit."):
        assert expected in view.text


def test_they_are_all_of_format_1():
    names = ("run/result.json", "run/seal.json", "sweep/summary.json", "campaign/state.json", "campaign/used.json")
    assert {json.loads((FIXTURES / name).read_bytes())["format"] for name in names} == {1}
    assert int.from_bytes((FIXTURES / "store.db").read_bytes()[60:64]) == 1
