"""Where things are in a content checkout: what its skills.yaml and suites.json declare, and what one walk finds."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dokimi.content.documents import read_json, read_yaml
from dokimi.content.fields import fields, inner_path, listed, text
from dokimi.core.errors import BadInput
from dokimi.core.node import present

SKILLS_FILE = "skills.yaml"
SUITES_FILE = "evaluation/harbor/suites.json"
TASKS_FOLDER = "evaluation/harbor/tasks"
MAX_FOLDERS = 200_000
DATA = (".json", ".jsonl", ".yaml", ".yml", ".csv", ".tsv")

_TOOLS = re.compile(r"\.(git|hg|svn|tox|nox|dokimi|\w*_?cache)|node_modules|__pycache__|__MACOSX")
_NOT_CONTENT = frozenset({"pyvenv.cfg", "cells.jsonl", "multirun.yaml"})
"""What marks a virtual environment or a folder of results."""


@dataclass(frozen=True, slots=True)
class Declared:
    """An entry of skills.yaml or suites.json."""

    name: str
    path: Path
    status: str = ""
    track: str = ""
    owner: str = ""
    """The product of a skill, or the skill of a task."""


@dataclass
class Found:
    skills: list[Path] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """Data files, and Markdown in folders of profiles."""
    unreadable: list[OSError] = field(default_factory=list)


def need_folder(path: Path) -> Path:
    """A mistyped root must never look like an empty checkout."""
    if not (present(path) and path.is_dir()):
        raise BadInput(path, "there is no such folder. Check the path.")
    return path.resolve()


def walk(root: Path) -> Found:
    """What lies inside a task, or below a skill's evals/, is a fixture. Of links, only those to a skill count."""
    found, skills = Found(), set[Path]()
    for count, (folder, folders, names) in enumerate(os.walk(root, onerror=found.unreadable.append)):
        if count > MAX_FOLDERS:
            raise BadInput(root, f"this holds more than {MAX_FOLDERS:,} folders. Name the content's own folder.")
        here, lowered = Path(folder), {name.lower() for name in names}
        if count and lowered & _NOT_CONTENT:
            folders.clear()
            continue
        if here.name.lower() == "evals" and here.parent in skills:
            folders.clear()
        elif "skill.md" in lowered:
            found.skills.append(here)
            skills.add(here)
        elif "task.toml" in names or ("task.md" in names and "environment" in folders):
            folders.clear()
            continue
        elif (here.name == "evals" and "evals.json" in lowered) or "eval.yaml" in lowered:
            folders.clear()
        suffixes = (*DATA, ".md") if here.name.lower() in ("agent_profiles", "profiles") else DATA
        found.files += (here / name for name in sorted(names) if name.lower().endswith(suffixes) and name[0] != ".")
        folders[:] = sorted(name for name in folders if not _TOOLS.fullmatch(name))
        links = (here / name for name in folders if os.path.islink(f"{folder}/{name}"))  # noqa: PTH114 (for speed)
        found.skills += (
            link for link in links if not link.resolve().is_relative_to(root) and (link / "SKILL.md").exists()
        )
    return found


def declared_skills(path: Path) -> Iterator[Declared | BadInput]:
    """Each entry, or what is wrong with it. The file is the list, or has it under `skills`."""
    document = read_yaml(path)
    holder = {"skills": document} if isinstance(document, list) else fields(document or {}, path)
    if "skills" not in holder:
        raise BadInput(path, "there is no list of skills. Write `skills:`, and below it `- name: ...` for each.")
    for number, value in enumerate(listed(holder, "skills", path), 1):
        where = (path, f"skill {number}")
        try:
            entry = fields({"name": value} if isinstance(value, str) else value, *where)
            place = text(entry, "catalog_path", *where)
            name = text(entry, "name", *where, needed=not place)
            folder = _inside(path.parent, place, *where) if place else _child(path.parent / "skills", name, *where)
            status, owner = (text(entry, each, *where).lower() for each in ("status", "owner_project"))
            yield Declared(name or folder.name, folder, status, owner=owner)
        except BadInput as error:
            yield error


def declared_tasks(path: Path, folder: Path) -> Iterator[Declared | BadInput]:
    document = fields(read_json(path), path)
    if "suites" not in document:
        raise BadInput(path, 'there are no suites. Write {"suites": [{"tasks": [{"name": ...}]}]}.')
    for index, each in enumerate(listed(document, "suites", path), 1):
        suite = fields(each, path, f"suite {index}")
        for number, value in enumerate(listed(suite, "tasks", path, f"suite {index}"), 1):
            where = (path, f"suite {index}, task {number}")
            try:
                entry = fields({"name": value} if isinstance(value, str) else value, *where)
                name = text(entry, "name", *where, needed=True)
                status, track = (text(entry, each, *where).lower() for each in ("status", "track"))
                yield Declared(name, _child(folder, name, *where), status, track, text(suite, "skill", *where))
            except BadInput as error:
                yield error


def _child(folder: Path, name: str, *where: object) -> Path:
    if re.search(r"[/\\\0]|^\.\.?$", name):
        raise BadInput(*where, f'"{name}" is not the name of one folder. Remove the path from it.')
    return folder / name


def _inside(root: Path, name: str, *where: object) -> Path:
    if not (relative := inner_path(name)):
        raise BadInput(*where, f'"{name}" leads out of the checkout. Write the path from its root.')
    return (root / relative).parent if relative.lower().endswith("skill.md") else root / relative
