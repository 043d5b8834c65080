"""A system prompt."""

from pydantic import Field

from dokimi.arms._versioned import Versioned
from dokimi.content.git import ContentSource, on_disk
from dokimi.content.keys import refuse_key
from dokimi.content.profile import read_profile
from dokimi.core.chat import count_tokens
from dokimi.core.context import Context


class Profile(Versioned):
    """A persona, given to the model as its system prompt."""

    path: ContentSource = Field(
        description="A Markdown file, whose text below any frontmatter is the prompt. `PATH@REV` reads a git revision."
    )

    def setup(self, context: Context) -> Context:
        path, withheld = on_disk(self.path, context.withheld)
        refuse_key(path, withheld)
        profile = read_profile(path)
        note = f"profile {profile.id}, about {count_tokens(profile.body):,} tokens"
        return context.with_system(profile.body).with_notes(note).with_warnings(*profile.warnings)
