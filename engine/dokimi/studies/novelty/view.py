"""The study's findings: for a terminal, as novelty.json, and as a page that annotates the artifact."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Literal

import orjson
from markdown_it import MarkdownIt
from markupsafe import Markup

from dokimi.content.atoms import Atom
from dokimi.content.spans import FRAMES, Span
from dokimi.core.chat import Json, count_tokens
from dokimi.core.record import Record
from dokimi.core.result import Table, Verdict
from dokimi.report import numbers, page, verdicts
from dokimi.report.blocks import Block, Bullets, Finding, Grid, Heading, Paragraph, from_table
from dokimi.report.stored import write_files
from dokimi.report.text import safe
from dokimi.run.diagnosis import diagnose
from dokimi.stats.novelty import CLASSES, UNMEASURED, is_right, shares
from dokimi.studies.novelty.shorten import Evidence
from dokimi.studies.novelty.study import SUMMARY, VERSIONS, VIEW, Outcome
from dokimi.suites.atoms import Atoms

FORMAT = 1
MOST_TERMS = 12
STOCK_VERBS = ("add", "call", "get", "make", "need", "pass", "run", "set", "use")
"""Instructions on any subject share them, so they would crowd out the terms that tell."""
ADVICE = {
    "degraded": "Right without the text, wrong with it. Check the text.",
    "added": "Wrong without the text, right with it. Keep it.",
    UNMEASURED: "An answer or a grade is missing.",
    "still_missing": "Wrong either way. Say it more plainly.",
    "redundant": "Right either way. It can go.",
}
"""A span takes the first of these that any of its atoms has."""
_CHECKED: dict[str | None, tuple[Verdict | Literal["no_worse"], str]] = {
    "no_worse": ("no_worse", "is no worse than the original: any loss is within {margin:g} points"),
    "worse": ("hurts", "is worse than the original"),
    "inconclusive": ("inconclusive", "is not shown to be no worse: a loss of over {margin:g} points is possible"),
    "floor": ("inconclusive", "is not shown to be no worse: even the original gets almost nothing right"),
    "incomplete": ("incomplete", "cannot be compared with the original: too much is missing"),
}
_INLINE = MarkdownIt("zero").enable(["backticks", "emphasis", "escape"])
"""No links, images or HTML: the artifact's text stays text."""


def findings(outcome: Outcome) -> Iterator[Block]:
    if outcome.probes:
        result = outcome.probes.result
        yield verdicts.finding(result.comparisons[0], result)
        ties = set(diagnose(result, outcome.records))  # They are a fault in a question set, and a finding here.
        lost = {record.missing.cause: record.missing.detail for record in outcome.records if record.missing}
        problems = [result.stopped.detail] if result.stopped else list(lost.values())
        problems += [warning for warning in result.warnings if warning not in ties]
        problems += [
            f"Answers of {name} that were graded as they stood: {numbers.tally(arm.outcomes)}."
            for name, arm in result.arms.items()
            if arm.outcomes
        ]
        if problems:
            yield Bullets(problems, "warning")


def shortening(outcome: Outcome) -> Iterator[Block]:
    if not outcome.versions or not outcome.evidence:
        return
    original, rows = outcome.versions[0], []
    for version in outcome.versions:
        over = version.budget and version.size > version.budget * original.size
        notes = ["chosen"] * (version is outcome.chosen) + ["over budget"] * bool(over)
        notes += [f"cuts {numbers.counted(version.lost, 'atom')} that may be needed"] * bool(version.lost)
        axes = ("none" if share is None else f"{numbers.beside(share, 100, 0)}%" for share in version.axes.values())
        rows.append([version.name, f"{version.size:,}", *axes, "; ".join(notes)])
    yield Heading("Shorter versions")
    yield Grid(["version", "size", *original.axes, "note"], rows, range(1, 7))
    rule = "Protected text, and text that no atom tests, is never cut."
    yield Paragraph(f"Each is in {VERSIONS}/. Size is in rough tokens. {rule}", "muted")
    if not outcome.chosen:
        some = any(version.cut for version in outcome.versions)
        why = "that version cuts nothing. Choose another" if some else "all the text is protected or untested"
        yield Paragraph(f"Nothing to test: {why}.", "warning")
    elif not outcome.check:
        probed = set(outcome.evidence.classes.values()) != {UNMEASURED}
        basis = "" if probed else " The store holds no probes for this model, so all atoms count the same."
        yield Paragraph(f"No version has been tested against the original.{basis}", "warning")
    else:
        result, (verdict, words) = outcome.check.result, _CHECKED[outcome.verdict]
        plain, saved = verdicts.finding(result.comparisons[0], result), 100 - (outcome.chosen.axes["tokens"] or 0)
        subject = f"On {result.comparisons[0].model}, version {outcome.chosen.name} ({saved:.0f}% shorter)"
        remarks = [*plain.remarks[: 1 if verdict == "no_worse" else None]]
        remarks += [result.stopped.detail] if result.stopped else []
        remarks.append("Both answered afresh, to each atom's paraphrase if it has one. Only atoms were tested.")
        yield Finding(verdict, f"{subject} {words.format(margin=result.margin)}.", plain.figures, remarks)


def attribution(evidence: Evidence) -> list[Table]:
    """By topic, which is the nearest heading, and by the terms that several atoms share."""
    from bm25s.stopwords import STOPWORDS_EN_PLUS
    from Stemmer import Stemmer

    def words(atom: Atom) -> set[str]:
        return set(re.findall(r"[^\W\d]\w{2,}", atom.statement.casefold())) - set(STOPWORDS_EN_PLUS)

    stem = Stemmer("english").stemWord
    forms = sorted({word for atom in evidence.atoms for word in words(atom)}, key=lambda word: (-len(word), word))
    shortest = {stem(word): word for word in forms}

    def terms(atom: Atom) -> set[str]:
        return {shortest[root] for root in map(stem, words(atom)) if root not in STOCK_VERBS}

    topics = _tally(evidence, lambda atom: [atom.topic or "(no heading)"])
    shared = {term: n for term, n in _tally(evidence, terms).items() if 1 < n.total() <= len(evidence.atoms) / 2}
    telling = sorted(shared, key=lambda term: (-shared[term]["added"] - shared[term]["degraded"], term))[:MOST_TERMS]
    names = [*CLASSES.values(), *[UNMEASURED] * (UNMEASURED in evidence.classes.values())]
    return [
        Table(
            title=f"By {noun}",
            columns=[noun, *map(verdicts.label, names)],
            rows=[[group, *(counts[name] for name in names)] for group, counts in groups.items()],
        )
        for noun, groups in (("topic", topics), ("term", {term: shared[term] for term in telling}))
        if groups and shares(list(evidence.classes.values()))["added"][1]
    ]


def _tally(evidence: Evidence, groups: Callable[[Atom], Iterable[str]]) -> dict[str, Counter[str]]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for atom in evidence.atoms:
        for group in groups(atom):
            counts[group][evidence.classes[atom.id]] += 1
    return counts


def describe(outcome: Outcome, evidence: Evidence) -> Iterator[Block]:
    yield Heading(f"Novelty of {evidence.artifact.name}")
    yield from findings(outcome)
    for table in outcome.probes.result.tables[:1] if outcome.probes else ():
        yield from from_table(table)
    if untested := sum(span_class(evidence, span) == "untested" for span in evidence.artifact.spans):
        yield Paragraph(f"No atom tests {numbers.counted(untested, 'span')}. If that text is new, extract again.")
    yield from shortening(outcome)


def describe_atoms(outcome: Outcome) -> list[Block]:
    """For a study that ended with extraction."""
    outline = Atoms(path=outcome.atoms).outline()
    return [Paragraph(f"{outline.notes[0]} can be probed."), Bullets(outline.warnings, "warning")]


def span_class(evidence: Evidence, span: Span) -> str:
    found = evidence.classes_of(span)
    other = "filler" if span.id in evidence.filler else "frame" if span.kind in FRAMES else None
    return next((name for name in ADVICE if name in found), other or "untested")


def write_view(outcome: Outcome, evidence: Evidence) -> None:
    artifact, tables, cut = evidence.artifact, attribution(evidence), outcome.chosen.cut if outcome.chosen else ()
    found, answers = shares(list(evidence.classes.values())), defaultdict[str, list[Record]](list)
    for record in outcome.records:
        answers[record.item].append(record)
    rows: list[Json] = [
        {"id": span.id, "file": span.file, "text": span.text, "tokens": count_tokens(span.text)}
        | {"class": span_class(evidence, span), "protection": span.protection, "cut": span.id in cut}
        | {"atom_ids": [atom.id for atom in evidence.by_span.get(span.id, ())]}
        for span in artifact.spans
    ]
    html = page.render(
        f"Novelty of {artifact.name}",
        findings(outcome),
        "novelty.html",
        outcome=outcome,
        evidence=evidence,
        shares=found,
        advice=ADVICE,
        rows=list(zip(artifact.spans, rows, strict=True)),
        kinds=Counter(row["class"] for row in rows if row["class"] != "frame"),
        answers=answers,
        is_right=is_right,
        inline=_inline,
        shortening=list(shortening(outcome)),
        attribution=[block for table in tables for block in from_table(table)],
    )
    summary = {
        "format": FORMAT,
        "artifact": artifact.name,
        "model": outcome.probes and outcome.probes.result.comparisons[0].model,
        "classes": {name: {"atoms": n, "share": share} for name, (n, share) in found.items()},
        "atoms": evidence.classes,
        "spans": rows,
        "attribution": tables,
        "versions": [{"name": v.name, "budget": v.budget, "size": v.size, **v.axes} for v in outcome.versions],
        "chosen": outcome.chosen and outcome.chosen.name,
        "check": outcome.check and {"verdict": outcome.verdict, "comparison": outcome.check.result.comparisons[0]},
        "calls": outcome.calls,
        "cost_usd": outcome.cost_usd,
    }
    data = orjson.dumps(summary, lambda part: part.model_dump(), orjson.OPT_INDENT_2)
    write_files(outcome.folder, {VIEW: [html.encode()], SUMMARY: [data, b"\n"]})


def _inline(text: str) -> Markup:
    return Markup(_INLINE.renderInline(safe(re.sub(r"^(?:#+|[-*+])\s+", "", text))))
