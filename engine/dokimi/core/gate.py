"""What a run must show for its command to exit with 0."""

from collections.abc import Collection, Sequence
from typing import Self

from pydantic import Field, model_validator

from dokimi.core.errors import BadInput, unknown
from dokimi.core.node import Node
from dokimi.core.result import Design


class Gate(Node):
    """Every rule that is set must hold, or the command exits with 1."""

    helps: bool = Field(False, description="The verdict must be `helps`.")
    no_regression: bool = Field(False, description="The interval's lower end must not lie below minus the margin.")
    margin: float | None = Field(
        None, ge=0, le=100, description="Points that may be lost. It implies `no_regression`. Default: stats.margin."
    )
    max_added_usd: float | None = Field(None, description="The most added cost, in dollars per 1,000 attempts.")
    min_score: float | None = Field(None, ge=0, le=100, description="The lowest mean score.")
    arms: tuple[str, ...] = Field((), description="The arms to hold to this. Default: all but baseline and controls.")

    @property
    def bounds_loss(self) -> bool:
        return self.no_regression or self.margin is not None

    def allowed_loss(self, default: float) -> float:
        return default if self.margin is None else self.margin

    @property
    def compares(self) -> bool:
        return self.helps or self.bounds_loss or self.max_added_usd is not None

    @model_validator(mode="after")
    def _has_a_rule(self) -> Self:
        if not self.compares and self.min_score is None:
            raise ValueError("this gate has no rule. Set helps, no_regression, margin, max_added_usd or min_score.")
        return self

    def held(self, arms: Collection[str], pairs: Sequence[tuple[str, str]]) -> list[str]:
        """The arms that must pass. A control, such as a placebo or the version on main, is not on trial."""
        tested = [arm for arm in arms if all(arm != against for _, against in pairs)]
        return list(self.arms) or [arm for arm in tested if arm != "baseline"] or tested or list(arms)

    def check(self, design: Design, arms: Collection[str], pairs: Sequence[tuple[str, str]]) -> None:
        """Refuse, before anything is spent, a gate that no outcome could pass."""
        if (self.helps and design != "paired") or (self.compares and design == "descriptive"):
            raise BadInput("gate", f"a {design} suite gives no verdict. Use gate.min_score.")
        for arm in self.held(arms, pairs):
            if arm not in arms:
                raise BadInput("gate.arms", unknown("arm", arm, arms))
            if self.compares and all(arm != tested for tested, _ in pairs):
                raise BadInput("gate", f"{arm} is compared against no other arm. Add one, or use gate.min_score.")
