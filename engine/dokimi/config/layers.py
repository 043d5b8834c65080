"""Config files and overrides laid over each other, remembering where each value came from.

Plain Hydra merges key by key, so an inline `model:` would survive `model=haiku`. Here a name, or a node
of another `kind`, replaces the whole node.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from dokimi.config.guard import Place, dotted
from dokimi.core.chat import Json
from dokimi.core.errors import BadInput
from dokimi.core.node import Located

COMMAND_LINE = "command line"


def located(value: Any, base: Path) -> Any:
    """A copy of plain data whose texts know their folder. Hydra's `???` counts as not given."""
    if isinstance(value, dict):
        return {str(key): located(child, base) for key, child in value.items() if child != "???"}
    if isinstance(value, list):
        return [located(child, base) for child in value]
    return Located(value, base) if isinstance(value, str) else value


def nested(place: Place, value: Any) -> Any:
    for key in reversed(place):
        value = {key: value}
    return value


class Layers:
    def __init__(self, expand: Callable[[Place, str], Json]) -> None:
        self.data: Json = {}
        self.typed: dict[Place, str] = {}
        """The numbers of the command line as they were typed, in case text is wanted there."""
        self._origins: dict[Place, str] = {}
        self._expand = expand

    def origin(self, place: Place) -> str:
        """The file that last set this place, or the nearest one around it."""
        known = (self._origins.get(place[:length]) for length in range(len(place), -1, -1))
        return next(filter(None, known), COMMAND_LINE)

    def origins(self, key: str) -> list[str]:
        """All that set something at or below a top-level key."""
        return [origin for place, origin in self._origins.items() if place[:1] == (key,)]

    def merge(self, value: Any, origin: str, place: Place = ()) -> None:
        current = self.get(place)
        if not isinstance(value, dict) or current is None or _other_kind(current, value):
            self.set(place, value, origin)
            return
        self._origins[place] = origin
        for key, child in value.items():
            self.merge(child, origin, (*place, key))

    def get(self, place: Place) -> Any:
        node: Any = self.data
        for key in place:
            node = node.get(key) if isinstance(node, dict) else None
        return node

    def set(self, place: Place, value: Any, origin: str) -> None:
        parent = self.open(place[:-1], origin)
        parent[_index(parent, place, origin)] = value
        self._origins = {known: file for known, file in self._origins.items() if known[: len(place)] != place}
        self._origins[place] = origin

    def delete(self, place: Place) -> None:
        parent = self.open(place[:-1], COMMAND_LINE)
        key = _index(parent, place, COMMAND_LINE)
        if isinstance(parent, dict) and key not in parent:
            raise BadInput(COMMAND_LINE, dotted(place), "there is no such key to delete. Check its spelling.")
        del parent[key]

    def open(self, place: Place, origin: str) -> Any:
        """The container at a place. A name on the way is replaced by the node that it stands for."""
        node: Any = self.data
        for depth in range(1, len(place) + 1):
            here = place[:depth]
            key = _index(node, here, origin)
            child = node[key] if isinstance(node, list) else node.get(key)
            if isinstance(child, str):
                try:
                    child = self._expand(here, child)
                except BadInput as error:
                    raise BadInput(self.origin(here), dotted(here), error) from error
            elif child is None:
                child = {}
                self._origins[here] = origin
            elif not isinstance(child, dict | list):
                raise BadInput(origin, dotted(here), "this is a single value, with no keys below it.")
            node[key] = child
            node = child
        return node


def _other_kind(current: object, value: Json) -> bool:
    return "kind" in value and not (isinstance(current, dict) and current.get("kind") in (None, value["kind"]))


def _index(parent: object, place: Place, origin: str) -> Any:
    key = place[-1]
    if not isinstance(parent, list):
        return key
    if not str(key).isdigit() or int(key) >= len(parent):
        raise BadInput(origin, dotted(place), f"this list has {len(parent)} entries, numbered from 0.")
    return int(key)
