"""An exploration task: a question about where something is in a source tree, and the places that answer it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dokimi.content.documents import read_yaml
from dokimi.content.fields import fields, inner_path, listed, text
from dokimi.core.errors import BadInput

_FIELDS = ("id", "query", "references", "product", "repo_root")


@dataclass(frozen=True, slots=True)
class Reference:
    path: str
    """From the tree's root, with forward slashes."""
    lines: tuple[int, int] | None = None
    """The first and the last, counted from 1. None is the whole file."""

    def __str__(self) -> str:
        return f"{self.path}:{self.lines[0]}-{self.lines[1]}" if self.lines else self.path


@dataclass(frozen=True, slots=True)
class ExploreTask:
    id: str
    query: str
    references: tuple[Reference, ...]
    product: str | None
    repo_root: Path | None
    """The task's own tree, which wins over the suite's. It need not be checked out."""
    metadata: Mapping[str, Any]
    path: Path


def read_explore_task(path: Path) -> ExploreTask:
    task = fields(read_yaml(path) or {}, path)
    name, query = (text(task, field, path, needed=True) for field in ("id", "query"))
    entries = listed(task, "references", path)
    if not entries:
        raise BadInput(path, "there are no `references`. List the answer's places, as {path: a.cpp, lines: [3, 9]}.")
    references = tuple(_reference(entry, path, f"reference {number}") for number, entry in enumerate(entries, 1))
    root = text(task, "repo_root", path).replace("\\", "/")
    metadata = {field: value for field, value in task.items() if field not in _FIELDS}
    product = text(task, "product", path).lower() or None
    return ExploreTask(name, query, references, product, path.parent / root if root else None, metadata, path)


def _reference(value: object, *where: object) -> Reference:
    entry = fields({"path": value} if isinstance(value, str) else value, *where)
    given = text(entry, "path", *where, needed=True)
    if not (name := inner_path(given)):
        raise BadInput(*where, f'"{given}" is not inside the tree. Write the path from its root.')
    if (lines := entry.get("lines", entry.get("line"))) is None:
        return Reference(name)
    span = re.fullmatch(r"\[?'?(\d{1,9})'?(?:\s*[-,]\s*'?(\d{1,9})'?)?\]?", str(lines).strip())
    if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]):
        raise BadInput(*where, "lines", f"{str(lines)[:80]} is not a range. Write [first, last], counted from 1.")
    return Reference(name, (int(span[1]), int(span[2] or span[1])))
