"""What is stored of a task's cell. No value of a named variable gets past this."""

from collections.abc import Mapping, Sequence
from typing import Any

from dokimi.core.cell import Cell
from dokimi.core.files import File
from dokimi.core.record import Attempt
from dokimi.core.workspace import Secrets

SNAPSHOT = "workspace changes"


class Evidence:
    def __init__(self, cell: Cell, secrets: Secrets) -> None:
        self._cell, self._secrets = cell, secrets
        self.files: dict[str, str] = {}
        self.intact = True
        """False once scrubbing has changed a collected file."""

    def keep_work(self, files: Sequence[File]) -> None:
        for file in files:
            path, data = self._secrets.scrub_text(file.path), self._secrets.scrub(file.data)
            self.intact &= (path, data) == (file.path, file.data)
            self.files[path] = self._cell.keep(data)

    def keep_logs(self, logs: Mapping[str, bytes], step: str) -> None:
        self.files |= {_within(step, name): self._cell.keep(data) for name, data in logs.items()}

    def keep_snapshot(self, snapshot: bytes) -> str:
        self.files[SNAPSHOT] = self._cell.keep(snapshot)
        return self.files[SNAPSHOT]

    def listing(self, files: Sequence[File] | None) -> dict[str, object]:
        """For `recall`, after `keep_work`."""
        return {"files": files and [[file.path, self.files[file.path], file.executable] for file in files]}

    @staticmethod
    def recall(cell: Cell, listing: Mapping[str, Any]) -> list[File] | None:
        rows = listing["files"]
        return None if rows is None else [File(path, cell.recall(key), executable) for path, key, executable in rows]


def _within(step: str, name: str) -> str:
    return f"{step}/{name}" if step else name


def combine(steps: Sequence[tuple[str, Attempt]], files: Mapping[str, str], extra: Mapping[str, object]) -> Attempt:
    """The attempts at a task's steps as one: counts add up, and a rate holds if it held in any step."""
    attempts = [attempt for _, attempt in steps]
    metrics: dict[str, float] = {}
    for name, value in (pair for attempt in attempts for pair in attempt.metrics.items()):
        metrics[name] = max(metrics.get(name, 0), value) if name.endswith("_rate") else metrics.get(name, 0) + value
    own = {_within(step, name): key for step, attempt in steps for name, key in attempt.files.items()}
    outcome = next((attempt.outcome for attempt in attempts if attempt.outcome != "ok"), "ok")
    text = "\n\n".join(attempt.text for attempt in attempts)
    return Attempt(text, outcome, metrics, {**own, **files}, {**(attempts[-1].extra or {}), **extra})
