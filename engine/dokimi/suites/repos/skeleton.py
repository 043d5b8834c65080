"""A copy of a repository that holds only its guidance, with a token at the head and the tail of each file."""

import posixpath
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from dokimi.content.frontmatter import parse_page
from dokimi.content.repo.manifest import matches
from dokimi.content.repo.tree import KNOWN, Repository, beside
from dokimi.core.cell import Cell
from dokimi.core.chat import ToolCall
from dokimi.core.context import Context
from dokimi.core.errors import BadInput, Failure
from dokimi.core.files import File, read_bytes
from dokimi.core.hashing import digest
from dokimi.core.record import Attempt
from dokimi.core.stage import Act, Stage
from dokimi.core.workspace import Job
from dokimi.models.recorder import Recorder

TOKEN = r"reach-[0-9a-f]{10}"
_ACTIVE = re.compile(r"(?i)(^|/)(\.git/|\.mcp\.json|\.codex/|\.(agents|claude)/(settings|(skills|agents|commands)/))")
"""What a CLI would take for settings, servers or skills, and so might run."""
_HEADER = re.compile(r"(?s)\ufeff?(---[ \t]*\r?\n.*?\n---[ \t]*\r?\n)?")
_SPARE = re.compile(r"(?<=[^\\] [A-Za-z])[a-z](?=[a-z]*[ .,;])")
"""A letter of a plain word, which no CLI reads as syntax."""
_READERS = {
    "": ("**/AGENTS.md",),
    "codex": ("**/AGENTS.override.md",),
    "claude-code": ("**/CLAUDE.md", "**/CLAUDE.local.md", "**/.claude/**"),
    "other": KNOWN,
}


def token(*about: str) -> str:
    return f"reach-{digest(about)[:10]}"


@dataclass(frozen=True)
class Planted:
    file: File
    tokens: tuple[str, str]
    size: int
    links: tuple[str, ...]
    """Its other names."""
    folder: str
    """The folder that it is about."""
    about: str | None
    """For a rule that names paths, a file among them."""
    readers: tuple[str, ...]
    """The agents that it is written for, as trajectories name them. The empty name is any agent."""


def plant(repo: Repository) -> dict[str, Planted]:
    names: dict[str, list[str]] = {}
    for path in (*repo.guidance, *repo.imported):
        if (real := repo.real(path)) and not _ACTIVE.search(real) and not _ACTIVE.search(path):
            names.setdefault(real, []).append(path)
    planted = {}
    for real, own in names.items():
        whole, links = read_bytes(repo.inside(real)), tuple(name for name in own if name != real)
        text = whole.decode(errors="surrogateescape")

        def defuse(found: re.Match[str], places: tuple[str, ...] = (real, *links)) -> str:
            """An import from outside would send one of this machine's files to the model."""
            leaves = found[1][0] in "~/\\" or any(beside(place, found[1]).startswith("..") for place in places)
            return f"_{found[1]}" if leaves else found[0]

        head, tail, header = token("head", real, digest(whole)), token("tail", real, digest(whole)), _HEADER.match(text)
        assert header
        body = re.sub(r"@([^\s@]+)", defuse, text[header.end() :])
        # A CLI's cap counts bytes, so the copy gives up as many as the tokens take.
        body = _SPARE.sub("", body, count=len(head + tail) + 5)
        data = f"{header[0]}{head}\n\n{body}\n\n{tail}\n".encode(errors="surrogateescape")
        lead = repo.imported.get(own[0], own[0])
        folder = re.split(r"(?:^|/)\.(?:claude/|cursor/|clinerules/|github/(?=copilot|instructions/))", lead)
        about = folder[0] if len(folder) > 1 else posixpath.dirname(lead)
        example = _example(repo, repo.text(real), about)
        readers = tuple(sorted({_reader(repo.imported.get(name, name)) for name in own}))
        planted[real] = Planted(File(real, data), (head, tail), len(whole), links, about or ".", example, readers)
    return planted


def _reader(path: str) -> str:
    return next((name for name, globs in _READERS.items() if matches(path, *globs)), "")


def _example(repo: Repository, text: str, folder: str) -> str | None:
    with suppress(BadInput):
        paths = parse_page(text, "").fields.get("paths") or []
        globs = [str(glob) for glob in (paths if isinstance(paths, list) else re.split(r",\s*(?![^{]*})", str(paths)))]
        for glob in globs:
            if braces := re.search(r"\{([^{}]*)\}", glob):
                globs += [glob.replace(braces[0], option, 1) for option in braces[1].split(",")][: 100 - len(globs)]
        found = repo.matching(posixpath.join(folder, glob if "/" in glob else f"**/{glob}") for glob in globs)
        taken = {*repo.guidance, *repo.imported}
        return next(
            (one for one in found if one not in taken and repo.real(one) == one and not _ACTIVE.search(one)), None
        )
    return None


@dataclass(frozen=True, kw_only=True)
class Skeleton(Stage):
    links: Mapping[str, str]
    read: str | None
    """The file that the agent is asked to read."""

    async def perform(self, context: Context, cell: Cell, act: Act) -> Attempt:
        async def start(context: Context, job: Job) -> Attempt:
            steps = [["git", "init", "--quiet", "--template="], ["mkdir", "-p", "--", self.launch["folder"]]]
            for link, real in self.links.items():
                folder = posixpath.dirname(link) or "."
                steps += [["mkdir", "-p", "--", folder], ["ln", "-s", "--", posixpath.relpath(real, folder), link]]
            done = await job.workspace.run(" && ".join(map(shlex.join, steps)))
            if done.status != 0:
                raise Failure("sandbox_error", f"The skeleton could not be made: {done.tail}")
            path = job.workspace.locate(f"{job.workspace.workdir}/{self.read}")

            def read(claude: bool) -> ToolCall:
                if claude:
                    return ToolCall("toolu_dokimi_probe", "Read", {"file_path": path})
                return ToolCall("call_dokimi_probe", "exec_command", {"cmd": shlex.join(["cat", path])})

            context = replace(context, files=())
            if not isinstance(context.model, Recorder):
                return await act(context, job)
            async with context.model.serve(TOKEN, read if self.read else None) as served:
                return await act(replace(context, model=served), job)

        return await Stage.perform(self, context, cell, start)
