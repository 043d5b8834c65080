"""Fields of users' files, as people type them. Each reader names the place; these name the problem."""

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from dokimi.core.errors import BadInput

TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def field_name(name: object) -> str:
    """`Expected Answer`, `expected-answer` and `expectedAnswer` are all `expected_answer`."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", str(name))
    return re.sub(r"[\s_-]+", "_", words.casefold()).strip("_:*")


def fields(value: object, *where: object) -> dict[str, Any]:
    """A mapping under its plain field names, without the fields that are left empty."""
    if not isinstance(value, Mapping):
        raise BadInput(*where, "this must be a mapping. Write its fields as `name: value`.")
    named: dict[str, Any] = {}
    for name, child in value.items():
        if child not in (None, "") and named.setdefault(field_name(name), child) is not child:
            raise BadInput(*where, f'"{name}" is given twice, in two spellings. Keep one.')
    return named


def text(entry: Mapping[str, Any], name: str, *where: object, needed: bool = False) -> str:
    value = entry.get(name, "")
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise BadInput(*where, name, "this must be text. Put it in quotes.")
    if needed and not str(value).strip():
        raise BadInput(*where, f"`{name}` is missing. Add it.")
    return str(value).strip()


def texts(entry: Mapping[str, Any], name: str, *where: object) -> tuple[str, ...]:
    """A list of texts, or one that stands for such a list."""
    value = entry.get(name, [])
    listed = value if isinstance(value, list) else [value]
    return tuple(filter(None, (text({name: each}, name, *where) for each in listed if each is not None)))


def listed(entry: Mapping[str, Any], name: str, *where: object) -> list[Any]:
    value = entry.get(name, [])
    if not isinstance(value, list):
        raise BadInput(*where, name, "this must be a list. Start each entry with `- `, or put them in [ ].")
    return value


def inner_path(name: str) -> str | None:
    """A relative path in its plain form, or None where it leads out of its root."""
    plain = posixpath.normpath(name.replace("\\", "/"))
    return None if re.search(r"^(/|\.\.(/|$)|\w:/)|\0", plain) else plain
