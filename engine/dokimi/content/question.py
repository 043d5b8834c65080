"""One question, from a record in any dialect."""

import json
import os
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from dokimi.content.fields import field_name
from dokimi.content.patterns import compile_pattern
from dokimi.core.errors import BadInput, unknown
from dokimi.core.files import MAX_TREE_BYTES, MIB, File, read_bytes
from dokimi.core.item import AnswerKey, Checks

IDS = ("id", "question_id", "name")
PROMPTS = ("question", "prompt", "text", "question_text", "query")
REFERENCES = ("expected_answer", "expected_output", "ground_truth", "ground_truth_chunk")
ANSWERS = ("answer", "reference_answer", "reference", "expected")
"""Looser names for the reference, which count where a record has none of the others."""
ASSERTIONS = ("assertions", "expectations", "expected_behavior", "rubric")
TAGS = ("category", "difficulty", "level", "persona")
ROUTING = ("expected_skill", "should_trigger")
FIELDS = frozenset(
    (
        *IDS,
        *PROMPTS,
        *REFERENCES,
        *ANSWERS,
        *ASSERTIONS,
        *TAGS,
        *ROUTING,
        "checks",
        "expected_topics",
        "files",
        "cluster",
    )
)

CHECKS = {
    "must_include": "include",
    "must_not_include": "exclude",
    "must_match": "regex",
    "must_not_match": "exclude_regex",
    **{name: name for name in ("include", "exclude", "regex", "exclude_regex")},
}
TYPED_CHECKS = {
    "output_contains": "include",
    "output_not_contains": "exclude",
    "output_matches": "regex",
    "output_not_matches": "exclude_regex",
}


class NoQuestions(BadInput):
    """A file with nothing to ask, which a scan may pass over."""

    def __init__(self, path: Path, problem: str, understood: bool = False) -> None:
        super().__init__(path, problem)
        self.understood = understood
        """Whether it is laid out as a question set."""


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    prompt: str
    key: AnswerKey
    """Its `extra` holds `expected_skill` and `should_trigger` where the record has them, null or not."""
    tags: Mapping[str, str]
    files: Mapping[str, Path | bytes]
    """Input files by the name that the model sees: where each is, or its content."""
    record: Mapping[str, Any]
    """The record as it was written, `metadata` and unknown keys included."""

    def lookup(self, dotted: str) -> Any:
        """A field of the record, such as `metadata.source`, or None."""
        value: Any = self.record
        for name in dotted.split("."):
            value = value.get(name) if isinstance(value, Mapping) else None
        return value


def read_question(record: Mapping[str, Any], name: str, path: Path, place: str) -> Question:
    try:
        return Question(name, _prompt(record), _key(record, path), _tags(record), _files(record, path), record)
    except BadInput as error:
        raise BadInput(path, place, *error.args) from error


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _prose(value: Any) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _prompt(record: Mapping[str, Any]) -> str:
    given = {name: record[name] for name in PROMPTS if record.get(name) not in (None, "")}
    if not given:
        raise BadInput("there is no question. Add `question` (or `prompt`) with its text.")
    (name, text), *others = given.items()
    if not isinstance(text, str) or not text.strip():
        raise BadInput(name, "this must be text, and not empty. Write the question.")
    for other, value in others:
        if value != text:
            raise BadInput(f"`{name}` and `{other}` differ, and each means the question. Keep one.")
    return text


def references_of(record: Mapping[str, Any]) -> list[str]:
    for names in (REFERENCES, ANSWERS):
        if given := [_prose(record[name]) for name in names if record.get(name) not in (None, "", [], {})]:
            return given
    return []


def _key(record: Mapping[str, Any], path: Path) -> AnswerKey:
    references = references_of(record)
    if topics := _listed(record.get("expected_topics")):
        references.append("\n- ".join(["A good answer covers:", *map(_prose, topics)]))
    checks = _checks(record)
    assertions = []
    for name in ASSERTIONS:
        for entry in _listed(record.get(name)):
            if not isinstance(entry, dict):
                assertions.append(_prose(entry))
            elif (kind := str(entry.get("type"))) in TYPED_CHECKS:
                checks.append((name, TYPED_CHECKS[kind], entry.get("value", entry.get("pattern"))))
            elif text := entry.get("text") or entry.get("description"):
                assertions.append(_prose(text))
            elif kind != "exit_success":  # That one asks only for an answer, as every judge does.
                what = f'an assertion of type "{kind}"' if "type" in entry else "an assertion with no `text`"
                fix = f"Write a sentence, use a type of {', '.join(TYPED_CHECKS)}, or test files with suite=tasks."
                raise BadInput(name, f"{what} cannot be held against an answer. {fix}")
    terms: dict[str, tuple[str, ...]] = {}
    for place, kind, term in checks:
        terms[kind] = (*terms.get(kind, ()), _term(term, place))
        if kind.endswith("regex"):
            compile_pattern(terms[kind][-1])
    return AnswerKey(
        reference="\n\n".join(dict.fromkeys(filter(None, references))) or None,
        checks=Checks(**terms),
        assertions=tuple(dict.fromkeys(filter(None, assertions))),
        extra={name: record[name] for name in ROUTING if name in record} or None,
    )


def _checks(record: Mapping[str, Any]) -> list[tuple[str, str, Any]]:
    """The place, kind and term of each check. A key that is not understood would weaken the test, so it is refused."""
    for name in CHECKS:
        if name.startswith("must_") and name in record:
            raise BadInput(name, f'this belongs inside `checks`. Write "checks": {{"{name}": [...]}}.')
    checks = record.get("checks") or {}
    if not isinstance(checks, dict):
        raise BadInput("checks", 'this must be an object. Write {"must_include": ["..."]}.')
    for name in checks:
        if field_name(name) not in CHECKS:
            raise BadInput("checks", unknown("check", name, CHECKS))
    listed = {name: [terms] if isinstance(terms, str) else _listed(terms) for name, terms in checks.items()}
    return [(f"checks.{name}", CHECKS[field_name(name)], term) for name, terms in listed.items() for term in terms]


def _term(term: Any, place: str) -> str:
    # A fraction may not be as it was typed: in an atom, 1.10 has become 1.1 by now.
    if type(term) is int:
        return str(term)
    if not isinstance(term, str):
        raise BadInput(place, f"{_prose(term)[:80]} is not text. Write each term in quotes, in one flat list.")
    if not term.strip():
        raise BadInput(place, "an empty term is in every answer. Remove it.")
    return term


def _tags(record: Mapping[str, Any]) -> dict[str, str]:
    tags = {name: record.get(name) for name in TAGS}
    persona = tags["persona"]
    if isinstance(persona, dict):
        persona = persona.get("id") or persona.get("name")
    tags["persona"] = persona or record.get("persona_id")
    return {name: _prose(value) for name, value in tags.items() if value not in (None, "")}


def _files(record: Mapping[str, Any], path: Path) -> dict[str, Path | bytes]:
    entries = _listed(record.get("files"))
    roots = [path.parent.parent, path.parent] if path.parent.name.lower() == "evals" else [path.parent]
    files: dict[str, Path | bytes] = {}
    for entry in entries:
        fields = entry if isinstance(entry, dict) else {"path": entry}
        name, content = _relative(fields.get("path")), fields.get("content")
        if name.split("/")[0] == ".." or name in files:
            raise BadInput("files", f'"{name}" is listed twice, or leads out of the folder. Give it a name inside it.')
        if isinstance(located := fields.get("source"), Path):
            files[name] = located
            continue
        source = _relative(fields.get("source", name))
        files[name] = content.encode(errors="replace") if isinstance(content, str) else _find(source, roots, path)
    return files


def _relative(name: Any) -> str:
    if not isinstance(name, str) or not name or "\0" in name or name.startswith(("/", "\\")):
        raise BadInput("files", f"{_prose(name)[:80]!r} is not a relative path. Write it from the set's folder.")
    return posixpath.normpath(name.replace("\\", "/"))


def _find(name: str, roots: Sequence[Path], path: Path) -> Path:
    for root in roots:
        found = Path(os.path.realpath(root / name))
        if not found.is_relative_to(roots[0].resolve()):
            raise BadInput("files", f'"{name}" lies outside {roots[0]}. Copy it into that folder.')
        if found == path.resolve():
            raise BadInput("files", f'"{name}" is the question set, which holds the answers. Remove it.')
        if os.path.isfile(found):  # noqa: PTH113 (unlike is_file, it takes a name that is too long)
            return found
    raise BadInput("files", f'there is no file "{name}" in {roots[0]}. Fix the path, and list files one by one.')


def read_inputs(questions: Sequence[Question], path: Path) -> list[tuple[File, ...]]:
    """Each question's input files. One that several questions list is held once."""
    sources = {source for question in questions for source in question.files.values() if isinstance(source, Path)}
    if sum(source.stat().st_size for source in sources) > MAX_TREE_BYTES:
        raise BadInput(path, f"its files hold more than {MAX_TREE_BYTES // MIB} MiB. List fewer.")
    read = cache(read_bytes)
    return [
        tuple(File(name, read(at) if isinstance(at, Path) else at) for name, at in question.files.items())
        for question in questions
    ]
