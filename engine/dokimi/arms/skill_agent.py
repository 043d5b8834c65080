"""A skill, for the model to load or not."""

from dataclasses import replace

from pydantic import Field

from dokimi.arms._versioned import Versioned
from dokimi.arms.skill import SkillArm
from dokimi.content.git import ContentSource
from dokimi.core.context import Context
from dokimi.core.errors import some


class SkillAgent(Versioned):
    """Shows a skill's name and description. The model decides whether to load it, and which of its files to read."""

    default_harness = "agent"

    path: ContentSource = Field(description="The skill's folder or its SKILL.md. `PATH@REV` reads a git revision.")

    def setup(self, context: Context) -> Context:
        context = SkillArm.model_construct(path=self.path).setup(context)
        *earlier, skill = context.skills
        note = f"offered from {skill.name}: {some((file.path for file in skill.files), 20)}"
        return replace(context, skills=(*earlier, replace(skill, on_demand=True))).with_notes(note)
