"""All git work on the user's repositories. Nothing but `merge` touches a working tree, an index or HEAD."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from time import time

from dokimi.content.git import Revision, git, read_source
from dokimi.core.errors import BadInput, some
from dokimi.core.files import File

_DRAFT = "refs/dokimi/draft"


def _git(folder: Path, *words: str, given: bytes = b"", missing_ok: bool = False) -> str:
    """Hooks are off, since one could push. So are optional locks, with which `status` would write the index."""
    options = ("--no-optional-locks", "--literal-pathspecs", "-c", f"core.hooksPath={os.devnull}")
    return os.fsdecode(git(folder, *options, *words, given=given, missing_ok=missing_ok)).rstrip("\n")


def at(folder: Path, commit: str = "HEAD") -> Revision:
    if not folder.is_dir() or not _git(folder, "rev-parse", "--verify", "--quiet", "HEAD", missing_ok=True):
        raise BadInput(folder, "this is no folder of a git repository with a commit. Check the path, or commit it.")
    revision = read_source(f"{folder}@{commit}")
    assert isinstance(revision, Revision)
    return revision


def clean_head(folder: Path) -> Revision:
    head = at(folder)
    if changed := _git(folder, "status", "--porcelain", "--untracked-files=normal", "--", "."):
        names = some(line[3:] for line in changed.splitlines())
        raise BadInput(folder, f"there are uncommitted changes: {names}. Commit or remove them.")
    return head


def tree(revision: Revision) -> str:
    """The id of the folder's content."""
    return _git(revision.repository, "rev-parse", f"{revision.commit}:{'/'.join(revision.inside.parts)}")


def branch_name(folder: Path) -> str:
    """Empty where HEAD is detached."""
    return _git(folder, "symbolic-ref", "--quiet", "--short", "HEAD", missing_ok=True)


def tip(folder: Path, branch: str) -> str:
    return _git(folder, "rev-parse", "--verify", "--quiet", f"refs/heads/{branch}", missing_ok=True)


def diff(folder: Path, base: str, commit: str) -> str:
    return _git(folder, "diff-tree", "--patch", "--no-ext-diff", "--no-textconv", base, commit)


def make_branch(base: Revision, name: str, changes: Mapping[str, File | None], message: str) -> tuple[str, str]:
    """One commit on `base`, on a new branch. Returns the branch's name and the commit."""
    edits = []
    for path, file in sorted(changes.items(), key=lambda change: change[1] is not None):
        place = _quoted((base.inside / path).as_posix())
        mode = b"100755" if file and file.executable else b"100644"
        edits.append(b"M %s inline %s\n%s" % (mode, place, _data(file.data)) if file else b"D %s\n" % place)
    commit = _commit(base.repository, [base.commit], edits, message)
    while tip(base.repository, name):
        name += "-new"
    _git(base.repository, "update-ref", f"refs/heads/{name}", commit, "")
    return name, commit


def merge(base: Revision, revised: Revision, message: str) -> None:
    """The merge commit is made aside and then fast-forwarded to, so a failure leaves no half-done merge."""
    head, commit = clean_head(Path(base.origin)), revised.commit
    if _git(head.repository, "merge-base", head.commit, commit, missing_ok=True) == commit:
        return
    if tree(head) != tree(base) or _git(head.repository, "merge-base", head.commit, commit) != base.commit:
        raise BadInput(base.origin, "the skill has changed since it was measured. Close this one, and optimise again.")
    if head.commit != base.commit:
        edit = b"M 040000 %s %s\n" % (tree(revised).encode(), _quoted("/".join(base.inside.parts)))
        commit = _commit(head.repository, [head.commit, commit], [edit], message)
    _git(head.repository, "merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", commit)


def _commit(repository: Path, parents: Sequence[str], edits: Sequence[bytes], message: str) -> str:
    """Names and contents reach git as quoted or counted data on its input, never as arguments."""
    who = _git(repository, "var", "GIT_COMMITTER_IDENT", missing_ok=True) or f"Dokimi <> {int(time())} +0000"
    lines = [os.fsencode(f"commit {_DRAFT}\ncommitter {who}\n"), _data(message.encode())]
    lines += (f"{word} {parent}\n".encode() for word, parent in zip(("from", "merge"), parents, strict=False))
    _git(repository, "fast-import", "--quiet", "--force", given=b"".join([*lines, *edits]))
    commit = _git(repository, "rev-parse", _DRAFT)
    _git(repository, "update-ref", "-d", _DRAFT)
    return commit


def _data(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)


def _quoted(path: str) -> bytes:
    return b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
