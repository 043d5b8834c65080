"""Loading a manifest runs nothing and reads no secret, so what Hydra would run or read is refused."""

import re
from collections.abc import Iterator
from itertools import islice

from dokimi.core.errors import BadInput

Place = tuple[str | int, ...]

MAX_VALUES, MAX_CHAIN = 5_000, 16
_REFERENCE = re.compile(r"(?<!\\)\$\{\s*(\.*+)([\w.\[\]-]+)\s*\}")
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


def _check_size(data: object, file: str) -> None:
    """OmegaConf is slow, and works out each `${...}` anew wherever it is used, so a few lines can take for ever."""
    leaves = [(tuple(map(str, place)), value) for place, value in islice(walk(data), MAX_VALUES + 1)]
    room = MAX_VALUES

    def count(place: tuple[str, ...], value: object, within: tuple[Place, ...]) -> None:
        nonlocal room
        room -= 1 + len(str(value)) // 1000
        if room < 0 or len(within) > MAX_CHAIN:
            limits = f"more than {MAX_VALUES:,} values, or a chain of more than {MAX_CHAIN} references"
            raise BadInput(file, f"with each ${{...}} written out, it has {limits}. Move content into files.")
        for dots, key in _REFERENCE.findall(str(value)) if place not in within else ():
            room -= 1
            target = (*place[: -len(dots)], *re.findall(r"[\w-]+", key))
            for other, child in leaves if room >= 0 else ():
                if other[: len(target)] == target[: len(other)]:
                    count(other, child, (*within, place))

    for place, value in leaves:
        count(place, value, ())


def guard(data: object, file: str) -> None:
    _check_size(data, file)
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
