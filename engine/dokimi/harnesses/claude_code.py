"""Claude Code, as its users run it."""

from pydantic import Field

from dokimi.core.context import Context
from dokimi.harnesses.clis.claude import Claude
from dokimi.harnesses.clis.harness import CliHarness
from dokimi.models._cli import LoggedIn


class ClaudeCode(CliHarness):
    """The real Claude Code CLI with the experiment's model, in a fresh home that holds just the arm's skills."""

    driver = Claude()
    needs_key = True

    max_turns: int | None = Field(None, ge=1, description="The most turns. The attempt is then graded as it stands.")
    agent: str | None = Field(None, description="The agent that runs the session, such as Explore or Plan.")

    def prepare(self, context: Context) -> Context:
        context = super().prepare(context)
        if isinstance(context.model, LoggedIn):
            self.driver.check_login_travels()
        return context
