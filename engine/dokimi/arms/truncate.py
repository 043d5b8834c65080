"""A limit on the answer's length."""

from dataclasses import replace

from pydantic import Field

from dokimi.core.chat import Json
from dokimi.core.context import Context
from dokimi.core.contracts import Arm


class Truncate(Arm):
    """Cuts the answer before it is graded, to see whether an effect is only one of length."""

    adds_artifact = False

    chars: int = Field(800, ge=1, description="Characters to keep.")

    @classmethod
    def from_argument(cls, argument: str) -> Json:
        return {"chars": int(argument) if argument.isdecimal() else argument}

    def setup(self, context: Context) -> Context:
        context = replace(context, post=(*context.post, lambda text: text[: self.chars]))
        return context.with_notes(f"answers are cut after {self.chars:,} characters")
