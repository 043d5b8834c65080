"""How much a file of data may hold, whatever its format. A few bytes can stand for very many values."""

from typing import Any

from dokimi.core.errors import BadInput

MAX_DEPTH = 64
MAX_VALUES = 5_000_000
TOO_DEEP = f"the values are nested more than {MAX_DEPTH} deep. Flatten them."


def check_count(text: str, separators: str, where: object) -> None:
    """Counted before anything is built, so separators inside a text count too."""
    if len(text) > MAX_VALUES and sum(map(text.count, separators)) > MAX_VALUES:
        raise BadInput(where, f"the file has more than {MAX_VALUES:,} values. Split it.")


def shallow(data: Any, where: object) -> Any:
    """`data`, which code that calls itself can then walk."""
    level: list[Any] = [[data]]
    for _ in range(MAX_DEPTH + 1):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        if not (level := [child for child in children if isinstance(child, (dict, list, tuple))]):
            return data
    raise BadInput(where, TOO_DEEP)
