"""Files as values, and the part of a folder that counts as an artifact."""

import filecmp
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from dokimi.core.errors import BadInput
from dokimi.core.hashing import digest

MIB = 1 << 20
MAX_FILE_BYTES = 64 * MIB
MAX_TREE_BYTES = 256 * MIB
MAX_TREE_FILES = 20_000

MANIFEST_NAME = "dokimi.yaml"
ANSWER_KEYS = ("evals.json", "eval.yaml", "trigger_eval_set.json")
NOT_ARTIFACT = frozenset({"evals", *ANSWER_KEYS, "node_modules", "__pycache__", MANIFEST_NAME})
RUN_FILES = (
    "cells.jsonl",
    "config.yaml",
    "report.md",
    "report.html",
    "result.json",
    "junit.xml",
    "summary.md",
    "seal.json",
)


@dataclass(frozen=True, slots=True)
class File:
    """A file's bytes, under a relative path with forward slashes."""

    path: str
    data: bytes
    executable: bool = False


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise BadInput(path, "this is not a regular file. Name a file.")
        if size > limit:
            raise BadInput(path, f"the file has {size:,} bytes, and the limit is {limit / MIB:g} MiB. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise BadInput(path, f"{error.strerror}. Check the path.") from error


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """UTF-8 text, without a byte order mark and with Unix line ends."""
    try:
        return read_bytes(path, limit).decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise BadInput(path, f"byte {error.start} is not UTF-8. Save the file as UTF-8.") from error


def artifact_paths(root: Path, withheld: Collection[Path] = ()) -> Iterator[Path]:
    """The files of an artifact, in a fixed order.

    Left out is whatever could hold an answer key or a secret: hidden files, evals/, manifests, run folders,
    links that lead out of the folder, the `withheld` paths, and copies of withheld files.
    """
    if not root.is_dir():
        yield root
        return
    inside = root.resolve()
    barred = [path for path in map(Path.resolve, withheld) if not inside.is_relative_to(path)]
    keys = [path for path in barred if path.is_file() and path.stat().st_size]
    if (root / RUN_FILES[0]).exists():
        barred += [inside / name for name in (*RUN_FILES, "evidence")]

    def allowed(path: Path) -> bool:
        real = path.resolve()
        return (
            real.is_relative_to(inside)
            and not any(
                part.startswith(".") or part.lower() in NOT_ARTIFACT
                for part in (path.name, *real.relative_to(inside).parts)
            )
            and not any(real.is_relative_to(other) for other in barred)
            and not any(_same(real, key) for key in keys)
        )

    for folder, folders, names in os.walk(root, onerror=_unreadable):
        here = Path(folder)
        folders[:] = sorted(name for name in folders if allowed(here / name) and not _is_output(here / name))
        yield from (here / name for name in sorted(names) if allowed(here / name))


def _unreadable(error: OSError) -> None:
    raise BadInput(error.filename, f"{error.strerror}. Let this folder be read, or move it.") from error


def _same(one: Path, other: Path) -> bool:
    try:
        return filecmp.cmp(one, other, shallow=False)
    except OSError:  # A broken link, or a file that cannot be read: whoever reads it says so.
        return False


def _is_output(folder: Path) -> bool:
    return (folder / "cells.jsonl").exists() or (folder / "multirun.yaml").exists()


def read_files(root: Path, paths: Iterable[Path]) -> tuple[File, ...]:
    """Read `paths` into memory, named relative to `root`."""
    files: list[File] = []
    size = 0
    for path in paths:
        name = path.name if path == root else path.relative_to(root).as_posix()
        files.append(File(name, read_bytes(path), bool(path.stat().st_mode & 0o100)))
        size += len(files[-1].data)
        if size > MAX_TREE_BYTES or len(files) > MAX_TREE_FILES:
            limits = f"{MAX_TREE_FILES:,} files or {MAX_TREE_BYTES // MIB} MiB"
            raise BadInput(root, f"the folder holds more than {limits}. Name a smaller folder.")
    return tuple(files)


def read_artifact(root: Path, withheld: Collection[Path] = ()) -> tuple[File, ...]:
    return read_files(root, artifact_paths(root, withheld))


def digest_files(files: Iterable[File]) -> str:
    return digest([(file.path, digest(file.data), file.executable) for file in files])
