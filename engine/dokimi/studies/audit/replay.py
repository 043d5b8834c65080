"""An experiment whose answers are already written, so that only the judge is paid."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from dokimi.core.cell import Cell
from dokimi.core.context import Context
from dokimi.core.contracts import Arm, Harness, Judge, Model, Suite
from dokimi.core.errors import Failure
from dokimi.core.experiment import Experiment, Settings
from dokimi.core.item import Item
from dokimi.core.record import Attempt
from dokimi.run.plan import Plan, make_plan

Texts = Mapping[str, Sequence[str | None]]
"""One arm's answers, by item and trial. None where there is none."""


class _Given(Suite):
    given: Any = Field(exclude=True)

    def items(self) -> Sequence[Item]:
        return list(self.given)

    def default_judge(self, items: Sequence[Item]) -> str:
        return "rubric"

    def default_arms(self) -> Mapping[str, Arm]:
        return {}


class _Replay(Harness):
    uses_model = False
    operational = frozenset({"texts"})

    texts: Any = Field(exclude=True)

    def depends_on(self, item: Item) -> Any:
        return self.texts[item.id]

    async def attempt(self, context: Context, cell: Cell) -> Attempt:
        if (text := self.texts[cell.item.id][cell.trial]) is None:
            raise Failure("no_attempt", "the run has no answer in this cell.", retry=False)
        return Attempt(text)


class _Version(Arm):
    harness: Harness
    controls: tuple[str, ...]

    def setup(self, context: Context) -> Context:
        return replace(context, harness=self.harness)

    def control_for(self) -> Sequence[str]:
        return self.controls


def replay(
    settings: Settings,
    judge: Judge,
    items: Sequence[Item],
    arms: Mapping[str, Texts],
    pairs: Sequence[tuple[str, str]] = (),
) -> Plan:
    """The first arm is the control. `pairs` may name further comparisons, as (arm, against)."""
    versions: dict[str, Arm | None] = {
        name: _Version(harness=_Replay(texts=texts), controls=tuple(a for a, against in pairs if against == name))
        for name, texts in arms.items()
    }
    control = next(iter(arms))
    experiment = Experiment(
        **{name: getattr(settings, name) for name in Settings.model_fields},
        suite=_Given(given=items),
        arms=versions,
        against=control,
        model=Model.build("local"),
        judge=judge,
        trials=len(arms[control][items[0].id]),
    )
    return make_plan(experiment)
