"""What the study says beside its classes."""

import json
from pathlib import Path

import pytest

from support import world

STATEMENTS = ["To use threads, call", "For a thread, call", "Using threading needs", *["Listen on"] * 5]


@pytest.fixture
def probe(dokimi, provider, monkeypatch):
    monkeypatch.chdir(dokimi.folder)
    provider.script = lambda request: "No idea."
    spans = [{"id": f"s{n}", "text": f"{words} {world.port(n)}."} for n, words in enumerate(STATEMENTS)]
    atoms = [
        {
            "statement": span["text"],
            "question": f"Which port does service {n} use?",
            "answer": world.port(n),
            "checks": {"must_include": [world.port(n)]},
            "span_ids": [span["id"]],
        }
        for n, span in enumerate(spans)
    ]
    dokimi.write("kiwi.md", "\n\n".join(span["text"] for span in spans))
    dokimi.write("atoms.json", {"format": "atoms.v1", "atoms": atoms, "spans": spans})
    return lambda *words: dokimi(
        "novelty", "probe", "kiwi.md", "suite.path=atoms.json", *provider.model(), *words, "out=out"
    )


def test_terms_join_their_forms_and_leave_out_stock_verbs(probe):
    assert probe().status == 0
    assert json.loads(Path("out/novelty.json").read_text())["attribution"][1]["rows"] == [["thread", 0, 0, 0, 3]]


def test_a_failed_judge_is_quoted(probe, provider):
    ended = probe(*provider.judge())
    assert ended.status == 3
    assert "judge gave no usable reply" in " ".join(ended.text.split())
