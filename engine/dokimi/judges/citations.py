"""The places that an answer cites, held against the references and the tree."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dokimi.content.explore import Reference
from dokimi.content.tree import Tree
from dokimi.core.cell import Cell
from dokimi.core.context import Context
from dokimi.core.contracts import Judge
from dokimi.core.errors import BadInput, some
from dokimi.core.hashing import digest
from dokimi.core.item import Item
from dokimi.core.record import Attempt, Grade

WORKDIR = "/dokimi-tree"
"""Where a workspace holds the tree. A citation may start with it."""

_SPAN = r"L?(\d{1,9})(?:[ ]?[-–][ ]?L?(\d{1,9}))?"
_LINES = rf"(?:[`*]{{0,2}}(?::[ ]?|#|,? \(?lines? )(?P<lines>{_SPAN}(?:, ?{_SPAN})*))?"
_PLACE = re.compile(rf"(?P<path>[\w./\\@+~-]+){_LINES}")
_AFTER = re.compile(_LINES)
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")
Span = tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class Search:
    """The `Item.source` of an exploration task."""

    tree: Tree
    references: tuple[Reference, ...]

    @property
    def solution_key(self) -> str:
        return digest(self.references)

    async def solve(self, context: Context, cell: Cell) -> Attempt:
        return Attempt("\n".join(["<final_answer>", *map(str, self.references), "</final_answer>"]))


class Citations(Judge):
    """The mean of file F1 and line F1. A file or a line that the tree does not hold is never a hit."""

    text_only = True

    def check(self, items: Sequence[Item]) -> None:
        if not all(isinstance(item.source, Search) for item in items):
            raise BadInput("judge", "citations grades exploration tasks. Use suite=explore, or another judge.")

    async def grade(self, attempt: Attempt, cell: Cell) -> Grade:
        assert isinstance(cell.item.source, Search)
        tree, references = cell.item.source.tree, cell.item.source.references
        cited = list(dict.fromkeys(read_citations(attempt.text, tree)))
        named, wanted = {place.path for place in cited}, {place.path for place in references}
        hits = named & wanted & tree.texts.keys()
        metrics = {"file_f1": 200 * len(hits) / (len(named) + len(wanted))}
        if ranged := {place.path for place in references if place.lines}:
            metrics["line_f1"] = _line_f1(cited, references, ranged, tree)
        score = sum(metrics.values()) / len(metrics)
        invalid = [str(place) for place in cited if not tree.holds(place)]
        if cited:
            metrics["validity"] = 100 - 100 * len(invalid) / len(cited)
        faults = {"Not in the tree": invalid, "Missed": wanted - hits, "Beside the point": named - wanted}
        reason = " ".join(f"{fault}: {some(sorted(places))}." for fault, places in faults.items() if places)
        return Grade(score, metrics, None if cited else "no citation", reason)


def read_citations(answer: str, tree: Tree) -> Iterator[Reference]:
    """Those of the last <final_answer> block, or else of the whole answer.

    A word is a citation if it names a file of the tree, or looks like a path that has lines or opens a line of the
    block. So "e.g." and "and/or" cost nothing, and an invented file does.
    """
    _, opened, block = answer.rpartition("<final_answer>")
    for raw in block.partition("</final_answer>")[0].splitlines():
        line = _BULLET.sub("", raw.strip()).lstrip("`*")
        whole = re.split(r"[`*:#]", line, maxsplit=1)[0]
        if opened and (lines := _AFTER.fullmatch(line[len(whole) :].rstrip("`*"))) and _path(whole) in tree.texts:
            yield from _places(_path(whole), lines["lines"])
            continue
        found = list(_PLACE.finditer(line))
        for match in found:
            path = _path(match["path"].rstrip("."))
            like_one = re.search(r"\w\w\.[A-Za-z]\w*$|/.*\.[A-Za-z]\w*$|^\w\.(?![ge]$)[a-z]+$", path[-300:])
            leads = opened and match is found[0]
            if (like_one and (leads or match["lines"])) or (
                path in tree.texts and (like_one or leads or match["lines"] or "/" in path)
            ):
                # A link's text often repeats the path that its target gives with lines.
                if not line.startswith("](", match.end()):
                    yield from _places(path, match["lines"])
                if match["lines"] and line.startswith(":", match.end()):
                    break  # As in grep's output, the rest is the line's own text.


def _path(text: str) -> str:
    return posixpath.normpath(text.strip().replace("\\", "/").rpartition(f"{WORKDIR}/")[2]).lstrip("/")


def _places(path: str, lines: str | None) -> list[Reference]:
    spans = [(max(1, int(a)), max(1, int(b or a))) for a, b in re.findall(_SPAN, lines or "")]
    return [Reference(path, (min(span), max(span))) for span in spans] or [Reference(path)]


def _line_f1(cited: Sequence[Reference], references: Sequence[Reference], paths: Iterable[str], tree: Tree) -> float:
    hits = total = 0
    for path in paths:
        length = tree.length(path)
        ours, theirs = ([p.lines or (1, length) for p in places if p.path == path] for places in (cited, references))
        real = [(first, min(last, length)) for first, last in ours]
        hits += _size(real) + _size(theirs) - _size(real + theirs)
        total += _size(ours) + _size(theirs)
    return 200 * hits / total


def _size(spans: Iterable[Span]) -> int:
    """The lines that any of the spans covers."""
    size = reached = 0
    for first, last in sorted(spans):
        size += max(0, last - max(first - 1, reached))
        reached = max(reached, last)
    return size
