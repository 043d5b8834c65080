"""What code can say of a change: whether it keeps to its scope, and leaves the tests their force."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from dokimi.content.git import git
from dokimi.content.repo.manifest import matches
from dokimi.content.repo.tasks import Scope
from dokimi.core.errors import some

_TEST = re.compile(r"(^|/)(tests?|specs?|__tests__)/|(^|/)(test_|conftest\.)|[._](test|spec)\.\w+$|Tests?\.\w+$")
_CHECK = re.compile(r"(?i)\s*(self\.|t\.)?(assert|expect|require|check|(async )?def test|func test|(it|test\w*)\()")
_SKIP = re.compile(
    r"\b(skip(If|if|Unless|Test|f|Now)?\(|mark\.(skip|xfail)|xfail\(|xit\(|Skip\(|DISABLED_|GTEST_SKIP|collect_ignore|"
    r"pytest_(collection_modifyitems|runtest_makereport))|\.only\(|@(Disabled|Ignore)|#\[ignore"
)


def changed_lines(patch: bytes) -> list[tuple[str, int]]:
    """For each file of a diff, in order. Outside a repository, git reads the whole of it."""
    listed = git(Path(os.sep), "apply", "--numstat", "-z", given=patch) if patch.strip() else b""
    rows = (row.split("\t", 2) for row in os.fsdecode(listed).split("\0")[:-1])
    return [(path, sum(int(count) for count in counts if count != "-")) for *counts, path in rows]


def out_of_scope(patch: bytes, scope: Scope) -> Iterator[str]:
    changed = changed_lines(patch)
    paths, allowed = {path for path, _ in changed}, scope.allowed_globs or ("**",)
    if barred := sorted(path for path in paths if matches(path, *scope.denied_globs) or not matches(path, *allowed)):
        yield f"It changes {some(barred)}, outside its scope."
    lines = sum(count for _, count in changed)
    for count, most, unit in ((lines, scope.max_changed_lines, "lines"), (len(paths), scope.max_files, "files")):
        if most is not None and count > most:
            yield f"It changes {count:,} {unit}, and the limit is {most:,}."


def weakened_tests(patch: bytes) -> Iterator[str]:
    """Checks are counted over all test files, so that moving or rewriting one is no loss."""
    sections = re.split(r"(?m)^diff --git ", patch.decode(errors="replace"))[1:]
    tests = {path: text for (path, _), text in zip(changed_lines(patch), sections, strict=False) if _TEST.search(path)}
    lines = [line for text in tests.values() for line in text.partition("\n@@")[2].split("\n")]
    sign = {"+": 1, "-": -1}
    if (gained := sum(sign.get(line[:1], 0) for line in lines if _CHECK.match(line[1:]))) < 0:
        yield f"It leaves {-gained:,} fewer tests or assertions in {some(tests)}."
    if sum(sign.get(line[:1], 0) for line in lines if _SKIP.search(line)) > 0:
        yield f"It switches tests off in {some(tests)}."
