"""A subject descriptor in a manifest's place. It may describe several runs, and `part=NAME` picks one."""

from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.types import Override

from dokimi.config.guard import guard
from dokimi.config.layers import COMMAND_LINE, located
from dokimi.config.sources import shown
from dokimi.content.subject import Part, read_subject
from dokimi.core.chat import Json
from dokimi.core.errors import BadInput, unknown
from dokimi.core.node import locate

PART, TASKS_ROOT = "part", "tasks_root"


def _given(overrides: Sequence[Override], key: str) -> Override | None:
    return next((override for override in reversed(overrides) if override.key_or_group == key), None)


def _parts(path: Path, overrides: Sequence[Override]) -> dict[str, Part]:
    root = _given(overrides, TASKS_ROOT)
    return read_subject(path, locate(str(root.value())) if root else None)


def open_parts(path: Path, overrides: Sequence[Override]) -> list[str]:
    """The names of the runs, where there are several and the command line picks none."""
    parts = _parts(path, overrides)
    if len(parts) == 1 or _given(overrides, PART):
        return []
    if _given(overrides, "model") and len({part.cell for part in parts.values()}) > 1:
        fix = f"Remove it, or pick one run with {PART}=NAME: {', '.join(parts)}"
        raise BadInput(COMMAND_LINE, "model", f"this would replace the model of every matrix cell. {fix}")
    return list(parts)


def take_part(path: Path, overrides: Sequence[Override]) -> tuple[Json, list[Override]]:
    """The manifest of the one run, and the overrides that apply to it."""
    if names := open_parts(path, overrides):
        raise BadInput(shown(path), f"this describes {len(names)} runs. Pick one with {PART}=NAME: {', '.join(names)}")
    parts, chosen = _parts(path, overrides), _given(overrides, PART)
    name = str(chosen.value()) if chosen else next(iter(parts))
    if name not in parts:
        raise BadInput(COMMAND_LINE, PART, unknown(PART, name, parts))
    part = parts[name]
    guard(part.manifest, shown(path))
    spent = {PART, TASKS_ROOT, *part.fixed}
    rest = [item for item in overrides if (item.package or item.key_or_group).split(".")[0] not in spent]
    return located(part.manifest, part.base), rest
