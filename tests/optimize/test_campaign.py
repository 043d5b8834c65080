import json
import signal
import time

import pytest

from dokimi.studies.optimize.runner import Report


def test_a_real_fix_becomes_a_branch_and_merges_only_on_request(lab):
    hook = lab.repo / ".git/hooks/reference-transaction"
    lab.commit(lab.repo, {"other.md": "One.\n"})
    lab.write(lab.repo, {"README.md": "Unsaved work.\n", ".git/hooks/reference-transaction": "#!/bin/sh\nexit 1\n"})
    hook.chmod(0o755)
    before = lab.checkout()
    lab.init()
    assert "outside the price" in lab("run", "harness=command", "--plan", "harness.command='sh fix.sh'")
    assert not lab.calls
    odd = 'skill/-a "b" $(c).sh'
    said = lab.revise(f"echo '{lab.FIX}' >> skill/SKILL.md; mv skill/old.md '{odd}'; chmod +x '{odd}'; echo My note")
    assert "isolates nothing" in said
    assert lab.calls == ["probe", "probe", "pr_val", "pr_val"]
    assert lab.checkout() == before
    assert "wrong-answer 16 of 20" in lab("list")
    view = lab("view", 1)
    assert "20.0 to 100.0" in view and "My note" in view and f"+{lab.FIX}" in view
    assert "is open" in lab.fix(status=2)

    hook.unlink()
    lab.git(lab.repo, "commit", "-qm", "Go on", "--allow-empty")
    lab("merge", 1)
    assert lab.FIX in (lab.skill / "SKILL.md").read_text()
    assert sorted(path.name for path in lab.skill.iterdir()) == [odd[6:], ".test", "SKILL.md", "evals"]
    assert (lab.skill / odd[6:]).stat().st_mode & 0o100
    assert lab.git(lab.repo, "status", "--porcelain") == "M README.md"
    assert "no failure" in lab.fix()


def test_luck_is_not_selected_and_spends_no_private_split(lab):
    lab.init("--candidates", 2)
    assert "gain could be luck" in lab.revise("echo LUCK $$ >> skill/SKILL.md", status=1)
    assert lab.calls == ["probe"] * 3
    assert "campaign is over" in lab.fix(status=2)
    lab.init("--candidates", 1)
    assert "regressed on pr_val" in lab.revise(f"echo 'HARM {lab.FIX}' >> skill/SKILL.md", status=1)
    assert lab("list").count("wrong-answer") == 1
    assert lab.git(lab.repo, "branch") == "* main"


def outage(lab):
    traces = [{"uid": n, "passed": False, "error": "Connection error."} for n in range(20)]
    lab.write(lab.root, {"result": json.dumps({"score": 0, "traces": traces})})
    assert "scores 0.0" in lab("measure")
    (lab.root / "result").unlink()


def test_an_outage_while_the_original_is_measured_is_no_gain(lab):
    lab.commit(lab.repo, {"skills/ports/SKILL.md": lab.SKILL + lab.FIX})
    lab.init("--candidates", 2)
    outage(lab)
    assert "100.0 to 100.0" in lab.revise("echo $$ >> skill/SKILL.md", status=1)
    assert lab.calls == ["probe"] * 4
    assert "scores 100.0" in lab("measure", "fresh=true")
    assert "scores 100.0" in lab("measure") and len(lab.calls) == 5


def test_a_real_fix_outlasts_an_outage_and_is_not_credited_with_it(lab):
    lab.init()
    outage(lab)
    assert "20.0 to 100.0" in lab.fix()


@pytest.mark.parametrize("trace", [lambda n: {"uid": ""}, lambda n: {"uid": "?", "query": f"q{n}"}, lambda n: {}])
def test_rows_without_ids_are_still_items(trace):
    report = Report.model_validate({"score": 1, "traces": [trace(n) | {"passed": True} for n in range(20)]})
    assert len({record.item for record in report.measurement(20).records}) == 20
    assert not Report.model_validate({"score": 1, "traces": None}).traces


def test_a_runner_that_writes_in_the_evaluation_is_told_so(lab):
    lab.init("--runner", f"touch out.log; {lab.runner}")
    assert "out.log" in (said := lab("measure", status=3)) and ".gitignore" in said


def test_a_policy_never_merges_into_a_branch_that_was_checked_out_meanwhile(lab):
    lab.init()
    lab("policy", "--merge-if", "true")
    said = lab.revise(f"echo '{lab.FIX}' >> skill/SKILL.md; git -C '{lab.repo}' switch -qc other")
    assert "Not merged" in said and "Switch to main" in said


def test_unfit_candidates_are_never_measured(lab):
    lab.init("--candidates", 1)
    text = "Look each service up in the registry, and then confirm its port by connecting to it, before you answer it."
    other = f"---\nname: lookup\ndescription: Finds ports.\n---\n{text}\n"
    lab.write(lab.root / "catalog", {"LICENSE": "MIT License\n", "lookup/SKILL.md": other})
    explore = "if [ -d catalog ]; then echo lookup > picks.txt; exit; fi; "
    for script, why in [
        ("mkdir skill/__pycache__; touch skill/__pycache__/a.pyc", "changes nothing"),
        ("rm skill/SKILL.md", "no loadable skill"),
        ("ln -s ../references skill/link", "a link"),
        ("mkdir skill/.git; touch skill/.git/config", "is hidden"),
        ("mkdir skill/evals; touch skill/evals/evals.json", "no part of a bundle"),
        ("sed -i '2a hooks: {}' skill/SKILL.md", "changes `hooks`"),
        ("echo 'on which port does Service 3 listen' > skill/test.txt", "copy of a probe question"),
        ("cp references/lookup.txt skill/lookup.md", "copy of a reference"),
    ]:
        assert why in lab.revise(explore + script, "catalogs=[catalog]", status=1).partition("optimiser said")[0]
    assert "oops" in lab.revise("echo oops >&2; exit 1", status=3)
    assert lab.calls == ["probe"]
    assert "licence: MIT License" in lab.revise(f"{explore}echo '{lab.FIX}' >> skill/SKILL.md", "catalogs=[catalog]")
    assert lab.git(lab.repo, "diff", "--name-only", "main", "dokimi/issue-1-wrong-answer-pr-1").count("\n") == 0


def test_a_changed_evaluation_stops_the_campaign(lab):
    lab.init()
    lab.write(lab.evals, {"eval.py": "pass"})
    assert "uncommitted" in lab.fix(status=2)
    assert "uncommitted" in lab.init(status=2)
    lab.commit(lab.evals, {})
    assert "has changed" in lab("measure", status=2)
    assert not lab.calls


def test_bad_campaigns_are_refused(lab):
    assert "of its own" in lab.init("--eval-repo", lab.repo, status=2)
    assert "{output}" in lab.init("--runner", "run {skill} {split}", status=2)
    assert "credential" in lab.init("--runner", f"API_KEY=dummy-value {lab.runner}", status=2)
    assert "0.02 is 2" in lab.init("--min-improvement", 0.02, status=2)
    lab.init()
    lab.commit(lab.repo, {"skills/ports/copy.txt": (lab.evals / "pr_val.jsonl").read_text()})
    assert "quotes a held-out question" in lab.fix(status=2)
    lab.commit(
        lab.evals, {"probe.jsonl": r'{"question": "A caf\u00e9?"}', "test.jsonl": r'{"question": "a  cafe\u0301?"}'}
    )
    assert "not held out" in lab.init(status=2)


@pytest.mark.parametrize(
    "result", [{"score": 80}, {"n_total": 3}, {"traces": [{"passed": False, "error": "HTTP 429 GOLD-MARKER"}]}]
)
def test_a_broken_runner_gives_no_score(lab, result):
    lab.init()
    lab.write(lab.root, {"result": json.dumps(result)})
    assert "MARKER" not in lab.fix(status=3)
    (lab.root / "result").unlink()
    assert "scores 20.0" in lab("measure")


def test_the_test_split_is_measured_once(lab, dokimi):
    lab.init()
    lab.fix()
    before = lab.checkout()
    assert "Add --pr 1" in lab("measure", "--split=test", status=2)
    assert "outside the price" in lab("measure", "--split=test", "--pr=1", "--plan")
    assert "test" not in lab.calls
    lab.write(lab.root, {"hang": ""})
    process = dokimi.start(
        "optimize", "measure", "--split=test", "--pr=1", f"--skill={lab.skill}", env={"HOME": str(lab.root / "home")}
    )
    while "test" not in lab.calls and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    (lab.root / "hang").unlink()
    assert process.returncode == 3 and lab.checkout() == before
    lab("close", 1)
    assert "finish with the same skill" in lab("measure", "--split=test", status=2)
    assert "scores 100.0" in lab("measure", "--split=test", "--pr=1")
    assert "measured once" in lab("measure", "--split=test", "--pr=1", status=2)
    assert "campaign is over" in lab.fix(status=2)
    lab.commit(lab.evals, {"test.jsonl": "\n".join((lab.evals / "test.jsonl").read_text().splitlines()[:0:-1])})
    lab.init()
    assert "measured once" in lab("measure", "--split=test", status=2)


def test_a_saved_policy_merges_only_what_passes_its_test(lab):
    lab.init()
    lab("policy", "--merge-if", "test -e absent")
    assert "test failed" in lab.fix()
    lab("close", 1)
    lab("policy", "--merge-if", "sh .test/check")
    assert "Merged" in lab.fix()
    assert lab.FIX in (lab.skill / "SKILL.md").read_text()


def test_a_gain_without_items_is_flagged_and_a_stale_one_is_not_merged(lab):
    lab.init()
    lab.write(lab.root, {"result": '{"traces": []}'})
    lab("policy", "--merge-if", "true")
    said = lab.fix()
    assert "not tested for significance" in said and "Not merged" in said
    lab.commit(lab.repo, {"skills/ports/old.md": "New.\n"})
    before = lab.checkout()
    assert "changed since it was measured" in lab("merge", 1, status=2)
    assert lab.checkout() == before
