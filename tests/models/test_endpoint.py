import asyncio
import socket
import time
from email.utils import formatdate

import pytest
from aiohttp import web
from pydantic import ValidationError

from dokimi.core.chat import Request, Tool, Usage
from dokimi.core.errors import Failure, Halt, Transient
from dokimi.core.resources import resources
from dokimi.models.endpoint import Endpoint
from dokimi.models.wire.client import proxy_for
from support.provider import Provider, completion, refusal

KEY = "sk-dummy-0123456789"
QUESTION = [{"role": "user", "content": "Which port?"}]
SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"], "additionalProperties": False}


@pytest.fixture
def send(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    def send(answer="7000", request=None, **fields):
        async def run():
            async with resources():
                return await Endpoint(**{"name": "m", "base_url": provider.url} | fields).send(
                    request or Request(QUESTION)
                )

        provider.script = answer if callable(answer) else lambda request: answer
        return asyncio.run(run())

    return send


def error(status, text, headers=None):
    return web.json_response({"error": {"message": text}}, status=status, headers=headers)


def test_by_default_only_the_messages_are_sent_and_the_cost_is_unknown(send, provider):
    reply = send()
    assert provider.requests == [{"model": "m", "messages": QUESTION}]
    assert "Authorization" not in provider.headers[0]
    assert (reply.text, reply.outcome, reply.usage) == ("7000", "ok", Usage(1, 100, 20, cost_usd=None, served=("m",)))


def test_settings_are_sent_as_given(send, provider):
    send(temperature=0, max_tokens=50, params={"top_p": 0.5}, key_env="OPENAI_API_KEY")
    assert provider.requests == [{"model": "m", "messages": QUESTION, "temperature": 0, "max_tokens": 50, "top_p": 0.5}]
    assert provider.headers[0]["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("tail", ["/", "/chat/completions", "?api-version=1"])
def test_the_address_as_users_paste_it(send, provider, tail):
    send(base_url=provider.url + tail)
    assert provider.paths == ["/v1/chat/completions"]


def test_a_reply_that_was_all_reasoning_is_truncated_and_keeps_its_cost(send):
    reply = send(completion(None, finish="length", usage=(100, 512)), price={"input": 1, "output": 10})
    assert (reply.text, reply.outcome, reply.usage.cost_usd) == ("", "truncated", pytest.approx(0.00522))


@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": 0, "completion_tokens": 0}])
def test_uncounted_tokens_are_unknown(send, usage):
    spent = send(completion("7000") | {"usage": usage}, price={"input": 1, "output": 1}).usage
    assert (spent.calls, spent.input, spent.output, spent.cost_usd) == (1, None, None, None)


@pytest.mark.parametrize(
    ("answer", "text", "outcome"),
    [
        (completion(" \n"), " \n", "empty"),
        (completion(None, finish="content_filter"), "", "refused"),
        (completion([{"type": "thinking", "thinking": "80?"}, {"type": "text", "text": "70"}]), "70", "ok"),
        (completion("<think>80?</think>\n\n70"), "70", "ok"),
        (completion("<think>80?", finish="length"), "", "truncated"),
        ({"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]}, "No.", "refused"),
        (lambda _: refusal(400, "context_length_exceeded"), "", "overflow"),
        (lambda _: error(400, "the request exceeds the available context size"), "", "overflow"),
        (lambda _: refusal(400, "content_filter"), "", "refused"),
    ],
)
def test_outcomes(send, answer, text, outcome):
    reply = send(answer)
    assert (reply.text, reply.outcome) == (text, outcome)


@pytest.mark.parametrize(
    ("answer", "kind", "cause"),
    [
        (lambda _: refusal(429, "rate_limit_exceeded"), Transient, "rate_limit"),
        (lambda _: refusal(429, "insufficient_quota"), Halt, "quota"),
        (lambda _: refusal(402, "pay"), Halt, "quota"),
        (lambda _: error(429, "Request too large for m on tokens per min"), Failure, "request_refused"),
        (lambda _: error(401, f"Incorrect API key provided: {KEY}"), Halt, "auth"),
        (lambda _: refusal(404, "model_not_found"), Halt, "not_found"),
        (lambda _: refusal(503, "server_error"), Transient, "provider_error"),
        (lambda _: error(500, "Context size has been exceeded."), Transient, "provider_error"),
        (lambda _: refusal(400, "invalid_request"), Failure, "request_refused"),
        (lambda _: web.Response(text=f"<html>{KEY}</html>"), Transient, "bad_reply"),
        (lambda _: web.Response(text=f"{'.' * 290}{KEY}"), Transient, "bad_reply"),
        ({"choices": []}, Transient, "bad_reply"),
        ({"choices": [{"message": {"content": None}}]}, Transient, "bad_reply"),
        (completion("Half an ans", finish="error"), Transient, "bad_reply"),
        ({"error": {"code": 429, "message": "upstream"}}, Transient, "rate_limit"),
    ],
)
def test_the_instruments_failures_are_never_answers(send, answer, kind, cause):
    with pytest.raises(kind) as caught:
        send(answer, key_env="OPENAI_API_KEY")
    assert (type(caught.value), caught.value.cause) == (kind, cause)
    assert KEY[:8] not in str(caught.value)


def test_retry_after_in_each_form(send):
    def wait(headers):
        with pytest.raises(Transient) as caught:
            send(lambda _: refusal(429, "rate_limit_exceeded", headers))
        return caught.value.wait

    assert wait({"Retry-After": "3"}) == 3
    assert wait({"Retry-After": "3", "retry-after-ms": "250"}) == 0.25
    assert 3000 < wait({"Retry-After": formatdate(time.time() + 3600, usegmt=True)}) <= 3600
    assert wait({"Retry-After": "soon"}) is None


def test_a_refused_setting_halts_with_the_fix(send):
    def picky(request):
        refused = next((name for name in ("temperature", "response_format") if name in request), None)
        return error(400, f"Unsupported parameter: '{refused}'") if refused else "7000"

    assert send(picky).text == "7000"
    with pytest.raises(Halt, match="Remove temperature"):
        send(picky, temperature=0)
    with pytest.raises(Halt, match="structured=prompt"):
        send(picky, Request(QUESTION, schema=SCHEMA))
    with pytest.raises(Halt, match="Lower max_tokens"):
        send(lambda _: error(400, "This model's maximum context length is 4096 tokens."), max_tokens=8000)


def test_a_schema_is_strict_where_it_can_be_and_in_words_on_request(send, provider):
    send(request=Request(QUESTION, schema=SCHEMA))
    send(request=Request(QUESTION, schema=SCHEMA | {"required": []}))
    send(request=Request(QUESTION, schema=SCHEMA), structured="prompt")
    closed, loose, worded = provider.requests
    assert [sent["response_format"]["json_schema"]["strict"] for sent in (closed, loose)] == [True, False]
    assert "response_format" not in worded
    assert '"required":["a"]' in worded["messages"][0]["content"]


def test_tool_calls(send, provider):
    answer = completion(calls=[("look", {"a": 1}), ("look", [1])])
    reply = send(answer, Request(QUESTION, [Tool("look", "Find.", SCHEMA)]))
    assert provider.requests[0]["tools"][0]["function"]["parameters"] == SCHEMA
    assert (reply.outcome, [call.arguments for call in reply.tool_calls]) == ("ok", [{"a": 1}, None])
    assert reply.message["tool_calls"] == answer["choices"][0]["message"]["tool_calls"]


def test_a_redirect_is_not_followed(send):
    with Provider() as other:
        with pytest.raises(Halt, match="redirect"):
            send(lambda _: web.Response(status=307, headers={"location": other.url}), key_env="OPENAI_API_KEY")
        assert other.requests == []


def test_no_server_no_reply_and_no_key(send):
    with socket.socket() as closed, pytest.raises(Transient, match="unreachable"):
        closed.bind(("127.0.0.1", 0))
        send(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
    with pytest.raises(Transient, match="timeout: "):
        send(lambda _: asyncio.sleep(5), timeout=0.1)
    with pytest.raises(Halt, match="DOKIMI_NO_KEY is not set"):
        send(key_env="DOKIMI_NO_KEY")


def test_proxy_variables(send, provider, monkeypatch):
    monkeypatch.setenv("http_proxy", provider.root)
    monkeypatch.setenv("no_proxy", "near.invalid")
    assert send(base_url="http://far.invalid/v1").text == "7000"
    assert provider.headers[0]["Host"] == "far.invalid"
    assert proxy_for("http://near.invalid/v1") is proxy_for(provider.url) is None


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"base_url": "https://me:secret@host.invalid/v1"}, "holds credentials"),
        ({"base_url": "https://host.invalid/v1?api_key=secret"}, "holds credentials"),
        ({"base_url": "localhost:8000"}, "not an HTTP address"),
        ({"key_env": KEY}, "not the key"),
        ({"params": {"api_key": KEY}}, "may hold a secret"),
        ({"params": {"stream": True}}, "set by Dokimi"),
    ],
)
def test_bad_settings(fields, problem):
    with pytest.raises(ValidationError, match=problem):
        Endpoint(**{"name": "m", "base_url": "http://localhost/v1"} | fields)


def test_only_what_changes_answers_is_fingerprinted():
    def fingerprint(**fields):
        return Endpoint(name="m", base_url="http://localhost/v1", **fields).fingerprint()

    assert fingerprint() == fingerprint(timeout=5, key_env="K", price={"input": 1, "output": 1})
    assert fingerprint() != fingerprint(temperature=0)
