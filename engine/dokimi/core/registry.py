"""Finds plugins by group and kind, through entry points, and imports one only when it is named."""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

from dokimi.core.errors import BadInput, unknown


def normal(kind: str) -> str:
    """Hyphens and underscores in a kind are interchangeable."""
    return kind.replace("-", "_")


_installed = cache(entry_points)


@cache
def kinds(group: str) -> Mapping[str, str]:
    """Each kind of a group, with the module or `module:Class` that holds it."""
    found: dict[str, str] = {}
    for point in _installed().select(group=f"dokimi.{group}"):
        if point.attr:
            found[normal(point.name)] = point.value
            continue
        for module in pkgutil.iter_modules(import_module(point.module).__path__):
            if not module.ispkg and not module.name.startswith("_"):
                found[module.name] = f"{point.module}.{module.name}"
    return found


def spellings(group: str) -> list[str]:
    """The kinds as the docs spell them: arms with hyphens, the others with underscores."""
    return sorted(kind.replace("_", "-") if group == "arm" else kind for kind in kinds(group))


@cache
def load(group: str, kind: str) -> type:
    """The class of a kind. A module that is a kind defines one public class of the group."""
    target = kinds(group).get(normal(kind))
    if target is None:
        raise BadInput(unknown(group, kind, spellings(group)))
    name, _, attribute = target.partition(":")
    try:
        module = import_module(name)
    except ImportError as error:
        raise BadInput(f'the {group} "{kind}" cannot be loaded ({error}). Install what it needs.') from error
    found: list[type] = [
        value
        for label, value in vars(module).items()
        if isinstance(value, type) and getattr(value, "group", None) == group
        if (label == attribute if attribute else value.__module__ == name and not label.startswith("_"))
    ]
    if len(found) != 1:
        raise BadInput(target, f"this must be exactly one {group} class, and there are {len(found)}.")
    return found[0]


@cache
def kind_of(group: str, cls: type) -> str:
    """The kind under which a class is registered, or its own name if it is not."""
    for kind in spellings(group):
        if kinds(group)[normal(kind)] in (cls.__module__, f"{cls.__module__}:{cls.__name__}"):
            return kind
    return cls.__name__
