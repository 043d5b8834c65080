"""Every skill of a catalog, for the model to choose from."""

from pydantic import Field

from dokimi.arms._versioned import Versioned
from dokimi.content.git import ContentSource, on_disk
from dokimi.content.offer import read_offer
from dokimi.core.context import Context
from dokimi.core.errors import counted, some


class SkillCatalog(Versioned):
    """Offers each skill's name and description. The model loads those that it wants."""

    default_harness = "agent"

    path: ContentSource = Field(
        description="A folder with skills.yaml, a folder of skills, or one skill. `PATH@REV` reads a git revision."
    )

    def setup(self, context: Context) -> Context:
        offer = read_offer(*on_disk(self.path, context.withheld))
        skills = offer.skills.values()
        note = f"offers {counted(len(skills), 'skill')}: {some((skill.name for skill in skills), 12)}"
        return context.with_skills(*skills).with_notes(note).with_warnings(*offer.warnings)
