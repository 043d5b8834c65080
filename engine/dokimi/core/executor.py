"""Where harnesses and judges do their work. Arms, model calls, the budget and the store stay in this process."""

import os
from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import ContextVar
from functools import partial

from dokimi.core.cell import Cell
from dokimi.core.context import Context
from dokimi.core.contracts import Harness, Judge, Model
from dokimi.core.errors import BadInput
from dokimi.core.plugin import Plugin
from dokimi.core.record import Attempt, Grade
from dokimi.core.resources import shared


class Machines:
    """This process. A subclass takes each step elsewhere, and raises `Lost` if that place goes away."""

    count = 1
    """A limit on cells at once, such as a sandbox's, holds for each machine."""

    async def each[T](self, work: Callable[[], Awaitable[T]]) -> list[T]:
        """Do this once on every machine."""
        return [await work()]

    async def attempt(self, context: Context, cell: Cell) -> Attempt:
        return await context.harness.attempt(context, cell)

    async def grade(self, judge: Judge, attempts: Sequence[Attempt], cell: Cell) -> Sequence[Grade]:
        return await judge.grade_together(attempts, cell)


class Executor(Plugin):
    """A way to reach machines. It is no part of any key, so stored work is reused wherever it was made."""

    group = "executor"

    def check(self, harness: Harness) -> None:
        """Raise `BadInput` for a harness that cannot work there."""

    @abstractmethod
    def open(self) -> AbstractAsyncContextManager[Machines]:
        """Entered once for a command. Raises `BadInput` where the machines cannot be reached."""


_HERE = Machines()
_machines = ContextVar("machines", default=_HERE)
machines = _machines.get
"""The machines of the run that is under way."""


@asynccontextmanager
async def working_on(executor: Executor | None, suite: Plugin, arms: Collection[Context]) -> AsyncIterator[None]:
    """A machine that lacks a variable is refused, since its failures would pass for the agent's failure."""
    found = _HERE
    if executor:
        found = await shared(repr(executor), executor.open)
        plugins = [suite, *(arm.harness for arm in arms)]
        outlines = [part.outline() for plugin in plugins for part in plugin.parts() if not isinstance(part, Model)]
        models = [arm.model for arm in arms if arm.harness.needs_key]
        outlines += (model.outline() for model in models)
        names = {name for one in outlines for name in (*one.variables, *one.optional_variables) if os.environ.get(name)}
        await found.each(partial(_require, sorted(names), [(model, model.fingerprint()) for model in models]))
    token = _machines.set(found)
    try:
        yield
    finally:
        _machines.reset(token)


async def _require(variables: Sequence[str], models: Sequence[tuple[Model, object]]) -> None:
    if unset := [name for name in variables if not os.environ.get(name)]:
        fix = "Values are never sent: set that on each node before it joins the cluster."
        raise BadInput(f"this run needs {' and '.join(unset)}. {fix}")
    for model, fingerprint in models:
        if model.fingerprint() != fingerprint:
            raise BadInput(f"{model.label} is another model there. Give each node this machine's base URL for it.")
