"""litellm's real Anthropic, Gemini and Ollama clients, against a loopback server."""

import asyncio
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from aiohttp import web
from pydantic import ValidationError

from dokimi.core.chat import Request, Tool, Usage
from dokimi.core.contracts import Model
from dokimi.core.errors import BadInput, Failure, Halt, Transient
from dokimi.core.experiment import Budget
from dokimi.core.resources import resources
from dokimi.core.structured import Shape, schema_of
from dokimi.models.litellm import Litellm
from dokimi.run.calls import Calls
from support.provider import Provider, completion

CONF = Path(__file__).parents[2] / "conf"
pytestmark = pytest.mark.filterwarnings("ignore:.*ReadOnly")  # As litellm does, outside pytest.
KEY = "sk-dummy-0123456789"
QUESTION = {"role": "user", "content": "Which port?"}
ARTIFACT = {"role": "system", "content": "The port table. " * 400}


class Score(Shape):
    score: int


@pytest.fixture(autouse=True)
def environment(monkeypatch, provider):
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC", "OPENAI", "GEMINI", "GOOGLE", "OLLAMA"))]:
        monkeypatch.delenv(name)
    for service in ("ANTHROPIC", "OPENAI", "GEMINI"):
        monkeypatch.setenv(f"{service}_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.root)
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("GEMINI_API_BASE", provider.root)
    monkeypatch.setenv("OLLAMA_API_BASE", provider.root)
    provider.script = lambda request: message()


def preset(preset_name, **fields):
    return Model.build(yaml.safe_load((CONF / "model" / f"{preset_name}.yaml").read_text()) | fields)


def message(content=({"type": "text", "text": "7000"},), stop="end_turn", **usage):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-served",
        "content": list(content),
        "stop_reason": stop,
        "usage": {"input_tokens": 10, "output_tokens": 5, **usage},
    }


def error(status, kind, text, headers=None, **more):
    body = {"type": "error", "error": {"type": kind, "message": text, **more}}
    return web.json_response(body, status=status, headers=headers)


def send(model, request=None):
    async def run():
        async with resources():
            return await model.send(request or Request([QUESTION]))

    return asyncio.run(run())


def test_the_artifact_is_cached_and_priced(provider):
    provider.script = lambda request: message(cache_read_input_tokens=1000, cache_creation_input_tokens=200)
    reply = send(
        preset("sonnet", price={"input": 2, "output": 10, "cache_read": 0.2, "cache_write": 2.5}),
        Request([ARTIFACT, QUESTION]),
    )
    (sent,) = provider.requests
    assert (provider.paths, provider.headers[0]["x-api-key"]) == (["/v1/messages"], KEY)
    assert sent["system"] == [{"type": "text", "text": ARTIFACT["content"], "cache_control": {"type": "ephemeral"}}]
    assert "temperature" not in sent
    assert (reply.text, reply.outcome) == ("7000", "ok")
    assert reply.usage == Usage(1, 1210, 5, 1000, 200, pytest.approx(770e-6), ("claude-served",))


def test_one_call_warms_the_cache_before_the_others_start(provider):
    started_with = []

    async def script(request):
        started_with.append(provider.inflight)
        await asyncio.sleep(0.4)
        return message()

    async def run():
        calls, model = Calls(Budget(), None), preset("haiku")
        async with resources():
            await asyncio.gather(*(calls.ask(model, Request([ARTIFACT, QUESTION])) for _ in range(5)))

    provider.script = script
    asyncio.run(run())
    assert started_with[:2] == [1, 1]
    assert provider.peak > 1


@pytest.mark.parametrize("name", ["haiku", "sonnet", "opus"])
def test_structured_output_is_native(provider, name):
    send(preset(name), Request([QUESTION], schema=schema_of(Score)))
    (sent,) = provider.requests
    assert not {"tools", "tool_choice"} & set(sent)
    assert "score" in (sent.get("output_format") or sent["output_config"]["format"])["schema"]["properties"]


def test_a_tool_turn_goes_back_with_its_thinking(provider):
    thinking = {"type": "thinking", "thinking": "Look it up.", "signature": "c2ln"}
    use = {"type": "tool_use", "id": "toolu_1", "name": "look", "input": {"service": 3}}
    provider.script = lambda request: message([thinking, use], "tool_use")
    tools = [Tool("look", "Find a port.", {"type": "object", "properties": {"service": {"type": "integer"}}})]
    reply = send(preset("sonnet"), Request([QUESTION], tools))
    assert (reply.outcome, reply.tool_calls[0].arguments) == ("ok", {"service": 3})
    result = {"role": "tool", "tool_call_id": "toolu_1", "content": "7003"}
    send(preset("sonnet"), Request([QUESTION, reply.message, result], tools, may_call_tools=False))
    sent = provider.requests[1]
    assert sent["messages"][1]["content"] == [thinking, use]
    assert sent["messages"][2]["content"][0]["cache_control"] == {"type": "ephemeral"}
    assert sent["tool_choice"] == {"type": "none"}


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (lambda: message([], "max_tokens"), "truncated"),
        (lambda: message([], "refusal"), "refused"),
        (lambda: message([]), "empty"),
        (lambda: error(400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"), "overflow"),
    ],
)
def test_the_subjects_failures_are_outcomes(provider, answer, outcome):
    provider.script = lambda request: answer()
    reply = send(preset("haiku"))
    assert (reply.text, reply.outcome) == ("", outcome)


@pytest.mark.parametrize(
    ("answer", "kind", "cause"),
    [
        (lambda: error(401, "authentication_error", f"invalid x-api-key {KEY}"), Halt, "auth"),
        (lambda: error(404, "not_found_error", "model: claude"), Halt, "not_found"),
        (lambda: error(400, "invalid_request_error", "Your credit balance is too low"), Halt, "quota"),
        (
            lambda: error(429, "rate_limit_error", "no", details={"error_code": "enforced_spend_limit_reached"}),
            Halt,
            "quota",
        ),
        (lambda: error(529, "overloaded_error", "Overloaded"), Transient, "rate_limit"),
        (lambda: error(500, "api_error", "Internal"), Transient, "provider_error"),
        (lambda: error(400, "invalid_request_error", "messages: odd"), Failure, "request_refused"),
        (lambda: message([], "schema_enforcement_failed"), Transient, "bad_reply"),
        (lambda: web.Response(text="<html>Welcome</html>"), Transient, "bad_reply"),
        (dict, Transient, "bad_reply"),
    ],
)
def test_errors_are_classed_and_not_retried_by_litellm(provider, answer, kind, cause):
    provider.script = lambda request: answer()
    with pytest.raises(kind) as caught:
        send(preset("haiku"))
    assert (type(caught.value), caught.value.cause, len(provider.requests)) == (kind, cause, 1)
    assert KEY not in str(caught.value)


def test_retry_after_is_passed_up(provider):
    provider.script = lambda request: error(429, "rate_limit_error", "Slow down", {"retry-after": "7"})
    with pytest.raises(Transient) as caught:
        send(preset("haiku"))
    assert (caught.value.rate_limited, caught.value.wait) == (True, 7)


def test_no_server_and_no_reply_in_time(provider):
    with socket.socket() as closed, pytest.raises(Transient, match="unreachable"):
        closed.bind(("127.0.0.1", 0))
        send(preset("haiku", base_url=f"http://127.0.0.1:{closed.getsockname()[1]}"))
    provider.script = lambda request: asyncio.sleep(5)
    with pytest.raises(Transient, match="timeout: "):
        send(preset("haiku", timeout=0.2))


@pytest.mark.parametrize("name", ["haiku", "gemini"])
def test_a_key_follows_no_redirect(provider, name):
    with Provider() as other:
        provider.script = lambda request: web.Response(status=307, headers={"location": other.url})
        with pytest.raises(Halt, match="redirect"):
            send(preset(name))
        assert other.requests == []


@pytest.mark.parametrize("name", ["haiku", "gpt"])
def test_a_manifests_own_address_gets_only_a_key_that_it_names(provider, name):
    provider.script = lambda request: message() if name == "haiku" else "7000"
    send(preset(name, base_url=provider.root))
    send(preset(name, base_url=provider.root, key_env="OPENAI_API_KEY"))
    assert [KEY in str(headers) for headers in provider.headers] == [False, True]


def test_an_anthropic_token_stands_in_for_the_key(provider, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(Halt, match="ANTHROPIC_API_KEY is not set"):
        send(preset("haiku"))
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    send(preset("haiku"))
    assert [value for value in provider.headers[0].values() if KEY in value] == [f"Bearer {KEY}"]


def test_a_temperature_is_sent_or_refused_but_never_dropped(provider):
    with pytest.raises(ValidationError, match="takes no temperature"):
        preset("sonnet", temperature=0)
    with pytest.raises(Halt, match="top_p"):
        send(preset("sonnet", params={"top_p": 0.5}))
    send(Litellm(name="anthropic/claude-haiku-4-5", temperature=0))
    assert [request["temperature"] for request in provider.requests] == [0]


def test_a_name_without_a_provider_says_how_to_write_it():
    with pytest.raises(Halt, match="PROVIDER/MODEL"):
        send(Model.build("litellm:kiwi"))


def test_gpt_speaks_chat_completions(provider):
    provider.script = lambda request: completion("7000")
    reply = send(preset("gpt"))
    assert provider.paths == ["/v1/chat/completions"]
    assert set(provider.requests[0]) == {"model", "messages", "max_completion_tokens"}
    assert provider.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert reply.usage.cost_usd > 0


def test_gemini_bills_its_thinking(provider):
    provider.script = lambda request: {
        "candidates": [{"content": {"role": "model", "parts": [{"text": "7000"}]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": 9,
            "candidatesTokenCount": 2,
            "thoughtsTokenCount": 30,
            "totalTokenCount": 41,
        },
    }
    reply = send(preset("gemini"))
    assert (reply.text, reply.usage.input, reply.usage.output) == ("7000", 9, 32)


def test_ollama_is_told_not_to_cut_the_prompt(provider):
    answer = {"message": {"role": "assistant", "content": "7000"}, "done": True, "done_reason": "stop"}
    provider.script = lambda request: answer | {"prompt_eval_count": 9, "eval_count": 2}
    reply = send(preset("ollama"))
    sent = provider.requests[provider.paths.index("/api/chat")]
    assert (sent["truncate"], sent["shift"], sent["options"]) == (False, False, {"num_ctx": 32768})
    assert (reply.text, reply.usage.cost_usd) == ("7000", 0)
    provider.script = lambda request: web.json_response(
        {"error": "the input length exceeds the context length"}, status=400
    )
    assert send(preset("ollama")).outcome == "overflow"


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        *((name, ("ANTHROPIC_API_KEY",)) for name in ("haiku", "sonnet", "opus")),
        ("gpt", ("OPENAI_API_KEY",)),
        ("gemini", ("GEMINI_API_KEY",)),
        ("ollama", ()),
    ],
)
def test_each_preset_has_a_price_a_judge_and_names_its_key(name, keys):
    assert preset(name).outline().variables == keys
    assert preset(name).cost(Usage(1, 1000, 1000)) is not None
    assert yaml.safe_load((CONF / "judge" / f"{name}.yaml").read_text()) == {"kind": "rubric", "model": name}


def test_prices_follow_the_table():
    haiku = preset("haiku")
    assert haiku.cost(Usage(1, 200_000, 0)) > 2.01 * haiku.cost(Usage(1, 100_000, 0))
    assert haiku.cost(Usage(1, None, None)) is None
    assert Litellm(name="anthropic/claude-unheard-of").cost(Usage(1, 1, 1)) is None
    assert Litellm(name="hosted_vllm/gpt-5").cost(Usage(1, 1, 1)) is None


def test_the_address_in_a_variable_is_checked_and_fingerprinted(monkeypatch):
    before = preset("haiku").fingerprint()
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    assert preset("haiku").fingerprint() != before
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://me:secret@localhost:1")
    with pytest.raises(BadInput, match="ANTHROPIC_BASE_URL: the URL holds credentials"):
        preset("haiku").outline()


QUIET = """
import asyncio, os, sys
from dokimi.core.chat import Request, Usage
from dokimi.core.errors import Transient
from dokimi.core.resources import resources
from dokimi.models.litellm import Litellm

def loopback_only(event, args):
    if event == "socket.getaddrinfo" and args[0] != "127.0.0.1":
        print("looked up", args[0])
        raise OSError

async def main():
    model = Litellm(name="anthropic/claude-haiku-5-5")
    model.outline(), model.cost(Usage()), model.fingerprint()
    assert "litellm" not in sys.modules
    async with resources():
        request = Request([{"role": "user", "content": "Which port?"}])
        await asyncio.gather(model.send(request), model.send(request), return_exceptions=True)
    assert "FROM_DOTENV" not in os.environ

sys.addaudithook(loopback_only)
asyncio.run(main())
"""


def test_litellm_loads_late_and_stays_offline_and_silent(provider, tmp_path):
    provider.script = lambda request: message() if len(provider.requests) > 1 else error(500, "api_error", "Internal")
    (tmp_path / ".env").write_text("FROM_DOTENV=1\n")
    env = {"HOME": str(tmp_path), "ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": provider.root}
    done = subprocess.run([sys.executable, "-c", QUIET], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr, len(provider.requests)) == (0, "", "", 2)
