"""What the readers of all formats share: checked tables, and a task's files."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from dokimi.content.shapes import parse
from dokimi.core.errors import BadInput
from dokimi.core.files import File, read_files, read_text, refuse_unreadable


class Table(BaseModel):
    """Part of a task's definition. Other tools add keys, so unknown ones are kept, for a warning."""

    model_config = ConfigDict(extra="allow", defer_build=True, allow_inf_nan=False, coerce_numbers_to_str=True)


def checked[T: Table](table: type[T], data: Any, file: Path) -> T:
    if "\\x00" in repr(data).replace("\\\\", ""):
        raise BadInput(file, "a value holds a NUL character, which no path or command can. Retype it.")
    return parse(table, data, file)


def read_prompt(file: Path) -> str:
    if not file.is_file():
        raise BadInput(file, "the task's prompt is missing. Add this file.")
    return nonempty(read_text(file), file)


def nonempty(prompt: str, file: Path) -> str:
    if not prompt.strip():
        raise BadInput(file, "the prompt is empty. Say what the agent should do.")
    return prompt.strip()


def home_of(task: Path) -> Path:
    real = task.resolve()
    # An empty .git, such as Codex's sandbox can leave in /tmp, is no repository.
    repositories = (one for one in real.parents if (one / ".git").is_file() or (one / ".git/HEAD").exists())
    return next(repositories, real.parent)


def inside(path: Path, home: Path) -> Path:
    if not (target := path.resolve()).is_relative_to(home):
        raise BadInput(path, f"this leads out of {home}. Copy what it needs into the task.")
    return target


def read_tree(folder: Path, task: Path, hidden: Collection[Path] = ()) -> tuple[File, ...]:
    """All files below `folder` but the `hidden`. Links are followed within the task's repository, or its parent."""
    if not folder.is_dir():
        return ()
    home = home_of(task)
    barred = [path.resolve() for path in hidden]

    def allowed(path: Path) -> bool:
        target = inside(path, home)
        return path.name != "__pycache__" and not any(target.is_relative_to(one) for one in barred)

    def walk() -> Iterator[Path]:
        for name, folders, names in os.walk(folder, onerror=refuse_unreadable, followlinks=True):
            here = Path(name)
            above = {one.resolve() for one in (here, *here.parents)}
            folders[:] = sorted(one for one in folders if (here / one).resolve() not in above and allowed(here / one))
            yield from (here / one for one in sorted(names) if allowed(here / one))

    return tuple(map(runnable, read_files(folder, walk()))) if allowed(folder) else ()


def runnable(file: File) -> File:
    """A shell cannot run a script that was saved with a byte order mark or Windows line ends."""
    if not file.path.endswith(".sh"):
        return file
    data = file.data.removeprefix(b"\xef\xbb\xbf")
    windows = data.partition(b"\n")[0].endswith(b"\r")
    return File(file.path, data.replace(b"\r\n", b"\n") if windows else data, True)
