"""Trigger sets: questions that are labelled with the skill that should load, or should not."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dokimi.content.fields import TRUTHS
from dokimi.content.frontmatter import parse_page, text_field
from dokimi.content.question import Question
from dokimi.content.questions import read_questions
from dokimi.content.skill import MAIN
from dokimi.core.errors import BadInput
from dokimi.core.files import read_text

IN_FOLDER = "evals/trigger_eval_set.json"
NOTHING = "none"
"""The label of a query at which no skill should load."""


@dataclass(frozen=True, slots=True)
class Label:
    """What should happen at a query."""

    wanted: bool
    """Whether one of `skills` should load, or none of them."""
    skills: tuple[str, ...] = ()
    """Empty for any skill at all."""
    alone: bool = True
    """False for `should_trigger`, which speaks of one skill and leaves open what the others do."""


@dataclass(frozen=True, slots=True)
class Query:
    question: Question
    label: Label


@dataclass(frozen=True, slots=True)
class TriggerSet:
    path: Path
    queries: tuple[Query, ...]


def trigger_file(path: Path) -> Path:
    """The trigger set of a skill's folder. A file stands for itself."""
    if path.is_dir() and not (path / IN_FOLDER).exists():
        raise BadInput(path, f"this folder has no {IN_FOLDER}. Name the file, or build one with `dokimi triggers`.")
    return path / IN_FOLDER if path.is_dir() else path


def read_triggers(path: Path, skill: str | None = None) -> TriggerSet:
    """`skill` is the one that `should_trigger` speaks of. By default, that is the skill whose evals/ holds the set."""
    path = trigger_file(path)
    skill = skill or owner(path)
    queries = []
    for number, question in enumerate(read_questions(path).questions, 1):
        try:
            label = read_label(question.record, skill)
            if label is None:
                fix = f'Add `should_trigger` (true or false) or `expected_skill` (a name, or "{NOTHING}").'
                raise BadInput(f"nothing says which skill should load. {fix}")
        except BadInput as error:
            raise BadInput(path, f'query {number} ("{question.id}")', *error.args) from error
        queries.append(Query(question, label))
    return TriggerSet(path, tuple(queries))


def owner(path: Path) -> str | None:
    """The name of the skill whose evals/ holds this file."""
    main = path.parent.parent / MAIN
    if path.parent.name.lower() != "evals" or not main.is_file():
        return None
    return text_field(parse_page(read_text(main), main), "name", main) or main.parent.name


def read_label(record: Mapping[str, Any], skill: str | None) -> Label | None:
    """None for a record that has no label."""
    should = _truth(record.get("should_trigger"))
    expected = skill_names(record.get("expected_skill"), "expected_skill")
    if expected:
        acceptable = skill_names(record.get("acceptable_skills"), "acceptable_skills")
        names = expected if should is False else tuple(dict.fromkeys([*expected, *acceptable]))
        return Label(should is not False, names, alone=should is None)
    if record.get("expected_skill", "") != "" or record.get("kind") == "out_of_scope":
        if should:
            raise BadInput("`should_trigger` is true, but `expected_skill` names no skill. Name one, or remove it.")
        return Label(False)
    return None if should is None else Label(should, (skill,) if skill else (), alone=False)


def skill_names(value: Any, place: str) -> tuple[str, ...]:
    """A name or a list of names. In one text, as in a spreadsheet's cell, commas or semicolons part them."""
    names = [] if value is None else value.replace(";", ",").split(",") if isinstance(value, str) else value
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise BadInput(place, f'this must be the name of a skill, a list of names, or "{NOTHING}". Retype it.')
    return tuple(name for name in map(str.strip, names) if name.lower() not in ("", NOTHING, "null"))


def _truth(value: Any) -> bool | None:
    if value in (None, ""):
        return None
    if (truth := TRUTHS.get(str(value).strip().lower())) is None:
        raise BadInput("should_trigger", f"{str(value)[:40]!r} is neither true nor false. Write one of them.")
    return truth
