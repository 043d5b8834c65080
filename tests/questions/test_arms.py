import asyncio
from dataclasses import replace

import pytest

from dokimi.content.frontmatter import parse_page
from dokimi.content.skill import read_skill
from dokimi.core.chat import Reply, Tool, Usage
from dokimi.core.context import Context
from dokimi.core.contracts import Arm, Harness, Suite
from dokimi.core.errors import BadInput, Failure
from dokimi.core.files import File
from dokimi.core.item import Item
from support.cell import FakeCell, Unreachable

CHAT = Harness.build("chat")
ITEM = Item("q", "Which port?")
HEAD = "---\nname: kiwi\ndescription: Kiwi ports: when to change them\n---\n"
CLEAN = "---\nname: kiwi\ndescription: 'Kiwi ports: when to change them'\n---\n"


class Retrieval(Arm):
    async def apply(self, item, context):
        return context.with_passages(f"About {item.id}: " + "port " * 40, "7431")


@pytest.fixture(autouse=True)
def kiwi(dokimi, monkeypatch):
    monkeypatch.chdir(dokimi.folder)
    dokimi.write("kiwi/SKILL.md", f"{CLEAN}Port 7431. See [forms](./forms.md). Run scripts/probe.py.\n")
    dokimi.write("kiwi/forms.md", "FORMS, then deep/more.txt.\n")
    dokimi.write("kiwi/deep/more.txt", "MORE")
    dokimi.write("kiwi/references/api.md", "API\r\n" * 20_000 + "END")
    dokimi.write("kiwi/references/logo.png", b"\x89PNG\0")
    dokimi.write("kiwi/scripts/probe.py", "SCRIPT")
    dokimi.write("kiwi/README.md", "README")
    dokimi.write("kiwi/evals/evals.json", {"evals": [{"id": 1, "prompt": "Use $kiwi.", "expected_output": "TEAL-92"}]})
    dokimi.write("ops.md", "---\nid: ops\n---\nYou run servers.\n")
    return dokimi.folder / "kiwi"


def prepare(arm, withheld=()):
    return CHAT.prepare(Arm.build(arm).setup(Context(Unreachable(), CHAT, withheld=withheld)))


def sent(arm, item=ITEM):
    context = replace(prepare(arm), prompt=item.prompt, files=item.files)
    cell = FakeCell(item)
    asyncio.run(CHAT.attempt(asyncio.run(Arm.build(arm).apply(item, context)), cell))
    return [message["content"] for message in cell.requests[0].messages]


def placebo(text="placebo", **arms):
    arms = {name: Arm.build(arm) for name, arm in {"baseline": "baseline", **arms, "placebo": text}.items()}
    return arms["placebo"].bind("placebo", arms)


@pytest.mark.parametrize(
    ("text", "warned"),
    [
        ("\ufeff" + CLEAN, False),
        (CLEAN.replace("\n", "\r\n"), False),
        (CLEAN.replace("---", "--- "), False),
        ("---\ndescription: >-\n  Kiwi ports: when\n  to change them\n---\n", False),
        ("\n" + CLEAN, True),
        (HEAD, True),
        (HEAD.replace(" to ", "\n  to ").replace("name:", "argument-hint: [a] [b]\nname:"), True),
    ],
)
def test_frontmatter_as_people_save_it(dokimi, kiwi, text, warned):
    path = dokimi.write("kiwi/SKILL.md", text + "One\n\n---\n\nTwo")
    bundle = read_skill(kiwi)
    skill = bundle.skill
    assert (skill.name, skill.description, skill.body) == (
        "kiwi",
        "Kiwi ports: when to change them",
        "One\n\n---\n\nTwo",
    )
    assert bool(bundle.warnings) == warned
    assert skill.files[0] == File("SKILL.md", path.read_bytes())


def test_dashes_inside_a_line_do_not_close_the_frontmatter():
    assert parse_page("---\ndescription: a --- b\n---\nBody", "f").fields == {"description": "a --- b"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Just text", "no description"),
        ("---\ndescription: a\nBody", "never closed"),
        ("---\ndescription: [a, b]\n---\nBody", "must be text"),
        ("---\ndescription: a\ndescription: b\n---\nBody", "line 3"),
    ],
)
def test_an_unreadable_skill_is_refused(dokimi, text, message):
    dokimi.write("kiwi/SKILL.md", text)
    with pytest.raises(BadInput, match=message):
        prepare("skill:kiwi")


def test_a_catalog_is_not_a_skill(kiwi):
    with pytest.raises(BadInput, match=f"such as {kiwi}"):
        prepare("skill:.")


def test_arms_differ_only_in_the_system_text():
    assert sent("baseline") == ["Which port?"]
    assert sent("profile:ops.md") == ["You run servers.", "Which port?"]
    system, prompt = sent("skill:kiwi")
    assert prompt == "Which port?"
    assert all(word in system for word in ("7431", "FORMS", "MORE", "API\n" * 20_000 + "END"))
    assert not any(word in system for word in ("SCRIPT", "README", "TEAL-92"))
    assert sent("skill:kiwi/SKILL.md") == [system, prompt]
    assert sent("profile:ops.md+skill:kiwi") == [f"You run servers.\n\n{system}", prompt]


def test_the_notes_account_for_every_file():
    withheld, injected, rest = prepare("skill:kiwi").notes
    assert withheld.endswith(": evals/")
    assert injected.endswith(": SKILL.md, forms.md, deep/more.txt, references/api.md")
    assert rest.endswith(": README.md, references/logo.png, scripts/probe.py")


@pytest.mark.parametrize(("inject", "count"), [("body", 1), ("all", 6), (["scripts/*", "*.txt"], 3)])
def test_choosing_what_is_injected(inject, count):
    context = prepare({"kind": "skill", "path": "kiwi", "inject": inject})
    assert len(context.skills[0].injected) == context.system[0].count("<file ") + 1 == count


def test_a_pattern_that_matches_nothing_is_refused():
    with pytest.raises(BadInput, match=r'Did you mean "forms\.md"'):
        prepare({"kind": "skill", "path": "kiwi", "inject": ["form.md"]})


def test_the_answer_key_is_neither_delivered_nor_hashed(dokimi, kiwi):
    key = dokimi.write("kiwi/references/golden.json", "TEAL-92")
    (kiwi / "references/link.md").symlink_to(kiwi / "evals/evals.json")

    def delivered():
        context = prepare("skill:kiwi", (key,))
        assert "link.md is a link" in context.warnings[0]
        return Arm.build("skill:kiwi").fingerprint(), context.system, context.skills

    before = delivered()
    assert "TEAL-92" not in repr(before)
    key.write_text("other")
    dokimi.write("kiwi/evals/evals.json", "other")
    assert delivered() == before
    dokimi.write("kiwi/scripts/probe.py", "edited")
    assert delivered() != before


def test_a_prompt_that_names_the_skill_gets_a_warning():
    suite = Suite.build("questions:kiwi")
    arms = {"skill": prepare("skill:kiwi")}
    [warning] = suite.review(suite.items(), arms)
    assert 'The skill "kiwi" is named in 1' in warning
    assert not list(suite.review([replace(suite.items()[0], prompt="Which port does kiwi use?")], arms))


def test_chat_puts_passages_and_files_before_the_prompt():
    [text] = sent(Retrieval(), replace(ITEM, files=(File("a.csv", b"1,2\n"),)))
    assert text.endswith('<passage>\n7431\n</passage>\n\n<file path="a.csv">\n1,2\n</file>\n\nWhich port?')


def test_chat_refuses_what_it_cannot_deliver():
    with pytest.raises(BadInput, match=r"a\.png \(item q\)"):
        CHAT.check([replace(ITEM, files=(File("a.png", b"\x89PNG"),))])
    context = prepare("baseline").with_tools(Tool("search", "", {}))
    with pytest.raises(BadInput, match="search"):
        CHAT.prepare(context)
    with pytest.raises(Failure, match="search"):
        asyncio.run(CHAT.attempt(context, FakeCell(ITEM)))


def test_chat_passes_the_schema_and_keeps_a_cut_off_answer():
    cell = FakeCell(ITEM, lambda request: Reply("", "truncated", Usage(1)))
    attempt = asyncio.run(CHAT.attempt(replace(prepare("baseline"), schema={"type": "object"}), cell))
    assert (attempt.text, attempt.outcome) == ("", "truncated")
    assert [request.schema for request in cell.requests] == [{"type": "object"}]


@pytest.mark.parametrize("real", ["skill:kiwi", "profile:ops.md", "skill:kiwi+profile:ops.md", Retrieval()])
def test_a_placebo_has_the_length_and_none_of_the_content(real):
    arm = placebo(real=real)
    assert arm.control_for() == ("real",)
    assert list(map(len, sent(arm))) == list(map(len, sent(real)))
    assert not any(word in "".join(sent(arm)) for word in ("7431", "kiwi", "API", "forms", "servers"))
    assert sent(arm) == sent(placebo(real=real))


def test_a_placebo_skill_can_be_installed(dokimi):
    [skill] = prepare(placebo(real="skill:kiwi")).skills
    read = read_skill(dokimi.write("copy/SKILL.md", skill.files[0].data))
    assert (read.skill.name, read.skill.body, read.warnings) == (skill.name, skill.body, ())


def test_a_placebo_keeps_the_model_of_its_arm_and_owns_up_to_its_tools():
    other = Unreachable()

    class Agentic(Arm):
        def setup(self, context):
            return replace(context, model=other).with_system("Search first.").with_tools(Tool("search", "", {}))

    context = prepare(placebo(real=Agentic()))
    assert context.model is other
    assert "not its tools" in context.warnings[0]


def test_a_placebo_inside_a_combination():
    arm = placebo("profile:ops.md+placebo:b", a="profile:ops.md", b="skill:kiwi")
    assert arm.control_for() == ("b",)
    assert len(sent(arm)[0]) == len(sent("profile:ops.md+skill:kiwi")[0])


@pytest.mark.parametrize(
    ("text", "arms", "message"),
    [
        ("placebo", {}, "needs an arm"),
        ("placebo", {"a": "skill:kiwi", "b": "profile:ops.md"}, "could match a or b"),
        ("placebo:skil", {"skill": "skill:kiwi"}, 'Did you mean "skill"'),
        ("placebo:placebo", {"skill": "skill:kiwi"}, "Choices: skill"),
        ("placebo:baseline", {"skill": "skill:kiwi"}, "adds no text"),
    ],
)
def test_a_placebo_never_guesses(text, arms, message):
    with pytest.raises(BadInput, match=message):
        prepare(placebo(text, **arms))
