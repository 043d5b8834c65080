"""The ways in which something goes wrong, each with its own consequence."""

import logging
import traceback
from collections.abc import Iterable
from difflib import get_close_matches


class DokimiError(Exception):
    """Anything that is shown to the user as one message, with no traceback."""


class BadInput(DokimiError):
    """Bad config or content, found before anything is spent (exit 2).

    The arguments run from the widest place to the problem and its fix, and are joined by colons:
    `BadInput(path, "question 3", 'the id "a" is used twice. Give each question its own id.')`.
    """

    def __str__(self) -> str:
        return ": ".join(str(part) for part in self.args if part)


class UnknownName(BadInput):
    """A name that is neither a preset nor a kind of its group."""


class Failure(DokimiError):
    """The instrument failed, so this cell is missing: never a zero, never a pass.

    `cause` is a short snake_case class that reports count; `retry` says whether a later pass could succeed.
    """

    def __init__(self, cause: str, detail: str, retry: bool = True) -> None:
        super().__init__(cause, detail, retry)
        self.cause, self.detail, self.retry = cause, detail, retry

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}"


class Transient(Failure):
    """A provider's passing refusal, which the engine's one retry layer tries again."""

    def __init__(self, cause: str, detail: str, rate_limited: bool = False, wait: float | None = None) -> None:
        super().__init__(cause, detail)
        self.args = (cause, detail, rate_limited, wait)
        self.rate_limited, self.wait = rate_limited, wait


class Lost(Failure):
    """The worker went away. That says nothing about the cell or its arm, so it is always tried again."""


class Halt(DokimiError):
    """Going on is pointless or forbidden (a key, a quota, a budget, a full disk): the run stops (exit 3)."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(cause, detail)
        self.cause, self.detail = cause, detail

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}"


def as_failure(error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, BadInput):
        return Failure("bad_content", str(error), retry=False)
    logging.getLogger("dokimi").debug("A plugin raised an error.", exc_info=error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return Failure("plugin_error", f"{error!r} at {frame.filename}:{frame.lineno}", retry=False)


def unknown(noun: str, name: object, choices: Iterable[str]) -> str:
    """The message for a name that is not one of the choices."""
    options = sorted(choices)
    close = get_close_matches(str(name).lower(), options, n=1)
    hint = f' Did you mean "{close[0]}"?' if close else ""
    return f'no {noun} "{name}".{hint} Choices: {", ".join(options) or "none"}'


def install(extra: str) -> str:
    """The fix for a missing extra."""
    return f"Install Dokimi with its `{extra}` extra ('.[{extra}]' in its folder)"


def some(names: Iterable[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def counted(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or f'{noun}s'}"
