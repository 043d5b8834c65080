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
FLATTERS = "That favours it: a gain shows that it can be looked up, not that it covers what users ask."


def calling(name: str) -> re.Pattern[str]:
    """A name of one word may be the topic's too, so it counts only where it is called as a skill."""
    word = re.escape(name)
    forms = [rf"[$/]{word}(?![\w/-])", rf"""{word}[`"'*]* skill\b""", rf"""skill:? [`"'*]*{word}(?![\w-])"""]
    forms += [rf"(?<!-){word}(?![\w-])"] * ("-" in name)
    return re.compile(rf"(?<!\w)(?:{'|'.join(forms)})", re.IGNORECASE)


def naming_skills(items: Sequence[Item], arms: Mapping[str, Context]) -> Iterator[str]:
    for name in sorted({skill.name for context in arms.values() for skill in context.skills}):
        call = calling(name)
        if naming := [item.id for item in items if call.search(item.prompt)]:
            yield f'The skill "{name}" is named in {some(naming)}, which an arm without it cannot follow. Reword.'


def holding_answer(answers: Mapping[str, Sequence[str]], arms: Mapping[str, Context]) -> Iterator[str]:
    """`answers` has the reference answers of each item."""
    telling = {name: [text for text in map(_plain, texts) if _telling(text)] for name, texts in answers.items()}
    for arm, context in arms.items():
        artifact = _delivered(context)
        if held := [name for name, texts in telling.items() if any(_holds(artifact, text) for text in texts)]:
            yield (
                f"The reference answers of {len(held):,} of {len(answers):,} questions ({some(held)}) appear verbatim "
                f'in the arm "{arm}", so a gain may show only that it can be copied from. Add questions that apply it.'
            )


def written_from(quotes: Sequence[str], arms: Mapping[str, Context]) -> Iterator[str]:
    """`quotes` has the source text of each question that a model wrote."""
    yield (
        f"{len(quotes):,} questions and their reference answers are model-generated. "
        "They may not be what users ask, and a reference may be wrong: read a sample."
    )
    for arm, context in arms.items():
        artifact = _delivered(context)
        if held := sum(_holds(artifact, text) for text in map(_plain, quotes) if text):
            yield f'{held:,} of the generated questions were written from text that the arm "{arm}" holds. {FLATTERS}'


def holds(text: str, part: str) -> bool:
    """Letter case, white space and Markdown's emphasis aside."""
    return bool(plain := _plain(part)) and _holds(_plain(text), plain)


def _delivered(context: Context) -> str:
    files = [*context.files, *(file for skill in context.skills for file in skill.files)]
    texts = [*context.system, *context.passages, *context.corpus, *(text_of(file) or "" for file in files)]
    return _plain("\0".join(texts))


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
