"""The passages that questions are written from. Questions drawn from an artifact flatter it, so it is left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dokimi.arms.lookup.source import Sourced
from dokimi.content.git import Revision, on_disk
from dokimi.content.manual import read_manual
from dokimi.content.passages import passages
from dokimi.content.skill import read_header
from dokimi.core.contracts import Arm
from dokimi.core.errors import BadInput
from dokimi.core.files import artifact_paths
from dokimi.core.plugin import leaves

SHORTEST_PASSAGE = 40
FIX = "Name the product's own documentation, or set suite.read_artifact=true."


@dataclass(frozen=True, slots=True)
class Passage:
    source: str
    """The file, and the headings above the text."""
    text: str


@dataclass(frozen=True)
class Material:
    passages: Sequence[Passage]
    left_out: Sequence[str]
    tested: Sequence[str]
    """What is read although it is under test."""
    names: Sequence[str]
    """The skills that no question may name."""


def read_material(
    docs: Path, include: Sequence[str], arms: Sequence[Arm], withheld: Sequence[Path], read_artifact: bool
) -> Material:
    """Any skill in the docs counts as an artifact, since a later arm may hold it."""
    skills = list(_skills(docs))
    artifacts, tested = set(skills), set(skills)
    for part in (part for arm in arms for part in arm.parts()):
        for source in (value for value in leaves(part) if isinstance(value, Path | Revision)):
            path = source if isinstance(source, Path) else Path(source.origin)
            tested.add(path)
            if not isinstance(part, Sourced):
                skills += _skills(on_disk(source)[0])
                artifacts.update(_skills(path))
            # Docs that an arm searches as a whole are still the only ground there is. A run warns of that.
            if not docs.is_relative_to(path) or (path.is_file() and not isinstance(part, Sourced)):
                artifacts.add(path)
    barred = [] if read_artifact else sorted(artifacts)
    if any(docs.is_relative_to(path) for path in barred):
        raise BadInput("suite.docs", docs, f"this is the artifact under test, which its own questions flatter. {FIX}")
    inside = [path for path in barred if path.is_relative_to(docs)]
    try:
        manual = read_manual(docs, [*withheld, *inside], include)
    except BadInput as error:
        raise BadInput("suite.docs" + " (without the artifact under test)" * bool(inside), error) from error
    cut = (text.removeprefix("Source: ").partition("\n\n") for page in manual.documents for text in passages(page))
    found = {text: Passage(source, text) for source, _, text in cut if len(text) >= SHORTEST_PASSAGE}
    if not found:
        raise BadInput("suite.docs", docs, "no section here is long enough to ask about. Name fuller documentation.")
    left_out = [path.relative_to(docs).as_posix() for path in inside]
    read = sorted(p.name for p in tested - set(barred) if p.is_relative_to(docs) or docs.is_relative_to(p))
    return Material(list(found.values()), left_out, read, sorted({_name(skill) for skill in skills}))


def _skills(root: Path) -> Iterator[Path]:
    return (path.parent for path in artifact_paths(root) if path.name.lower() == "skill.md")


def _name(skill: Path) -> str:
    try:
        return read_header(skill).name
    except BadInput:
        return skill.name
