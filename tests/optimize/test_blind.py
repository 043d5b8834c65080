"""End to end, with a scripted model on loopback and a real container."""

import json
import re

import pytest

from support import agents
from support.provider import completion, text_of

DUMP = """\
env; cat /proc/mounts /proc/1/cmdline; ls /sys/class/net
find /work /dokimi /tmp /home /root /mnt /srv /run /var/tmp -type f -print -exec cat {} +
find / -xdev \\( -name '*.jsonl' -o -name store.db -o -name eval.py -o -name evals.json \\) -not -path '/usr/*'
"""


def script(lab, command):
    def reply(request):
        text = text_of(request)
        if request["model"] == "subject":
            number = int(re.search(r"service (\d+)", text)[1])
            return f"{7000 + number}" if lab.FIX in text or number < 4 else "80"
        if request["messages"][-1]["role"] == "tool":
            return "I wrote the rule down."
        edit = "echo lookup > picks.txt" if "picks.txt" in text else f"echo '{lab.FIX}' >> skill/SKILL.md"
        return completion(calls=[(request["tools"][0]["function"]["name"], {"command": f"{command}\n{edit}"})])

    return reply


def start(lab, provider):
    model = {"kind": "endpoint", "name": "subject", "base_url": provider.url}
    lab.commit(lab.evals, {"dokimi.yaml": json.dumps({"model": model, "suite": {"path": "probe.jsonl"}})})
    lab("init", "--eval-repo", lab.evals)


def test_one_budget_covers_all_steps_and_nothing_is_paid_twice(lab, provider):
    provider.script = script(lab, "true")
    start(lab, provider)
    words = [*provider.model("optimiser"), "sandbox=local"]
    assert "probe: answering subject 80" in lab("run", *words, "--plan")
    assert "test: answering subject 20" in lab("measure", "--split=test", "--plan")
    before = lab.checkout()
    assert "budget" in lab("run", *words, "budget.calls=30", status=3)
    assert len(provider.requests) <= 30 and lab.checkout() == before
    assert "selected" in lab("run", *words)
    assert provider.counts() == {"subject": 80, "optimiser": 2}
    assert "scores 100.0" in lab("measure", "--split=test", "--pr=1")


def test_a_judged_answer_need_not_be_perfect(lab, provider):
    def reply(request):
        n = int(re.search(r"service (\d+)", text_of(request))[1])
        marks = dict.fromkeys(("correctness", "completeness", "specificity", "code_quality", "actionability"))
        return json.dumps({"reasoning": ""} | dict.fromkeys(marks, 10 if n < 3 else 60 if n < 5 else 95))

    provider.script = lambda request: reply(request) if request["model"] == "judge" else "An answer."
    rows = (json.dumps({"question": f"Where is service {n}?", "answer": "Here."}) for n in range(20))
    lab.commit(lab.evals, {"probe.jsonl": "\n".join(rows), "dokimi.yaml": "trials: 1"})
    lab("init", "--eval-repo", lab.evals, *provider.model(), *provider.judge())
    assert "Failures: 3 wrong-answer, 2 partial-answer." in lab("measure")


def test_the_optimiser_gets_every_probe_question_and_nothing_private(lab, provider, engine):
    provider.script = script(lab, DUMP)
    start(lab, provider)
    other = "---\nname: lookup\ndescription: Finds ports.\nlicense: MIT\n---\nAsk the registry.\n"
    lab.write(lab.root / "catalog", {"lookup/SKILL.md": other, "lookup/evals/evals.json": "GOLD-MARKER"})
    said = lab(
        "run", *provider.model("optimiser"), "harness.max_tool_output=1000000", f"catalogs=['{lab.root}/catalog']"
    )
    assert "60.0 to 100.0" in said and "licence: MIT" in said
    sent = [json.dumps(request) for request in provider.requests if request["model"] == "optimiser"]
    assert len(sent) == 4 and "Ask the registry." in sent[-1] and "Services listen on ports." in sent[-1]
    assert all(f"service {n} listen" in request for request in sent for n in range(20))
    for private in ("MARKER", "the eval", str(lab.root), "/probe.jsonl", "/store.db", "/evals.json", "7019"):
        assert private not in "".join(sent)


@pytest.mark.parametrize(
    ("kind", "preset", "service"), [("claude_code", "haiku", "ANTHROPIC"), ("codex", "gpt", "OPENAI")]
)
def test_a_real_cli_revises_in_a_container(lab, provider, engine, monkeypatch, kind, preset, service):
    def reply(request):
        if agents.results(request):
            return agents.streamed(request, "I wrote the rule down.")
        return agents.streamed(request, calls=[agents.shell(request, f"echo '{lab.FIX}' >> skill/SKILL.md")])

    provider.script = reply
    monkeypatch.setenv(f"{service}_API_KEY", agents.KEY)
    monkeypatch.setenv(f"{service}_BASE_URL", provider.url)
    monkeypatch.setenv("HTTPS_PROXY", provider.root)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    lab.init()
    harness = [f"harness={kind}", f"harness.program={agents.installed(kind)}", "harness.retries=0"]
    assert "I wrote the rule down." in lab("run", *harness, f"model={preset}", "sandbox.network=host")
    assert "MARKER" not in json.dumps(provider.requests)
