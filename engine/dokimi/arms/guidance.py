"""What a repository tells agents."""

from dataclasses import replace

from pydantic import Field

from dokimi.content.git import ContentSource
from dokimi.content.repo.manifest import MANIFEST, Inside
from dokimi.content.repo.tree import Repository
from dokimi.core.context import Context
from dokimi.core.contracts import Arm
from dokimi.core.errors import BadInput, some
from dokimi.core.files import read_files


class Guidance(Arm):
    """Puts a repository's guidance files into the workspace, at their own paths."""

    argument = "source"
    operational = frozenset({"source", "manifest"})  # The files themselves are hashed, and the rest plays no part.

    source: ContentSource = Field(description="The repository: DIR, DIR@REV or URL@REV.")
    manifest: Inside | None = Field(None, description=f"The manifest's path in it. Default: {MANIFEST}, if it exists.")

    def setup(self, context: Context) -> Context:
        repo = Repository(self.source, self.manifest)
        if not (files := read_files(repo.root, map(repo.inside, repo.for_agents))):
            raise BadInput(self.source, "there is no guidance to deliver. Add AGENTS.md, or check guidance.globs.")
        context = replace(context, files=(*context.files, *files))
        return context.with_notes(f"guidance: {some(repo.for_agents, 20)}")
