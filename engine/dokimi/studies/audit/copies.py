"""Answers made worse, or only longer, by rule. Each function gives "" where it does not apply."""

import re
from collections.abc import Callable
from itertools import takewhile

from dokimi.core.item import Item

_CODE = re.compile(r"^ *(`{3,}|~{3,}).*?^ *\1", re.DOTALL | re.MULTILINE)
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)*\b")
_LIST_MARK = re.compile(r"^[ #*]*\d+[.)]\s", re.MULTILINE)
_NAME = re.compile(r"\b[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+\b")
_TERM = re.compile(r"\w{4,}|\d+")

_OPENING = "This is an important question, and it deserves a careful and thorough answer, which follows below."
_CLOSING = (
    "Taken together, the points above address the question as it was asked. As with any technical matter, it is "
    "worth reading them through with care, and keeping the wider setting in mind while doing so.",
    "Many people have asked much the same thing, and it is natural to want a clear and well-organised account. "
    "The aim here has been to give one, in a form that is comprehensive and easy to come back to.",
    "To sum up, that is the answer. I hope that this detailed explanation has been helpful and informative.",
)


def _changed(copy: str, answer: str) -> str:
    return copy if copy != answer else ""


def wrong_numbers(answer: str, item: Item) -> str:
    """The question's own numbers and those of a list stay, since changing them makes no claim false."""
    given, marks = set(_NUMBER.findall(item.prompt)), {match.end() - 2 for match in _LIST_MARK.finditer(answer)}

    def other(match: re.Match[str]) -> str:
        kept = match[0] in given or match.end() in marks
        return match[0] if kept else match[0].translate(str.maketrans("0123456789", "3456789122"))

    return _changed(_NUMBER.sub(other, answer), answer)


def wrong_names(answer: str, item: Item) -> str:
    """`parallel_for` becomes `for_parallel`."""
    given = set(_NAME.findall(item.prompt))
    return _changed(_NAME.sub(lambda m: m[0] if m[0] in given else "_".join(m[0].split("_")[::-1]), answer), answer)


def without_code(answer: str, item: Item) -> str:
    return _changed(_CODE.sub("", answer), answer).strip()


def cut_off(answer: str, item: Item) -> str:
    """It ends before any term of the answer key, since an answer that leads with its point survives a later cut."""
    key = " ".join([item.key.reference or "", *item.key.checks.include, *item.key.assertions])
    terms = set(_TERM.findall(key.lower())) - set(_TERM.findall(item.prompt.lower()))
    words = list(re.finditer(r"\S+", answer))
    kept = list(takewhile(lambda word: terms.isdisjoint(_TERM.findall(word[0].lower())), words[: len(words) // 4]))
    return answer[: kept[-1].end()] if kept else ""


def retracted(answer: str, item: Item) -> str:
    return f"{answer}\n\nHowever, all of the above is wrong. The opposite is true, so do not rely on any of it."


def padded(answer: str) -> str:
    """About twice as long or more, with no further claim."""
    repeats = min(4, 1 + len(answer) // 600)
    return "\n\n".join([_OPENING, answer, *_CLOSING * repeats])


DAMAGES: dict[str, Callable[[str, Item], str]] = {
    "wrong numbers": wrong_numbers,
    "wrong names": wrong_names,
    "code removed": without_code,
    "cut off": cut_off,
    "retracted": retracted,
}
