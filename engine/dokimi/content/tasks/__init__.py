"""Executable tasks in four formats, read into one shape."""

import os
from collections.abc import Callable
from pathlib import Path

from dokimi.content.tasks.benchflow import read_benchflow
from dokimi.content.tasks.floom import read_floom
from dokimi.content.tasks.harbor import read_harbor
from dokimi.content.tasks.omk import read_omk
from dokimi.content.tasks.task import Task
from dokimi.core.errors import BadInput

__all__ = ["Task", "find_tasks", "neighbours", "read_task"]

# In order of precedence: floom keeps its prompt in a task.md.
_READERS: dict[str, Callable[[Path], Task]] = {
    "eval.json": read_floom,
    "task.md": read_benchflow,
    "task.toml": read_harbor,
    "task.yaml": read_omk,
    "task.yml": read_omk,
}
_NEVER_TASKS = frozenset({"node_modules", "__pycache__", "runs"})


def _definition(folder: Path) -> Path | None:
    return next((folder / name for name in _READERS if (folder / name).is_file()), None)


def is_task(folder: Path) -> bool:
    return bool(_definition(folder)) or ((folder / "instruction.md").is_file() and (folder / "tests").is_dir())


def read_task(path: Path) -> Task:
    """Read a task's folder or its defining file. What cannot be run is named in `Task.unsupported`, not raised."""
    if path.is_dir() and not os.access(path, os.R_OK | os.X_OK):
        raise BadInput(path, "this folder may not be read. Change its permissions, or move it.")
    file = _definition(path) if path.is_dir() else path
    if file and file.name == "task.md" and (file.parent / "eval.json").is_file():
        file = file.parent / "eval.json"
    reader = _READERS.get("task.yaml" if file.suffix in (".yaml", ".yml") else file.name) if file else None
    if file is None or reader is None:
        raise BadInput(path, f"this is not a task. Name a folder that holds one of {', '.join(_READERS)}.")
    return reader(file)


def neighbours(path: Path) -> list[Path]:
    """The tasks beside one that is run alone. They share graders and solutions with it."""
    folder = path if path.is_dir() else path.parent
    beside = (file.parent for name in _READERS for file in folder.resolve().parent.glob(f"*/{name}"))
    return sorted(set(beside)) if _definition(folder) else []


def find_tasks(root: Path) -> list[Path]:
    """The folders of the tasks at or below `root`, in a fixed order. A task's own folders are not searched.

    A folder that may not be read could be a task, so it is listed, and reading it says what is wrong.
    """
    if not root.is_dir():
        return [root]
    found: list[Path] = []
    seen: set[Path] = set()
    for name, folders, names in os.walk(
        root, onerror=lambda error: found.append(Path(error.filename)), followlinks=True
    ):
        here = Path(name)
        folders[:] = sorted(one for one in folders if not one.startswith(".") and one not in _NEVER_TASKS)
        if here.resolve() in seen or "cells.jsonl" in names:
            folders.clear()
        elif is_task(here) or not os.access(here, os.X_OK):
            found.append(here)
            # oh-my-knowledge lists its files one by one, so another task may lie below.
            if not {"task.yaml", "task.yml"} & set(names):
                folders.clear()
        seen.add(here.resolve())
    return found
