"""The age of files, from git's history."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from dokimi.content.git import Revision, find_commit, git
from dokimi.core.errors import BadInput


def last_changed(source: Path | Revision, names: Iterable[str]) -> dict[str, int]:
    """When each of a folder's files was last written, in Unix time. A move is no change.

    A file is left out where history cannot tell: outside git, in a shallow clone, and before its first commit.
    """
    try:
        at = source if isinstance(source, Revision) else find_commit(source, "HEAD")
    except BadInput:
        return {}
    if git(at.repository, "rev-parse", "--is-shallow-repository").strip() != b"false":
        return {}
    paths = {name: (at.inside / name).as_posix() for name in names}
    log = ("--literal-pathspecs", "log", "-z", "--format=%at", "--name-status", "-M100%", "--full-diff", "--root")
    plain = ("--no-follow", "--no-show-signature", "--topo-order", at.commit, "--")
    for scope in (at.inside.as_posix(), "."):
        wanted, times, time = {path: name for name, path in paths.items()}, {}, 0
        words = iter(os.fsdecode(git(at.repository, *log, *plain, scope)).split("\0"))
        for word in filter(None, map(str.strip, words)):
            if word.isdigit():
                time = int(word)
            elif word.startswith("R"):
                old, new = next(words), next(words)
                if new in wanted:
                    wanted[old] = wanted.pop(new)
            elif (name := wanted.pop(next(words), None)) and word != "D":
                times[name] = time
        # Only what was moved in from another folder needs the whole repository's history.
        if all(PurePosixPath(path).is_relative_to(at.inside) for path in wanted):
            break
    return times
