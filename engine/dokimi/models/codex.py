"""A model through a logged-in Codex."""

from dokimi.harnesses.clis import codex
from dokimi.models._cli import LoggedIn


class Codex(LoggedIn):
    """A model through your Codex login, with no shell and none of your skills, guidance or settings."""

    driver = codex.Codex()
