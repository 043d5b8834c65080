"""The kind of a harness or judge of which the user has set only some keys."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from dokimi.core import registry
from dokimi.core.errors import BadInput

GENERAL = {"harness": "agent", "judge": "rubric"}
"""What keys are taken to mean when the suite's own choice has no such keys, and several other kinds do."""


def taking(group: str, keys: Collection[str]) -> Iterator[str]:
    """The kinds of a group that have all these keys."""
    for kind in registry.spellings(group):
        with suppress(BadInput):
            if _takes(group, kind, keys):
                yield kind


def kind_for(group: str, keys: Collection[str], default: str) -> str:
    """Where no kind fits, the default, whose schema then names the key at fault."""
    for kind in (default, GENERAL[group]):
        if _takes(group, kind, keys):
            return kind
    kinds = list(taking(group, keys))
    if len(kinds) > 1:
        raise BadInput(f"these keys fit several kinds. Add {' or '.join(f'{group}={kind}' for kind in kinds)}.")
    return kinds[0] if kinds else default


def _takes(group: str, kind: str, keys: Collection[str]) -> bool:
    plugin: Any = registry.load(group, kind)
    return set(keys) <= set(plugin.model_fields)
