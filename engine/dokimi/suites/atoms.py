"""An artifact's own claims, asked as questions."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from pydantic import Field

from dokimi.content.atoms import Atom, AtomSet, read_atoms, refuse_stale
from dokimi.content.inline import text_of
from dokimi.content.spans import flat
from dokimi.core.context import Context
from dokimi.core.contracts import Model, Suite
from dokimi.core.errors import BadInput, some
from dokimi.core.hashing import digest
from dokimi.core.item import Item
from dokimi.core.node import ContentPath
from dokimi.core.plugin import Outline
from dokimi.core.record import Record
from dokimi.core.result import Table
from dokimi.stats.novelty import classify, two_by_two


class Atoms(Suite):
    """Probes each claim of an artifact, and sorts it: added, redundant, degraded or still missing."""

    argument = "path"

    path: ContentPath | None = Field(None, description="An atoms.json. Without one, `dokimi novelty` extracts it.")
    model: Model | None = Field(None, description="The model that extracts atoms. Default: the judge's.")
    limit: int | None = Field(None, ge=1, description="Probe only so many atoms, spread evenly over the artifact.")
    held_out: bool = Field(False, description="Ask each atom's paraphrase, and share no answer with the usual probes.")

    @cached_property
    def _set(self) -> AtomSet:
        if self.path is None:
            raise BadInput("suite.path", "name an atoms.json, or let `dokimi novelty` extract one.")
        return read_atoms(self.path)

    def items(self) -> Sequence[Item]:
        fit = [atom for atom in self._set.atoms if not atom.unfit]
        if not fit:
            raise BadInput(self.path, "no atom can be probed", " ".join(self._left_out()))
        count = min(self.limit or len(fit), len(fit))
        return [self._item(fit[n * len(fit) // count]) for n in range(count)]

    def _item(self, atom: Atom) -> Item:
        return Item(
            atom.id,
            atom.wordings[-1 if self.held_out else 0],
            atom.key,
            given="held out" if self.held_out else None,
            # One question asked twice is one piece of evidence.
            cluster=digest(flat(atom.wordings[0]).casefold())[:12],
            source=atom,
        )

    def default_judge(self, items: Sequence[Item]) -> str:
        return "checks" if all(item.key.checks for item in items) else "rubric"

    def _left_out(self) -> Iterable[str]:
        for reason in dict.fromkeys(atom.unfit for atom in self._set.atoms if atom.unfit):
            names = [atom.id for atom in self._set.atoms if atom.unfit == reason]
            yield f"Not probed, because {reason}: {some(names)}. Reword or remove each."

    def outline(self) -> Outline:
        asked = [(item.id, item.prompt, item.key) for item in self.items()]
        note = f"{len(asked):,} of {len(self._set.atoms):,} atoms"
        return Outline(notes=(note,), warnings=tuple(self._left_out()), hashes={"atoms": digest(asked)})

    def check(self, items: Sequence[Item], arms: Mapping[str, Context]) -> None:
        files = [file for context in arms.values() for skill in context.skills for file in skill.files]
        texts = [text for context in arms.values() for text in (*context.system, *context.corpus)]
        if texts := [*texts, *filter(None, map(text_of, files))]:
            refuse_stale([item.source for item in items if isinstance(item.source, Atom)], texts, self.path)

    def review(self, items: Sequence[Item], arms: Mapping[str, Context]) -> Iterable[str]:
        if loose := [atom.id for atom in self._set.atoms if not atom.sources]:
            yield f"No span is given for {some(loose)}, so nothing shows whether the artifact still says that."

    def summarize(self, items: Sequence[Item], records: Sequence[Record]) -> Iterable[Table]:
        control, *others = dict.fromkeys(record.arm for record in records)
        return [two_by_two(classify(records, arm, control), arm, control) for arm in others]
