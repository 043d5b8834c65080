"""A source tree, held in memory, so that whatever reads it can reach nothing else."""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from dokimi.content.explore import Reference
from dokimi.content.git import Revision, ignored, listed, on_disk
from dokimi.core.errors import BadInput
from dokimi.core.files import MIB, File, artifact_paths, digest_files, read_files

MAX_SOURCE_BYTES = 4 * MIB


def own_files(root: Path, withheld: Collection[Path] = ()) -> dict[str, Path]:
    """By name. What git ignores is no part of a project: a build's output, installed packages, local secrets."""
    skipped, paths = set(ignored(root)), artifact_paths(root, withheld)
    named = {path.relative_to(root).as_posix(): path for path in paths}
    return {
        name: path
        for name, path in named.items()
        if skipped.isdisjoint(accumulate(f"{part}/" for part in name.split("/")))
    }


def checkout(source: Path | Revision) -> tuple[File, ...]:
    """What a reader has who cloned this: also the hidden files, where they are committed."""
    root = on_disk(source)[0].resolve()
    committed = root.rglob("*") if isinstance(source, Revision) else (root / name for name in listed(root))
    paths = {*own_files(root).values(), *committed}
    return read_files(root, sorted(path for path in paths if path.is_file() and path.resolve().is_relative_to(root)))


def _is_task(file: File) -> bool:
    """Another revision of the tree, or an editor's backup, may hold a task under another name or with other words."""
    keys = (rb"(?m)^(\xef\xbb\xbf)?%s:" % key for key in (b"id", b"query", b"references"))
    return bool(re.search(r"(?i)\.ya?ml", file.path)) and all(re.search(key, file.data) for key in keys)


class Tree:
    """The text files of a folder, without what git ignores, exploration tasks, and what `artifact_paths` leaves out."""

    def __init__(self, root: Path, withheld: Collection[Path] = ()) -> None:
        if not root.is_dir():
            raise BadInput(root, "this is not a folder. Name the root of the source tree.")
        paths = (p for p in own_files(root, withheld).values() if p.is_file() and p.stat().st_size <= MAX_SOURCE_BYTES)
        self.root = root
        self.files = tuple(file for file in read_files(root, paths) if b"\0" not in file.data and not _is_task(file))
        self.texts = {f.path: f.data.decode("utf-8-sig", "replace").replace("\r\n", "\n") for f in self.files}

    @cached_property
    def hash(self) -> str:
        return digest_files(self.files)

    def length(self, path: str) -> int:
        """A file's lines. An empty file has one, and an absent file none."""
        return self.texts[path].removesuffix("\n").count("\n") + 1 if path in self.texts else 0

    def holds(self, place: Reference) -> bool:
        return (place.lines[1] if place.lines else 1) <= self.length(place.path)
