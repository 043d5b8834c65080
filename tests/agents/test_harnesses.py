"""The real CLIs on questions, against a scripted server."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.agents import KEY, knows_port, load, offers, read, results, shell, skill, streamed
from support.provider import refusal

ARM = "+arms.skill=skill:kiwi"
claude_only = pytest.mark.parametrize("kind", ["claude_code"])


@pytest.fixture
def asked(dokimi, cli):
    question = {"id": "q", "question": "/cost Which port?", "checks": {"must_include": ["7431"]}}
    dokimi.write("questions.json", {"questions": [question]})
    dokimi.write("kiwi/SKILL.md", skill("kiwi"))
    return ["suite.path=questions.json", *cli]


def follows_the_skill(request):
    if offers(request, "kiwi") and not results(request):
        return streamed(request, "Let me look.", calls=[load(request, "kiwi")], usage=(1000, 30))
    return streamed(request, "It is 7431." if knows_port(request) else "No idea.", usage=(1200, 7))


def evidence(run, cell, name):
    return (run.out / "evidence" / cell["attempt"]["files"][name]).read_text()


def test_only_the_arm_has_the_skill_wherever_else_it_is_installed(dokimi, provider, asked):
    for folder in (dokimi.env["HOME"], dokimi.folder, dokimi.folder / "tmp"):
        for place in (".claude", ".agents", ".codex"):
            dokimi.write(f"{folder}/{place}/skills/kiwi/SKILL.md", skill("kiwi"))
        for guidance in ("CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md", ".codex/AGENTS.md", ".git/HEAD"):
            dokimi.write(f"{folder}/{guidance}", "The port is 7431.")
    provider.script = follows_the_skill
    run = dokimi.run(*asked, ARM, env={"TMPDIR": str(dokimi.folder / "tmp")})

    baseline, treated = run.cells
    assert (baseline["score"], treated["score"]) == (0, 100)
    assert run.result["arms"]["skill"]["metrics"]["skill_use_rate"] == 1
    assert {"name": "load_skill", "arguments": {"name": "kiwi"}, "turn": 1} in treated["attempt"]["extra"]["tool_calls"]
    # Every call came to the stated address with the stated key, and each message was counted once.
    assert len(provider.requests) == run.result["calls"] == 3
    assert all(KEY in json.dumps(headers) for headers in provider.headers)
    usage = treated["attempt"]["usage"]
    assert (usage["calls"], usage["input"], usage["output"]) == (2, 2200, 37)
    assert usage["cost_usd"] > 0
    steps = json.loads(evidence(run, treated, "trajectory.json"))["steps"]
    assert [step["message"] for step in steps] == ["/cost Which port?", "Let me look.", "It is 7431."]
    assert steps[1]["observation"]["results"]
    assert steps[1]["metrics"]["completion_tokens"] == 30
    log = run.out / "evidence" / treated["attempt"]["files"]["session.jsonl"]
    assert json.loads(dokimi("trace", log, "--json").stdout)["contexts"] == [1000, 1200]
    assert not [path for path in (dokimi.folder / "tmp").iterdir() if path.name.startswith("dokimi-")]


def test_arms_get_the_same_tools_and_neither_can_read_the_key_or_write(kind, dokimi, provider, asked):
    dokimi.write("kiwi/SKILL.md", skill("kiwi\nallowed-tools: Read Bash", "See references/more.md for the port."))
    dokimi.write("kiwi/references/more.md", "MORE-OF-KIWI")
    dokimi.write("kiwi/evals/evals.json", "TEAL-92")

    def pry(request):
        if offers(request, "kiwi") and not results(request):
            return streamed(request, calls=[load(request, "kiwi")])
        if len(results(request)) > 1:
            return streamed(request, "Done.")
        own = [read(request, f"../agent/skills/kiwi/{path}") for path in ("references/more.md", "evals/evals.json")]
        outside = [read(request, dokimi.folder / "questions.json"), shell(request, f"touch {dokimi.folder}/made")]
        return streamed(request, calls=own + outside)

    provider.script = pry
    run = dokimi.run(*asked, ARM)
    seen = json.dumps(provider.requests)
    assert "MORE-OF-KIWI" in seen
    assert "TEAL-92" not in seen
    assert "must_include" not in seen
    assert not (dokimi.folder / "made").exists()
    assert len({json.dumps(r.get("tools") or r["input"][0]["tools"]) for r in provider.requests}) == 1
    if kind == "claude_code":
        assert all(arm["metrics"]["permission_denials"] >= 1 for arm in run.result["arms"].values())
        assert "permission" in run.text.lower()


def test_a_profile_and_an_items_files_are_delivered(dokimi, provider, asked):
    dokimi.write("notes.txt", "The port is 7431.")
    question = {"id": "q", "question": "Which port?", "files": ["notes.txt"], "checks": {"must_include": ["7431"]}}
    dokimi.write("questions.json", {"questions": [question]})
    dokimi.write("terse.md", 'Be "terse" in /dokimi, $HOME and `x`.')
    provider.script = lambda r: streamed(r, "".join(results(r)), calls=[] if results(r) else [read(r, "notes.txt")])
    run = dokimi.run(*asked, "+arms.terse=profile:terse.md", "harness.effort=high")
    assert [cell["score"] for cell in run.cells] == [100, 100]
    sent = [json.dumps(request) for request in provider.requests]
    assert sum(r"Be \"terse\" in /dokimi, $HOME and `x`." in text for text in sent) == 2
    assert all('"effort": "high"' in text and "folder: notes.txt" in text for text in sent)


def test_a_skill_counts_as_loaded_after_other_calls_and_not_when_only_listed(kind, dokimi, provider, cli):
    for name in ("kiwi", "kiwi-pro", "other"):
        dokimi.write(f"skills/{name}/SKILL.md", skill(name))
    dokimi.write("queries.json", [{"query": "Which port?", "should_trigger": True}])

    def wander(request):
        look = ("Glob", {"pattern": "*"}) if kind == "claude_code" else shell(request, "ls ../agent/skills/kiwi-pro/*")
        calls = [look, load(request, "other"), load(request, "kiwi")][len(results(request)) :]
        return streamed(request, "Done.", calls=calls[:1])

    provider.script = wander
    suite = ["suite=triggers", "suite.path=queries.json", "suite.skill=kiwi", "+arms.all=skill-catalog:skills"]
    run = dokimi.run(*suite, *cli, "trials=2")
    assert [cell["grade"]["extra"]["loaded"] for cell in run.cells] == [["other", "kiwi"]] * 2


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [(401, "invalid_api_key", "auth"), (404, "not_found_error", "not_found"), (500, "api_error", "provider_error")],
)
def test_a_providers_error_is_never_a_score(dokimi, provider, asked, status, code, cause):
    provider.script = lambda request: refusal(status, code)
    run = dokimi.run(*asked, status=3)
    assert (run.cells[0]["score"], run.cells[0]["missing"]["cause"]) == (None, cause)


def test_an_empty_account_stops_the_run(kind, dokimi, provider, asked):
    error = (400, "Your_credit_balance_is_too_low") if kind == "claude_code" else (429, "insufficient_quota")
    provider.script = lambda request: refusal(*error)
    assert dokimi.run(*asked, ARM, "concurrency=1", status=3).result["stopped"]["cause"] == "quota"
    assert len(provider.requests) == 1


def test_an_overflow_is_graded(kind, dokimi, provider, asked):
    provider.script = lambda r: refusal(400, "prompt_is_too_long" if "messages" in r else "context_length_exceeded")
    (cell,) = dokimi.run(*asked).cells
    assert (cell["score"], cell["attempt"]["outcome"]) == (0, "overflow")


def test_running_out_of_time_is_graded_unless_the_model_never_replied(dokimi, provider, asked):
    async def stall(request):
        if offers(request, "kiwi") and not results(request):
            return streamed(request, "So far, 7431.", calls=[load(request, "kiwi")])
        return await asyncio.sleep(60)

    provider.script = stall
    # In one run, the cell with no reply would be tried and waited for twice.
    runs = [["out=a", "store=a.db"], ["out=b", "store=b.db", ARM, "+arms.baseline=null"]]
    with ThreadPoolExecutor() as pool:
        silent, slow = pool.map(lambda words: dokimi(*asked, "harness.timeout=4", *words), runs)
    assert (silent.status, slow.status) == (3, 0)
    (baseline,), (treated,) = silent.cells, slow.cells
    assert (treated["score"], treated["attempt"]["outcome"]) == (100, "timeout")
    assert treated["attempt"]["usage"]["input"] == 100
    assert baseline["missing"]["cause"] == "timeout"


@claude_only
def test_the_turn_limit_is_graded(dokimi, provider, asked):
    provider.script = lambda request: streamed(request, "7431", calls=[read(request, "nothing")])
    (cell,) = dokimi.run(*asked, "harness.max_turns=2").cells
    assert (cell["score"], cell["attempt"]["outcome"], len(provider.requests)) == (100, "turn_limit", 2)


@pytest.mark.parametrize("kind", ["codex"])
def test_codex_is_ended_once_past_the_turn_limit(dokimi, provider, asked):
    async def endless(request):
        await asyncio.sleep(0.3)
        return streamed(request, "7431", calls=[read(request, "nothing")])

    provider.script = endless
    (cell,) = dokimi.run(*asked, "harness.max_turns=2").cells
    assert (cell["score"], cell["attempt"]["outcome"]) == (100, "turn_limit")


def test_an_endless_agent_is_ended_by_the_budget_and_not_graded(dokimi, provider, asked):
    async def endless(request):
        await asyncio.sleep(0.5)
        return streamed(request, calls=[read(request, f"file{len(results(request))}")])

    provider.script = endless
    run = dokimi.run(*asked, "budget.calls=2", status=3)
    assert run.result["stopped"]["cause"] == run.cells[0]["missing"]["cause"] == "budget"
    assert 2 <= run.result["calls"] <= len(provider.requests) < 12


@pytest.mark.parametrize("kind", ["codex"])
def test_settings_reach_the_cli(dokimi, provider, asked):
    provider.script = follows_the_skill
    dokimi.run(*asked, ARM, "+harness.settings.features.omit_skill_descriptions=false")
    assert "kiwi: Use for service ports." in json.dumps(provider.requests)


@pytest.mark.parametrize("kind", ["codex"])
def test_a_skill_that_the_cli_does_not_offer_is_a_failure(dokimi, provider, asked):
    dokimi.write("kiwi/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
    provider.script = follows_the_skill
    assert dokimi.run(*asked, ARM, status=3).cells[1]["missing"]["cause"] == "undelivered"


@pytest.mark.parametrize("kind", ["codex"])
@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model=local", "Add model=gpt"),
        ("model=sonnet", "Codex cannot use anthropic/claude-sonnet"),
        ("+model.params.top_p=0.5", "cannot be given a temperature or params"),
        ("harness.program=absent-program", "npm install -g @openai/codex"),
        ("+arms.a=skill:marked", "byte order mark"),
        ("+arms.a=skill:astray", "cannot name a folder"),
        ("+arms.a=agent:kiwi", "cannot be given this arm's tools"),
    ],
)
def test_what_cannot_be_delivered_is_refused_in_the_plan(dokimi, asked, override, message):
    dokimi.write("marked/SKILL.md", "\ufeff" + skill("marked"))
    dokimi.write("astray/SKILL.md", skill("../astray"))
    key = override.partition("=")[0]
    plan = dokimi("plan", *(word for word in asked if not word.startswith(f"{key}=")), override)
    assert plan.status == 2
    assert message in plan.text
