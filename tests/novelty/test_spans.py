"""Splitting Markdown, cutting it, and reading atoms."""

import json

import pytest

from dokimi.content.atoms import read_atoms, refuse_stale
from dokimi.content.spans import Finder, split, without
from dokimi.core.contracts import Suite
from dokimi.core.errors import BadInput
from dokimi.studies.novelty.artifact import Artifact
from support.command import ROOT

TEXT = """\
---
name: x
---

# Title

Alpha is red, e.g. Cherry. It is ripe. Beta is `a. B` here.
Gamma is blue.

Run this:

```sh
# not a heading
make
```

| key | value |
|---|---|
| a | 1 |
| b | 2 |

- outer
  - inner
- other

## Never do these

- delete the log

## Steps

1. open
2. close

See guide.md for more. Use at most 4 threads.
"""
SPANS = split({"SKILL.md": TEXT, "references/guide.md": ""})
BY_TEXT = {span.text: span for span in SPANS}


def cut(*texts):
    return without(TEXT, SPANS, {BY_TEXT[text].id for text in texts})


def test_each_piece_knows_what_it_depends_on():
    texts = {span.id: span.text for span in SPANS}
    parents = {span.text: texts.get(span.parent) for span in SPANS}
    assert parents["It is ripe."] == "Alpha is red, e.g. Cherry."
    assert parents["Beta is `a. B` here."] == "# Title"
    assert parents["```sh\n# not a heading\nmake\n```"] == "Run this:"
    assert parents["| b | 2 |"] == "| key | value |\n|---|---|"
    assert parents["- inner"] == "- outer"
    assert not any("name: x" in text for text in parents)


def test_protection_reaches_what_stands_under_a_prohibition():
    assert {span.text: span.protection for span in SPANS if span.protection} == {
        "## Never do these": ("negation",),
        "- delete the log": ("negation",),
        "1. open": ("order",),
        "2. close": ("order",),
        "See guide.md for more.": ("link",),
        "Use at most 4 threads.": ("threshold",),
    }


def test_warnings_in_tags_and_code_are_protected_and_keep_what_they_refer_to():
    text = "<rules>\nAsk.\n</rules>\n\n```\nrm x  # never as root\n```\n\n```\nnot x\n```\n\nGo. Never do so twice.\n"
    spans = split({"a.md": text})
    assert [span.protection for span in spans] == [("markup",), ("warning",), (), (), ("negation",)]
    assert spans[4].parent == spans[3].id


def test_a_cut_removes_its_text_and_leaves_every_other_span_as_it_was():
    assert cut() == TEXT
    assert cut("| a | 1 |") == TEXT.replace("| a | 1 |\n", "")
    assert cut("Gamma is blue.") == TEXT.replace("\nGamma is blue.", "")
    assert cut("Run this:") == TEXT.replace("Run this:\n\n", "")
    for text in BY_TEXT.keys() - {"| key | value |\n|---|---|"}:
        assert [span.text for span in split({"SKILL.md": cut(text)})] == [each for each in BY_TEXT if each != text]


@pytest.mark.parametrize(
    ("text", "needed"),
    [
        ("Never do this:\n\n- delete it\n\nDo as follows.\n\n- rotate it\n", "Do as follows."),
        ("   * - name\n     - stdlib\n   * - other\n", "* - name"),
        ("    make\n\nRun the tests.\n\n    tox\n", "Run the tests."),
        ("- item\n\nRun the tests.\n\n    tox\n", "Run the tests."),
    ],
)
def test_a_cut_that_changes_how_the_rest_reads_is_not_made(text, needed):
    artifact = Artifact("a.md", "a", None, "", (), {"a.md": f"Welcome.\n\n# Title\n\n{text}\n# End\n\nBye.\n"})
    names = {span.text: span.id for span in artifact.spans}
    free = {names["Welcome."], names["Bye."]}
    assert artifact.harmless({*free, names[needed]}) == free


def write(tmp_path, data):
    (path := tmp_path / "atoms.json").write_text(json.dumps(data))
    return path


def test_intels_form_is_read_and_found_among_our_spans(tmp_path):
    span = {"id": "s0007", "kind": "list_item", "text": "inner", "start": 1, "end": 6, "heading_path": ["Title"]}
    atom = {"statement": "s", "question": "What is within?", "answer": "inner", "span_ids": ["s0007"], "meta": {}}
    data = {"extractor": "m", "cap": 120, "bundle": False, "extraction": {"unread_span_ids": []}}
    (found,) = read_atoms(write(tmp_path, data | {"atoms": [atom], "spans": [span]})).atoms
    assert (found.id, found.topic, found.unfit) == ("a043a718774", "Title", None)
    assert Finder(SPANS).find(found.sources[0]) == [BY_TEXT["- inner"]]
    refuse_stale([found], [TEXT], "")
    with pytest.raises(BadInput, match="stale"):
        refuse_stale([found], [TEXT.replace("inner", "innermost")], "")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"format": "atoms.v2", "atoms": []}, "Upgrade"),
        ({"questions": []}, "no `atoms`"),
        ([{"question": "q"}], "atom 1: `statement` is missing"),
        ([{"statement": "s", "span_ids": ["s9"]}], "no s9"),
        ([{"statement": "s", "id": "a"}, {"statement": "t", "id": "a"}], "used twice"),
        ([{"statement": "s", "question": "Is it `Port 80`?", "answer": "port 80."}], "gives the answer away"),
        ([{"statement": "s", "question": "Why -O2?", "checks": {"regex": ["O2"]}}], "gives the answer away"),
    ],
)
def test_bad_atoms_are_named(tmp_path, data, message):
    with pytest.raises(BadInput, match=message):
        Suite.build({"kind": "atoms", "path": write(tmp_path, data)}).items()


def test_the_shipped_atoms_are_current_and_leak_nothing():
    atoms = read_atoms(ROOT / "experiments/onetbb/atoms.json").atoms
    refuse_stale(atoms, [(ROOT / "experiments/onetbb/onetbb-essentials/SKILL.md").read_text()], "")
    assert [len(atom.wordings) for atom in atoms] == [2] * 20
