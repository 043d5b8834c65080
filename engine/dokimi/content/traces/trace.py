"""One session of an agent: its model calls, and the tools that each used."""

from codecs import BOM_UTF8
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import orjson

from dokimi.core.chat import Json, Usage


@dataclass(slots=True)
class Use:
    id: str
    name: str
    arguments: Json
    result: str | None = None
    """None where the session ended first."""
    failed: bool = False


@dataclass(slots=True)
class Call:
    """One reply of the model, however many rows it was logged in."""

    usage: Usage = field(default_factory=lambda: Usage(1, None, None, cost_usd=None))
    text: str = ""
    uses: list[Use] = field(default_factory=list)
    subagent: bool = False


@dataclass(frozen=True, slots=True)
class Compaction:
    after_call: int
    """How many calls of the main conversation came before it."""
    trigger: str | None = None


@dataclass
class Trace:
    """A subclass reads one CLI's rows."""

    agent = ""
    version: str = ""
    window: int | None = None
    calls: list[Call] = field(default_factory=list)
    compactions: list[Compaction] = field(default_factory=list)
    offered: set[str] | None = None
    """The skills that the CLI offered to its model, by folder name. None where the log does not say."""
    invoked: list[str] = field(default_factory=list)
    """The skills that the CLI loaded before the first call, because the prompt named them."""
    denied: dict[str, str] = field(default_factory=dict)
    """The name of each tool that was refused permission, by the id of its use."""
    totals: list[Usage] = field(default_factory=list)
    """The CLI's own count for each model, where it gives one. It includes the calls that are not logged."""
    ending: Json | None = None
    """The row that says how the session ended."""
    error: str | None = None
    """The provider's latest error, unless the session has gone on since."""
    unreadable: int = 0
    _uses: dict[str, Use] = field(default_factory=dict)

    def read(self, lines: Iterable[bytes]) -> None:
        """A line that cannot be read is counted and passed over, since a killed session ends in half a line."""
        for line in lines:
            try:
                rows = orjson.loads(line.removeprefix(BOM_UTF8).strip() or b"[]")
                for row in rows if isinstance(rows, list) else [rows]:
                    self.add(row)
            except ValueError, LookupError, TypeError, AttributeError:
                self.unreadable += 1

    def add(self, row: Json) -> None:
        raise NotImplementedError

    @property
    def main(self) -> list[Call]:
        return [call for call in self.calls if not call.subagent]

    @property
    def uses(self) -> list[Use]:
        return list(self._uses.values())

    def _use(self, call: Call, use: Use) -> None:
        if self._uses.setdefault(use.id, use) is use:
            call.uses.append(use)


def text_in(content: Any) -> str:
    """A message's or a result's text, which is a string or a list of parts."""
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content or () if "text" in part)
