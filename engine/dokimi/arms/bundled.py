"""What each task brings with it."""

from typing import Literal

from pydantic import Field

from dokimi.core.context import Context
from dokimi.core.contracts import Arm
from dokimi.core.errors import Failure
from dokimi.core.item import Item
from dokimi.suites.staging.stage import TaskStage


class Bundled(Arm):
    """Delivers each task's own skills, or one version of an oh-my-knowledge task's knowledge."""

    argument = "part"

    part: Literal["skills", "control", "treatment"] = Field(
        "skills", description="`skills` (those in environment/skills), or the variant `control` or `treatment`."
    )

    async def apply(self, item: Item, context: Context) -> Context:
        task = item.source.task if isinstance(item.source, TaskStage) else None
        if task and self.part == "skills" and task.skills:
            return context.with_skills(*task.skills)
        if task and self.part in task.knowledge:
            return context.with_passages(task.knowledge[self.part])
        raise Failure("undelivered", f"{item.id} brings no {self.part} of its own.", retry=False)
