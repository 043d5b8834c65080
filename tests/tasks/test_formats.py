import shutil
import subprocess
from pathlib import Path

import pytest

from dokimi.content.tasks import find_tasks, read_task
from dokimi.core.errors import BadInput
from support.command import ROOT
from support.containers import IMAGE
from support.tasks import CHECK, SOLVE, floom, harbor, omk, write

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")


def scores(run):
    return {(record.item, record.arm): record.score for record in run.records}


def benchflow(folder, header="", body="Write the port."):
    text = f"---\nimage: {IMAGE}\n{header}\n---\n{body}\n"
    return write(folder, {"task.md": text, "verifier/test.sh": CHECK, "oracle/solve.sh": SOLVE})


def test_legacy_keys_canaries_and_windows_files():
    files = {"instruction.md": "\ufeff<!-- canary 1 -->\r\n# CANARY\r\n\r\n# Port\r\nWrite it.\r\n"}
    path = harbor(
        "t", 'version = "1.0"', 'memory = "2G"\nallow_internet = false\nimgae = "x"', files, "\ufeffa\r\nb\r\n"
    )
    task = read_task(path)
    assert (task.environment.memory_mb, task.environment.network) == (2048, "none")
    assert task.steps[0].prompt == "# Port\nWrite it."
    assert task.steps[0].verifier.files[0].data == b"a\nb\n"
    assert "environment.imgae" in task.warnings[0]


def test_the_prompt_of_task_md():
    body = "Notes.\n## prompt\nDo it.\n\\## role:x\n"
    assert read_task(benchflow("t", body=body)).steps[0].prompt == "Do it.\n## role:x"


def test_benchflow_keeps_its_verifier_apart_and_names_a_scene_before_other_faults():
    assert read_task(benchflow("t", "verifier: {sandbox_mode: separate}")).steps[0].verifier.apart
    with pytest.raises(BadInput, match="it needs a multi-agent scene"):
        read_task(write("bare", {"task.md": "---\nscenes: [{name: a}]\n---\nTalk."}))


@pytest.mark.parametrize(
    ("table", "runs"),
    [
        ("{strategies: {a: {type: script, command: ./test.sh}, b: {type: llm-judge}}}", True),
        ("{default_strategy: b, strategies: {a: {type: script, command: ./test.sh}, b: {type: llm-judge}}}", False),
        ("{strategies: {a: {type: script, command: python3 strict.py}}}", False),
    ],
)
def test_test_sh_never_stands_in_for_the_strategy_that_a_task_chose(table, runs):
    task = read_task(write(benchflow("t"), {"verifier/verifier.md": f"---\nverifier: {table}\n---\n"}))
    assert task.unsupported == (() if runs else ("a verifier strategy other than the script test.sh",))


def test_no_key_of_a_task_is_passed_over_in_silence(local):
    harbor("tasks/t", 'version = "1.0"\n[agnet]\ntimeout_sec = 9', 'storage = "1G"')
    benchflow("tasks/remote", "verifier: {service: db}")
    write(benchflow("tasks/slow", "name: slow\noracle: {timeout_sec: 0.2}"), {"oracle/solve.sh": "sleep 99"})
    done = local("harness=oracle")
    [ignored] = [warning for warning in done.result.warnings if "were ignored" in warning]
    assert ignored.endswith(": agnet.") and any("storage_mb is not enforced in t:" in w for w in done.result.warnings)
    assert "verifier that runs in a service" in done.result.excluded["remote"]
    assert {record.item: record.attempt.outcome for record in done.records} == {"slow": "timeout", "t": "ok"}


def test_a_reward_out_of_range_names_the_way_out(local):
    harbor("tasks/t", check="""echo '{"right": 1, "seconds": 12}' > /logs/verifier/reward.json""")
    detail = local("harness=oracle").records[0].missing.detail
    assert "for seconds; suite.reward can choose one of right, seconds" in detail


def test_what_cannot_run_is_named_and_costs_no_other_task(plan, local):
    harbor("tasks/good")
    harbor("tasks/gpu", environment="gpus = 1")
    harbor("tasks/windows", environment='os = "windows"', check=None)
    harbor("tasks/hosts", environment='allowed_hosts = ["example.org"]')
    harbor("tasks/phases", toml='[agent]\nnetwork_mode = "no-network"')
    harbor("tasks/typo", environment='cpus = "many"')
    harbor("tasks/bad", toml="[[")
    harbor("tasks/untested", check=None)
    benchflow("tasks/deep/scene", body="## role:a\nTalk.")
    benchflow("tasks/deep/flow")
    harbor("tasks/unsolved", solve=None)
    composed("tasks/card", main={"deploy": {"resources": {"reservations": {"devices": [{"driver": "nvidia"}]}}}})
    composed("tasks/serving", main={"command": "sh -c 'nginx; sleep infinity'", "user": "agent"})
    write("tasks/watching", {"task.md": f"---\nimage: {IMAGE}\n---\nGo.", "verifier/test.sh": "judge /logs/agent/*"})
    reasons = {
        "card": "`devices` in the service main",
        "serving": "`user` in the service main and `command`",
        "watching": "log of the agent",
        "gpu": "a GPU",
        "windows": "Windows",
        "hosts": "allowed hosts",
        "phases": "each phase",
        "typo": "environment.cpus",
        "bad": "not valid TOML",
        "untested": "tests/test.sh",
        "scene": "multi-agent scene",
    }
    notes = " ".join(plan("harness=oracle").suite_outlines[0].notes)
    run = local("harness=oracle")
    assert all(why in run.result.excluded[name] and why in notes for name, why in reasons.items())
    assert scores(run) == {("flow", "baseline"): 100, ("good", "baseline"): 100}
    assert run.result.exit_status == 0 and "no solution" in run.result.excluded["unsolved"]


@pytest.mark.parametrize(
    ("files", "score"),
    [
        ({"reward.txt": "0.25"}, 25),
        ({"reward.txt": "0", "reward.json": '{"reward": 0.5, "seconds": 12}'}, 50),
        ({"reward.json": '{"style": 1, "speed": 0.5}'}, 75),
        *(({"reward.txt": text}, None) for text in ("", "yes", "nan", "7")),
        *(({"reward.json": text}, None) for text in ("{}", '{"reward": "1"}', '{"reward": null, "a": 1}')),
        ({}, None),
    ],
)
def test_rewards(local, files, score):
    harbor("tasks/t", check="".join(f"echo '{text}' > /logs/verifier/{name}\n" for name, text in files.items()))
    [record] = local("harness=oracle").records
    assert record.score == score
    assert score or record.missing.cause == ("invalid_verifier_output" if files else "verifier_error")


def test_steps_share_a_workspace_and_stopping_early_gains_nothing(local):
    files = {"instruction.md": None}
    for name in "abc":
        files[f"steps/{name}/instruction.md"] = name
        files[f"steps/{name}/tests/test.sh"] = f"test -e /app/{name}; echo $((1 - $?)) > /logs/verifier/reward.txt"
        files[f"steps/{name}/solution/solve.sh"] = f"touch /app/{name}"
    files["steps/b/workdir/setup.sh"] = "mv a ready"
    steps = '[[steps]]\nname = "a"\n[[steps]]\nname = "b"\nmin_reward = 1\n[[steps]]\nname = "c"'
    harbor("tasks/t", steps, files=files, check=None, solve=None)
    assert local("harness=oracle").records[0].score == 100
    [record] = local(agent="cat; ls ../tests ready; touch a c").records
    assert record.score == pytest.approx(100 / 3)
    assert "test.sh" not in record.attempt.text and "ready" in record.attempt.text


def test_compose_services_are_reached_by_name_with_no_network(engine, run):
    fetch = "python3 -c \"import urllib.request as u; print(u.urlopen('http://{}:8000/port').read().decode())\""
    service = {
        "build": "web",
        "command": "python3 -m http.server 8000",
        "healthcheck": {"test": ["CMD-SHELL", fetch.format("localhost")], "interval": "10s"},
    }
    files = {
        "environment/docker-compose.yaml": {"services": {"main": {"depends_on": ["web"]}, "web": service}},
        "environment/web/Dockerfile": f"FROM {IMAGE}\nWORKDIR /srv\nCOPY port .\n",
        "environment/web/port": "7431",
    }
    harbor("tasks/t", environment='network_mode = "no-network"', files=files, solve=fetch.format("web") + " > port")
    assert run("harness=oracle").records[0].score == 100


def composed(folder, **services):
    return harbor(folder, files={"environment/compose.yaml": {"services": services}})


def test_compose_limits_hold_and_harbors_own_variables_are_no_obstacle():
    older = {"command": ["sh", "-c", "sleep infinity"], "network_mode": "${NETWORK_MODE:-bridge}"}
    older["environment"] = ["TEST_DIR=${TEST_DIR}"]
    main = older | {"deploy": {"resources": {"limits": {"cpus": "${CPUS}", "memory": "1g"}}}}
    task = read_task(composed("t", main=main, db={"image": "x", "deploy": {"resources": {"limits": {"cpus": "0.5"}}}}))
    assert not task.unsupported and task.environment.env == {"TEST_DIR": "/tests"}
    assert [(one.cpus, one.memory_mb) for one in (task.environment, *task.environment.services)] == [
        (None, 1024),
        (0.5, None),
    ]


def test_a_separate_verifier_gets_only_the_artifacts(engine, run):
    toml = 'artifacts = ["/app/port"]\n[verifier]\nenvironment_mode = "separate"'
    harbor("tasks/t", toml, check="test -e /app/junk || { " + CHECK + " }", solve=SOLVE + "touch junk")
    assert run("harness=oracle").records[0].score == 100


def test_floom_runs_its_own_command_with_the_skill_mounted(engine, run):
    floom("tasks/t")
    done = run("+arms.skill=skill:kiwi")
    assert scores(done) == {("kiwi.port", "baseline"): 0, ("kiwi.port", "skill"): 100}
    assert any("Unvalidated" in warning for warning in done.result.warnings)


@pytest.mark.parametrize(("first", "score"), [("", 0), ("import no_such_module", None), ("def", None)])
def test_a_floom_verifier_that_raises_is_told_from_one_that_cannot_run(local, first, score):
    floom("tasks/t", files={"verifier.py": f"{first}\nimport json, sys\njson.load(open(sys.argv[1]))"})
    assert local("suite.precheck=false", agent="echo '{' > output/result.json").records[0].score == score


def test_floom_hides_all_that_its_verifier_reads():
    files = {"verifier.py": "import rules", "rules.py": "open('data/ports.csv')", "data/ports.csv": "1", "tool.py": ""}
    files["kiwi/SKILL.md"] = "A skill beside the task."
    [step] = read_task(floom("t", files=files)).steps
    assert {file.path for file in step.files} == {"task.md", "input/notes.txt", "agent.sh", "tool.py", "output/"}


def test_a_script_is_part_of_the_resolved_config_and_a_missing_one_is_no_score(plan, local, folder):
    harbor("tasks/t")
    words = ("harness=command", "harness.command='sh fix.sh'")
    assert local(*words).records[0].missing.cause == "undelivered"
    assert local(agent=SOLVE).config["harness"]["script"] == str(folder / "fix.sh")


def test_scripted_output_is_refused_unless_allowed(plan):
    floom("tasks/t", command="echo 7431 > {output_path}")
    with pytest.raises(BadInput, match="scripted output"):
        plan()
    assert plan("harness=command", "harness.allow_scripted=true").items


@needs_node
def test_omk_compares_its_two_variants(local):
    omk("tasks/t")
    done = local()
    assert scores(done) == {("port", "control"): 0, ("port", "treatment"): 100}
    assert done.records[1].grade.metrics["reward one"] == 1


@needs_node
def test_omk_runs_in_containers_that_hold_only_the_listed_files(engine, run):
    image = "dokimi-test-nodejs"  # It stands in for node:22-slim, which not every engine can pull.
    if not engine.images.list(image):
        steps = f"FROM {IMAGE}\nCOPY node /usr/local/bin/\nCOPY libatomic* /usr/lib/\n"
        context = write("node", {"Dockerfile": steps, "libatomic": ""})
        for library in Path("/usr/lib").glob("*/libatomic.so.1"):  # Node needs it, and slim images lack it.
            shutil.copy(library, context)
        if Path(shutil.copy(shutil.which("node"), context)).read_bytes()[:4] != b"\x7fELF":
            pytest.skip("this machine's Node is no Linux program")
        engine.images.build(path=str(context), tag=image, rm=True)
    path = omk("tasks/t", files={"snapshot/unlisted": ""})
    with (path / "fixture.mjs").open("a") as fixture:
        fixture.write("console.log(fs.readdirSync('.').join(), fs.existsSync('/acceptance'));")
    done = run(f"suite.image={image}", "suite.precheck=false")
    assert scores(done) == {("port", "control"): 0, ("port", "treatment"): 100}
    assert {record.attempt.text for record in done.records} == {"port.json false\n"}


@needs_node
@pytest.mark.parametrize(
    ("agent", "label"),
    [
        ("rm port.json", "missing_files"),
        ("echo '{' > port.json", "broken_output"),
        ("seq 999 > port.json", "oversized"),
    ],
)
def test_deleting_or_breaking_the_output_is_a_failure(local, agent, label):
    omk("tasks/t")
    assert {(record.score, record.grade.label) for record in local(agent=agent).records} == {(0, label)}


def test_the_agent_that_an_omk_task_asks_for_is_named():
    task = read_task(omk("t", execution={"runtimeKind": "codex", "model": "m", "effort": "high", "timeoutMs": 9}))
    assert "harness=codex model=gpt model.name=openai/m harness.effort=high" in task.warnings[0]


@pytest.mark.parametrize("name", ["../x", "a/.env.local", "KEY.PEM", "*.js", "/etc/passwd", "link"])
def test_omk_file_rules(name):
    path = omk("t", snapshot={"root": "snapshot", "files": [name]})
    (path / "snapshot/link").symlink_to("port.json")
    with pytest.raises(BadInput, match=r"relative path|credentials|is a link"):
        read_task(path)


def test_a_link_cannot_carry_outside_files_into_a_task():
    (write(".", {"private": "key"}) / ".git").mkdir()
    (harbor("tasks/t", files={"environment/a": ""}) / "environment/b").symlink_to(Path("private").resolve())
    with pytest.raises(BadInput, match="leads out of"):
        read_task(Path("tasks/t"))


@pytest.mark.skipif(not Path("/usr/include/tbb/tbb.h").exists(), reason="oneTBB's headers are not installed")
def test_the_shipped_solutions_compile(folder):
    for path in find_tasks(ROOT / "experiments/onetbb/tasks"):
        shutil.copytree(path / "environment", folder, dirs_exist_ok=True)
        subprocess.run(["bash", "-c", (path / "solution/solve.sh").read_text().replace("/app/", "")], check=True)
    together = "".join(source.read_text() for source in folder.glob("*.cpp"))
    assert subprocess.run(["g++", "-std=c++17", "-fsyntax-only", "-xc++", "-"], input=together.encode()).returncode == 0
