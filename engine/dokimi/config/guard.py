"""Loading a manifest runs nothing and reads no secret, so what Hydra would run or read is refused."""

import re
from collections.abc import Iterator

from dokimi.core.errors import BadInput

Place = tuple[str | int, ...]

# A reference to another key, or the time. Any other resolver could read the environment, directly or not.
_HARMLESS = re.compile(r"(?<!\\)\\\$\{|\$\{\s*[\w.\[\]-]+\s*\}|\$\{now:[^${}]*\}")
# Logging config and callbacks import and call what they name; job.env_* and launcher set-up lines reach the shell.
_HYDRA_KEYS = re.compile(r"hydra\.(mode|run\.dir|sweep\.|sweeper\.(params|max_batch_size)|launcher\.(?!setup|python))")


def walk(value: object, place: Place = ()) -> Iterator[tuple[Place, object]]:
    """Every leaf of plain data, with its place."""
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk(child, (*place, key))
    else:
        yield place, value


def dotted(place: Place) -> str:
    return ".".join(map(str, place))


def guard(data: object, file: str) -> None:
    for place, value in walk(data):
        if "_target_" in place or "()" in place:
            raise BadInput(file, dotted(place), "`_target_` would run code, so it is refused. Name a plugin by `kind`.")
        if isinstance(value, str) and "${" in _HARMLESS.sub("", value):
            raise BadInput(
                file,
                dotted(place),
                "`oc.env` and other resolvers are refused in files, since they can read secrets. "
                "Name a key's variable in `key_env`, pass the value on the command line, or write \\${ for plain text.",
            )


def guard_hydra(data: object, file: str) -> None:
    """Checked once a file is at its package, since a header or a defaults list can move any file under `hydra`."""
    for place, _ in walk(data):
        if place[:1] == ("hydra",) and not _HYDRA_KEYS.match(dotted(place)):
            raise BadInput(
                file,
                dotted(place),
                "a file may set only Hydra's mode, folders, sweeper.params and launcher options. "
                "Pass this on the command line.",
            )
