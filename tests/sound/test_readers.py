"""Every reader of users' files gives a value or one message, and no way of saving a file changes what it says."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dokimi.content.documents import read_toml
from dokimi.content.prose import read_prose
from dokimi.content.questions import read_questions
from dokimi.content.tasks import read_task
from dokimi.core.errors import BadInput
from support.mutations import fuzz, with_odd_bytes, with_odd_value
from support.samples import SAMPLES, WRITERS


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Deep enough that a path of `..` stays in the test's own folder."""
    (path := tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/.git").mkdir()
    monkeypatch.chdir(path)
    monkeypatch.setenv("HOME", str(path))
    return path


@pytest.mark.parametrize("name", SAMPLES)
def test_a_spoiled_file_is_read_or_refused_in_one_message(folder, name):
    sample = SAMPLES[name]
    sample.read(path := sample.lay_out(folder))

    @fuzz(25)
    @given(with_odd_value(sample.data).map(sample.saved) | with_odd_bytes(path.read_bytes()))
    def spoiled(data):
        path.write_bytes(data)
        try:
            sample.read(path)
        except BadInput as error:
            assert str(error)
        except OSError as error:
            assert error.filename, "the command turns only these into a message"

    spoiled()


@pytest.mark.parametrize("name", sorted(set(SAMPLES) - {"manifest", "compose"}))  # Its bytes are in the build context.
def test_a_file_saved_on_windows_reads_the_same(folder, name):
    sample = SAMPLES[name]
    path = sample.lay_out(folder)
    clean = sample.read(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") + b"\r\n")
    saved = sample.read(path)
    assert saved.skill.body == clean.skill.body if name == "skill" else saved == clean


_TEXT = st.text("ab ,;|\t\"'#:-\né技😀", min_size=1, max_size=12).map(lambda text: f"A{text}z")


@fuzz(40)
@given(st.lists(st.tuples(_TEXT, _TEXT), min_size=1, max_size=3), st.sampled_from(["json", "jsonl", "yaml", "csv"]))
def test_every_format_gives_the_questions_that_were_written(folder, pairs, suffix):
    rows = [{"id": f"q{n}", "question": prompt, "expected_answer": answer} for n, (prompt, answer) in enumerate(pairs)]
    (path := folder / f"a.{suffix}").write_bytes(WRITERS[suffix](rows).encode())
    assert [(one.prompt, one.key.reference) for one in read_questions(path).questions] == pairs


@pytest.mark.parametrize(
    ("suffix", "typed"),
    [*(("yaml", typed) for typed in ("12:30", "3.10", "0755", "0x1F", "1_000", "+1", "7", "2.5")), ("json", "3.10")],
)
def test_a_number_reaches_the_judge_as_it_was_typed(folder, suffix, typed):
    (path := folder / f"a.{suffix}").write_text(f'[{{"id": {typed}, "question": "A?", "expected_answer": {typed} }}]')
    (question,) = read_questions(path).questions
    assert (question.id, question.key.reference) == (typed, typed)


@fuzz(40)
@given(
    st.lists(st.sampled_from([*"#>-*`|[]()<\n\t\0", "---\n", "```", "    ", "1. ", "A word. ", "<h1>"])).map("".join)
)
def test_any_markdown_is_read(text):
    prose = read_prose(text)
    assert bool(prose.sentences) == bool(prose.words)
    assert all(1 <= fence.line <= text.count("\n") + 1 for fence in prose.fences)


@pytest.mark.parametrize(
    ("text", "said"),
    [("```toml\na = 1\n```", "Markdown fence"), ("a =\xa01", "no-break"), ('a = "C:\\Users"', "Windows path")],
)
def test_a_slip_in_toml_is_named(folder, text, said):
    (folder / "a.toml").write_text(text, encoding="utf-8")
    with pytest.raises(BadInput, match=said):
        read_toml(folder / "a.toml")


@pytest.mark.parametrize(
    ("service", "said"),
    [({"build": "../../.."}, "leads out"), ({"build": "\0"}, "NUL"), ({"depends_on": [""]}, 'no service ""')],
)
def test_a_bad_service_is_named(folder, service, said):
    SAMPLES["compose"].lay_out(folder).write_text(json.dumps({"services": {"web": service}}))
    with pytest.raises(BadInput, match=said):
        read_task(folder)
