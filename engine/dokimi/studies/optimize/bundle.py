"""A version of the skill, and what a revision of it may hold."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from dokimi.content.git import Revision
from dokimi.content.skill import read_header
from dokimi.core.errors import BadInput
from dokimi.core.files import NOT_ARTIFACT, File, read_artifact, write_files
from dokimi.core.hashing import digest
from dokimi.studies.optimize import repository
from dokimi.studies.optimize.campaign import folded

LICENCE = re.compile(r"(licen[cs]e|copying|notice)([.-].*)?", re.IGNORECASE)
FIXED_FIELDS = ("name", "hooks", "allowed-tools")
"""Frontmatter that names the skill, or gives it rights on its users' machines."""
QUESTION_CHARACTERS, COPY_CHARACTERS = 20, 100
"""Shorter texts can recur by chance."""

_LITTER = re.compile(r"__pycache__|node_modules|\.\w+_cache|\.venv|\.DS_Store")


@dataclass(frozen=True)
class Version:
    """A commit's skill folder, with files replaced or, where None, deleted."""

    base: Revision
    changes: Mapping[str, File | None] = field(default_factory=dict)

    @property
    def key(self) -> str:
        edits = {path: file and [digest(file.data), file.executable] for path, file in self.changes.items()}
        return digest([repository.tree(self.base), edits])

    def bundle(self) -> tuple[File, ...]:
        """What an optimiser may see of the commit: no hidden file, no evals/ and no manifest."""
        return read_artifact(self.base.snapshot())

    @contextmanager
    def copy(self) -> Iterator[Path]:
        """Each use gets its own, since a runner may write there."""
        source = self.base.snapshot()
        with TemporaryDirectory(prefix="dokimi-") as scratch:
            folder = Path(shutil.copytree(source, Path(scratch).resolve() / source.name, symlinks=True))
            for path in self.changes:
                (folder / path).unlink(missing_ok=True)
            write_files(folder, filter(None, self.changes.values()))
            yield folder

    def revised(self, files: Sequence[File]) -> Version:
        old, new = ({file.path: file for file in each if not _litter(file.path)} for each in (self.bundle(), files))
        return Version(self.base, {path: new.get(path) for path in old | new if old.get(path) != new.get(path)})


def _litter(path: str) -> bool:
    return any(_LITTER.fullmatch(part) for part in path.split("/"))


def fault(version: Version, questions: Sequence[str], references: Sequence[File]) -> str | None:
    """Why this revision may be neither measured nor committed."""
    if not version.changes:
        return "it changes nothing"
    source = version.base.snapshot()
    before = {file.path: _words(file.data) for file in version.bundle()}
    asked = _telling(questions)
    borrowed = [
        text
        for file in references
        if not LICENCE.fullmatch(PurePosixPath(file.path).name)
        and len(text := _words(re.sub(rb"(?s)\A---.*?\n---", b"", file.data))) >= COPY_CHARACTERS
    ]
    for path, file in version.changes.items():
        parts = path.lower().split("/")
        if not path.isprintable() or "\\" in path or any(not p or p[0] == "." or p in NOT_ARTIFACT for p in parts):
            return f"{path!r} is hidden, or no part of a bundle"
        if path not in before and ((source / path).exists() or (source / path).resolve() != source / path):
            return f"{path!r} would be written over a withheld file, or through a link"
        if parts[0] == "hooks" or parts[-1] == "hooks.json":
            return f"{path!r} is a hook"
        new, old = _words(file.data) if file else "", before.get(path, "")
        for texts, what in ((asked, "a probe question"), (borrowed, "a reference")):
            if any(text in new and text not in old for text in texts):
                return f"{path!r} holds a copy of {what}"
    try:
        with version.copy() as folder:
            was, now = (read_header(each).page.fields for each in (source, folder))
    except (BadInput, OSError) as error:
        return f"it is no loadable skill ({error.args[-1]})"
    return next((f"it changes `{name}`" for name in FIXED_FIELDS if was.get(name) != now.get(name)), None)


def quoting(files: Sequence[File], questions: Sequence[str]) -> str | None:
    """The first file that holds one of these questions."""
    texts, asked = ((file.path, _words(file.data)) for file in files), _telling(questions)
    return next((path for path, text in texts if any(question in text for question in asked)), None)


def _telling(questions: Sequence[str]) -> list[str]:
    return [text for question in questions if len(text := _words(question.encode())) >= QUESTION_CHARACTERS]


def _words(data: bytes) -> str:
    """Without case, punctuation, layout or escaped line ends, none of which makes a copy one's own."""
    words = re.findall(r"\w+", folded(data.decode(errors="replace").replace("\\n", " ")))
    return f" {' '.join(words)} "
