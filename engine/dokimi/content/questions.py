"""Question sets: golden sets, spreadsheets and each evals.json dialect, as plain records and then as questions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from hashlib import sha256
from pathlib import Path
from typing import Any

import orjson

from dokimi.content.bounds import check_count
from dokimi.content.documents import MAX_YAML_BYTES, parse_json, parse_yaml
from dokimi.content.fields import field_name
from dokimi.content.question import CHECKS, FIELDS, IDS, PROMPTS, NoQuestions, Question, read_question
from dokimi.content.scenarios import WORKSPACE, needs_workspace, with_files
from dokimi.content.sheets import read_sheet
from dokimi.core.errors import BadInput, some, unknown
from dokimi.core.files import read_text

VERSIONS = ("questions.v1", "questions.v2")
CONTAINERS = ("questions", "evals", "cases", "scenarios", "queries")
IN_FOLDER = ("evals/evals.json", "evals.json", "eval.yaml")
EXAMPLE = '{"questions": [{"id": "q1", "question": "...", "expected_answer": "..."}]}'


@dataclass(frozen=True, slots=True)
class QuestionSet:
    path: Path
    questions: tuple[Question, ...]
    notices: tuple[str, ...]

    @property
    def hash(self) -> str:
        """The `question_set_hash` of golden sets, which covers ids and questions alone."""
        lines = sorted(f"{question.id}:{question.prompt}" for question in self.questions)
        return sha256("\n".join(lines).encode()).hexdigest()[:12]


def set_file(path: Path) -> Path:
    """The file that holds the questions of a skill's folder. A file stands for itself."""
    if not path.is_dir():
        return path
    for name in IN_FOLDER:
        if (path / name).exists():
            return path / name
    raise BadInput(path, f"this folder has no {IN_FOLDER[0]}. Add one, or name the file of questions.")


def read_questions(path: Path) -> QuestionSet:
    path = set_file(path)
    records = read_records(path)
    ids = _ids(records, path)
    questions, left_out = [], []
    for number, (name, record) in enumerate(zip(ids, records, strict=True), 1):
        if needs_workspace(record):
            left_out.append(f'"{name}"')
        else:
            questions.append(read_question(with_files(record, path), name, path, f'question {number} ("{name}")'))
    if not questions:
        raise NoQuestions(path, f"each scenario {WORKSPACE}. Measure such work with suite=tasks.", understood=True)
    notices = [*_notices(records), *([f"left out, since each {WORKSPACE}: {some(left_out)}."] if left_out else [])]
    return QuestionSet(path, tuple(questions), tuple(f"{path}: {notice}" for notice in notices))


def read_records(path: Path) -> list[dict[str, Any]]:
    """One mapping for each question. Nothing after this depends on the file's layout."""
    document = _document(path)
    records = _unwrap(_spelled(document, path), path) if isinstance(document, dict) else document
    if not isinstance(records, list):
        raise NoQuestions(path, f"there is no list of questions in this file. Write {EXAMPLE}", understood=False)
    if not records:
        problem = "the list of questions is empty. Add some, each with an id, a question and its expected_answer."
        raise NoQuestions(path, problem, understood=True)
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise BadInput(path, f"question {number}", 'this is not an object. Write {"id": ..., "question": ...}.')
        record = records[number - 1] = _spelled(record, path, f"question {number}")
        try:
            orjson.dumps([value for name, value in record.items() if name in FIELDS], str, orjson.OPT_NON_STR_KEYS)
        except orjson.JSONEncodeError as error:
            raise BadInput(path, f"question {number}", f"a value cannot be stored ({error}). Retype it.") from error
    return records


def _document(path: Path) -> Any:
    match path.suffix.lower():
        case ".yaml" | ".yml":
            return parse_yaml(read_text(path, MAX_YAML_BYTES), path, as_typed=True)
        case ".csv" | ".tsv":
            if not (rows := read_sheet(path)):
                raise NoQuestions(path, "there is no row below the header. Add one for each question.", understood=True)
            return rows
        case ".jsonl" | ".ndjson":
            if (text := read_text(path)).lstrip().startswith("["):
                return parse_json(text, path, as_typed=True)
            check_count(text, "[{,\n", path)
            lines = enumerate(text.split("\n"), 1)
            return [parse_json(line, path, number, as_typed=True) for number, line in lines if line.strip()]
        case ".xlsx" | ".xls" | ".ods" | ".numbers":
            raise BadInput(path, "a workbook is not read. Save its sheet as CSV UTF-8.")
    return parse_json(read_text(path), path, as_typed=True)


def _spelled(record: dict[str, Any], *where: object) -> dict[str, Any]:
    """The fields that are read, under their plain names: `Expected Answer` is `expected_answer`."""
    spelled: dict[str, Any] = {}
    for given, value in record.items():
        name = given if given in _SPELLED or field_name(given) not in _SPELLED else field_name(given)
        if name in spelled:
            raise BadInput(*where, f"`{name}` is given twice, in two spellings. Keep one.")
        spelled[name] = value
    return spelled


def _unwrap(document: dict[str, Any], path: Path) -> Any:
    names = [name for name in CONTAINERS if name in document]
    if len(names) > 1:
        raise BadInput(path, f"there are both `{names[0]}` and `{names[1]}`. Put all questions in one list.")
    if not names:
        return [document] if document.keys() & PROMPTS else None
    records, version = document[names[0]], document.get("schema_version")
    if names == ["questions"] and version is not None and version not in VERSIONS:
        raise BadInput(path, "schema_version", unknown("version", version, VERSIONS))
    if version == "questions.v2" and isinstance(records, list):
        for number, record in enumerate(records, 1):
            if isinstance(record, dict) and record.get("text") is not None:
                raise BadInput(path, f"question {number}", "questions.v2 has no `text`. Call it `question`.")
    return records


def _given_id(record: dict[str, Any]) -> Any:
    return next((record[name] for name in IDS if record.get(name) not in (None, "")), None)


def _ids(records: Sequence[dict[str, Any]], path: Path) -> list[str]:
    """Each record's own id as text, or else one from its position."""
    places: dict[str, int] = {}
    for index, record in enumerate(records):
        if (given := _given_id(record)) is None:
            continue
        place, name = f"question {index + 1}", str(given).strip()
        if isinstance(given, bool) or not isinstance(given, str | int | float) or not name:
            raise BadInput(path, place, "the id must be text or a number. Put a name in quotes.")
        if places.setdefault(name, index) != index:
            problem = f'the id "{name}" is also that of question {places[name] + 1}. Give each question its own id.'
            raise BadInput(path, place, problem)
    ids = {index: name for name, index in places.items()}
    for index in range(len(records)):
        if index not in ids:
            ids[index] = f"q{index:04d}"
            while ids[index] in places:
                ids[index] = f"_{ids[index]}"
    return [ids[index] for index in range(len(records))]


def _notices(records: Sequence[dict[str, Any]]) -> Iterable[str]:
    used = {str(name) for record in records for name in record}
    older = [f"`{old}` is now `{new}`" for old, new in _RENAMED.items() if old in used]
    if any(_given_id(record) is None for record in records):
        older.append("questions with no id are named by position")
    if older:
        yield f"read as an older shape: {'; '.join(older)}."
    if unchecked := sorted(used & {"expect_tools", "reject_tools"}):
        yield f"only the answer is graded, so `{unchecked[0]}` is not checked."
    for name in sorted(used - FIELDS - _UNREAD)[:200]:
        if close := get_close_matches(name.lower(), FIELDS, n=1, cutoff=0.85):
            yield f"`{name}` is not read. Did you mean `{close[0]}`?"


_SPELLED = frozenset((*FIELDS, *CONTAINERS, *CHECKS, "schema_version", "setup", "metadata", "persona_id"))
_RENAMED = {"question_text": "question", "question_id": "id"}
_UNREAD = {"personas", "expected_script"}
"""Fields of the formats that only resemble one that is read."""
