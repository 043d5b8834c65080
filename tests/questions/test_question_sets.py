import hashlib
import json

import pytest

from dokimi.core.contracts import Suite
from dokimi.core.errors import BadInput
from dokimi.core.item import AnswerKey, Checks


@pytest.fixture
def suite(dokimi):
    def build(document, name="set.json", **options):
        return Suite.build({"kind": "questions", "path": dokimi.write(name, document), **options})

    return build


def one(**fields):
    return {"questions": [{"id": "a", "question": "Why?", **fields}]}


@pytest.mark.parametrize(
    "document",
    [
        {"schema_version": "questions.v2", "questions": [{"id": 0, "question": "Why?", "expected_answer": "So."}]},
        {"schema_version": "questions.v1", "questions": [{"id": "0", "text": "Why?", "ground_truth_chunk": "So."}]},
        [{"question_id": 0, "question_text": "Why?", "expected_answer": "So.", "metadata": ["x"]}],
        {"skill_name": "s", "schema_version": 1, "evals": [{"id": 0, "prompt": "Why?", "expected_output": "So."}]},
        {"defaults": {"timeout_sec": 5}, "cases": [{"id": "0", "question": "Why?", "ground_truth": "So."}]},
        {"id": 0, "prompt": "Why?", "ground_truth": "So.", "files": None, "checks": None, "assertions": None},
        b'\xef\xbb\xbf[\r\n{"id": 0, "question": "Why?", "expected_answer": "So."}\r\n]\r\n',
    ],
)
def test_every_shape_gives_the_same_item(suite, document):
    [item] = suite(document).items()
    assert (item.id, item.prompt, item.key) == ("0", "Why?", AnswerKey("So."))


@pytest.mark.parametrize("name", ["assertions", "expectations", "expected_behavior"])
def test_assertions_under_any_name(suite, name):
    [item] = suite(one(**{name: ["Is short", {"name": "n", "text": "Is right"}]})).items()
    assert item.key.assertions == ("Is short", "Is right")


def test_scenarios_in_yaml(suite, dokimi):
    dokimi.write("fixtures/a.cs", "class A {}")
    [item] = suite(
        """
scenarios:
  - name: Fix it
    prompt: Why?
    setup: {files: [{path: src/A.cs, source: fixtures/a.cs}, {path: b.txt, content: hi}]}
    assertions: [{type: output_contains, value: Span}, {type: output_not_matches, pattern: a+}, {type: exit_success}]
    rubric: [Explains why]
""",
        "eval.yaml",
    ).items()
    assert item.key == AnswerKey(None, Checks(("Span",), exclude_regex=("a+",)), ("Explains why",))
    assert [(file.path, file.data) for file in item.files] == [("src/A.cs", b"class A {}"), ("b.txt", b"hi")]


def test_tags_topics_and_routing(suite):
    fields = {"category": "api", "difficulty": 2, "persona": {"id": "ops"}, "expected_topics": ["arenas", "limits"]}
    [item] = suite(one(**fields, expected_skill=None, metadata={"trigger": "counter"})).items()
    assert item.tags == {"category": "api", "difficulty": "2", "persona": "ops"}
    assert item.key.reference == "A good answer covers:\n- arenas\n- limits"
    assert item.key.extra == {"expected_skill": None}
    assert item.source.lookup("metadata.trigger") == "counter"


def test_older_shapes_get_ids_by_position_and_one_notice(suite):
    built = suite([{"question_text": "A?"}, {"question_id": "q0000", "question_text": "B?"}, {"question": "C?"}])
    assert [item.id for item in built.items()] == ["_q0000", "q0000", "q0002"]
    assert len(built.outline().warnings) == 1
    assert hashlib.sha256(b"_q0000:A?\nq0000:B?\nq0002:C?").hexdigest()[:12] in built.outline().notes[0]


def test_a_misspelt_field_is_pointed_out(suite):
    [warning] = suite(one(expected_anwser="So.", personas=["x"], source_url="u")).outline().warnings
    assert "Did you mean `expected_answer`?" in warning


def test_the_receipt_hash_follows_the_answers_and_not_the_layout(suite):
    first = suite(one(expected_answer="So.")).outline().hashes
    assert suite(json.dumps(one(expected_answer="So."), indent=4)).outline().hashes == first
    assert suite(one(expected_answer="No.")).outline().hashes != first


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"questions": []}, "empty"),
        ({"items": [1]}, "no list of questions"),
        ('{"questions": [', "line 1"),
        ({"questions": ["Why?"]}, "question 1: this is not an object"),
        ({"questions": [], "evals": []}, "both"),
        (one() | {"schema_version": "questions.v3"}, 'no version "questions.v3"'),
        (one(text="Why?") | {"schema_version": "questions.v2"}, "has no `text`"),
        ([{"id": 1, "question": "A?"}, {"id": "1", "question": "B?"}], 'question 2: the id "1" is also'),
        (one(id=True), "the id must be"),
        (one(question=" "), "not empty"),
        (one(question="\ud83d"), "cannot be stored"),
        (one(prompt="How?"), "differ"),
        (one(checks={"must_include": ["a"], "must_not_inclde": ["b"]}), 'Did you mean "must_not_include"'),
        (one(checks={"must_include": [" "]}), "empty term"),
        (one(checks={"must_include": ["a"], "must_not_include": ""}), "empty term"),
        (one(checks={"must_include": [1.10]}), "in quotes"),
        (one(checks={"must_include": [["a", "b"]]}), "flat list"),
        (one(checks={"regex": ["f("]}), '("a"): /f(/ is not a regular expression'),
        (one(checks={"exclude_regex": ["(?a)(?u)x"]}), "not a regular expression"),
        (one(checks={"regex": ["((a{200}){200}){200}"]}), "repeats"),
        (one(files=["a" * 5000]), "no file"),
        (one(checks=["a"]), "must be an object"),
        (one(must_include=["a"]), "belongs inside `checks`"),
        (one(assertions=[{"type": "file_exists", "path": "a"}]), "tests files in a workspace"),
        (one(files=["absent.txt"]), 'no file "absent.txt"'),
        (one(files=["set.json"]), "holds the answers"),
    ],
)
def test_bad_sets_are_refused_with_the_place(suite, document, message):
    with pytest.raises(BadInput, match=r"set\.json") as error:
        suite(document).items()
    assert message in str(error.value)


def test_a_skill_folder_gives_its_evals_and_their_files(dokimi):
    dokimi.write("kiwi/evals/files/a.csv", "1,2")
    dokimi.write("kiwi/evals/b.txt", "b")
    key = dokimi.write("kiwi/evals/evals.json", one(files=["evals/files/a.csv", "b.txt"]))
    built = Suite.build(f"questions:{dokimi.folder / 'kiwi'}")
    assert [(file.path, file.data) for file in built.items()[0].files] == [
        ("evals/files/a.csv", b"1,2"),
        ("b.txt", b"b"),
    ]
    assert list(built.withheld()) == [key]


@pytest.mark.parametrize("entry", ["../private.txt", "link.txt", {"path": "a", "source": "../private.txt"}, "absolute"])
def test_files_never_come_from_outside_the_set(suite, dokimi, entry):
    private = dokimi.write("private.txt", "private")
    built = suite(one(files=[str(private) if entry == "absolute" else entry]), "set/set.json")
    (dokimi.folder / "set/link.txt").symlink_to(private)
    with pytest.raises(BadInput, match=r"outside|out of the folder|not a relative path"):
        built.items()


def test_long_but_plain_repeats_are_allowed(suite):
    pattern = r"\w{8}-\w{4}-\w{4}-\w{4}-\w{12}-(\d{3}){3}.{0,100000}"
    assert suite(one(checks={"must_match": pattern})).items()[0].key.checks.regex == (pattern,)


def test_limit_and_clusters(suite):
    rows = [{"id": n, "question": f"{n}?", "cluster": n // 2, "metadata": {"page": "p"}} for n in range(4)]
    assert [item.cluster for item in suite(rows, limit=3).items()] == ["0", "0", "1"]
    assert "the first 3 of 4" in suite(rows, limit=3).outline().notes[0]
    assert {item.cluster for item in suite(rows, cluster_by="metadata.page").items()} == {"p"}
    with pytest.raises(BadInput, match='no question has "pgae"'):
        suite(rows, cluster_by="pgae").items()


def test_a_repeated_question_is_one_piece_of_evidence(suite):
    rows = [("A?", None), ("A? ", "x"), ("B?", "x"), ("C?", None), ("D?", "y")]
    built = suite([{"id": n, "question": text, "cluster": cluster} for n, (text, cluster) in enumerate(rows)])
    assert [item.cluster for item in built.items()] == ["same as 0"] * 3 + [None, "y"]
    assert "Questions 0, 1 are the same" in next(iter(built.review(built.items(), {})))


def test_the_default_judge_is_checks_only_where_all_have_them(suite):
    rows = [{"question": "A?", "checks": {"must_include": 7431, "regex": "a"}}, {"question": "B?"}]
    built = suite(rows)
    items = built.items()
    assert items[0].key.checks == Checks(("7431",), regex=("a",))
    assert (built.default_judge(items[:1]), built.default_judge(items)) == ("checks", "rubric")
