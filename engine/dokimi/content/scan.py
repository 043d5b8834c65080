"""Every piece of content in a checkout, read by the reader that a run would use."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from dokimi.content import catalog
from dokimi.content.catalog import Declared
from dokimi.content.explore import read_explore_task
from dokimi.content.products import GOLDEN, read_products
from dokimi.content.profile import read_profile
from dokimi.content.question import NoQuestions
from dokimi.content.questions import read_questions
from dokimi.content.skill import read_header
from dokimi.content.tasks import find_tasks, read_task
from dokimi.content.triggers import read_triggers
from dokimi.core.errors import BadInput, counted

Status = Literal["ok", "skipped", "error"]
KINDS = ("skill", "questions", "triggers", "task", "explore", "profile", "products")

_UNWRITTEN = ("planned", "proposed", "draft", "todo", "wip", "deprecated", "retired")
_TRIGGERS = re.compile(r"trigger(s|_.*)|.*_triggers")
_EXPLORE = re.compile(r"explor(e|ation)([_-]tasks)?")


@dataclass(frozen=True, slots=True)
class Entry:
    kind: str
    name: str
    status: Status
    detail: str
    path: Path
    tags: tuple[str, ...] = ()
    """What ties it to a product."""
    skill: str = ""
    """The skill that a task is for."""


class Scan:
    def __init__(self, root: Path, tasks: Path | None = None) -> None:
        """`tasks` is the only folder to take tasks from: relative to the root, or else to the working directory."""
        self.root = catalog.need_folder(root)
        self._chosen = tasks and catalog.need_folder(root / tasks if (root / tasks).is_dir() else tasks)

    def entries(self, kinds: Collection[str] = KINDS) -> list[Entry]:
        finders: dict[str, Callable[[], Iterable[Entry]]] = {
            "skill": self._skills,
            "questions": lambda: self._sets("questions"),
            "triggers": lambda: self._sets("triggers"),
            "task": self._tasks,
            "explore": self._explore,
            "profile": self._profiles,
            "products": self._products,
        }
        found = [entry for kind in KINDS if kind in kinds for entry in finders[kind]()]
        found += (
            Entry("folder", self._name(Path(error.filename)), "error", f"{error.strerror}.", Path(error.filename))
            for error in self._found.unreadable
        )
        return [replace(entry, detail=entry.detail.replace(f"{self.root}{os.sep}", "")) for entry in found]

    @cached_property
    def _found(self) -> catalog.Found:
        return catalog.walk(self.root)

    def _name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _declared(
        self, kind: str, file: Path, read: Callable[[Path], Iterable[Declared | BadInput]]
    ) -> tuple[dict[Path, Declared] | None, list[Entry]]:
        """A manifest's entries by folder, and its faults. With none that can be read, the walk stands in for it."""
        if not file.exists():
            return None, []
        try:
            listed = list(read(file))
        except BadInput as error:
            return None, [Entry(kind, file.name, "error", str(error), file)]
        faults = [Entry(kind, file.name, "error", str(each), file) for each in listed if isinstance(each, BadInput)]
        return {each.path: each for each in listed if isinstance(each, Declared)}, faults

    def _skills(self) -> Iterator[Entry]:
        declared, faults = self._declared("skill", self.root / catalog.SKILLS_FILE, catalog.declared_skills)
        yield from faults
        for skill in (declared or {}).values():
            yield self._one_skill(skill)
        for folder in self._found.skills:
            if declared is None:
                yield self._one_skill(Declared("", folder))
            elif folder not in declared:
                yield Entry("skill", folder.name, "skipped", f"{folder} is not in {catalog.SKILLS_FILE}.", folder)

    def _one_skill(self, skill: Declared) -> Entry:
        entry = Entry("skill", skill.name or skill.path.name, "ok", "", skill.path, (skill.owner,))

        def read() -> Entry:
            if not os.path.isdir(skill.path):  # noqa: PTH112 (unlike is_dir, it takes a name that is too long)
                raise BadInput(skill.path, f"there is no such folder. Add it, or take it out of {catalog.SKILLS_FILE}.")
            header = read_header(skill.path)
            notes = (str(skill.path), skill.status, *header.page.warnings)
            return replace(entry, name=skill.name or header.name, detail="; ".join(filter(None, notes)))

        return _tried(entry, read)

    def _sets(self, kind: str) -> Iterator[Entry]:
        skills = set(self._found.skills)
        for path in self._found.files:
            if _kind_of_set(path) != kind:
                continue
            # A skill has data of its own too, such as the questions that it asks its user.
            evaluates = {path.stem.lower(), path.parent.name.lower()} & {"evals", "eval"}
            if evaluates or self.root in skills or skills.isdisjoint(path.parents):
                yield self._one_set(kind, path)

    def _one_set(self, kind: str, path: Path) -> Entry:
        entry = Entry(kind, self._name(path), "ok", "", path)

        def read() -> Entry:
            try:
                if kind == "triggers":
                    return replace(entry, detail=counted(len(read_triggers(path).queries), "query", "queries"))
                found = read_questions(path)
            except NoQuestions as error:
                if _is_surely_set(path) and not (error.understood and path.stem.lower() == "evals"):
                    raise
                detail = str(error.args[-1]) if error.understood else "this is not a question set."
                return replace(entry, status="skipped", detail=detail)
            notices = (notice.removeprefix(f"{path}: ") for notice in found.notices)
            return replace(entry, detail="; ".join([counted(len(found.questions), "question"), *notices]))

        return _tried(entry, read)

    def _tasks(self) -> Iterator[Entry]:
        folder = self._chosen or self.root / catalog.TASKS_FOLDER
        files = [folder.parent / "suites.json", self.root / catalog.SUITES_FILE]
        if not self._chosen and not folder.exists() and (self.root / "suites.json").exists():
            folder, files = self.root / "tasks", [self.root / "suites.json"]
        file = next((file for file in files if file.exists()), files[0])
        declared, faults = self._declared("task", file, partial(catalog.declared_tasks, folder=folder))
        yield from faults
        yield from map(_one_task, (declared or {}).values())
        meant = find_tasks(folder) if folder.is_dir() else []
        for path in dict.fromkeys([*meant, *(() if self._chosen else find_tasks(self.root))]):
            if path not in (declared or ()):
                entry = _one_task(Declared(path.name, path), "" if declared is None else f"not in {file.name}")
                # Elsewhere, a task.md or an eval.json that does not load is some other tool's file.
                if (
                    entry.status == "ok"
                    or path in meant
                    or path.parent.name == "tasks"
                    or (path / "task.toml").exists()
                ):
                    yield entry

    def _explore(self) -> Iterator[Entry]:
        seen: dict[str, Path] = {}

        def read(entry: Entry) -> Entry:
            task = read_explore_task(entry.path)
            if seen.setdefault(task.id, task.path) != task.path:
                raise BadInput(task.path, f'the id "{task.id}" is also that of {seen[task.id]}. Change one.')
            return replace(entry, name=task.id, detail=f"{task.path}; {counted(len(task.references), 'reference')}")

        for path in self._found.files:
            folders = path.relative_to(self.root.parent).parts[:-1]
            if path.suffix.lower() in (".yaml", ".yml") and any(map(_EXPLORE.fullmatch, folders)):
                entry = Entry("explore", path.stem, "ok", "", path)
                yield _tried(entry, partial(read, entry))

    def _profiles(self) -> Iterator[Entry]:
        def read(entry: Entry) -> Entry:
            profile = read_profile(entry.path)
            return replace(entry, name=profile.id, detail="; ".join([str(entry.path), *profile.warnings]))

        for path in self._found.files:
            if path.suffix.lower() == ".md" and path.stem.lower() != "readme":
                entry = Entry("profile", path.stem, "ok", "", path)
                yield _tried(entry, partial(read, entry))

    def _products(self) -> Iterator[Entry]:
        if (path := self.root / "products.yaml").exists():
            entry = Entry("products", path.name, "ok", "", path)
            yield _tried(entry, lambda: replace(entry, detail=", ".join(read_products(path))))


def _is_surely_set(path: Path) -> bool:
    """A file whose name says that it holds questions must hold some. Its neighbours may be anything."""
    return path.stem.lower() in ("questions", "evals", "trigger_eval_set") or bool(GOLDEN.fullmatch(path.name))


def _kind_of_set(path: Path) -> str | None:
    stem = path.stem.lower()
    if path.suffix.lower() == ".md" or stem.endswith(".schema"):
        return None
    if _TRIGGERS.fullmatch(stem):
        return "triggers"
    named = _is_surely_set(path) or stem == "eval" or stem.endswith(("_questions", "-questions"))
    return "questions" if named or path.parent.name.lower() in ("questions", "evals") else None


def _one_task(task: Declared, note: str = "") -> Entry:
    """Only a task that is declared as written has to load."""
    entry = Entry("task", task.name, "ok", "", task.path, skill=task.owner)
    words = [word for word in (task.status, task.track, note) if word]
    if not os.path.isdir(task.path):  # noqa: PTH112
        if task.status in _UNWRITTEN or (task.status != "implemented" and task.track not in ("", "executable")):
            return replace(entry, status="skipped", detail="; ".join([*words, "no folder"]))
        return replace(
            entry, status="error", detail=f'{task.path}: there is no such folder. Add it, or mark the task "planned".'
        )

    def read() -> Entry:
        loaded = read_task(task.path)
        refused = [f"this runner refuses it, since it needs {need}" for need in loaded.unsupported]
        return replace(
            entry,
            detail="; ".join([loaded.format, *words, *refused, *loaded.warnings]),
            tags=tuple(tag.strip() for tag in _words(loaded.metadata.get("tags"))),
            skill=next(iter(_words(loaded.metadata.get("skill"))), task.owner),
        )

    entry = _tried(entry, read)
    return replace(entry, status="skipped") if entry.status == "error" and task.status in _UNWRITTEN else entry


def _words(value: object) -> list[str]:
    """Free metadata, which may be a list or one text."""
    return [str(each) for each in value] if isinstance(value, list) else str(value).split(",") if value else []


def _tried(entry: Entry, read: Callable[[], Entry]) -> Entry:
    try:
        return read()
    except (BadInput, OSError) as error:
        return replace(entry, status="error", detail=str(error))
