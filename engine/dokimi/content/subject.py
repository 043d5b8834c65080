"""A subject descriptor: an artifact with the suites and models to measure it on, read as a set of manifests."""

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dokimi.content.catalog import TASKS_FOLDER
from dokimi.content.documents import read_json, read_toml
from dokimi.content.fields import fields, listed, text, texts
from dokimi.content.products import golden_sets
from dokimi.core.chat import Json
from dokimi.core.errors import BadInput, unknown
from dokimi.core.files import MIB

TASK_FOLDERS = ("", TASKS_FOLDER, "tasks")
_ARMS = {
    "skill": ("skill", "skill"),
    "profile": ("profile", "profile"),
    "mcp": ("mcp", "mcp"),
    "doc-source": ("docs", "agent"),
    "repo": ("guidance", "guidance"),
}
"""For each kind of subject, its arm on questions and on tasks."""
_PROVIDERS = {"amazon-bedrock": "bedrock", "google": "gemini", "google-vertex": "vertex_ai"}
_CELL = ("model", "provider", "harness", "plugins")


@dataclass(frozen=True, slots=True)
class Part:
    """One run of a descriptor."""

    manifest: Json
    base: Path
    """The folder from which its paths start."""
    cell: str
    fixed: tuple[str, ...]
    """Keys that the command line sets for the other parts alone: tasks keep their verifier as the judge."""


def is_descriptor(path: Path) -> bool:
    """A JSON file may also be an ordinary manifest."""
    suffix = path.suffix.lower()
    return suffix == ".toml" or (suffix == ".json" and "subject" in _document(path))


def read_subject(path: Path, tasks_root: Path | None = None) -> dict[str, Part]:
    """By name, a part for each matrix cell on each question set, and for each cell on the tasks."""
    document = _known(_document(path), ("subject", "suite", "matrix", "baseline", "schema_version", *_CELL), path)
    subject = _known(
        document.get("subject", {}), ("id", "kind", "ref", "members", "manifest", "description"), path, "subject"
    )
    name, kind = (text(subject, field, path, "subject", needed=True) for field in ("id", "kind"))
    members = _members(subject, kind.lower(), path)
    suite = _known(document.get("suite", {}), ("products", "questions", "tasks"), path, "suite")
    products = [key.lower() for key in texts(suite, "products", path, "suite")]
    questions, tasks = (
        [_slashed(each) for each in texts(suite, field, path, "suite")] for field in ("questions", "tasks")
    )
    repo = members[0][1] if members[0][0] == "repo" else None
    if (inner := text(subject, "manifest", path, "subject")) and not repo:
        raise BadInput(path, "subject.manifest", "only a repository has one. Remove it, or set kind to repo.")
    if not (questions or tasks or repo):
        raise BadInput(path, "suite", "there is nothing to measure on. Add `questions` or `tasks`.")
    named = [*questions, *(ref for _, ref in members), *tasks]
    # The format counts from the working directory, and a manifest from its own folder.
    base = max(Path.cwd(), path.parent, key=lambda folder: sum((folder / each).exists() for each in named))

    source = {"source": repo, **({"manifest": inner} if inner else {})}
    asked, tasked = ({"kind": "guidance", **source} if repo else _arm(members, track) for track in (0, 1))
    suites: list[tuple[str, Json]] = [
        (label, {"product": product, "suite": {"path": file}, "arms": {"subject": asked}})
        for label, product, file in _pair(products, questions, path)
    ]
    if tasks or (repo and not questions):
        roots = [tasks_root] if tasks_root else [base, *path.parents]
        node = {"kind": "repo_tasks", **source, "only": tasks} if repo else _tasks(tasks, roots, path)
        product = products[0] if len(products) == 1 else None
        suites.append(("tasks", {"product": product, "suite": node, "arms": {"subject": tasked}}))
    baseline = text(document, "baseline", path) or "baseline"
    arm = "subject" if name == "baseline" else re.sub(r"[^\w-]+", "-", name)
    parts: dict[str, Part] = {}
    for cell, settings in _cells(document, path):
        for label, manifest in suites:
            part = re.sub(r"[^\w.-]+", "-", f"{cell}-{label}" if cell and len(suites) > 1 else cell or label)
            if part in parts:
                raise BadInput(
                    path, f'two runs would be called "{part}". Give each cell and question set its own name.'
                )
            fixed = ("judge",) if questions and manifest["suite"].get("kind") else ()
            arms = {"baseline": baseline, **({"guidance": None} if repo else {}), arm: manifest["arms"]["subject"]}
            parts[part] = Part({**manifest, **settings, "arms": arms, "name": f"{name} ({part})"}, base, cell, fixed)
    return parts


def _document(path: Path) -> Json:
    return fields(read_json(path, MIB) if path.suffix.lower() == ".json" else read_toml(path), path)


def _known(value: object, names: Sequence[str], *where: object) -> Json:
    """A key that is not read could be a model or a baseline that silently goes unused."""
    table = fields(value, *where)
    for name in table:
        if name not in names and not name.startswith("$"):
            hint = (
                "it belongs at the top, above the first table." if name == "baseline" else unknown("key", name, names)
            )
            raise BadInput(*where, name, hint)
    return table


def _slashed(name: str) -> str:
    return name.replace("\\", "/")


def _members(subject: Json, kind: str, path: Path) -> list[tuple[str, str]]:
    entries = listed(subject, "members", path, "subject")
    if (kind == "bundle") != bool(entries):
        raise BadInput(path, "subject.members", "a bundle, and nothing else, has members. Match them with `kind`.")
    members = []
    for entry in entries or [subject]:
        member = fields(entry, path, "subject.members")
        kind = text(member, "kind", path, "subject", needed=True).lower().replace("_", "-")
        if kind == "repo" and entries:
            raise BadInput(path, "subject.members", "a repository is no part of a bundle. Give it its own descriptor.")
        if kind not in _ARMS:
            raise BadInput(path, "subject.kind", unknown("kind", kind, [*_ARMS, *([] if entries else ["bundle"])]))
        ref = text(member, "ref", path, "subject", needed=True)
        members.append((kind, ref if kind == "mcp" else _slashed(ref)))
    return members


def _arm(members: Sequence[tuple[str, str]], track: int) -> str | Json:
    arms = [f"{_ARMS[kind][track]}:{ref}" for kind, ref in members]
    return arms[0] if len(arms) == 1 else {"kind": "combined", "arms": arms}


def _pair(products: Sequence[str], files: Sequence[str], path: Path) -> Iterator[tuple[str, str | None, str]]:
    """A label, a product and a question set for each run: by the files' names, or else by position."""
    owners = {file: key for file in files for key in golden_sets([Path(file)]) if key in products}
    pairs: list[tuple[str | None, str]]
    if len(owners) == len(files) and (not files or set(owners.values()) == set(products)):
        pairs = [(key, file) for file, key in owners.items()]
    elif len(products) == len(files):
        pairs = list(zip(products, files, strict=True))
    elif len(products) <= 1 or len(files) == 1:
        pairs = [(key or None, file) for key in products or [""] for file in files]
    else:
        fix = "Give one set for each product, or name them <product>_golden.json."
        raise BadInput(path, "suite", f"{len(products)} products cannot be matched with {len(files)} sets. {fix}")
    keys = [key for key, _ in pairs]
    for number, (key, file) in enumerate(pairs, 1):
        yield (key or "questions") + (f"-{number}" if keys.count(key) > 1 else ""), key, file


def _tasks(names: Sequence[str], roots: Sequence[Path], path: Path) -> Json:
    from dokimi.content.tasks import is_task

    folders = []
    for name in names:
        places = (root / folder / name for root in roots for folder in TASK_FOLDERS)
        if not (found := next((place for place in places if is_task(place)), None)):
            raise BadInput(path, "suite.tasks", f'there is no task "{name}". Give its path, or add tasks_root=FOLDER.')
        folders.append(found.resolve())
    if len({folder.parent for folder in folders}) > 1:
        raise BadInput(path, "suite.tasks", "the tasks lie in different folders. Write a descriptor for each folder.")
    return {"kind": "tasks", "path": str(folders[0].parent), "only": [glob.escape(folder.name) for folder in folders]}


def _cells(document: Json, path: Path) -> Iterator[tuple[str, Json]]:
    """The name and the manifest's keys for each cell. With no matrix, the top level is the one cell."""
    shared = {name: document[name] for name in _CELL if name in document}
    entries = listed(_known(document.get("matrix", {}), ["cells"], path, "matrix"), "cells", path, "matrix")
    if not entries:
        yield "", _settings(shared, path)
    for number, entry in enumerate(entries, 1):
        where = (path, f"matrix cell {number}")
        cell = _known(entry, ("id", "name", "description", *_CELL), *where)
        yield text(cell, "id", *where) or text(cell, "name", *where, needed=True), _settings(shared | cell, *where)


def _settings(cell: Json, *where: object) -> Json:
    provider, harness = (text(cell, name, *where).lower() for name in ("provider", "harness"))
    settings: dict[str, Any] = {}
    if model := text(cell, "model", *where, needed=bool(provider)):
        prefix = _PROVIDERS.get(provider, provider)
        settings["model"] = f"litellm:{prefix}/{model.removeprefix(f'{prefix}/')}" if provider else model
    if harness not in ("", "arms-runner"):
        settings["harness"] = harness
    plugins = cell.get("plugins", [])
    refs = (
        [each.get("ref", each) if isinstance(each, dict) else each for each in plugins]
        if isinstance(plugins, list)
        else plugins
    )
    names = [name.strip() for each in texts({"plugins": refs}, "plugins", *where) for name in each.split(",")]
    if names:
        settings["every_arm"] = [name.removeprefix("plugin:") for name in names if name]
    return settings
