"""Another harness."""

from dataclasses import replace

from pydantic import Field

from dokimi.core.context import Context
from dokimi.core.contracts import Arm, Harness


class HarnessArm(Arm):
    """Attempts the same items with another harness, so that two agents are paired."""

    argument = "harness"
    adds_artifact = False

    harness: Harness = Field(description="A preset's name, or a harness node.")

    def setup(self, context: Context) -> Context:
        return replace(context, harness=self.harness)
