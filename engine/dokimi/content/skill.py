"""An Agent Skill on disk: its SKILL.md, its bundle, and the part of that which belongs in a prompt."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from dokimi.content.frontmatter import Page, parse_page, text_field
from dokimi.content.inline import text_of
from dokimi.core.context import Skill
from dokimi.core.errors import BadInput, unknown
from dokimi.core.files import File, artifact_paths, read_bytes, read_files, read_text

MAIN = "SKILL.md"
Inject = Literal["references", "body", "all"] | tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Bundle:
    skill: Skill
    left_out: tuple[str, ...]
    """What lies in the skill's folder and reaches no arm."""
    warnings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Header:
    """What an agent learns of a skill from its SKILL.md alone."""

    file: Path
    name: str
    description: str
    page: Page


def skill_file(path: Path) -> Path:
    """The SKILL.md of a folder, in any letter case. A file stands for itself."""
    if not path.is_dir():
        return path
    found = sorted(child for child in path.iterdir() if child.name.lower() == MAIN.lower())
    if not found:
        below = sorted([*path.glob(f"*/{MAIN}"), *path.glob(f"*/*/{MAIN}")])
        example = f", such as {below[0].parent}" if below else ""
        raise BadInput(path, f"there is no {MAIN} in this folder. Name one skill's folder{example}.")
    return found[0]


def read_header(path: Path) -> Header:
    main = skill_file(path)
    page = parse_page(read_text(main), main)
    description = text_field(page, "description", main)
    if not description:
        fix = "Start the file with the lines `---`, `name: ...`, `description: ...` and `---`."
        raise BadInput(main, f"the frontmatter has no description, so agents would skip this skill. {fix}")
    name = text_field(page, "name", main) or (main.parent.name if main.name.lower() == MAIN.lower() else main.stem)
    return Header(main, name, description, page)


def read_skill(path: Path, withheld: Collection[Path] = (), inject: Inject = "references") -> Bundle:
    """A folder or its SKILL.md gives the whole bundle. A file with another name is a skill of that one file."""
    header = read_header(path)
    main, page = header.file, header.page
    root, whole = main.parent, main.name.lower() == MAIN.lower()
    paths = [other for other in artifact_paths(root, withheld) if other != main] if whole else []
    others = read_files(root, paths)
    skill = Skill(
        name=header.name,
        description=header.description,
        body=page.body,
        files=(File(MAIN, read_bytes(main)), *others),
        injected=(MAIN, *_injected(page.body, others, inject, root)),
    )
    left_out = _left_out(root, [main, *paths]) if whole else []
    warnings = [
        *page.warnings,
        *(
            f"{link} is a link, and is left out of the skill. Put a copy in its place to deliver it."
            for link in left_out
            if link.is_symlink() and not link.name.startswith(".")
        ),
    ]
    if not page.body:
        warnings.append(f"{main}: there is no text below the frontmatter.")
    if not whole:
        warnings.append(f"{main} is delivered alone. To deliver the files beside it, name it {MAIN}.")
    names = tuple(entry.relative_to(root).as_posix() + "/" * entry.is_dir() for entry in left_out)
    return Bundle(skill, names, tuple(warnings))


def _injected(body: str, files: Sequence[File], inject: Inject, root: Path) -> list[str]:
    if inject == "body":
        return []
    texts = {file.path: text for file in files if (text := text_of(file)) is not None}
    if inject == "all":
        return list(texts)
    if inject == "references":
        return _references(body, texts)
    for pattern in inject:
        if not any(fnmatchcase(path, pattern) for path in (MAIN, *texts)):
            raise BadInput(root, "inject", unknown("text file that matches", pattern, [MAIN, *texts]))
    return [path for path in texts if any(fnmatchcase(path, pattern) for pattern in inject)]


def _references(body: str, texts: Mapping[str, str]) -> list[str]:
    """What an agent would be led to read: references/, and every file named on the way. Scripts are run, not read."""
    readable = {path for path in texts if not path.lower().startswith("scripts/")}
    spaced = {path for path in readable if " " in path}
    found = {path for path in readable if path.lower().startswith(("references/", "reference/"))}
    unread = [("", body), *((posixpath.dirname(path), texts[path]) for path in found)]
    while unread:
        folder, text = unread.pop()
        words = {word.rstrip(".").strip("/") for word in set(re.findall(r"[\w./-]+", text)) if {".", "/"} & set(word)}
        named = {posixpath.normpath(posixpath.join(base, word)) for word in words for base in {"", folder}}
        named |= {path for path in spaced if path in text or path.replace(" ", "%20") in text}
        for path in (named & readable) - found:
            found.add(path)
            unread.append((posixpath.dirname(path), texts[path]))
    return [path for path in texts if path in found]


def _left_out(root: Path, kept: Sequence[Path]) -> list[Path]:
    folders = {root / parent for path in kept for parent in path.relative_to(root).parents}
    return sorted({entry for folder in folders for entry in folder.iterdir()} - folders - set(kept))
