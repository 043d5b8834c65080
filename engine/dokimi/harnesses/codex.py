"""Codex, as its users run it."""

from pydantic import Field

from dokimi.core.context import Context
from dokimi.harnesses.clis import codex
from dokimi.harnesses.clis.harness import CliHarness


class Codex(CliHarness):
    """The real Codex CLI with the experiment's model, in a fresh home that holds just the arm's skills."""

    driver = codex.Codex()

    max_turns: int | None = Field(None, ge=1, description="Once past so many turns, it is ended and graded as it is.")
    needs_key = True

    def prepare(self, context: Context) -> Context:
        context = super().prepare(context)
        if context.model.output_limit:
            return context.with_notes("Codex sets no limit on a reply, so the model's max_tokens is not sent")
        return context
