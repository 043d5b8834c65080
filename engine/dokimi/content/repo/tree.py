"""A repository's files, and which of them are guidance."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from dokimi.content.documents import parse_yaml
from dokimi.content.git import Revision, listed, on_disk
from dokimi.content.repo.manifest import MANIFEST, Manifest, matches
from dokimi.content.shapes import parse
from dokimi.core.errors import BadInput
from dokimi.core.files import MIB, read_text

KNOWN = (
    *("**/AGENTS.md", "**/AGENTS.override.md", "**/CLAUDE.md", "**/CLAUDE.local.md", "**/.claude/rules/**.md"),
    *(".github/copilot-instructions.md", ".github/instructions/**.md", "**/GEMINI.md", "**/.cursor/rules/**"),
    *(".cursorrules", ".windsurfrules", ".clinerules", ".clinerules/**"),
)
"""What some agent loads by itself."""
IMPORT = re.compile(r"(?<![^\s*_(>])@((?:[\w./~+-]|\\ )+)")
_FOR_PEOPLE = re.compile(r"(?i)readme|contributing|change(log|s)")
_CODE = re.compile(r"(?ms)^ *(```|~~~).*?^ *\1|`[^`\n]*`")


class Repository:
    def __init__(self, source: Path | Revision, manifest: str | Manifest | None = None) -> None:
        """`manifest` is its path in the repository, or another revision's manifest."""
        self.source, self.root = source, on_disk(source)[0].resolve()
        if not self.root.is_dir():
            raise BadInput(source, "this is a file. Name the repository's folder.")
        self.manifest_path = manifest if isinstance(manifest, str) else MANIFEST
        self.manifest = manifest if isinstance(manifest, Manifest) else None
        if not self.manifest and (manifest or os.path.lexists(self.root / MANIFEST)):
            text = read_text(self.inside(self.manifest_path), MIB)
            self.manifest = parse(Manifest, parse_yaml(text, self.manifest_path), self.manifest_path)

    def real(self, path: str) -> str | None:
        """The path behind any links, or None where it leaves the tree."""
        real = Path(os.path.realpath(self.root / path))
        return real.relative_to(self.root).as_posix() if real.is_relative_to(self.root) else None

    def inside(self, path: str) -> Path:
        if self.real(path) is None:
            raise BadInput(path, "this path leaves the tree. Name one inside the repository.")
        return self.root / path

    def is_file(self, path: str) -> bool:
        return self.real(path) is not None and os.path.isfile(self.root / path)  # noqa: PTH113

    def text(self, path: str) -> str:
        return read_text(self.inside(path), errors="replace")

    @cached_property
    def paths(self) -> list[str]:
        """All that git does not ignore. A linked folder's files are there under both names."""
        known = listed(self.root, "--cached", "--others") if isinstance(self.source, Path) else []
        names = set(known or walk(self.root))
        paths = [name for name in names if os.path.lexists(f"{self.root}/{name}")]
        for link in [path for path in paths if os.path.islink(f"{self.root}/{path}")]:  # noqa: PTH114
            folder = f"{self.real(link)}/"
            paths += [f"{link}/{name.removeprefix(folder)}" for name in names if name.startswith(folder)]
        return sorted(paths)

    def matching(self, globs: Iterable[str]) -> list[str]:
        patterns, manifest = tuple(globs), self.manifest
        found = (path for path in self.paths if matches(path, *patterns))
        return [path for path in found if not (manifest and manifest.hides(path)) and not (self.root / path).is_dir()]

    @property
    def globs(self) -> tuple[str, ...]:
        """What an agent loads is guidance, whether or not the manifest lists it."""
        return (*KNOWN, *(self.manifest.guidance.globs if self.manifest else ()))

    @cached_property
    def guidance(self) -> list[str]:
        return [path for path in self.matching(self.globs) if self.is_file(path)]

    def imports(self, path: str) -> Iterator[str]:
        """The files that `@path` names, outside code, from a link's own folder or its target's."""
        for name in IMPORT.findall(without_code(self.text(path))):
            places = (beside(one, name.replace("\\ ", " ")) for one in (self.real(path) or path, path))
            yield from [place for place in places if self.is_file(place)][:1]

    @cached_property
    def imported(self) -> dict[str, str]:
        """The files that guidance imports at any depth, each with the guidance file that leads to it."""
        leads = {path: path for path in self.guidance}
        for path in (queue := list(leads)):
            for target in self.imports(path):
                if target not in leads and not (self.manifest and self.manifest.hides(self.real(target) or target)):
                    leads[target] = leads[path]
                    queue.append(target)
        return {path: lead for path, lead in leads.items() if path != lead}

    @cached_property
    def for_agents(self) -> list[str]:
        """The guidance, with the pages that it links to or imports. What is also there for people stays out."""
        behind = {self.real(path) or path for path in (*self.guidance, *self.imported)} | set(self.imported)
        pages = (path for path in behind if path.endswith(".md") and not _FOR_PEOPLE.match(posixpath.basename(path)))
        return sorted({*self.guidance, *pages})


def beside(path: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), name))


def without_code(text: str) -> str:
    """Line numbers stay."""
    return _CODE.sub(lambda code: " " + "\n" * code[0].count("\n"), text)


def walk(root: Path) -> Iterator[str]:
    """Files and links, without following a link."""
    for folder, folders, names in os.walk(root):
        here = Path(folder)
        folders[:] = sorted(name for name in folders if name != ".git")
        links = [name for name in folders if (here / name).is_symlink()]
        prefix = "".join(f"{part}/" for part in here.relative_to(root).parts)
        yield from (prefix + name for name in sorted(names + links) if name != ".git")
