"""Content at a git revision: `PATH@REV`, `URL@REV` or `URL//PATH@REV`.

Files are copied from git's objects into a cache, so no checkout, index, hook or filter is touched.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from dokimi.core.errors import BadInput
from dokimi.core.files import MIB
from dokimi.core.hashing import digest
from dokimi.core.node import existing, like, locate

MAX_FILES, MAX_BYTES, MAX_SECONDS = 200_000, 1024 * MIB, 600

_URL = re.compile(r"((?:(?:https?|ssh|git|file)://|\w[\w.-]*@\w[\w.-]*:).+?)(?://(.+))?")
_AT = re.compile(r"(.+)@(?!\{)([^:]*)")
_REVISION = re.compile(r"\w[\w./~^@{}+-]*")
_LINK, _EXECUTABLE = "120000", "100755"


@dataclass(frozen=True)
class Revision:
    """A file or folder as one commit holds it. As text it names that commit, so a stored config stays pinned."""

    origin: str
    """The absolute path or the URL, without the revision."""
    commit: str
    repository: Path
    """The work tree's top folder, or the cached clone of a URL."""
    inside: PurePosixPath

    def __str__(self) -> str:
        return f"{self.origin}@{self.commit}"

    def snapshot(self) -> Path:
        """A copy to read from. A file comes with the rest of its folder."""
        kind = git(self.repository, "cat-file", "-t", self._object(self.inside), missing_ok=True).strip()
        if kind not in (b"tree", b"blob"):
            raise BadInput(self.origin, f"the commit {self.commit[:12]} does not hold this path. Choose another.")
        folder = self.inside if kind == b"tree" else self.inside.parent
        tree = git(self.repository, "rev-parse", self._object(folder)).decode().strip()
        copy = _cache() / "trees" / tree / (folder.name or self.repository.name)
        if not copy.is_dir():
            _export(self.repository, tree, copy, self.origin)
        return copy if kind == b"tree" else copy / self.inside.name

    def _object(self, path: PurePosixPath) -> str:
        return f"{self.commit}:{'/'.join(path.parts)}"


def read_source(value: object) -> Path | Revision:
    """A path that exists is itself, even with an `@` in its name."""
    if isinstance(value, Revision):
        return value
    match = _AT.fullmatch(value) if isinstance(value, str) and not locate(value).exists() else None
    if isinstance(value, str) and re.match(r"https?://[^/]*@", value):
        raise BadInput("a URL with a user name or a token would be stored in results. Use git's credential helper.")
    if not match:
        if isinstance(value, str) and _URL.fullmatch(value):
            raise BadInput(value, "a repository's URL needs a revision. Add @main, a tag or a full commit hash.")
        try:
            return existing(value)
        except ValueError as error:
            raise BadInput(error) from error
    place, revision = match.groups()
    if not _REVISION.fullmatch(revision) or ".." in revision:
        raise BadInput(value, f'"{revision}" is not a revision. Name a branch, a tag or a commit.')
    if url := _URL.fullmatch(place):
        repository, commit = _fetch(url[1], revision)
        return Revision(place, commit, repository, PurePosixPath(url[2] or ""))
    return _local(locate(like(match.string, place)), revision)


def _validate(value: object) -> Path | Revision:
    try:
        return read_source(value)
    except BadInput as error:
        raise ValueError(str(error)) from error


ContentSource = Annotated[
    Path | Revision,
    PlainValidator(_validate),
    PlainSerializer(str, return_type=str),
    WithJsonSchema({"type": "string", "format": "path"}),
]
"""A `ContentPath` that may also name a revision. Read it through `on_disk`."""


def on_disk(source: Path | Revision, withheld: Iterable[Path] = ()) -> tuple[Path, tuple[Path, ...]]:
    """Where to read a source, and the paths to withhold there: an answer key is one at every revision."""
    barred = tuple(withheld)
    if isinstance(source, Path):
        return source, barred
    copy = source.snapshot()
    here, there = (Path(source.origin), copy) if copy.is_dir() else (Path(source.origin).parent, copy.parent)
    return copy, (*barred, *(there / path.relative_to(here) for path in barred if path.is_relative_to(here)))


def project(source: Path | Revision) -> Path | Revision:
    """The whole repository that holds a source. Outside git, or where git ignores it, the source itself."""
    if isinstance(source, Revision):
        return replace(source, inside=PurePosixPath())
    if not shutil.which("git") or git(source, "-c", "core.fsmonitor=false", "check-ignore", ".", missing_ok=True):
        return source
    top = git(source, "rev-parse", "--show-toplevel", missing_ok=True).removesuffix(b"\n")
    return Path(os.fsdecode(top)) if top else source


def listed(folder: Path, *options: str) -> list[str]:
    """What `git ls-files` names. Outside git, nothing."""
    words = ("-c", "core.fsmonitor=false", "ls-files", "-z", "--exclude-standard", *options)
    return os.fsdecode(git(folder, *words, missing_ok=True)).split("\0")[:-1] if shutil.which("git") else []


def ignored(folder: Path) -> tuple[str, ...]:
    """What git ignores in a folder, each with a closing slash. Nothing, where the folder itself is ignored."""
    names = listed(folder, "--others", "--ignored", "--directory")
    return () if "./" in names else tuple(f"{name.rstrip('/')}/" for name in names)


def _local(path: Path, revision: str) -> Revision:
    nearest = next(folder for folder in (path, *path.parents) if folder.is_dir())
    try:
        top = Path(os.fsdecode(git(nearest, "rev-parse", "--show-toplevel").removesuffix(b"\n"))).resolve()
    except BadInput as error:
        raise BadInput(path, f"@{revision} needs a git repository here", error) from error
    if not (commit := _commit(top, revision)):
        fix = "Check its spelling, or fetch it: a CI checkout needs `fetch-depth: 0`, and calls a branch origin/NAME."
        raise BadInput(top, f'this repository has no revision "{revision}". {fix}')
    return Revision(str(path), commit, top, PurePosixPath(path.relative_to(top).as_posix()))


def _commit(repository: Path, revision: str) -> str:
    words = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return git(repository, *words, missing_ok=True).decode().strip()


def find_commit(source: Path | Revision | str, revision: str) -> Revision:
    """Another commit of a source, with the history behind it. Text is a repository's URL."""
    origin = source.origin if isinstance(source, Revision) else str(source)
    if not (url := _URL.fullmatch(origin)):
        return _local(Path(origin), revision)
    clone, commit = _fetch(url[1], revision, whole=True)
    if not commit:
        raise BadInput(url[1], f'no branch of this repository holds the commit "{revision}". Check its spelling.')
    return Revision(url[0], commit, clone, PurePosixPath(url[2] or ""))


def _fetch(url: str, revision: str, whole: bool = False) -> tuple[Path, str]:
    """A `whole` clone has every branch with its history. It is fetched only while it lacks the revision."""
    from filelock import FileLock

    name = re.sub(r"[^\w-]", "_", PurePosixPath(url).name.removesuffix(".git")) or "repository"
    clone = _cache() / "clones" / digest([url] if whole else url)[:16] / name
    clone.mkdir(parents=True, exist_ok=True)
    with FileLock(clone.parent / ".lock"):
        git(clone, "init", "--bare", "--quiet")
        if (known := _commit(clone, revision)) and (whole or known == revision):
            return clone, known
        depth, wanted = ((), "+refs/heads/*:refs/heads/*") if whole else (("--depth=1",), revision)
        try:
            git(clone, "fetch", "--quiet", *depth, "--no-tags", "--end-of-options", url, wanted)
        except BadInput as error:
            raise BadInput(url, f"{error} Check the URL, and name a branch, a tag or a full commit hash.") from error
        return clone, _commit(clone, revision if whole else "FETCH_HEAD")


def _export(repository: Path, tree: str, copy: Path, origin: str) -> None:
    """Links are made last, so that nothing is written through one. Submodules are left out."""
    rows = (os.fsdecode(row).split("\t", 1) for row in git(repository, "ls-tree", "-rlz", tree).split(b"\0") if row)
    blobs = [(*facts.split(), name) for facts, name in rows if " blob " in facts]
    blobs.sort(key=lambda blob: blob[0] == _LINK)
    if len(blobs) > MAX_FILES or sum(int(blob[3]) for blob in blobs) > MAX_BYTES:
        raise BadInput(origin, f"this is more than {MAX_FILES:,} files or {MAX_BYTES // MIB} MiB. Name a part of it.")
    data = git(repository, "cat-file", "--batch", given="".join(f"{blob[2]}\n" for blob in blobs).encode())
    try:
        copy.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=copy.parent) as scratch:
            draft, end = Path(scratch).resolve() / "draft", -1
            draft.mkdir()
            for mode, _, _, size, name in blobs:
                start = data.index(b"\n", end + 1) + 1
                file, end = draft / name, start + int(size)
                if not file.resolve().is_relative_to(draft):
                    raise BadInput(origin, name, "this path leads out of the repository. Choose another revision.")
                file.parent.mkdir(parents=True, exist_ok=True)
                if mode == _LINK:
                    file.symlink_to(os.fsdecode(data[start:end]))
                else:
                    file.write_bytes(data[start:end])
                    file.chmod(0o755 if mode == _EXECUTABLE else 0o644)
            draft.rename(copy)
    except OSError as error:
        if not copy.is_dir():  # Otherwise another process was first.
            raise BadInput(copy, f"the revision cannot be copied here ({error.strerror}). Mend that.") from error


def _cache() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("dokimi").resolve() / "git"


def git(folder: Path, *words: str, given: bytes = b"", missing_ok: bool = False) -> bytes:
    """The variables that a git hook inherits would point git at another repository."""
    env = {name: text for name, text in os.environ.items() if not re.fullmatch("GIT_(DIR|WORK_TREE|INDEX_FILE)", name)}
    env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}
    try:
        ended = subprocess.run(
            ["git", *words], cwd=folder, env=env, input=given, capture_output=True, timeout=MAX_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BadInput(f"git could not be run ({error}). A revision needs git 2.30 or later on PATH.") from error
    if ended.returncode == 0:
        return ended.stdout
    if missing_ok:
        return b""
    raise BadInput(f"git says: {' '.join(ended.stderr.decode(errors='replace').split())[:300].rstrip('.')}.")
