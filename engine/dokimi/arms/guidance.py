"""What a repository tells agents."""

from dataclasses import replace
from functools import cached_property

from pydantic import Field

from dokimi.content.git import ContentSource
from dokimi.content.inline import inline, text_of
from dokimi.content.repo.manifest import MANIFEST, Inside
from dokimi.content.repo.tree import Repository
from dokimi.core.context import Context
from dokimi.core.contracts import Arm
from dokimi.core.errors import BadInput, some
from dokimi.core.files import read_files
from dokimi.core.item import Item
from dokimi.core.stage import Stage
from dokimi.harnesses.agent import Agent

_FIRST = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")


class Guidance(Arm):
    """Puts a repository's guidance files into the workspace, at their own paths.

    An agent CLI loads them by its own rules. The `agent` harness has none, so it is shown those at the top.
    """

    argument = "source"
    operational = frozenset({"source", "manifest"})  # The files themselves are hashed, and the rest plays no part.

    source: ContentSource = Field(description="The repository: DIR, DIR@REV or URL@REV.")
    manifest: Inside | None = Field(None, description=f"The manifest's path in it. Default: {MANIFEST}, if it exists.")

    @cached_property
    def _repo(self) -> Repository:
        return Repository(self.source, self.manifest)

    def setup(self, context: Context) -> Context:
        repo = self._repo
        if not (files := read_files(repo.root, map(repo.inside, repo.for_agents))):
            raise BadInput(self.source, "there is no guidance to deliver. Add AGENTS.md, or check guidance.globs.")
        context = replace(context, files=(*context.files, *files))
        return context.with_notes(f"guidance: {some(repo.for_agents, 20)}")

    async def apply(self, item: Item, context: Context) -> Context:
        if not (isinstance(context.harness, Agent) and isinstance(item.source, Stage)) or item.tools:
            return context
        repo = self._repo
        top = [path for path in repo.guidance if path in _FIRST] or repo.guidance
        shown = {*top, *(path for path, lead in repo.imported.items() if lead in top)}
        files = {file.data: file for file in context.files if file.path in shown and text_of(file) is not None}
        rest = some([path for path in repo.guidance if path not in shown], 100)
        more = [f"There is more, to read where it concerns your work: {rest}"] if rest else []
        return context.with_system("\n\n".join(["This repository's guidance:", *map(inline, files.values()), *more]))
