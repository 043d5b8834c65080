"""Warnings for prompts and artifacts that give each other away, which any suite's review can use."""

import re
from collections.abc import Iterator, Mapping, Sequence

from dokimi.content.inline import text_of
from dokimi.core.context import Context
from dokimi.core.errors import some
from dokimi.core.item import Item

SHORTEST_ANSWER = 4
SHORTEST_WORD = 12
"""An answer of one plain word, such as `true` or `static`, is in many texts by chance."""


def naming_skills(items: Sequence[Item], arms: Mapping[str, Context]) -> Iterator[str]:
    """A name of one word may be the topic's too, so it counts only where it is called as a skill."""
    for name in sorted({skill.name for context in arms.values() for skill in context.skills}):
        word = re.escape(name)
        forms = [rf"[$/]{word}(?![\w/-])", rf"""{word}[`"'*]* skill\b""", rf"""skill:? [`"'*]*{word}(?![\w-])"""]
        forms += [rf"(?<!-){word}(?![\w-])"] * ("-" in name)
        call = re.compile(rf"(?<!\w)(?:{'|'.join(forms)})", re.IGNORECASE)
        if naming := [item.id for item in items if call.search(item.prompt)]:
            yield f'The skill "{name}" is named in {some(naming)}, which an arm without it cannot follow. Reword.'


def holding_answer(answers: Mapping[str, Sequence[str]], arms: Mapping[str, Context]) -> Iterator[str]:
    """`answers` has the reference answers of each item."""
    telling = {name: [text for text in map(_plain, texts) if _telling(text)] for name, texts in answers.items()}
    for arm, context in arms.items():
        files = [*context.files, *(file for skill in context.skills for file in skill.files)]
        artifact = _plain(
            "\0".join([*context.system, *context.passages, *context.corpus, *(text_of(file) or "" for file in files)])
        )
        if held := [name for name, texts in telling.items() if any(_holds(artifact, text) for text in texts)]:
            yield (
                f"The reference answers of {len(held):,} of {len(answers):,} questions ({some(held)}) appear verbatim "
                f'in the arm "{arm}", so a gain may show only that it can be copied from. Add questions that apply it.'
            )


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("`", "").replace("*", "").split()).rstrip(".")


def _telling(answer: str) -> bool:
    return len(answer) >= (SHORTEST_WORD if answer.isalpha() else SHORTEST_ANSWER)


def _holds(artifact: str, answer: str) -> bool:
    """As whole words: 7431 is not in 174310."""
    at = artifact.find(answer)
    while at >= 0 and (artifact[at - 1 : at].isalnum() or artifact[at + len(answer) : at + len(answer) + 1].isalnum()):
        at = artifact.find(answer, at + 1)
    return at >= 0
