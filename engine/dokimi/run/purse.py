"""One budget for several processes, such as the jobs of a sweep under a parallel launcher."""

import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path

from filelock import FileLock

from dokimi.core.chat import Usage
from dokimi.core.errors import Halt
from dokimi.core.experiment import Budget
from dokimi.run.budget import GO_ON, Ledger

STALE_SECONDS = 600
_BALANCE = struct.Struct("ddqd")


class Purse(Ledger):
    """A ledger whose balance lives in a file. `spent` is still this process's own."""

    recheck = 0.05

    def __init__(self, budget: Budget, file: Path) -> None:
        super().__init__(budget)
        self._file, self._lock = file, FileLock(file.with_suffix(".lock"))
        with self._lock:
            if not file.exists():
                file.write_bytes(self._balance())

    def _balance(self) -> bytes:
        return _BALANCE.pack(self._calls_left, self._usd_left, self._calls_held, self._usd_held)

    @contextmanager
    def _current(self) -> Iterator[None]:
        with self._lock, self._file.open("r+b") as file:
            before = file.read()
            self._calls_left, self._usd_left, self._calls_held, self._usd_held = _BALANCE.unpack(before)
            yield
            if self._balance() != before:
                file.seek(0)
                file.write(self._balance())

    def admit(self, usd: float, ahead: int) -> bool:
        with self._current():
            return super().admit(usd, ahead)

    def release(self, usd: float) -> None:
        with self._current():
            super().release(usd)

    def charge(self, usage: Usage, worst_case: float = inf) -> None:
        with self._current():
            super().charge(usage, worst_case)

    def used_up(self) -> Halt | None:
        with self._current():
            return super().used_up()

    def shortfall(self, usd: float) -> Halt | None:
        """What a killed process had reserved is never released, and may have been billed."""
        blocked = self._calls_held and not self.has_room(usd, 0)
        if blocked and time.time() - self._file.stat().st_mtime > STALE_SECONDS:
            return Halt("budget", f"What is left of the budget is held by calls that never ended. {GO_ON}")
        return super().shortfall(usd)
