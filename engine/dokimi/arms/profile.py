"""A system prompt."""

from pydantic import Field

from dokimi.content.keys import refuse_key
from dokimi.content.profile import read_profile
from dokimi.core.chat import count_tokens
from dokimi.core.context import Context
from dokimi.core.contracts import Arm
from dokimi.core.node import ContentPath


class Profile(Arm):
    """A persona, given to the model as its system prompt."""

    argument = "path"
    operational = frozenset({"path"})

    path: ContentPath = Field(description="A Markdown file. Its text below any frontmatter is the system prompt.")

    def setup(self, context: Context) -> Context:
        refuse_key(self.path, context.withheld)
        profile = read_profile(self.path)
        note = f"profile {profile.id}, about {count_tokens(profile.body):,} tokens"
        return context.with_system(profile.body).with_notes(note).with_warnings(*profile.warnings)
