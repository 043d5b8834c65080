"""A model through a logged-in Claude Code."""

from dokimi.harnesses.clis.claude import Claude
from dokimi.models._cli import LoggedIn


class ClaudeCode(LoggedIn):
    """A model through your Claude Code login, with no tools and none of your skills, guidance or settings."""

    driver = Claude()
