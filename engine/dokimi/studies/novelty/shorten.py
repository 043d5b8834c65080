"""Shorter versions, made by deleting spans, and scored on what is really left in their text."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from dokimi.arms.lookup.index import Index
from dokimi.content.atoms import Atom, AtomSet
from dokimi.content.manual import Document
from dokimi.content.spans import FRAMES, Span, flat
from dokimi.core.chat import count_tokens
from dokimi.stats.novelty import UNMEASURED
from dokimi.studies.novelty.artifact import Artifact

WORTH = {"added": 1.0, UNMEASURED: 1.0, "still_missing": 0.6, "redundant": 0.1, "degraded": 0.0}
NEEDLESS = ("redundant", "degraded")
LEAN = "lean"


@dataclass(frozen=True)
class Evidence:
    """What is known of each span."""

    artifact: Artifact
    found: AtomSet
    classes: Mapping[str, str]
    """By atom, for those that were to be probed."""

    @cached_property
    def atoms(self) -> list[Atom]:
        return [atom for atom in self.found.atoms if atom.id in self.classes]

    @cached_property
    def by_span(self) -> dict[str, list[Atom]]:
        atoms = defaultdict(list)
        for atom in self.found.atoms:
            for name in dict.fromkeys(span.id for text in atom.sources for span in self.artifact.finder.find(text)):
                atoms[name].append(atom)
        return dict(atoms)

    @cached_property
    def filler(self) -> set[str]:
        texts = set(map(flat, self.found.filler))
        return {span.id for span in self.artifact.spans if flat(span.text) in texts and span.id not in self.by_span}

    @cached_property
    def frames(self) -> set[str]:
        """Headings and table headers with something under them. They go when all of that has gone."""
        parents = {span.parent for span in self.artifact.spans}
        return {span.id for span in self.artifact.spans if span.id in parents and span.kind in FRAMES}

    def classes_of(self, span: Span) -> list[str]:
        return [self.classes[atom.id] for atom in self.by_span.get(span.id, ()) if atom.id in self.classes]

    def may_cut(self, span: Span) -> bool:
        """The check cannot see the loss of text that no atom tests, so such text stays unless it is filler."""
        atoms = self.by_span.get(span.id)
        tested = all(atom.id in self.classes for atom in atoms) if atoms else span.id in self.filler
        return not span.protection and (tested or (not atoms and span.id in self.frames))


@dataclass(frozen=True)
class Version:
    name: str
    budget: float | None
    artifact: Artifact
    cut: Collection[str]
    size: int
    axes: dict[str, float | None]
    """In percent. None where the original has nothing of the kind."""
    lost: int
    """Atoms that are cut although no probe showed them to be needless."""


def propose(evidence: Evidence, budgets: Sequence[float], rivals: Sequence[str]) -> list[Version]:
    """The original, a version at each budget, and the lean one, which cuts only what is needless."""
    steps, size = list(_steps(evidence)), _size(evidence.artifact)
    cuts: dict[str, tuple[float | None, list[str]]] = {"original": (None, [])}
    for budget in sorted(set(budgets), reverse=True):
        cut, left = [], float(size)
        for spans, _ in steps:
            if left <= budget * size:
                break
            cut += [span.id for span in spans]
            left -= sum(span.end - span.start for span in spans) / 4
        cuts[f"{100 * budget:g}"] = budget, cut
    if lean := [span.id for spans, needless in steps if needless for span in spans]:
        cuts[LEAN] = None, lean
    harmless = evidence.artifact.harmless
    return [_score(evidence, name, budget, harmless(cut), rivals) for name, (budget, cut) in cuts.items()]


def choose(versions: Sequence[Version]) -> Version | None:
    """The smallest that loses only needless atoms, or else the one that loses fewest."""
    return min((version for version in versions if version.cut), key=lambda v: (v.lost, v.size), default=None)


def _steps(evidence: Evidence) -> Iterator[tuple[list[Span], bool]]:
    """Cuts in order, the needless first and then by worth per token. A span goes only after all that depend on it."""
    spans = evidence.artifact.by_id
    children = Counter(span.parent for span in spans.values())

    def rank(span: Span) -> tuple[bool, float]:
        classes = evidence.classes_of(span)
        return any(name not in NEEDLESS for name in classes), sum(WORTH[name] for name in classes) / len(span.text)

    due = set()
    for span in sorted(filter(evidence.may_cut, spans.values()), key=rank):
        due.add(span.id)
        going, step = spans.get(span.id), []
        while going and going.id in due and not children[going.id]:
            step.append(going)
            children[going.parent] -= 1
            going = spans.get(going.parent or "")
        yield step, not rank(span)[0]


def _size(artifact: Artifact) -> int:
    return count_tokens("".join(artifact.texts.values()))


def _score(evidence: Evidence, name: str, budget: float | None, cut: set[str], rivals: Sequence[str]) -> Version:
    original, version = evidence.artifact, evidence.artifact.cut(cut)
    atoms = [atom for atom in evidence.atoms if atom.sources]
    kept = {atom.id for atom in atoms if all(map(version.finder.find, atom.sources))}
    worth = {atom.id: WORTH[evidence.classes[atom.id]] for atom in atoms}
    protected = [span for span in original.spans if span.protection and span.text]
    shares = {
        "tokens": (_size(version), _size(original)),
        "knowledge": (len(kept), len(atoms)),
        "value": (sum(points for atom, points in worth.items() if atom in kept), sum(worth.values())),
        "protection": (sum(bool(version.finder.find(span.text)) for span in protected), len(protected)),
        "routing": (_routed(version, atoms, rivals), len(atoms)),
    }
    axes = {axis: round(100 * part / whole, 6) if whole else None for axis, (part, whole) in shares.items()}
    lost = sum(atom.id not in kept and evidence.classes[atom.id] not in NEEDLESS for atom in atoms)
    return Version(name, budget, version, cut, _size(version), axes, lost)


def _routed(version: Artifact, atoms: Sequence[Atom], rivals: Sequence[str]) -> int:
    """The questions that a keyword search over this version and its rivals leads to the text that answers them."""
    texts = [*(span.text for span in version.spans if span.kind != "heading"), *rivals]
    index = Index(Document("", f"`{flat(text)}`") for text in texts or ["-"])

    def routed(atom: Atom) -> bool:
        best = flat(" ".join(index.search(atom.wordings[0], 1)))
        own = [span.text for source in atom.sources for span in version.finder.find(source)]
        return any(flat(text)[:200] in best for text in own)

    return sum(map(routed, atoms))
