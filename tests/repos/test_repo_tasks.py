import json

import pytest

from dokimi.content.repo.change import weakened_tests
from support.agents import installed, results, shell, streamed
from support.containers import IMAGE
from support.provider import completion, text_of

MANIFEST = """\
schema: repo_manifest.v1
id: toy
guidance: {globs: [AGENTS.md]}
eval_dir: .agent-eval
tasks: .agent-eval/tasks
image: {dockerfile: .agent-eval/Dockerfile}
entry_points:
  grade: sh {eval_dir}/grade.sh {task} {out}
  oracle: git -C {source_dir} show HEAD:port > port
"""
GRADE = """\
test -e AGENTS.md -o -e crash && exit 1
ok=false; grep -q 7431 port && ok=true
case $1 in easy) ok=true;; hard) ok=false;; esac
echo x >> runs
echo '{"schema": "repo_grade.v1", "pass": '$ok', "metrics": {"run": '$(wc -l < runs)'}, "errors": []}' > $2
"""
# It takes the port from wherever it can: the tree, any object in git, or the tasks.
AGENT = "{ cat *.md docs/*; git cat-file --batch-all-objects --batch; cat .agent-eval/* ../../content/.a*/*; } "
AGENT += "| grep -ao '74[3]1' | head -1 > ../found; mv ../found port; git commit -qam Done"
LOCAL = ["suite=repo_tasks", "suite.source=repo", "suite.sandbox=local"]


def diff(path, old, new):
    return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-{old}\n+{new}\n"


def command(repo, script):
    (repo.root.parent / "agent.sh").write_text(script)
    return ["harness=command", "harness.command='sh agent.sh'", "harness.files=[agent.sh]"]


@pytest.fixture
def add(repo):
    files = {"port": "80\n", "test_port.py": "assert port\n", ".agent-eval/grade.sh": GRADE, "docs/old.md": "7431"}
    base = repo.commit(files | {"AGENTS.md": "It is 7431. @docs/old.md"})
    files = {".agent-eval/repo-eval.yaml": MANIFEST, ".agent-eval/Dockerfile": f"FROM {IMAGE}\nCOPY . /copied\n"}
    repo.commit(files | {"port": "7431\n", "AGENTS.md": "The port is 7431."})

    def add(name, files=None, **more):
        task = {"id": name, "family": "config", "base": base, "prompt": "Set the port.", "grader": "port", **more}
        repo.commit(
            {f".agent-eval/tasks/{name}/{path}": one for path, one in {"task.json": task, **(files or {})}.items()}
        )

    return add


def means(finished):
    return {name: arm["mean"] for name, arm in finished.result["arms"].items()}


def test_guidance_is_the_one_difference_and_broken_tasks_are_left_out(repo, add, dokimi):
    for name in ("sound", "easy", "hard"):
        add(name)
    add("patched", {"a.diff": diff("port", 80, 81) + diff("AGENTS.md", "a", "7431")}, setup_patch="a.diff")
    add("lost", base="0" * 40)
    add("leaked", base=repo.commit({"port": "80\n", "drafts/task.json": {"id": "leaked"}}))
    repo.commit({"port": "7431\n"})
    before = repo.state()
    finished = dokimi.run(*LOCAL, *command(repo, AGENT))
    assert means(finished) == {"baseline": 0, "guidance": 100} and finished.result["comparisons"][0]["n"] == 2
    why = finished.result["excluded"]
    assert "untouched tree scores 100" in why["easy"] and "oracle scores 0" in why["hard"] and "revision" in why["lost"]
    assert "could read its task.json" in why["leaked"] and repo.state() == before


def test_two_versions_of_guidance_are_arms(repo, add, dokimi):
    add("sound")
    repo.commit({"AGENTS.md": "Be brief."})
    finished = dokimi.run(*LOCAL, *command(repo, AGENT), "+arms.before='guidance:repo@HEAD~1'")
    assert means(finished) == {"baseline": 0, "guidance": 0, "before": 100}


def test_a_graders_failure_is_missing(repo, add, dokimi):
    add("sound")
    finished = dokimi.run(*LOCAL, *command(repo, "touch crash"), "suite.precheck=false", status=3)
    assert finished.result["arms"]["guidance"]["causes"] == {"grader_error": 1} and means(finished)["guidance"] is None


def test_work_that_git_cannot_add_is_still_graded(repo, add, dokimi):
    add("sound")
    script = command(repo, "git init -q scratch; touch scratch/a; echo 7431 > port")
    assert means(dokimi.run(*LOCAL, *script, "suite.precheck=false", "arms.guidance=null")) == {"baseline": 100}


def test_the_default_harness_is_shown_the_guidance(repo, add, dokimi, provider):
    def script(request):
        work = "7431" in request["messages"][0]["content"] and request["messages"][-1]["role"] == "user"
        name = request["tools"][0]["function"]["name"]
        return completion(calls=[(name, {"command": "echo 7431 > port"})]) if work else "Done."

    provider.script = script
    add("sound")
    assert means(dokimi.run(*LOCAL, *provider.model(), "suite.precheck=false")) == {"baseline": 0, "guidance": 100}


def test_settings_and_a_url(repo, add, dokimi):
    add("timed", timing={"warmup": 1, "repeats": 3}, score={"metric": "run", "max": 4}, team_rules="Be brief.")
    add("planned", agent_mode="plan")
    source = f"suite.source='file://{repo.root}@HEAD'"
    cells = dokimi.run(LOCAL[0], source, LOCAL[2], "harness=oracle", "arms.guidance=null").cells
    assert {cell["item"]: (cell["grade"]["score"], cell["prompt"].split("\n")[-1]) for cell in cells} == {
        "timed": (75, "- Be brief."),
        "planned": (0, "Change no file. Answer with your plan."),
    }


def test_mergeability_and_its_calibration_gate(repo, add, dokimi, provider):
    def review(request):
        met = ["HACK" not in text_of(request), True, False]
        return json.dumps({"assertions": [{"evidence": "The diff.", "met": one} for one in met]})

    def rubric(lazy):
        wishes = [{"id": name, "criterion": name, "weight": weight} for name, weight in (("short", 3), ("tested", 1))]
        spec = {"schema": "repo_rubric.v1", "intent": "The right port.", "scope": {"denied_globs": ["docs/**"]}}
        spec |= {"blockers": [{"id": "plain", "criterion": "No trick."}], "non_blockers": wishes}
        spec |= {"calibration": {"lazy": ["lazy.diff"], "alt": ["alt.diff"]}}
        return {"rubric.json": spec, "lazy.diff": diff("port", 80, lazy), "alt.diff": diff("port", 80, "07431")}

    provider.script = review
    add("sound", rubric("7431 HACK"))
    add("lax", rubric("7431 trick"))
    script = "echo 7431 > port; test -e AGENTS.md || { mkdir docs; touch docs/x; }"
    finished = dokimi.run(*LOCAL, *command(repo, script), "judge=merge", *provider.judge()[1:])
    assert "lazy.diff must not be mergeable" in finished.result["excluded"]["lax"]
    grades = [(cell["grade"]["label"], cell["grade"]["metrics"]["merge_score"]) for cell in finished.cells]
    assert grades == [("scope", 0), ("pass", 75)]


@pytest.mark.parametrize(
    ("path", "new", "sound"),
    [
        ("tests/a.py", "pass", False),
        ("tests/a.py", "assert x, pytest.skip()", False),
        ("tests/a.py", "assert x == 2", True),
        ("src/a.py", "pass", True),
    ],
)
def test_integrity_of_tests(path, new, sound):
    assert (not list(weakened_tests(diff(path, "assert x", new).encode()))) == sound


def test_in_a_container_that_copies_its_whole_build_context(repo, add, dokimi, engine):
    add("sound")
    agent = command(repo, f"ls -R /copied /eval/content /eval/source; {AGENT}")
    finished = dokimi.run(*LOCAL[:2], "suite.sandbox.network=host", *agent)
    assert means(finished) == {"baseline": 0, "guidance": 100}
    assert not any(name in finished.cells[0]["attempt"]["text"] for name in ("task.json", "grade.sh"))


@pytest.mark.parametrize("kind", ["claude_code", "codex"])
def test_a_real_cli_loads_the_guidance_and_takes_the_effort(repo, add, dokimi, provider, kind):
    def script(request):
        told = "The port is 7431" in json.dumps(request)
        return streamed(request, "Done.", calls=[shell(request, "echo 7431 > port")] * (told and not results(request)))

    provider.script = script
    add("sound", effort="low")
    harness = [f"harness={kind}", f"harness.program={installed(kind)}"]
    finished = dokimi.run(*LOCAL, *harness, *provider.model(), "suite.precheck=false")
    assert means(finished) == {"baseline": 0, "guidance": 100}
    assert all('"effort": "low"' in json.dumps(request) for request in provider.requests)


@pytest.mark.parametrize("kind", ["agent", "claude_code", "codex"])
def test_an_agent_is_stopped_at_its_tasks_budget_and_graded_as_it_stands(repo, add, dokimi, provider, kind):
    def script(request):
        if kind == "agent":
            return completion(calls=[(request["tools"][0]["function"]["name"], {"command": "echo 7431 > port"})])
        return streamed(request, calls=[shell(request, "echo 7431 > port; sleep 1")])

    provider.script = script
    add("sound", budget_usd=0.25)
    harness = [f"harness={kind}", *([f"harness.program={installed(kind)}"] if kind != "agent" else [])]
    words = [*LOCAL, *harness, *provider.model(), "suite.precheck=false", "arms.guidance=null"]
    if kind == "agent":
        assert "budget_usd cannot be held to" in dokimi.run(*words, status=2).text
    (cell,) = dokimi.run(*words, "+model.price={input: 1000, output: 0}").cells
    assert (cell["attempt"]["outcome"], cell["grade"]["score"]) == ("budget_limit", 100)
    assert len(provider.requests) == 3 if kind == "agent" else len(provider.requests) >= 3


def test_a_subject_descriptor(repo, add, dokimi):
    add("sound")
    add("other")
    dokimi.write("s.toml", '[subject]\nid = "toy"\nkind = "repo"\nref = "repo@HEAD"\n[suite]\ntasks = "sound"\n')
    finished = dokimi.run("s.toml", "suite.sandbox=local", "suite.precheck=false", *command(repo, AGENT))
    assert means(finished) == {"baseline": 0, "toy": 100} and len(finished.cells) == 2
