"""Which products have questions and tasks, and whether the registries' claims hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dokimi.content.products import Listing, golden_sets
from dokimi.content.questions import read_questions
from dokimi.content.scan import Entry
from dokimi.core.context import Product
from dokimi.core.errors import BadInput


@dataclass(frozen=True, slots=True)
class Row:
    product: str
    questions: int | None
    """Question sets that load. None where no folder was named for them, and likewise for tasks."""
    tasks: int | None
    claim: str

    @property
    def status(self) -> str:
        if self.questions and self.tasks:
            return "covered"
        if self.questions is None or self.tasks is None:
            return "unknown"
        return "questions-only" if self.questions else "tasks-only" if self.tasks else "none"


@dataclass(frozen=True, slots=True)
class Coverage:
    rows: Sequence[Row]
    unmatched: Sequence[str]
    """Sets and tasks that count for no product."""
    problems: Sequence[str]


def cover(
    listings: Mapping[str, Listing],
    others: Mapping[str, Listing],
    sets: Sequence[Entry] | None,
    tasks: Sequence[Entry] | None,
    intents: Mapping[str, Sequence[str]] | None,
) -> Coverage:
    """`sets` holds the skills too, since a skill's own evals count for its product.

    Of `others`, which a run would also accept as products, only those with content get a row.
    """
    entries = [*(sets or ()), *(tasks or ())]
    problems = [entry.detail for entry in entries if entry.status == "error" and entry.kind != "skill"]
    skills = {entry.name: entry for entry in entries if entry.kind == "skill" and entry.status == "ok"}
    folders = {skill.path: name for name, skill in skills.items()}
    content = [entry for entry in entries if entry.kind in ("questions", "task") and entry.status == "ok"]

    def counts(entry: Entry, product: Product) -> bool:
        skill = entry.skill or folders.get(entry.path.parent.parent, "")
        tags = {*entry.tags, *golden_sets([entry.path]), skill, *(skills[skill].tags if skill in skills else ())}
        names = {name.lower() for name in (product.key, *product.tag_aliases)}
        return bool(names & {tag.lower() for tag in tags}) or f"-{product.key}-" in f"-{skill.lower()}-"

    rows, matched = [], set[Path]()
    for key, listing in sorted({**others, **listings}.items()):
        own = [entry for entry in content if counts(entry, listing.product)]
        if not own and key not in listings:
            continue
        files = {entry.path for entry in own if entry.kind == "questions"}
        for path in listing.questions:
            try:
                files.add(read_questions(path).path.resolve())
            except BadInput as error:
                problems.append(f"{key}: {error}")
        matched |= {*files, *(entry.path for entry in own)}
        done = None if tasks is None else sum(entry.kind == "task" for entry in own)
        rows.append(Row(key, len(files) or (None if sets is None else 0), done, listing.claim))
    problems += (problem for row in rows for problem in _unmet(row))
    if intents is not None:
        problems += _inconsistent(listings, intents)
    return Coverage(rows, [entry.name for entry in content if entry.path not in matched], problems)


def _unmet(row: Row) -> Iterator[str]:
    claim = f"{row.product} is listed as {row.claim}, but"
    if row.claim in ("covered", "questions-only") and row.questions == 0:
        yield f"{claim} has no question set. Add {row.product}_golden.json, or change its coverage_status."
    if row.claim == "covered" and row.tasks == 0:
        yield f"{claim} has no task. Tag one with {row.product}, or change its coverage_status."


def _inconsistent(listings: Mapping[str, Listing], intents: Mapping[str, Sequence[str]]) -> Iterator[str]:
    for domain, keys in intents.items():
        for key in keys:
            if key not in listings:
                yield f'The domain {domain} names "{key}", which is not a product. Add it, or fix the name.'
    for key in sorted(listings.keys() - {key for keys in intents.values() for key in keys}):
        yield f"{key} is in no domain of the intents. Add it to one."
