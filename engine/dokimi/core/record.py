"""What happened in a cell: the attempt, and its grade or the reason that it has none."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Never, Self

from dokimi.core.chat import Json, Usage, served_by


class _Nothing(dict[str, Any]):
    """An empty mapping that all cells share, since most have no files and no metrics."""

    def _refuse(self, *args: Any, **named: Any) -> Never:
        raise TypeError("an attempt or a grade cannot be changed. Make another with dataclasses.replace.")

    __setitem__ = __ior__ = setdefault = update = _refuse


NOTHING = _Nothing()


def _read(data: Json) -> Json:
    """An attempt's or a grade's fields."""
    mappings = {name: data[name] or NOTHING for name in ("metrics", "files")}
    return data | mappings | {"usage": read_usage(data["usage"])}


def read_usage(data: Json) -> Usage:
    return Usage(**{**data, "served": served_by(*data["served"])})


@dataclass(frozen=True, slots=True)
class Attempt:
    """What the subject did. Its own failures are attempts too, and are graded as they stand."""

    text: str
    outcome: str = "ok"
    """ok, empty, truncated, refused, overflow, timeout, or a harness's own word. Reports count each."""
    metrics: Mapping[str, float] = field(default_factory=lambda: NOTHING)
    """Averaged per arm in reports. A name that ends in `_rate` holds 0 or 1, and is shown as a share."""
    files: Mapping[str, str] = field(default_factory=lambda: NOTHING)
    """Evidence by name, as digests from `Cell.keep`: collected files, logs, the trajectory."""
    extra: Any = None
    """JSON for the track's judge and summary."""
    usage: Usage = Usage()
    """Filled in by the engine, like `seconds`."""
    seconds: float = 0.0

    @classmethod
    def from_json(cls, data: Json) -> Self:
        return cls(**_read(data))


@dataclass(frozen=True, slots=True)
class Grade:
    score: float | None
    """0-100. None only where the item has no score by nature; a judge that fails raises `Failure`."""
    metrics: Mapping[str, float] = field(default_factory=lambda: NOTHING)
    label: str | None = None
    reason: str = ""
    files: Mapping[str, str] = field(default_factory=lambda: NOTHING)
    extra: Any = None
    usage: Usage = Usage()
    """Filled in by the engine."""
    unsure: bool = False
    """The judge could not tell, and gave a neutral score. That is no evidence of no effect."""

    def __post_init__(self) -> None:
        if self.score is not None and not 0 <= self.score <= 100:
            raise ValueError(f"a score must lie between 0 and 100, not {self.score}")

    @classmethod
    def from_json(cls, data: Json) -> Self:
        return cls(**_read(data))


@dataclass(frozen=True, slots=True)
class Missing:
    """Why a cell has no grade, and what was spent on finding out."""

    cause: str
    detail: str
    usage: Usage = Usage()


@dataclass(slots=True)
class Record:
    """One item, arm and trial: a line of cells.jsonl. It ends with a `grade` or with `missing`."""

    item: str
    arm: str
    trial: int
    prompt: str
    reference: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    cluster: str | None = None
    attempt: Attempt | None = None
    grade: Grade | None = None
    missing: Missing | None = None
    attempt_reused: bool = False
    grade_reused: bool = False

    @property
    def score(self) -> float | None:
        return self.grade.score if self.grade else None

    @classmethod
    def from_json(cls, data: Json) -> Self:
        attempt, grade, missing = data["attempt"], data["grade"], data["missing"]
        parts: Json = {
            "attempt": attempt and Attempt.from_json(attempt),
            "grade": grade and Grade.from_json(grade),
            "missing": missing and Missing(**{**missing, "usage": read_usage(missing["usage"])}),
        }
        return cls(**data | parts)
