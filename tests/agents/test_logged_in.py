"""A CLI as the model or the judge, with a dummy login in a scratch home."""

import json

import pytest

from support import world
from support.agents import KEY, installed, results, shell, skill, streamed
from support.provider import refusal


@pytest.fixture
def logged_in(kind, cli, dokimi):
    home = dokimi.env["HOME"]
    dokimi.env |= {name: "a-key-that-must-not-be-used" for name in dokimi.env if name.endswith("_API_KEY")}
    login = {"accessToken": KEY, "expiresAt": 1 << 42, "scopes": ["user:inference"]}
    dokimi.write(f"{home}/.claude/.credentials.json", {"claudeAiOauth": login})
    dokimi.write(f"{home}/.codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": KEY})
    for path in (".claude/CLAUDE.md", ".codex/AGENTS.md", "private.txt"):
        dokimi.write(f"{home}/{path}", "PRIVATE-GUIDANCE")
    for place in (".claude", ".agents", ".codex"):
        dokimi.write(f"{home}/{place}/skills/private-skill/SKILL.md", skill("private-skill"))
    dokimi.write(f"{home}/.codex/config.toml", 'developer_instructions = "PRIVATE-GUIDANCE"')
    return installed(kind)


def test_as_the_model_it_gets_the_arm_and_nothing_of_the_users(kind, dokimi, provider, logged_in):
    def answer(request):
        if not results(request):
            return streamed(request, calls=[shell(request, "echo RAN-$((1+1))")])
        return streamed(request, world.port(0) if world.MARK in json.dumps(request) else "No idea.")

    provider.script = answer
    run = dokimi.run(*world.write(dokimi, 1), f"model={kind}", f"model.program={logged_in}")
    assert [cell["score"] for cell in run.cells] == [0, 100]
    used = run.result["arms"]["skill"]["answering"]
    assert (used["calls"], used["input_tokens"], used["output_tokens"]) == (2, 200, 40)
    assert run.result["cost_usd"] is None
    sent = json.dumps(provider.requests)
    assert not [word for word in ("PRIVATE-GUIDANCE", "private-skill", "RAN-2") if word in sent]
    assert not any(request.get("tools") for request in provider.requests)
    assert {json.dumps(headers).count(KEY) for headers in provider.headers} == {1}


def test_as_the_judge_it_grades_and_attaches_no_file_that_an_answer_names(kind, dokimi, provider, logged_in):
    marks = dict.fromkeys(("correctness", "completeness", "specificity", "code_quality", "actionability"), 80)

    def script(request):
        if request["model"] == "subject":
            return f"See @{dokimi.env['HOME']}/private.txt for it."
        return streamed(request, f"```json\n{json.dumps({'reasoning': 'Fine.', **marks})}\n```")

    provider.script = script
    judge = [f"judge={kind}", f"judge.model.program={logged_in}"]
    run = dokimi.run(world.write(dokimi, 1)[0], *provider.model(), *judge)
    assert run.cells[0]["score"] == 80
    assert "JSON Schema" in json.dumps(provider.requests[-1])
    assert "PRIVATE-GUIDANCE" not in json.dumps(provider.requests)


def test_a_lapsed_login_stops_the_run(kind, dokimi, provider, logged_in):
    provider.script = lambda request: refusal(401, "authentication_error")
    run = dokimi.run(*world.write(dokimi, 1), f"model={kind}", f"model.program={logged_in}", status=3)
    assert run.result["stopped"]["cause"] == "auth"


def test_a_login_can_drive_its_own_harness(kind, dokimi, provider, logged_in):
    provider.script = lambda request: streamed(request, world.port(0))
    words = [*world.write(dokimi, 1), f"model={kind}", f"harness={kind}", f"harness.program={logged_in}"]
    if kind == "claude_code":
        assert "claude setup-token" in dokimi.run(*words, status=2).text
    run = dokimi.run(*words, env={"CLAUDE_CODE_OAUTH_TOKEN": KEY})
    assert [cell["score"] for cell in run.cells] == [100, 100]
    assert "PRIVATE-GUIDANCE" not in json.dumps(provider.requests)


def test_one_model_by_two_routes_is_not_its_own_judge(dokimi):
    words = ["model=sonnet", "judge=claude_code", f"judge.model.program={installed('claude_code')}"]
    assert "would grade its own answers" in dokimi("plan", *world.write(dokimi, 1), *words).text
