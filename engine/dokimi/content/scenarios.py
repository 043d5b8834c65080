"""What the scenarios of a .NET eval.yaml add to a question: a `setup` of input files, and tests of a workspace."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dokimi.core.files import artifact_paths

WORKSPACE = "runs commands or tests files in a workspace"


def needs_workspace(record: Mapping[str, Any]) -> bool:
    setup, assertions = record.get("setup"), record.get("assertions")
    kinds = [each.get("type") for each in assertions if isinstance(each, dict)] if isinstance(assertions, list) else []
    return bool(isinstance(setup, dict) and setup.get("commands")) or any(str(k).startswith("file_") for k in kinds)


def with_files(record: Mapping[str, Any], path: Path) -> Mapping[str, Any]:
    """The record with the files of its `setup` under `files`. Those that it lists replace those that it copies."""
    setup = record.get("setup")
    if not isinstance(setup, dict):
        return record
    listed = [
        _located(entry, path.resolve())
        for given in (record.get("files"), setup.get("files"))
        for entry in (given if isinstance(given, list) else [given] if given else [])
    ]
    named = [entry.get("path") if isinstance(entry, dict) else entry for entry in listed]
    siblings = artifact_paths(path.parent, [path]) if setup.get("copy_test_files") is True else ()
    copied = [{"path": file.relative_to(path.parent).as_posix(), "source": file} for file in siblings]
    return {**record, "files": [*(entry for entry in copied if entry["path"] not in named), *listed]}


def _located(entry: Any, path: Path) -> Any:
    """In tests/PLUGIN/SKILL/eval.yaml, a source starts from plugins/PLUGIN/skills/SKILL and may lie in either tree."""
    tests = path.parent.parent.parent
    if tests.name != "tests" or not isinstance(entry, dict) or not isinstance(source := entry.get("source"), str):
        return entry
    skill = tests.parent / "plugins" / path.parent.parent.name / "skills" / path.parent.name
    found = Path(os.path.realpath(skill / source.replace("\\", "/").replace("\0", "")))
    allowed = (found.is_relative_to(tests) or found.is_relative_to(skill)) and found.name != path.name
    return {**entry, "source": found} if allowed and os.path.isfile(found) else entry  # noqa: PTH113 (long names)
