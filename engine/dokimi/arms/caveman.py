"""An instruction to be brief."""

from typing import Literal

from pydantic import Field

from dokimi.core.context import Context
from dokimi.core.contracts import Arm

_STYLES = {
    "lite": "Be brief. Write whole sentences, with no greeting, hedging or summary.",
    "full": "Be very brief. Fragments will do. Leave out articles, greetings, hedging and summaries.",
    "ultra": "Use the fewest words that carry the answer: keywords, abbreviations and arrows, not sentences.",
}
_EXACT = "Keep code, names, numbers and error messages exact."


class Caveman(Arm):
    """Tells the model to be terse, to see what fewer output tokens cost in quality."""

    argument = "level"
    adds_artifact = False

    level: Literal["lite", "full", "ultra"] = Field("full", description="How terse.")

    def setup(self, context: Context) -> Context:
        return context.with_system(f"{_STYLES[self.level]} {_EXACT}").with_notes(f"told to be terse ({self.level})")
