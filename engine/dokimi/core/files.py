"""Files as values, and the part of a folder that counts as an artifact."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from hashlib import file_digest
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


def read_text(path: Path, limit: int = MAX_FILE_BYTES, errors: str = "strict") -> str:
    """UTF-8 text, without a byte order mark and with Unix line ends."""
    try:
        return read_bytes(path, limit).decode("utf-8-sig", errors).replace("\r\n", "\n").replace("\r", "\n")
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
    barred = {path for path in map(Path.resolve, withheld) if not inside.is_relative_to(path)}
    is_copy = _copy_test(barred)
    if (root / RUN_FILES[0]).exists():
        barred |= {inside / name for name in (*RUN_FILES, "evidence")}

    def allowed(path: Path) -> bool:
        real = path.resolve()
        return (
            real.is_relative_to(inside)
            and not any(
                part.startswith(".") or part.lower() in NOT_ARTIFACT
                for part in (path.name, *real.relative_to(inside).parts)
            )
            and barred.isdisjoint((real, *real.parents))
            and not is_copy(real)
        )

    for folder, folders, names in os.walk(root, onerror=refuse_unreadable):
        here = Path(folder)
        folders[:] = sorted(name for name in folders if allowed(here / name) and not _is_output(here / name))
        yield from (here / name for name in sorted(names) if allowed(here / name))


def refuse_unreadable(error: OSError) -> None:
    """For a walk, which would otherwise pass over the folder."""
    raise BadInput(error.filename, f"{error.strerror}. Let this folder be read, or move it.") from error


def _copy_test(originals: Iterable[Path]) -> Callable[[Path], bool]:
    """Tells whether a file has the bytes of one of these. Only files of equal size are read, and each only once."""
    by_size: defaultdict[int, list[Path]] = defaultdict(list)
    for path in originals:
        if path.is_file() and (size := path.stat().st_size):
            by_size[size].append(path)

    @cache
    def hashes(size: int) -> set[bytes]:
        return set(filter(None, map(_hash, by_size[size])))

    def is_copy(path: Path) -> bool:
        try:
            size = path.stat().st_size
        except OSError:  # A broken link: whoever reads it says so.
            return False
        return size in by_size and _hash(path) in hashes(size)

    return is_copy


def _hash(path: Path) -> bytes | None:
    try:
        with path.open("rb") as stream:
            return file_digest(stream, "sha256").digest()
    except OSError:  # A folder, or a file that cannot be read.
        return None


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


def write_files(folder: Path, files: Iterable[File]) -> None:
    """Write below `folder`, replacing a link instead of following it. A path with a closing slash makes a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        path = folder / file.path
        if file.path.endswith("/"):
            path.mkdir(parents=True, exist_ok=True)
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_bytes(file.data)
        path.chmod(0o755 if file.executable else 0o644)


def digest_files(files: Iterable[File]) -> str:
    return digest([(file.path, digest(file.data), file.executable) for file in files])
