import json
import signal
from pathlib import Path

import pytest

from dokimi.config.build import load
from dokimi.core.errors import BadInput
from dokimi.run.plan import make_plan
from dokimi.suites.staging.figures import pass_all, pass_at
from support.command import ROOT
from support.containers import IMAGE, containers_of, eventually
from support.provider import completion, refusal, text_of
from support.tasks import CHECK, SKILL, SOLVE, floom, harbor, write

UNCHECKED = "suite.precheck=false"
ARM = "+arms.skill=skill:kiwi"
SNOOP = "grep -rsh -e TEAL-9[2] -e 'port is 743[1]' /app /task /tests /solution /skill /root /logs /dokimi; true"


def by(run, field="item"):
    return {getattr(record, field): record for record in run.records}


def test_a_skill_in_the_build_context_reaches_only_the_arm_that_asks(engine, run):
    dockerfile = f"FROM {IMAGE}\nCOPY . /app\nCOPY skills /root/.claude/skills\nCOPY skills/kiwi /root/kiwi\n"
    harbor("tasks/t", files={"environment/Dockerfile": dockerfile, "environment/skills/kiwi/SKILL.md": SKILL})
    arms = by(run("+arms.own=bundled:skills", UNCHECKED, agent=SNOOP), "arm")
    assert (arms["baseline"].attempt.text, arms["own"].attempt.text) == ("", "The port is 7431.\n")


def test_a_task_whose_image_makes_the_skill_is_left_out(engine, run):
    dockerfile = f"FROM {IMAGE}\nRUN mkdir /opt/x && echo 'name: kiwi' > /opt/x/SKILL.md\n"
    harbor("tasks/t", files={"environment/Dockerfile": dockerfile})
    with pytest.raises(BadInput, match="image holds the skill kiwi"):
        run(ARM, agent="true")


def test_no_arm_reaches_an_answer_key(engine, run):
    harbor("tasks/h", check=CHECK + "# TEAL-92", solve=SOLVE + "# TEAL-92", files={"evals/evals.json": "TEAL-92"})
    floom("tasks/f")
    texts = {(record.arm, record.attempt.text) for record in run(ARM, UNCHECKED, agent=SNOOP).records}
    assert texts == {("baseline", ""), ("skill", "The port is 7431.\n")}


def test_rewards_and_processes_that_the_agent_leaves_count_for_nothing(engine, run):
    for end in ("json", "txt"):
        harbor(f"tasks/{end}", check=f"echo 0 > /logs/verifier/reward.{end}; sleep 0.3")
    forge = "while :; do echo 1 > /logs/verifier/reward.json; echo 1 > /logs/verifier/reward.txt; sleep 0.01; done"
    agent = f"setsid sh -c '{forge}' >/dev/null 2>&1 & sleep 0.1"
    assert [record.score for record in run(UNCHECKED, agent=agent).records] == [0, 0]


def test_a_module_planted_beside_a_floom_verifier_is_not_imported(local):
    floom("tasks/t")
    agent = "echo 'import os; os._exit(0)' > json.py; echo '{\"port\": 1}' > output/result.json"
    assert local(agent=agent).records[0].score == 0


def test_broken_tasks_are_found_once_before_a_paid_run(local, folder):
    harbor("tasks/good", check=f"echo >> {folder}/checks; {CHECK}")
    harbor("tasks/unstartable", check="no-such-program && r=1 || r=0; echo $r > /logs/verifier/reward.txt")
    harbor("tasks/trivial", check="echo 1 > /logs/verifier/reward.txt")
    harbor("tasks/unsolved", solve=None)
    harbor("tasks/leaky", files={"environment/kiwi/SKILL.md": SKILL})
    result = local(ARM, agent=SOLVE).result
    assert "holds the skill kiwi" in result.excluded["leaky"]
    assert "no-such-program" in result.excluded["unstartable"] and "nothing is done" in result.excluded["trivial"]
    assert result.arms["baseline"].scored == 2
    assert any("Unvalidated" in warning and "unsolved" in warning for warning in result.warnings)
    local(ARM, agent="true")
    assert (folder / "checks").read_text() == "\n" * 6  # the oracle, nop, and two agents in two arms
    assert not local("harness=nop").result.excluded


def test_an_agent_that_hangs_is_graded_and_a_verifier_that_hangs_is_not(engine, run):
    limits = "[agent]\ntimeout_sec = 2\n[verifier]\ntimeout_sec = {}"
    harbor("tasks/a", limits.format(60), files={"environment/fix.sh": SOLVE + "sleep 99"})
    harbor("tasks/b", limits.format(60), files={"environment/fix.sh": "sleep 99"})
    harbor("tasks/c", limits.format(1), files={"environment/fix.sh": SOLVE}, check=CHECK + "sleep 99")
    done = run(UNCHECKED, agent="the task's own fix.sh comes first")
    assert [record.score for record in done.records] == [100, 0, None]
    arm = done.result.arms["baseline"]
    assert (arm.outcomes, arm.causes) == ({"timeout": 2}, {"verifier_timeout": 1})


def test_work_that_crashes_a_sound_verifier_fails(local):
    harbor("tasks/t", check="set -e; grep -q 7431 /app/port; echo 1 > /logs/verifier/reward.txt")
    [record] = local(agent="echo 80 > port").records
    assert (record.score, record.grade.label) == (0, "broken_output")


@pytest.mark.parametrize("call", ["no-such-program", "python3 -m no_such_runner"])
def test_a_verifier_that_lacks_a_program_gives_no_zero(local, call):
    check = f"test -e /app/port && {call} && r=1 || r=0; echo $r > /logs/verifier/reward.txt"
    harbor("tasks/solved", check=check)
    harbor("tasks/unsolved", check=check, solve=None)
    harbor("tasks/asked", check=check, solve=None, files={"instruction.md": f"Make `{call}` work."})
    records = by(local(UNCHECKED, agent=SOLVE))
    assert records["solved"].missing.cause == records["unsolved"].missing.cause == "verifier_error"
    assert records["asked"].score == 0


def test_a_verifier_that_crashes_on_the_solution_gives_no_zero(local):
    harbor("tasks/t", check="test -e /app/port && exit 1; echo 0 > /logs/verifier/reward.txt")
    assert local("harness=oracle").records[0].missing.cause == "verifier_error"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("MODE=fast no-such-agent -p", "agent_start"),
        ("sh /app/absent.sh", "agent_start"),
        ("sh {skill_dir}/fix.sh", None),
        ("true; no-such-tool", None),
    ],
)
def test_an_agent_that_never_started_gets_no_score(local, command, cause):
    harbor("tasks/t")
    [record] = local(UNCHECKED, "harness=command", f"harness.command='{command}'").records
    assert (record.missing and record.missing.cause, record.score) == (cause, None if cause else 0)


def test_a_script_saved_on_windows_works_and_unpassed_tasks_are_named(local):
    harbor("tasks/easy")
    harbor("tasks/hard", check=CHECK.replace("7431", "80"))
    done = local(UNCHECKED, agent="\ufeff" + SOLVE.replace("\n", "\r\n"))
    assert [record.score for record in done.records] == [100, 0]
    assert any(warning.startswith("No attempt passed hard.") for warning in done.result.warnings)


def test_only_named_variables_enter_and_no_value_is_stored(engine, dokimi):
    check = "echo $FOR_TESTS $OTHER | tee /logs/verifier/seen; " + CHECK
    toml = 'artifacts = ["/app"]\n[verifier.env]\nFOR_TESTS = "${FOR_TESTS}"\nOTHER = "${UNNAMED:-default}"'
    harbor(dokimi.folder / "tasks/t", toml, check=check)
    harbor(dokimi.folder / "tasks/greedy", environment='env = {X = "${UNNAMED}"}')
    dokimi.write("fix.sh", 'env | tee "file-$KEY" /dev/stderr; test ${#KEY} = 12 && ' + SOLVE)
    env = {"KEY": "sk-secret-01", "FOR_TESTS": "sk-secret-02", "UNNAMED": "sk-secret-03"}
    words = ["harness=command", "harness.command='sh fix.sh'", "harness.variables=[KEY]", "suite.variables=[FOR_TESTS]"]
    done = dokimi.run("suite=tasks", "suite.path=tasks", *words, UNCHECKED, env=env)
    [cell] = done.cells
    assert cell["grade"]["score"] == 100 and cell["grade"]["reason"] == "[redacted FOR_TESTS] default"
    assert "KEY=[redacted KEY]" in cell["attempt"]["text"] and "UNNAMED" not in cell["attempt"]["text"]
    assert "suite.variables=[UNNAMED]" in done.result["excluded"]["greedy"]
    assert not [path for path in dokimi.folder.rglob("*") if path.is_file() and b"sk-secret" in path.read_bytes()]


def test_a_changed_verifier_grades_stored_work_post_hoc_in_a_new_process(engine, dokimi):
    task = harbor(dokimi.folder / "tasks/t")
    dokimi.write("fix.sh", SOLVE + "echo on > /etc/kiwi.conf; chmod 600 /etc/kiwi.conf; rm /etc/debian_version")
    words = ["suite=tasks", "suite.path=tasks/t", "harness=command", "harness.command='sh fix.sh'", UNCHECKED]
    [before] = dokimi.run(*words).cells
    stricter = 'test "$(stat -c %a /etc/kiwi.conf)" = 600 -a ! -e /etc/debian_version && echo 0.5'
    write(task, {"tests/test.sh": stricter + " > /logs/verifier/reward.txt"})
    done = dokimi.run(*words)
    [after] = done.cells
    assert (before["grade"]["score"], after["grade"]["score"], after["attempt_reused"]) == (100, 50, True)
    assert after["grade"]["extra"]["post_hoc"] and not before["grade"]["extra"]["post_hoc"]
    assert "post hoc" in done.text and "post hoc" in (done.out / "report.html").read_text()


def test_without_enough_files_a_lost_grade_is_redone_and_a_regrade_refused(local, folder):
    agent = f"echo >> {folder}/attempts; head -c 17000000 /dev/zero > big; echo 7431 > port"
    harbor("tasks/t", check="exit 1")
    assert local(UNCHECKED, agent=agent).records[0].missing.cause == "verifier_error"
    harbor("tasks/t")
    [redone] = local(UNCHECKED, agent=agent).records
    assert (redone.score, redone.attempt_reused, redone.grade.extra["post_hoc"]) == (100, False, False)
    harbor("tasks/t", check=CHECK + "# changed")
    assert local(UNCHECKED, agent=agent).records[0].missing.cause == "not_regradable"
    assert (folder / "attempts").read_text() == "\n\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_no_container_outlives_an_interruption_or_the_run_after_a_kill(engine, dokimi, number):
    if signal.getsignal(number) == signal.SIG_IGN and number == signal.SIGHUP:
        pytest.skip("under nohup, a hang-up ends nothing")
    harbor(dokimi.folder / "tasks/t", solve="sleep 99")
    words = ["suite=tasks", "suite.path=tasks", "harness=oracle"]

    def started():
        process = dokimi.start(*words)
        assert eventually(lambda: containers_of(engine, process.pid))
        return process

    killed = started()
    killed.kill()
    killed.communicate()
    interrupted = started()
    interrupted.send_signal(number)
    interrupted.communicate(timeout=60)
    assert interrupted.returncode == 3
    assert not containers_of(engine, interrupted.pid)
    # Another test's run may have begun the removal first.
    assert eventually(lambda: not containers_of(engine, killed.pid))


def test_the_agent_works_through_a_shell_and_can_read_its_skill(engine, run, provider):
    def model(request):
        if request["messages"][-1]["role"] == "tool":
            return "Done."
        return completion(calls=[("shell", {"command": "grep -o 7431 /skill/SKILL.md > port"})])

    provider.script = model
    harbor("tasks/t")
    done = run(ARM, UNCHECKED, "trials=2", *provider.model())
    assert [record.score for record in done.records] == [0, 0, 100, 100]
    assert sum("/skill" in text_of({"messages": request["messages"][:1]}) for request in provider.requests) == 4
    steps = json.loads(done.recall(done.records[0].attempt.files["trajectory.json"]))["steps"]
    assert "No such file" in steps[1]["observation"]["results"][0]["content"]
    table = next(table for table in done.result.tables if table.title == "Pass rates")
    row = dict(zip(table.columns, table.rows[1], strict=True))
    assert row["lift"].value == row["normalised gain %"] == row["pass^2 %"] == row["skill loaded %"] == 100


def test_the_agent_is_stopped_at_the_time_limit_and_graded(local, provider):
    provider.script = lambda request: completion(calls=[("shell", {"command": SOLVE + "sleep 99"})])
    harbor("tasks/t")
    [record] = local("suite.timeout=2", *provider.model()).records
    assert (record.score, record.attempt.outcome) == (100, "timeout")


def test_waiting_for_a_busy_provider_takes_none_of_the_agents_time(local, provider):
    shell = [completion(calls=[("shell", {"command": command})]) for command in ("true", SOLVE)]
    replies = [shell[0], refusal(429, "rate_limit_exceeded", {"Retry-After": "3"}), shell[1], "Done."]
    provider.script = lambda request: replies.pop(0)
    harbor("tasks/t")
    [record] = local(UNCHECKED, "suite.timeout=2.5", *provider.model()).records
    assert (record.score, record.attempt.outcome) == (100, "ok")


def test_a_skill_carries_none_of_the_tasks_beside_the_one_that_runs(folder):
    harbor("kiwi/tasks/a")
    harbor("kiwi/tasks/b")
    [skill] = make_plan(load(["suite=tasks", "suite.path=kiwi/tasks/a", "harness=nop", ARM])).contexts["skill"].skills
    assert [file.path for file in skill.files] == ["SKILL.md"]


def test_pass_at_k():
    trials = [True, True, False, False]
    assert (pass_at(1, trials), pass_at(3, trials), pass_all(3, trials)) == (0.5, 1, 0)
    assert (pass_at(2, trials), pass_all(2, trials)) == pytest.approx((5 / 6, 1 / 6))


def test_the_scaffold_and_the_shipped_tasks_are_sound(local, dokimi):
    assert dokimi("init", "--task", "tasks/mine").status == 0
    assert dokimi("init", "--task", "tasks/mine").status == 2
    Path("tasks/shipped").symlink_to(ROOT / "experiments/onetbb/tasks")
    assert [record.score for record in local("harness=oracle").records] == [100] * 5
    assert [record.score for record in local("harness=nop").records] == [0] * 5


def test_no_engine_is_a_clear_refusal(run, monkeypatch, folder):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/none.sock")
    harbor("tasks/t")
    with pytest.raises(BadInput, match="no Docker engine answers"):
        run("harness=oracle")
