import json

import pytest

from dokimi.content.questions import read_questions
from dokimi.core.errors import BadInput

RECORD = {"id": "007", "question": "Port, please?", "expected_answer": "7431", "checks": {"must_include": ["74", "31"]}}
SHEET = 'id,question,expected_answer,must_include\n007,"Port, please?",7431,"74\n31"\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.jsonl", f"\ufeff\r\n{json.dumps(RECORD)}\r\n\r\n"),
        (
            "q.yaml",
            "Questions:\n- ID: '007'\n  Question: Port, please?\n  Answer: 7431\n"
            "  checks: {Must Include: ['74', '31']}",
        ),
        ("q.csv", SHEET),
        ("q.CSV", "\ufeffOur questions, 2026\r\n,,,\r\n" + SHEET.replace("\n", "\r\n") + ",,,\r\n"),
        ("q.csv", "sep=;\nID;Question;Expected Answer;Must include 1;Must include 2;\n007;Port, please?;7431;74;31;\n"),
        ("q.tsv", 'id\tprompt\tanswer\tchecks.must_include\n007\tPort, please?\t7431\t["74", 31]\n'),
    ],
)
def test_each_format_gives_the_same_question(dokimi, name, text):
    (clean,) = read_questions(dokimi.write("clean.json", [RECORD])).questions
    (read,) = read_questions(dokimi.write(name, text)).questions
    assert (read.id, read.prompt, read.key) == (clean.id, clean.prompt, clean.key)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("q.csv", "id,question\n1,Port, please?\n", "line 2: this row has more cells"),
        ("q.csv", 'id,question\n1,"Port?\n2,Host?\n', "line 2: this is not valid CSV"),
        ("q.csv", "question,must_include\nPort?,74; 31\n", "could be one term or several"),
        ("q.csv", "id,question\n1,Port?\nTotal,\n", "line 3: this row has no question"),
        ("q.csv", "question,Question\na,b\n", "two columns"),
        ("q.csv", "1,Port?\n", "no column is called `question`"),
        ("q.csv", "question\nCaf\xe9?\n".encode("cp1252"), "Save the file as UTF-8"),
        ("q.jsonl", '{"question": "a"}\n\n{"question": \n', "line 3"),
        ("q.json", '[{"question": "a"},\n]', "Remove the comma"),
        ("q.json", '{"question": "a"}\n{"question": "b"}', "name the file .jsonl"),
        ("q.json", "```json\n[]\n```", "Markdown fence"),
        ("q.yaml", "questions:\n\t- question: a", "not tabs"),
        ("q.yaml", "- id: a\n  question:\xa0a\n  level: b", "no-break"),
        ("q.xlsx", b"PK", "Save its sheet as CSV"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_cause(dokimi, name, text, message):
    with pytest.raises(BadInput, match=message):
        read_questions(dokimi.write(name, text))


def test_dotnet_scenarios_get_their_files_and_never_the_answers(dokimi):
    folder = "tests/diag/logs"
    dokimi.write(f"{folder}/fixtures/a.txt", "a")
    source = {"path": "log.txt", "source": f"../../../../{folder}/fixtures/a.txt"}
    scenarios = [
        {"name": "copied", "prompt": "Why?", "setup": {"copy_test_files": True}},
        {"name": "listed", "prompt": "How?", "setup": {"files": [source]}},
        {"name": "built", "prompt": "Build.", "assertions": [{"type": "file_exists", "path": "*.binlog"}]},
    ]
    read = read_questions(dokimi.write(f"{folder}/eval.yaml", {"scenarios": scenarios}))
    files = {each.id: {name: at.read_text() for name, at in each.files.items()} for each in read.questions}
    assert files == {"copied": {"fixtures/a.txt": "a"}, "listed": {"log.txt": "a"}}
    assert "left out" in read.notices[0] and '"built"' in read.notices[0]
    dokimi.write("private.txt", "no")
    for name in ("private.txt", f"{folder}/eval.yaml"):
        source["source"] = f"../../../../{name}"
        with pytest.raises(BadInput, match="files"):
            read_questions(dokimi.write(f"{folder}/eval.yaml", {"scenarios": scenarios}))
