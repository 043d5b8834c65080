"""A skill, for the harness to deliver."""

from pydantic import Field

from dokimi.arms._versioned import Versioned
from dokimi.content.git import ContentSource, Revision, on_disk
from dokimi.content.skill import Inject, read_skill
from dokimi.core.context import Context
from dokimi.core.errors import some


class SkillArm(Versioned):
    """An Agent Skill: injected into a chat's system prompt, or installed where the harness is an agent."""

    path: ContentSource = Field(description="The skill's folder or its SKILL.md. `PATH@REV` reads a git revision.")
    inject: Inject = Field(
        "references",
        description="What goes into a prompt with SKILL.md: `references` (references/ and the text files that the "
        "skill names, scripts/ aside), `body` (nothing), `all` (every text file), or a list of patterns.",
    )

    def setup(self, context: Context) -> Context:
        bundle = read_skill(*on_disk(self.path, context.withheld), self.inject)
        if isinstance(self.path, Revision):
            context = context.with_notes(f"{bundle.skill.name} at commit {self.path.commit[:12]}")
        context = context.with_skills(bundle.skill).with_warnings(*bundle.warnings)
        if bundle.left_out:
            return context.with_notes(f"withheld from {bundle.skill.name}: {some(bundle.left_out, 20)}")
        return context
