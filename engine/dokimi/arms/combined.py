"""Several arms as one: `skill:a+docs:b`."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from dokimi.core.context import Context
from dokimi.core.contracts import Arm
from dokimi.core.item import Item


class Combined(Arm):
    """Applies its parts in order."""

    arms: tuple[Arm, ...] = Field(min_length=1, description="The parts.")

    @property
    def label(self) -> str:
        return "+".join(arm.label for arm in self.arms)

    def bind(self, name: str, arms: Mapping[str, Arm]) -> Arm:
        return self.model_copy(update={"arms": tuple(arm.bind(name, arms) for arm in self.arms)})

    def control_for(self) -> Sequence[str]:
        return tuple(dict.fromkeys(name for arm in self.arms for name in arm.control_for()))

    def factors(self) -> Sequence[Arm]:
        return [factor for arm in self.arms for factor in arm.factors()]

    def setup(self, context: Context) -> Context:
        for arm in self.arms:
            context = arm.setup(context)
        return context

    async def apply(self, item: Item, context: Context) -> Context:
        for arm in self.arms:
            context = await arm.apply(item, context)
        return context
