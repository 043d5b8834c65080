"""A source tree, held in memory, so that whatever reads it can reach nothing else."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from dokimi.content.explore import Reference
from dokimi.core.errors import BadInput
from dokimi.core.files import MIB, artifact_paths, digest_files, read_files

MAX_SOURCE_BYTES = 4 * MIB


class Tree:
    """The text files of a folder, without what `artifact_paths` leaves out."""

    def __init__(self, root: Path, withheld: Collection[Path] = ()) -> None:
        if not root.is_dir():
            raise BadInput(root, "this is not a folder. Name the root of the source tree.")
        paths = (p for p in artifact_paths(root, withheld) if p.is_file() and p.stat().st_size <= MAX_SOURCE_BYTES)
        self.root = root
        self.files = tuple(file for file in read_files(root, paths) if b"\0" not in file.data)
        self.texts = {f.path: f.data.decode("utf-8-sig", "replace").replace("\r\n", "\n") for f in self.files}

    @cached_property
    def hash(self) -> str:
        return digest_files(self.files)

    def length(self, path: str) -> int:
        """A file's lines. An empty file has one, and an absent file none."""
        return self.texts[path].removesuffix("\n").count("\n") + 1 if path in self.texts else 0

    def holds(self, place: Reference) -> bool:
        return (place.lines[1] if place.lines else 1) <= self.length(place.path)
