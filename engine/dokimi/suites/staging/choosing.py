"""What both suites of tasks do to choose their tasks, and to say which they leave out."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from typing import Annotated

from pydantic import BeforeValidator

from dokimi.core.context import Context
from dokimi.core.contracts import Harness, Probe
from dokimi.core.errors import BadInput
from dokimi.core.item import Item
from dokimi.core.record import Record
from dokimi.core.workspace import Sandbox

AGENT_SECONDS = 3600
"""For a task that sets no limit."""


def _docker_unless_named(value: object) -> object:
    return {"kind": "docker", **value} if isinstance(value, Mapping) else value


TaskSandbox = Annotated[Sandbox, BeforeValidator(_docker_unless_named)]
"""Lets `suite.sandbox.network=host` stand alone."""


def named(name: str, only: Sequence[str]) -> bool:
    return not only or any(fnmatch(name, pattern) for pattern in only)


def left_out_notes(left_out: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(f"left out, {name}: {why}" for name, why in left_out.items())


def none_can_run(left_out: Mapping[str, str], *where: object) -> BadInput:
    return BadInput(*where, "no task can be run", " ".join(f"{name}: {why}" for name, why in left_out.items()))


def paid(arms: Mapping[str, Context]) -> bool:
    """Whether the run is worth protecting with a check of its tasks."""
    return not all(context.harness.free for context in arms.values())


async def tried(items: Sequence[Item], harness: str, probe: Probe) -> Sequence[Record]:
    return await probe(items, Harness.build(harness)) if items else ()


def fate(record: Record) -> str:
    if record.grade:
        return f"scores {record.score:g}. {record.grade.reason[-300:]}".strip()
    return f"gets no grade ({record.missing.cause}: {record.missing.detail})" if record.missing else "gets no grade."
