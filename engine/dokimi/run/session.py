"""One command's store, budget and connections. A study runs several plans in one session."""

import asyncio
import signal
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from dokimi.core.cell import Asker
from dokimi.core.contracts import Harness
from dokimi.core.errors import BadInput, Halt
from dokimi.core.executor import working_on
from dokimi.core.experiment import Settings
from dokimi.core.hashing import digest
from dokimi.core.item import Item
from dokimi.core.record import Record
from dokimi.core.resources import resources
from dokimi.core.result import Run
from dokimi.run.budget import Ledger
from dokimi.run.calls import Calls
from dokimi.run.cell import Meter
from dokimi.run.conclude import conclude
from dokimi.run.forecast import check_ready
from dokimi.run.plan import Plan, make_plan, plan_arm
from dokimi.run.schedule import Progress, Scheduler
from dokimi.run.sequence import Stage, Sweep, needless, reachable, stages
from dokimi.run.slots import Unit, make_units, restore
from dokimi.run.store import Store
from dokimi.stats.looks import Look


class Session:
    def __init__(self, settings: Settings, store: Store, progress: Progress, ledger: Ledger | None = None) -> None:
        self.settings, self.store, self.progress = settings, store, progress
        self.calls = Calls(settings.budget, settings.concurrency, ledger)
        self._cancels: set[Callable[[], object]] = set()
        self._memo_run: int | None = None

    def interrupt(self) -> None:
        """Stop spending now. Runs still return, with all that had finished."""
        self.calls.halt(Halt("interrupted", "The run was interrupted. Run the command again to resume."))
        for cancel in list(self._cancels):
            cancel()

    async def run(self, plan: Plan, sweep: Sweep | None = None) -> Run:
        async with working_on(plan.experiment.executor, plan.experiment.suite, plan.contexts.values()):
            return await self._run(plan, sweep)

    async def _run(self, plan: Plan, sweep: Sweep | None) -> Run:
        started, spent = time.monotonic(), self.calls.spent
        if plan.experiment.suite.unmade():
            check_ready(plan, make_units(plan))
            await plan.experiment.suite.make(self.remember)
            plan = make_plan(plan.experiment)
        units = self.restored(plan)
        check_ready(plan, reachable(plan, units, sweep))
        run = self.store.begin_run()

        async def probe(items: Sequence[Item], harness: Harness) -> Sequence[Record]:
            experiment = plan.experiment.model_copy(update={"trials": 1})
            arm = plan_arm(experiment, harness.label, (), harness)
            trial = replace(plan, experiment=experiment, items=items, arms={arm.name: arm}, pairs=())
            probes = self.restored(trial)
            await self._fill(trial, [Stage(Look(), probes)], run)
            return _records(trial, probes)

        screening = await plan.experiment.suite.screen(plan.items, plan.contexts, probe)
        excluded = {} if self.calls.halted else screening.excluded
        units = [unit for unit in units if unit.item.id not in excluded]
        if not units:
            raise BadInput("every item was left out", "; ".join(f"{name}: {why}" for name, why in excluded.items()))
        planned = stages(plan, units)
        scheduler, stage = await self._fill(plan, planned, run, sweep)

        records, looks = _records(plan, stage.units), stage.summary(units)
        warnings = [*screening.warnings, *scheduler.warnings, *needless(plan, planned)]
        result = conclude(plan, records, excluded, warnings, scheduler.stopped, self.calls.spent, spent, looks)
        result.seconds = round(time.monotonic() - started, 3)
        if result.exit_status != 3:
            # From here on, their attempts with live tools are no longer something to resume.
            resumed = {slot.attempt.run for unit in units for slot in unit.slots if slot.attempt and slot.arm.live}
            for number in resumed:
                self.store.finish_run(number)
        return Run(result, records, plan.experiment.model_dump(mode="json"), self.store.recall)

    async def remember(self, identity: object, make: Callable[[Asker], Awaitable[Any]]) -> Any:
        """A study's own paid step, as JSON: made once under the budget, then read from the store at any age.

        `identity` is JSON for all that determines it. Raises `Failure` or `Halt`, and then stores nothing.
        """
        key = digest(["study", identity])
        if not self.settings.fresh:
            for _, _, value in self.store.newest([key]):
                return value
        task = asyncio.ensure_future(make(Meter(self.calls)))
        try:
            with self._cancellable(task.cancel):
                value = await task
        except asyncio.CancelledError:
            if self.calls.halted:
                raise self.calls.halted from None
            raise
        self._memo_run = self._memo_run or self.store.begin_run()
        self.store.put(key, self._memo_run, value)
        return value

    def restored(self, plan: Plan) -> list[Unit]:
        """The plan's cells, with what the store holds for them."""
        units = make_units(plan)
        restore(units, self.store, self.settings)
        return units

    async def _fill(
        self, plan: Plan, planned: Sequence[Stage], run: int, sweep: Sweep | None = None
    ) -> tuple[Scheduler, Stage]:
        """Returns the stage at which the work ended. A run that is cut short is no planned stop: it owes every cell."""
        *early, last = planned
        scheduler = Scheduler(plan, self.calls, self.store, run, self.progress)
        with self._cancellable(scheduler.cancel):
            for stage in early:
                await scheduler.fill(stage.units, last.units)
                if scheduler.stopped:
                    break
                if stage.settles(plan, sweep):
                    return scheduler, stage
            await scheduler.fill(last.units)
        return scheduler, last

    @contextmanager
    def _cancellable(self, cancel: Callable[[], object]) -> Iterator[None]:
        self._cancels.add(cancel)
        try:
            yield
        finally:
            self._cancels.discard(cancel)


def _records(plan: Plan, units: Sequence[Unit]) -> list[Record]:
    """In the suite's own order."""
    items, arms = ({name: n for n, name in enumerate(names)} for names in ((i.id for i in plan.items), plan.arms))
    records = (slot.record for unit in units for slot in unit.slots)
    return sorted(records, key=lambda record: (items[record.item], arms[record.arm], record.trial))


@contextmanager
def on_interrupt(stop: Callable[[], object]) -> Iterator[None]:
    """The first Ctrl-C, SIGTERM or hang-up ends the work in good order; one seconds later ends the process."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    first = list[float]()

    def handle(number: int, frame: object) -> None:
        if not first:
            first.append(time.monotonic())
            stop()
        elif time.monotonic() - first[0] > 2:
            raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # nohup ignores it.
        numbers.append(signal.SIGHUP)
    earlier = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@asynccontextmanager
async def open_session(
    settings: Settings, progress: Progress = lambda done, total: None, ledger: Ledger | None = None
) -> AsyncIterator[Session]:
    with closing(Store(settings.store)) as store:
        session = Session(settings, store, progress, ledger)
        with on_interrupt(partial(asyncio.get_running_loop().call_soon_threadsafe, session.interrupt)):
            async with resources():
                yield session
