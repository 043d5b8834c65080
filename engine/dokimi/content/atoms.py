"""atoms.json: an artifact's checkable claims, each with a question and the text that it came from."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import orjson

from dokimi.content.documents import read_json
from dokimi.content.fields import fields, listed, text, texts
from dokimi.content.patterns import found_in
from dokimi.content.question import read_question
from dokimi.content.spans import Span, flat, holds
from dokimi.core.chat import Json
from dokimi.core.errors import BadInput, some, unknown
from dokimi.core.hashing import digest
from dokimi.core.item import AnswerKey

FORMAT = "atoms.v1"
FAITHFULNESS = ("unchecked", "supported", "distorted", "unsupported")


@dataclass(frozen=True, slots=True)
class Atom:
    id: str
    statement: str
    wordings: tuple[str, ...]
    """Its questions, less those that give the answer away."""
    key: AnswerKey
    sources: tuple[str, ...]
    """The text of its spans. Offsets and ids would not survive an edit elsewhere in the file."""
    topic: str
    unfit: str | None
    """Why it is not probed."""


@dataclass(frozen=True)
class AtomSet:
    atoms: Sequence[Atom]
    filler: Sequence[str]
    """The text of the spans in which the extractor found neither a claim nor an instruction."""


def read_atoms(path: Path) -> AtomSet:
    data = read_json(path)
    top = fields({"atoms": data} if isinstance(data, list) else data, path)
    if top.get("format", FORMAT) != FORMAT:
        raise BadInput(path, f'the format is "{top["format"]}", and this version reads {FORMAT}. Upgrade Dokimi.')
    rows = [fields(row, path, f"span {n}") for n, row in enumerate(listed(top, "spans", path), 1)]
    spans = {text(row, "id", path, f"span {n}", needed=True): row for n, row in enumerate(rows, 1)}
    atoms: dict[str, Atom] = {}
    for number, row in enumerate(listed(top, "atoms", path), 1):
        atom = _atom(fields(row, path, f"atom {number}"), spans, path, f"atom {number}")
        if atoms.setdefault(atom.id, atom) != atom:
            raise BadInput(path, f"atom {number}", f'the id "{atom.id}" is used twice. Give each atom its own id.')
    if not atoms:
        raise BadInput(path, "there are no `atoms` here. Write some with `dokimi novelty atoms`.")
    filler = texts(fields(top.get("extraction", {}), path, "extraction"), "filler_span_ids", path)
    return AtomSet(list(atoms.values()), [text(spans[name], "text", path, name) for name in filler if name in spans])


def _atom(row: Json, spans: Mapping[str, Json], path: Path, place: str) -> Atom:
    statement, answer = text(row, "statement", path, place, needed=True), text(row, "answer", path, place)
    name = text(row, "id", path, place) or atom_id(statement)
    record = {"question": statement, "answer": answer or statement, "checks": row.get("checks")}
    key = read_question(record, name, path, place).key
    own = texts(row, "span_ids", path, place)
    if lost := [span for span in own if span not in spans]:
        raise BadInput(path, place, f"`spans` has no {some(lost)}. Add each with its `id` and `text`.")
    faithfulness = text(row, "faithfulness", path, place).lower() or "unchecked"
    if faithfulness not in FAITHFULNESS:
        raise BadInput(path, place, unknown("faithfulness", faithfulness, FAITHFULNESS))
    asked = (*texts(row, "question", path, place), *texts(row, "paraphrase", path, place))
    wordings = tuple(question for question in asked if not _leaks(question, key))
    unfit = None if wordings else "its question gives the answer away" if asked else "it has no question"
    if faithfulness in FAITHFULNESS[2:]:
        unfit = "the artifact does not say that"
    sources = tuple(text(spans[span], "text", path, span, needed=True) for span in own)
    headings = texts(spans[own[0]], "heading_path", path, own[0]) if own else ()
    return Atom(name, statement, wordings, key, sources, headings[-1] if headings else "", unfit)


def _leaks(question: str, key: AnswerKey) -> bool:
    """Whether repeating the question would pass for the answer."""

    def plain(words: str) -> str:
        return flat(re.sub(r"[`*]", "", words).casefold()).rstrip(".").removesuffix("()")

    asked, answer = plain(question), plain(key.reference or "")
    met = [plain(term) in asked for term in key.checks.include]
    met += [found_in(question, pattern) for pattern in key.checks.regex]
    return holds(asked, answer) >= 0 or (bool(met) and all(met))


def atom_id(statement: str) -> str:
    return f"a{digest(statement.encode())[:10]}"


def refuse_stale(atoms: Iterable[Atom], artifact: Iterable[str], path: object) -> None:
    """An atom whose text has changed has an outdated answer, and would count the corrected artifact as wrong."""
    now = flat("\n".join(artifact))
    if stale := [atom.id for atom in atoms if any(holds(now, flat(source)) < 0 for source in atom.sources)]:
        fix = "Extract them again with `dokimi novelty atoms`, or remove them."
        raise BadInput(path, f"stale atoms: the text behind {some(stale)} is no longer in the artifact. {fix}")


def dump_atoms(atoms: Iterable[Json], spans: Iterable[Span], filler: Iterable[str] = (), **about: Any) -> bytes:
    rows = [{name: value for name, value in asdict(span).items() if name != "parent"} for span in spans]
    data = {"format": FORMAT, **about, "extraction": {"filler_span_ids": list(filler)}, "atoms": list(atoms)}
    return orjson.dumps(data | {"spans": rows}, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
