"""Writing a question set, without running it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from dokimi.config.build import resolve
from dokimi.config.compose import Invocation
from dokimi.config.keys import keys
from dokimi.core.chat import Usage
from dokimi.core.errors import BadInput
from dokimi.core.experiment import Experiment
from dokimi.report.blocks import Block, Bullets
from dokimi.report.plan import price
from dokimi.run.forecast import Forecast, add_making, check_bounded, check_set
from dokimi.run.plan import outlines
from dokimi.run.session import open_session
from dokimi.suites.generated import Generated


@dataclass(frozen=True)
class Generation:
    experiment: Experiment
    suite: Generated

    @classmethod
    def of(cls, given: Invocation) -> Self:
        """It checks all that can be checked for free."""
        named = keys(given.overrides)
        if "out" in named:
            raise BadInput("out", "this writes one file, and no folder of results. Name it with suite.path=NEW.json.")
        if not given.manifest and not named & {"experiment", "suite"}:
            given = replace(given, overrides=("suite=generated", *given.overrides))
        experiment = resolve(given)
        if not isinstance(suite := experiment.suite, Generated):
            fix = "Add suite=generated suite.docs=DOCS suite.model=sonnet suite.path=NEW.json"
            raise BadInput("suite", f"the kind `{suite.kind}` is not written by a model. {fix}")
        suite.items_for([*filter(None, experiment.arms.values()), *experiment.every_arm], experiment.withhold)
        if not suite.unmade():
            raise BadInput(suite.path, "this file exists, and a set is never overwritten. Name a new suite.path.")
        check_bounded(experiment.budget, [suite.model])
        return cls(experiment, suite)

    def preview(self) -> Iterator[Block]:
        yield Bullets(self.suite.outline().notes)
        yield from price(add_making(Forecast(), self.suite), self.experiment.budget, outlines([self.suite]))

    async def run(self) -> Usage:
        """Returns what was spent."""
        check_set(outlines([self.suite]))
        async with open_session(self.experiment) as session:
            await self.suite.make(session.remember)
            return session.calls.spent
