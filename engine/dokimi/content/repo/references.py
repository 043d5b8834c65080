"""Whether the links, paths and commands that guidance names exist.

Guidance is prose: a name may be an example, a build's output or another project's. So a name is called missing only
where it is clearly meant to be in this tree. The rest is unknown, and fails nothing.
"""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from urllib.parse import unquote

from dokimi.content.git import git
from dokimi.content.repo.tree import IMPORT, Repository, beside, without_code

Status = Literal["ok", "unknown", "warning", "error"]

_SHELLS = ("", "sh", "bash", "shell", "zsh", "console", "text")
_PATH = r"[\w.@+/-]+"
_STAND_IN = re.compile(
    r"(?i)(?<![a-z])(foo|bar|baz|my|your|some|new|x{3,}|xyz|n{3,}|name|path/to|example|file|specific)(?![a-z])|(?-i:Name|Here)|\.\.\."
)
_LINK_STAND_IN = re.compile(r"(?i)(?<![a-z])(foo|bar|baz|x{3,}|n{3,}|path/to)(?![a-z])|\.\.\.")
"""A link is there to be followed, so docs/example.md is no placeholder."""
_HEDGE = re.compile(
    r"(?i)\b(e\.g|examples?|for instance|such as|like|creat|generat|writ|output|add|new|save|produc|optional|if\b|"
    r"no\b|not\b|never|\w+n't|avoid|remov|delet|renam|former|instead|upstream|repo(sitory)?\b)"
)
_START = r"(?:^|[;&|(] *)(?:\$ +)?(?:\w+=\S* +)*(?:(?:uv|poetry|pdm) run +)?"
_SCRIPT = re.compile(
    rf"{_START}(?:(?:python3?(?: -m pytest)?|bash|sh|node|source|pytest) +(?:-[vxqsu]+ +)*|"
    rf"(?=\./|[\w/-]+/[\w-]+\.sh\b))({_PATH})(?=::| |$)"
)
_TARGETS = (
    # How a command names a target, the files that define targets, a definition, and what makes more of them.
    (
        re.compile(rf"{_START}make +(?:-j\d* +)?([a-z][\w-]*)(?= |$)"),
        r"(GNU)?[Mm]akefile|.*\.mk|CMakeLists\.txt",
        r"(?m)^(?:[^\s#][^:#\n]* )?{}(?: [^:\n]*)?:",
        r"(?mi)^(-?include |[^\s#=][^:=\n]*[%$][^:=\n]*:(?!=)|%:|cmake_minimum)",
    ),
    (
        re.compile(rf"{_START}(?:npm|pnpm) run +(\w[\w:-]*)(?= |$)"),
        r"package\.json",
        r'"scripts"\s*:\s*\{{(?:[^"}}]|"(?:\\.|[^"\\])*")*?"{}"\s*:',
        r"(?!)",
    ),
    (re.compile(rf"{_START}pre-commit run +(\w[\w-]*)(?= |$)"), r"\.pre-commit-config\.yaml", r"\b{}\b", r"(?!)"),
)


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    kind: str
    place: str
    detail: str


def _sentences(paragraph: str, code: str) -> str:
    """The prose of those that hold this code."""
    sentences = re.split(r"(?<=[^.][\w`)][.!?])\s+(?=[A-Z])", paragraph)
    return without_code(" ".join(one for one in sentences if code in one) or paragraph)


class References:
    def __init__(self, repo: Repository) -> None:
        self.repo = repo

    def check(self, path: str) -> Iterator[Finding]:
        from markdown_it import MarkdownIt

        text = self.repo.text(path)
        lines = text.split("\n")
        for block in MarkdownIt().enable("table").parse(text):
            first, end = block.map or (0, 0)
            found: list[tuple[Status, str, str]] = []
            if block.type == "fence" and block.info.strip().lower() in _SHELLS:
                found += (one for line in block.content.split("\n") for one in self._commands(path, line.strip()))
            for token in block.children or ():
                if token.type in ("link_open", "image"):
                    target = unquote(str(token.attrs.get("href", token.attrs.get("src"))))
                    found.append((self._link(path, target), "link", target))
                elif token.type == "code_inline":
                    found += self._code(path, token.content, _sentences(block.content, token.content))
            if block.type == "inline":
                found += self._imports(path, without_code(block.content))
            for status, kind, name in dict.fromkeys(found):
                line = next((n for n in range(first, end) if name.rpartition(" ")[2] in lines[n]), first)
                yield Finding(status, kind, f"{path}:{line + 1}", name + " does not exist." * (status == "error"))

    def _code(self, path: str, code: str, prose: str) -> Iterator[tuple[Status, str, str]]:
        name = re.sub(r"(::.*|:\d[\d-]*|#L\d.*)$", "", code)
        is_path = re.fullmatch(_PATH, name) and ("/" in name or name in self._tails)
        for status, kind, text in [(self._path(path, name), "path", name)] if is_path else self._commands(path, code):
            yield "unknown" if status == "error" and _HEDGE.search(prose) else status, kind, text

    def _imports(self, path: str, prose: str) -> Iterator[tuple[Status, str, str]]:
        for name in (name.replace("\\ ", " ").rstrip(".") for name in IMPORT.findall(prose)):
            if name.endswith(".md") or name.startswith("./"):
                yield "unknown" if name[0] in "~/" else self._link(path, name), "import", f"@{name}"

    def _commands(self, path: str, line: str) -> Iterator[tuple[Status, str, str]]:
        line = re.split(r"(?:^|\s)#", line)[0].strip()
        yield from ((self._path(path, name), "command", name) for name in _SCRIPT.findall(line) if "." in name)
        for command, files, definition, open_ended in _TARGETS:
            for found in command.finditer(line):
                named = [one for one in self._build_files if re.fullmatch(files, posixpath.basename(one))]
                text = "\n".join(map(self.repo.text, named))
                sure = named and not re.search(open_ended, text) and not _STAND_IN.search(found[1])
                defined = re.search(definition.format(re.escape(found[1])), text)
                yield "ok" if defined else "error" if sure else "unknown", "command", found[0].strip(";&|($ ")
        for package in re.findall(r"(?<= )//(\w[\w/-]*):", line) if "bazel " in line else ():
            yield self._path(path, f"{package}/"), "command", f"//{package}"

    def _link(self, path: str, target: str) -> Status:
        name = re.split("[#?]", target)[0]
        if not name or re.match(r"[\w+.-]+:|//|www\.", name):
            return "unknown"
        places = self._places(path, name)
        if any(map(self._exists, places)):
            return "ok"
        # On a code host, ../../issues and the like are pages of the site.
        unsure = places[0].startswith("..") or not re.fullmatch(r"[\w.@+/ -]+", name) or not re.search("[./]", name)
        return "unknown" if unsure or _LINK_STAND_IN.search(name) or any(map(self._made_later, places)) else "error"

    def _path(self, path: str, name: str) -> Status:
        plain, places = posixpath.normpath(name), self._places(path, name)
        if name.startswith("/"):
            return "unknown"
        if plain in self._tails or any(map(self._exists, places)):
            return "ok"
        # It is meant to be here if it starts in one of this tree's folders and ends like a file or a folder.
        top, _, rest = plain.partition("/")
        anchored = rest and top != ".." and any(self._exists(place) for place in self._places(path, f"{top}/"))
        shaped = name.endswith("/") or posixpath.splitext(name)[1][1:] in self._endings
        sure = anchored and shaped and not _STAND_IN.search(rest)
        return "error" if sure and not any(map(self._made_later, places)) else "unknown"

    def _places(self, path: str, name: str) -> list[str]:
        """Agents work from the top folder, so guidance often names paths from there."""
        return [beside(path, name.lstrip("/")), posixpath.normpath(name.lstrip("/"))]

    def _exists(self, place: str) -> bool:
        return "\0" not in place and self.repo.real(place) is not None and os.path.exists(self.repo.root / place)  # noqa: PTH110

    def _made_later(self, place: str) -> bool:
        """Whether it is ignored by git or lies in a submodule. An empty git folder keeps the tree's own config out."""
        if any(f"{place}/".startswith(f"{folder}/") for folder in self._submodules):
            return True
        with TemporaryDirectory() as empty:
            git(Path(empty), "init", "--bare", "--quiet")
            words = (f"--git-dir={empty}", "--work-tree=.", "check-ignore", "--no-index", "--", place, f"{place}/")
            return bool(git(self.repo.root, *words, missing_ok=True))

    @cached_property
    def _submodules(self) -> list[str]:
        listed = self.repo.text(".gitmodules") if self.repo.is_file(".gitmodules") else ""
        return re.findall(r"(?m)^\s*path\s*=\s*(.+)", listed)

    @cached_property
    def _build_files(self) -> list[str]:
        wanted = re.compile("|".join(files for _, files, _, _ in _TARGETS))
        return [one for one in self.repo.paths if wanted.fullmatch(posixpath.basename(one)) and self.repo.is_file(one)]

    @cached_property
    def _endings(self) -> set[str]:
        return {posixpath.splitext(path)[1][1:] for path in self.repo.paths} - {""}

    @cached_property
    def _tails(self) -> set[str]:
        """Every ending of a file's or a folder's path, since guidance often leaves out the start."""
        whole = {path[: slash.start()] for path in self.repo.paths for slash in re.finditer("/|$", path)}
        return {path[slash.end() :] for path in whole for slash in re.finditer("^|/", path)}
