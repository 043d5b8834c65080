"""The work on one unit: arm -> context, harness -> attempt, judge -> grade, each stored as it finishes."""

import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import cache
from typing import Any

from dokimi.core.cell import Cell
from dokimi.core.chat import Reply, Request, Usage
from dokimi.core.context import Context
from dokimi.core.contracts import Judge, Model
from dokimi.core.executor import machines
from dokimi.core.hashing import digest
from dokimi.core.item import Item
from dokimi.core.record import NOTHING, Attempt, read_usage
from dokimi.run.calls import Calls
from dokimi.run.plan import PlannedArm
from dokimi.run.slots import Unit
from dokimi.run.store import Store


class Meter:
    """Passes calls on, and adds up what they use."""

    def __init__(self, calls: Calls, priority: int = 0) -> None:
        self._calls, self._priority = calls, priority
        self._usage: Usage | None = None

    async def ask(self, model: Model, request: Request) -> Reply:
        reply = await self._calls.ask(model, request, self._priority)
        self._add(reply.usage)
        return reply

    def charge(self, usage: Usage) -> None:
        self._calls.charge(usage)
        self._add(usage)

    def check(self) -> None:
        self._calls.check()

    def _add(self, usage: Usage) -> None:
        self._usage = usage if self._usage is None else self._usage + usage

    def take_usage(self) -> Usage:
        usage, self._usage = self._usage, None
        return usage or _UNUSED


_UNUSED = Usage()


class LiveCell(Meter):
    def __init__(self, item: Item, trial: int, calls: Calls, store: Store, priority: int) -> None:
        super().__init__(calls, priority)
        self.item, self.trial = item, trial
        self.stack = AsyncExitStack()
        self.held: dict[str, Any] = {}
        self._store = store
        self._steps: tuple[Callable[[], object], int] | None = None
        self._reused: Usage | None = None

    def begin_steps(self, scope: Callable[[], object], run: int) -> None:
        """`scope` gives JSON for what the steps of `once` are about."""
        self._steps = cache(scope), run

    def end_steps(self) -> None:
        """A finished grade also accounts for the steps that were paid for earlier."""
        if self._reused:
            self._add(self._reused)

    async def once(self, identity: object, make: Callable[[Cell], Awaitable[Any]]) -> Any:
        if self._steps is None:
            return await make(self)
        scope, run = self._steps
        key = digest(["step", scope(), identity])
        for _, _, (value, usage) in self._store.newest([key]):
            self._reuse(read_usage(usage))
            return value
        step = LiveCell(self.item, self.trial, self._calls, self._store, self._priority)
        step.stack, step.held, step._steps = self.stack, self.held, self._steps
        try:
            value = await make(step)
        finally:
            if step._usage:
                self._add(step._usage)
        if step._reused:
            self._reuse(step._reused)
        step.end_steps()
        self._store.put(key, run, [value, step.take_usage()])
        return value

    def _reuse(self, usage: Usage) -> None:
        self._reused = usage if self._reused is None else self._reused + usage

    def keep(self, data: bytes) -> str:
        return self._store.keep(data)

    def recall(self, key: str) -> bytes:
        return self._store.recall(key)


def for_item(context: Context, item: Item) -> Context:
    return replace(context, prompt=item.prompt, files=(*item.files, *context.files))


async def make_attempt(arm: PlannedArm, cell: LiveCell) -> Attempt:
    started = time.monotonic()
    context = for_item(arm.context, cell.item)
    for change in arm.changes:
        context = await change.apply(cell.item, context)
    attempt = await machines().attempt(context, cell)
    text = attempt.text
    for step in context.post:
        text = step(text)
    metrics = {**context.metrics, **attempt.metrics} or NOTHING
    seconds = round(time.monotonic() - started, 3)
    return replace(attempt, text=text, metrics=metrics, usage=cell.take_usage(), seconds=seconds)


async def attempt_unit(unit: Unit, cell: LiveCell, store: Store, run: int) -> None:
    for slot in unit.slots:
        if slot.attempt is None:
            attempt = await make_attempt(slot.arm, cell)
            slot.attempt, slot.record.attempt = store.put(slot.key, run, attempt), attempt


async def grade_unit(unit: Unit, judge: Judge, cell: LiveCell, store: Store, run: int) -> None:
    attempts = [slot.record.attempt for slot in unit.slots if slot.record.attempt]

    def scope() -> object:
        """Where a stored grade was set aside, as when its served model changed, its steps are set aside too."""
        rejected = [entry.id for _, entry, _ in store.newest(unit.grade_keys()[:1])]
        return [unit.item.key, [(slot.key, slot.attempt and slot.attempt.id) for slot in unit.slots], rejected]

    cell.begin_steps(scope, run)
    perishable = unit.perishable()
    try:
        grades = await machines().grade(judge, attempts, cell)
    except BaseException:
        for slot in perishable:
            # Another try must start with the attempt. The record keeps this one, for the report.
            slot.attempt = slot.attempt if slot.record.attempt_reused else None
        raise
    for slot in perishable:
        store.put(slot.graded_key, run, True)
    cell.end_steps()
    for slot, key, grade in reversed(list(zip(unit.slots, unit.grade_keys(), grades, strict=True))):
        grade = replace(grade, usage=cell.take_usage())
        slot.grade, slot.record.grade, slot.record.missing = store.put(key, run, grade), grade, None
