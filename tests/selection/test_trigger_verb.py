import json

import pytest

from dokimi.content.triggers import Label, read_triggers
from dokimi.core.errors import BadInput
from dokimi.studies.trigger_set import build_set


def questions(*texts, **fields):
    return [{"id": n, "question": text, **fields} for n, text in enumerate(texts)]


def test_a_set_is_built_from_each_skills_evals_and_read_back(dokimi, catalog):
    dokimi.write("skills/kiwi/evals/evals.json", {"evals": questions("Use $kiwi here.", "Where does it listen?")})
    dokimi.write("skills/other/evals/evals.json", {"evals": questions("The disk is full.")})
    dokimi.write("skills/other/evals/trigger_eval_set.json", [{"query": "Rotate this.", "should_trigger": False}])
    assert {"rule", "query", "evidence"} == set(json.loads(dokimi("triggers", "skills", "--json").stdout)[0])
    linted = dokimi("triggers", "skills", "--check")
    assert linted.status == 1 and "names_skill" in linted.text
    assert dokimi("triggers", "skills", "--drop", "--check", "--out", "set.json").status == 0
    assert {query.question.id: query.label for query in read_triggers(dokimi.folder / "set.json").queries} == {
        "1": Label(True, ("kiwi",)),
        "q0000": Label(False, ("other",), alone=False),
        "other/0": Label(True, ("other",)),
    }


def test_labels_from_the_command_line(dokimi, catalog):
    a = dokimi.write("a.json", questions("One?", metadata={"skill": "kiwi"}))
    b = dokimi.write("b.json", questions("Two?"))
    root, out = dokimi.folder / "skills", dokimi.folder / "out.json"
    built = build_set(root, [f"{a}=@metadata.skill", f"{b}=none"], None, False)
    built.write(out, "skill-creator")
    with pytest.raises(BadInput, match="File exists"):
        built.write(out, "questions")
    assert [row["should_trigger"] for row in json.loads(out.read_text())] == [True, False]
    for source, message in [(f"{b}=@metadata.skill", "has no"), (f"{b}=kiwy", "no skill"), (str(b), "PATH=SKILL")]:
        with pytest.raises(BadInput, match=message):
            build_set(root, [source], None, False)


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("Where does the kiwi daemon listen?", []),
        ("Open src/kiwi for me.", []),
        ("Use the kiwi skill.", ["names_skill"]),
        ("How to choose service ports here?", ["echoes", "keywords"]),
        ("Are firewall rules or ports at fault?", ["keywords"]),
        ("Explain the difference between TCP and UDP.", ["exam"]),
    ],
)
def test_the_lint(dokimi, catalog, text, rules):
    catalog(kiwi="How to choose service ports and firewall rules.")
    path = dokimi.write("a.json", questions(text, expected_skill="kiwi"))
    assert [flag.rule for flag in build_set(dokimi.folder / "skills", [str(path)], None, False).flags] == rules
