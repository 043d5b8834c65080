"""What makes a trigger set flatter a catalog, found with no model."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from dokimi.content.triggers import Query
from dokimi.core.context import Skill
from dokimi.core.errors import BadInput, some, unknown

RULES = {
    "names_skill": "The query names a skill, so the description is not tested",
    "echoes": "The query repeats a phrase of its skill's description, which users have not read",
    "keywords": "The query has three or more words that only its skill's description has",
    "exam": "The query reads like an exam question, and not like a request",
    "repeated": "The query is a repeat, and its copies count as one",
}
PHRASE, KEYWORDS = 4, 3
_EXAM = re.compile(
    r"\W*(?:define|which of the following|true or false|compare and contrast|(?:list|name) (?:the|all|two|three)|"
    r"(?:explain|describe|what is|what are) the (?:main |key )?(?:differences?|concept|purpose|role|definition))\b",
    re.IGNORECASE,
)
_COMMON = frozenset(
    re.findall(
        r"\w+",
        "about also and any are ask asks but can does for from has have help how including into its need needs not one "
        "only other our should skill such than that the their them then these they this use used user users uses using "
        "want wants was what when where whether which why will with without would you your",
    )
)


@dataclass(frozen=True, slots=True)
class Flag:
    query: str
    rule: str
    evidence: str


def _same_text(queries: Sequence[Query]) -> list[list[Query]]:
    groups: defaultdict[str, list[Query]] = defaultdict(list)
    for query in queries:
        groups[" ".join(query.question.prompt.casefold().split())].append(query)
    return [group for group in groups.values() if len(group) > 1]


def first_asked(queries: Sequence[Query]) -> dict[str, str]:
    """For each query whose text is there more than once, the id of the first with that text."""
    return {query.question.id: group[0].question.id for group in _same_text(queries) for query in group}


def check_labels(queries: Sequence[Query], skills: Sequence[Skill], option: str = "Set suite.skill to") -> None:
    """Raise `BadInput` for a label that this catalog could never meet, or that leaves open which skill it means."""
    names = {skill.name for skill in skills}
    for query in queries:
        place, label = f'query "{query.question.id}"', query.label
        for name in label.skills:
            if name not in names:
                hint = unknown("skill", name, names).partition(" Choices:")[0]
                raise BadInput(place, f"the catalog has {hint} Fix the name or add the skill. It has {_some(names)}.")
        if not label.skills and not label.alone and len(names) > 1:
            fix = f"{option} one of {_some(names)}, or keep the set in that skill's evals/."
            raise BadInput(place, f"`should_trigger` does not say which of {len(names):,} skills it means. {fix}")


def _some(names: Collection[str]) -> str:
    return some(sorted(names), 10)


def lint(queries: Sequence[Query], skills: Sequence[Skill]) -> list[Flag]:
    described = {skill.name: _words(skill.description) for skill in skills}
    owners = Counter(word for words in described.values() for word in set(words))
    folded = {skill.name.casefold() for skill in skills}
    first = first_asked(queries)

    def flags(query: Query) -> Iterator[tuple[str, str]]:
        text, words = query.question.prompt, _words(query.question.prompt)
        if named := _named(text, folded):
            yield "names_skill", named
        for name in (query.label.skills or described) if query.label.wanted else ():
            theirs = described.get(name, [])
            if phrase := next(filter(set(_phrases(theirs)).__contains__, _phrases(words)), None):
                yield "echoes", " ".join(phrase)
            own = sorted(word for word in set(words) & set(theirs) if owners[word] == 1 and _telling(word))
            if len(own) >= KEYWORDS and len(described) > 1:
                yield "keywords", some(own)
        if exam := _EXAM.match(text):
            yield "exam", exam[0].strip()
        if first.get(query.question.id, query.question.id) != query.question.id:
            yield "repeated", f"as {first[query.question.id]}"

    return [Flag(query.question.id, *flag) for query in queries for flag in flags(query)]


def summary(queries: Sequence[Query], flags: Sequence[Flag], rules: Collection[str] = ()) -> Iterator[str]:
    """A line for each of `rules` that was broken, and for each figure that the set as a whole cannot give."""
    for rule in rules:
        if flagged := dict.fromkeys(flag.query for flag in flags if flag.rule == rule):
            yield f"{RULES[rule]}: {some(flagged)}."
    for group in _same_text(queries):
        if len({query.label for query in group}) > 1:
            yield f"Queries {some(query.question.id for query in group)} have one text and different labels. Keep one."
    if all(query.label.wanted for query in queries):
        yield "Every query should load a skill, so a skill that always loads would look perfect. Add near misses."
    if not any(query.label.wanted for query in queries):
        yield "No query should load a skill, so a skill that never loads would look perfect. Add some that should."


def _named(text: str, names: Collection[str]) -> str | None:
    """A plain word, such as `pdf`, is a skill's name only when it is called as one."""
    for match in re.finditer(r"(?<![\w/.-])([$/]?)(\w[\w-]*)(?=(`? skill\b)?)", text.casefold()):
        if match[2] in names and (match[1] or match[3] or "-" in match[2]):
            return match[0]
    return None


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _telling(word: str) -> bool:
    return len(word) > 2 and word not in _COMMON


def _phrases(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    runs = (tuple(words[start : start + PHRASE]) for start in range(len(words) - PHRASE + 1))
    return (run for run in runs if sum(map(_telling, run)) > 1)
