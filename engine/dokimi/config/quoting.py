"""Hydra's grammar wants quotes around `~`, accents and much else that paths hold. Here they are added."""

import os
import re

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from dokimi.core.node import expand_home

_PLAIN = re.compile(r"[\w:/.+@-]*", re.ASCII)
_SYNTAX = re.compile(r"""['"\[{]|\w+\(|.*,\s*['"]""")


def quoted(word: str) -> str:
    """An override as Hydra can read it. A path that exists is one value; other commas still make a sweep."""
    key, _, value = word.partition("=")
    if _PLAIN.fullmatch(value):
        return word
    if any(path and os.path.lexists(expand_home(path)) for path in (value, value.partition(":")[2])):
        return f"{key}={quote(value)}"
    if _SYNTAX.match(value) or _parses(word):
        return word
    return f"{key}={','.join(map(quote, value.split(',')))}"


def quote(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _parses(word: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([word])
    except HydraException:
        return False
    return True
