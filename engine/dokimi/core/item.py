"""What a suite asks, and what a right answer looks like."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dokimi.core.chat import Tool
from dokimi.core.files import File


@dataclass(frozen=True, slots=True)
class Checks:
    """Deterministic tests of an answer's text."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    regex: tuple[str, ...] = ()
    exclude_regex: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.include or self.exclude or self.regex or self.exclude_regex)


@dataclass(frozen=True, slots=True)
class AnswerKey:
    """All that a judge may hold an attempt against. A change here is graded again, not attempted again."""

    reference: str | None = None
    checks: Checks = Checks()
    assertions: tuple[str, ...] = ()
    extra: Any = None
    """JSON for a track's own judge: the expected skill, a verifier's hash, reference citations."""


@dataclass(frozen=True, slots=True)
class Item:
    """The unit of evidence: one question, task, query or page."""

    id: str
    prompt: str
    key: AnswerKey = AnswerKey()
    files: tuple[File, ...] = ()
    """Input files that every arm receives."""
    given: Any = None
    """JSON for whatever else determines an attempt: an image's hash, limits, a tree's hash."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """What results can be broken down by: category, difficulty, persona."""
    cluster: str | None = None
    """Items with one cluster are not independent of each other."""
    source: object = None
    """The suite's own object, for its harnesses and judges. It is not hashed: mirror it in `given` and `key`."""
    tools: tuple[Tool, ...] = ()
    """What a model works with in every arm, in place of a workspace's shell. Mirror them in `given`."""
