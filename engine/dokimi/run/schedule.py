"""Works through a plan's cells, in passes: what the instrument failed at is tried again while other cells succeed."""

import asyncio
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from dokimi.core.chat import Usage
from dokimi.core.errors import Failure, Halt, Lost, as_failure
from dokimi.core.executor import machines
from dokimi.core.record import Missing
from dokimi.core.result import Stop
from dokimi.run.calls import Calls
from dokimi.run.cell import LiveCell, attempt_unit, grade_unit
from dokimi.run.plan import Plan
from dokimi.run.slots import Unit, drop_drifted
from dokimi.run.store import Store

OPEN_CELLS = 256
MAX_TRIES = 5
STREAK = 12
"""Failures on this many items in a row, in one arm, put off the rest of that arm until the next pass."""

Progress = Callable[[int, int], None]
"""Told the units that are done, and their total."""


class Scheduler:
    def __init__(self, plan: Plan, calls: Calls, store: Store, run: int, progress: Progress) -> None:
        self._plan, self._calls, self._store, self._run, self._progress = plan, calls, store, run, progress
        self._streaks: defaultdict[str, dict[str, Failure]] = defaultdict(dict)
        self._done = self._total = 0
        self._put_off: Failure | None = None
        self._lost = False
        self._workers: list[asyncio.Task[None]] = []
        self.warnings: list[str] = []
        self.stopped: Stop | None = None

    def cancel(self) -> None:
        """Abandon the work in flight."""
        for worker in self._workers:
            worker.cancel()

    async def fill(self, units: Sequence[Unit], whole: Sequence[Unit] = ()) -> None:
        """Leave every record with a grade, or with the reason that it has none. Progress counts the `whole` run."""
        progressed, whole, self.stopped = True, whole or units, None
        while True:
            drifted = drop_drifted(units)
            self.warnings += drifted
            self._done, self._total = sum(unit.graded for unit in whole), len(whole)
            self._progress(self._done, self._total)
            pending = [unit for unit in units if not unit.graded and unit.tries < MAX_TRIES]
            if not pending or self._calls.halted or not (progressed or drifted):
                break
            before = self._done
            await self._pass(pending)
            progressed = self._done > before or self._lost
        self._explain([unit for unit in units if not unit.graded])

    async def _pass(self, units: list[Unit]) -> None:
        outlines = self._plan.outlines
        if machines().count > 1:
            # Arms that take regular turns would fall into step with the machines, and a slow one pose as an effect.
            places = {unit.item.id: place for place, unit in enumerate(units)}
            chance = random.Random(self._plan.experiment.seed)
            units.sort(key=lambda unit: (places[unit.item.id], chance.random()))
        if any(outline.by_arm for outline in outlines):
            units.sort(key=lambda unit: unit.slots[0].arm.name)
        units.sort(key=lambda unit: unit.tries)
        self._streaks.clear()
        self._put_off, self._lost = None, False
        suited = min((outline.parallel for outline in outlines if outline.parallel), default=OPEN_CELLS)
        suited = max(suited, min(suited * machines().count, OPEN_CELLS))
        queue = enumerate(units)
        count = min(len(units), self._plan.experiment.concurrency or suited)
        self._workers = [asyncio.create_task(self._work(queue)) for _ in range(count)]
        try:
            await asyncio.wait(self._workers)
        except asyncio.CancelledError:
            self.cancel()
            await asyncio.wait(self._workers)
            raise
        for worker in self._workers:
            if not worker.cancelled():
                worker.result()

    async def _work(self, queue: Iterator[tuple[int, Unit]]) -> None:
        for priority, unit in queue:
            if self._calls.halted:
                return
            if self._tripped(unit):
                continue
            cell = LiveCell(unit.item, unit.slots[0].record.trial, self._calls, self._store, priority)
            try:
                await self._complete(unit, cell)
            finally:
                await self._clean_up(unit, cell)
            await asyncio.sleep(0)

    async def _complete(self, unit: Unit, cell: LiveCell) -> None:
        try:
            await attempt_unit(unit, cell, self._store, self._run)
            if self._tripped(unit) and not cell.held:
                return
            await grade_unit(unit, self._plan.judge, cell, self._store, self._run)
        except Halt as halt:
            self._calls.halt(halt)
            _mark(unit, halt, cell.take_usage())
        except Exception as error:
            failure = as_failure(error)
            unit.tries = unit.tries + 1 if failure.retry else MAX_TRIES
            if isinstance(failure, Lost):
                self._lost = True
            else:
                self._streaks[unit.slots[0].arm.name][unit.item.id] = failure
            _mark(unit, failure, cell.take_usage())
        else:
            self._streaks.pop(unit.slots[0].arm.name, None)
            self._done += 1
            self._progress(self._done, self._total)

    async def _clean_up(self, unit: Unit, cell: LiveCell) -> None:
        try:
            await cell.stack.aclose()
        except Exception as error:
            self.warnings.append(f"Cleaning up after {unit.item.id} failed ({as_failure(error)}).")

    def _tripped(self, unit: Unit) -> bool:
        streak = self._streaks[unit.slots[0].arm.name]
        if len(streak) < STREAK:
            return False
        self._put_off = next(reversed(streak.values()))
        return True

    def _explain(self, ungraded: Sequence[Unit]) -> None:
        untried = [unit for unit in ungraded if unit.slots[0].record.missing is None]
        if ungraded and (halt := self._calls.halted):
            self.stopped = Stop(cause=halt.cause, detail=halt.detail)
        elif untried and (failure := self._put_off):
            self.stopped = Stop(cause=failure.cause, detail=f"{STREAK} items in a row failed. {failure.detail}")
        if self.stopped:
            missing = Missing(self.stopped.cause, "The run stopped before this cell was done.")
            for slot in (slot for unit in untried for slot in unit.slots):
                slot.record.missing = missing


def _mark(unit: Unit, error: Failure | Halt, usage: Usage) -> None:
    unit.forget_grades()
    for slot in reversed(unit.slots):
        earlier = slot.record.missing
        slot.record.missing = Missing(error.cause, error.detail, earlier.usage + usage if earlier else usage)
        usage = Usage()
