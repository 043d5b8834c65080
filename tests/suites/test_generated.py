"""Question generation, against a scripted writer whose faults are planted."""

import json
import random
from collections import Counter
from hashlib import sha256

import pytest

from dokimi.config.build import load
from dokimi.config.sources import SHIPPED
from dokimi.content.personas import read_personas
from dokimi.content.questions import read_questions
from dokimi.core.errors import BadInput
from dokimi.run.forecast import preview
from dokimi.run.plan import make_plan
from dokimi.suites.writing.repeats import Seen
from support.provider import refusal, text_of

FACTS = [f"The option knob{n} of Zed must be set to value{n} before the start." for n in range(30)]
PERSONA = {"name": "N", "description": "D", "skill_level": "beginner", "concerns": [], "typical_questions": []}
MARKS = ("correctness", "completeness", "specificity", "code_quality", "actionability")


def script(faults=None):
    """`faults` changes the draft of an order, or drops it. The subject is right only with the skill."""

    def draft(order, passages):
        n, text = order["order"], passages[str(order["passage"])]["text"]
        written = {"order": n, "question": f"Why does job{n} stall{n}?", "answer": f"Use fix{n}.", "quote": text}
        change = (faults or {}).get(n, {})
        return None if change is None else written | change

    def reply(request):
        if request["model"] == "subject":
            return "RIGHT" if "SECRET" in text_of(request) else "No idea."
        if request["model"] == "judge":
            return json.dumps({"reasoning": ""} | dict.fromkeys(MARKS, 100 * ("RIGHT" in text_of(request))))
        asked = json.loads(request["messages"][1]["content"])
        if "excerpts" in asked:
            return json.dumps({"personas": [PERSONA | {"id": name} for name in ("ops", "dev")]})
        if "orders" in asked:
            return json.dumps({"drafts": list(filter(None, (draft(o, asked["passages"]) for o in asked["orders"])))})
        reviews = [
            {"order": d["order"], "reasoning": "", "standalone": "above" not in d["question"]}
            | {"supported": "moon" not in d["answer"], "trivia": "logo" in d["question"]}
            for d in asked["drafts"]
        ]
        return json.dumps({"reviews": reviews})

    return reply


@pytest.fixture
def words(dokimi, provider, monkeypatch):
    monkeypatch.chdir(dokimi.folder)
    provider.script = script()
    dokimi.write("docs/guide.md", "\n\n".join(f"# Part {n}\n\n{fact}" for n, fact in enumerate(FACTS)))
    dokimi.write("docs/tips/SKILL.md", "---\nname: zed-tips\ndescription: Tips.\n---\n" + "SECRET advice. " * 9)
    dokimi.write("docs/tips/references/more.md", "More SECRET advice. " * 9)
    writer = {"kind": "endpoint", "name": "writer", "base_url": provider.url}
    suite = {"kind": "generated", "docs": "docs", "path": "set.json", "count": 20, "model": writer}
    dokimi.write("m.yaml", {"suite": suite, "arms": {"skill": "skill:docs/tips"}})
    return ["m.yaml", *provider.model(), *provider.judge()]


def sent(provider):
    return "".join(text_of(request) for request in provider.requests if request["model"] == "writer")


def test_one_manifest_goes_from_personas_to_the_report_and_is_then_pinned(dokimi, provider, words):
    forecast = preview(make_plan(load(words)))
    assert not provider.requests

    first = dokimi.run(*words)
    assert provider.counts() == {"writer": 11, "subject": 40, "judge": 40}
    assert forecast.total.calls == 91
    assert "SECRET" not in sent(provider)
    assert first.result["comparisons"][0]["verdict"] == "helps"
    for report in ("report.md", "report.html"):
        assert "are model-generated" in (first.out / report).read_text().replace("\\", "")

    path = dokimi.folder / "set.json"
    saved, before = json.loads(path.read_text()), path.read_bytes()
    questions = saved["questions"]
    lines = "\n".join(sorted(f"{q['id']}:{q['question']}" for q in questions))
    assert saved["question_set_hash"] == sha256(lines.encode()).hexdigest()[:12]
    assert [len({q[axis] for q in questions}) for axis in ("persona", "category", "difficulty")] == [2, 5, 3]
    assert all(q["ground_truth_chunk"] in FACTS for q in questions)
    assert not read_questions(path).notices
    assert [persona.id for persona in read_personas(path)] == ["ops", "dev"]

    assert "is ignored" not in " ".join(make_plan(load(words)).warnings)
    other = dokimi.run(*words, "fresh=true", "suite.count=5", "suite.model=sonnet")
    assert "suite.count is ignored" in other.text and "suite.model is ignored" in other.text
    assert dokimi("verify", first.out).status == 0
    refused = dokimi("generate", *words)
    assert refused.status == 2
    assert "never overwritten" in refused.text
    assert (provider.counts()["writer"], path.read_bytes()) == (11, before)


def test_drops_are_counted_and_a_short_set_is_saved_only_when_accepted(dokimi, provider, words):
    provider.script = script(
        {
            1: {"question": "why does JOB0 stall0"},
            2: {"quote": "The option knob2 of Zed must be set to eleven."},
            3: {"quote": "The"},
            4: {"question": "What does zed-tips advise?"},
            5: {"question": "Should I use fix5?"},
            6: {"question": "What colour is the logo?"},
            7: {"answer": "Wait for the moon."},
            8: {"question": "What does the above mean?"},
            **dict.fromkeys((9, 10, 11)),
        }
    )
    short = dokimi("generate", *words)
    assert short.status == 3
    assert "20 are needed, and 19 of 30 drafts passed" in short.text
    assert not (dokimi.folder / "set.json").exists()
    assert dokimi("generate", *words, "suite.at_least=19").status == 0
    assert len(provider.requests) == 11
    once = ["near-duplicate", "names the artifact", "holds its own answer", "trivia"]
    once += ["answer not supported by its quote", "needs the docs to be understood"]
    dropped = json.loads((dokimi.folder / "set.json").read_text())["generation"]["dropped"]
    assert dropped == Counter(once) + Counter({"quote not in the docs": 2, "not written": 3})


@pytest.mark.parametrize("broken", ["Sorry.", 400])
def test_a_budget_or_a_failed_call_saves_nothing_and_resumes(dokimi, provider, words, broken):
    cut = dokimi("generate", *words, "budget.calls=1")
    assert (cut.status, len(provider.requests)) == (3, 1)
    fail = lambda: broken if isinstance(broken, str) else refusal(broken, "bad_request")  # noqa: E731
    provider.script = lambda request: fail() if "job7 " in text_of(request) else script()(request)
    failed = dokimi("generate", *words)
    assert failed.status == 3
    assert "No question file was saved" in failed.text
    assert not (dokimi.folder / "set.json").exists()
    provider.script, before = script(), len(provider.requests)
    assert dokimi("generate", *words).status == 0
    assert len(provider.requests) == before + 1


def test_no_manifest_is_needed_and_the_users_personas_are_used(dokimi, provider, words):
    dokimi.write("people.yaml", "\ufeffPersonas:\r\n- Name: Tester\r\n  Description: Breaks things.\r\n")
    given = ["suite.docs=docs", "suite.path=new/q.json", "suite.personas=people.yaml", "suite.count=4"]
    given += ["model@suite.model=endpoint", "suite.model.name=writer", f"suite.model.base_url={provider.url}"]
    assert "writing" in dokimi("generate", *given, "--plan").text
    assert not provider.requests
    assert "suite.path=NEW.json" in dokimi("generate", *given, "out=q.json").text
    assert "Spent: 2 calls" in dokimi("generate", *given).text
    assert len(provider.requests) == 2
    assert "SECRET" not in sent(provider)
    assert {q.tags["persona"] for q in read_questions(dokimi.folder / "new/q.json").questions} == {"Tester"}


def test_docs_that_are_an_arm_are_warned_of_before_and_after(dokimi, words):
    words += ["+arms.docs=docs:docs"]
    assert "written from docs, under test here" in " ".join(make_plan(load(words)).warnings)
    assert "written from docs, under test here" in dokimi("generate", *words).text
    pinned = make_plan(load([*words, "suite=questions", "suite.path=set.json"]))
    assert '20 of the generated questions were written from text that the arm "docs"' in " ".join(pinned.warnings)


def test_the_artifact_is_read_only_on_request(dokimi, words):
    dokimi.write("docs/profile.md", "A profile that is long enough to be asked about.")
    plan = make_plan(load([*words, "+arms.profile=profile:docs/profile.md"]))
    assert "from 30 passages" in plan.suite_outlines[0].notes[0]
    for docs in ("docs/tips", "docs/tips/SKILL.md", "docs/tips/references"):
        with pytest.raises(BadInput, match="the artifact under test"):
            make_plan(load([*words, f"suite.docs={docs}"]))
    allowed = make_plan(load([*words, "suite.docs=docs/tips", "suite.read_artifact=true"]))
    assert "written from tips" in " ".join(allowed.warnings)


def test_the_shipped_example_writes_beside_the_user(dokimi, provider, words):
    writer = ["model@suite.model=endpoint", "suite.model.name=writer", f"suite.model.base_url={provider.url}"]
    before = set(SHIPPED.glob("experiments/**/*"))
    dokimi.run("+experiment=onetbb_generated", *words[1:], *writer)
    assert len(list(dokimi.folder.glob("questions/*.json"))) == 1
    assert set(SHIPPED.glob("experiments/**/*")) == before


def test_a_sweep_writes_one_set_for_all_its_jobs(dokimi, provider, words):
    swept = dokimi.run("-m", *words, "model.name=subject", "seed=1,2", "suite.count=8")
    assert provider.counts()["writer"] == 5
    reports = [path.read_text().replace("\\", "") for path in swept.out.glob("*/report.md")]
    assert ["are model-generated" in report for report in reports] == [True, True]


def test_repeats_are_those_that_holding_every_pair_together_finds():
    seen, kept, draw = Seen(), [], random.Random(0)
    for _ in range(600):
        words, quote = set(draw.sample("abcdefghijklmn", draw.randint(0, 12))), str(draw.randrange(60))
        twin = any(len(words & w) >= (0.5 if q == quote else 0.8) * len(words | w) for w, q in kept)
        assert seen.repeats(" ".join(words), quote) == twin
        kept += [] if twin else [(words, quote)]
    assert 100 < len(kept) < 500
