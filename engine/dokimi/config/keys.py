"""Which keys a command line's overrides name, for the verbs that refuse some or supply their own."""

from collections.abc import Iterable


def keys(overrides: Iterable[str]) -> set[str]:
    """In full: `+judge.model=gpt` names `judge.model`."""
    return {word.lstrip("+~").partition("=")[0] for word in overrides}


def sections(overrides: Iterable[str]) -> set[str]:
    """The top level alone: both `judge.model=gpt` and `model@judge.model=gpt` name `judge`."""
    return {key.rpartition("@")[2].partition(".")[0] for key in keys(overrides)}
