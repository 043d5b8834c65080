"""Further families of comparisons, such as the breakdowns by tag."""

from collections.abc import Iterator, Sequence

from dokimi.core.result import Comparison, Result
from dokimi.report import verdicts
from dokimi.report.blocks import Block, Heading, Paragraph, Plot
from dokimi.report.numbers import counted

BRIEF_ROWS = 8


def families(result: Result, brief: bool) -> Iterator[Block]:
    """A brief report leaves out groups that are too small to test, and of many groups those with no clear effect."""
    for title, family in result.families.items():
        grouped = any(c.group for c in family)
        shown = _notable(family, result) if brief and grouped else family
        if shown:
            yield Heading(title[:1].upper() + title[1:])
            yield from _table(shown, family, result)
            if any(c.verdict for c in family):
                yield Paragraph(" ".join(_notes(shown, family, result)), "muted")
        if len(shown) < len(family) and (shown or result.design == "census" or any(c.verdict for c in family)):
            rest = counted(len(family) - len(shown), "more row" if shown else "row")
            yield Paragraph(f"{title}: {rest} in the report.", "muted")


def _notable(family: Sequence[Comparison], result: Result) -> list[Comparison]:
    rows = [c for c in family if c.verdict or result.design == "census"]
    if len(rows) <= BRIEF_ROWS:
        return rows
    # A group that goes against the whole is the one that a reader must not miss.
    whole = {verdicts.name(c): c.verdict for c in result.comparisons}
    clear = [c for c in rows if c.verdict in ("helps", "hurts")]
    return sorted(clear, key=lambda c: (c.verdict == whole.get(verdicts.name(c)), c.p_adjusted))[:BRIEF_ROWS]


def _table(shown: Sequence[Comparison], family: Sequence[Comparison], result: Result) -> Iterator[Block]:
    several_pairs, several_models = len(set(map(verdicts.name, family))) > 1, len({c.model for c in family}) > 1

    def name(c: Comparison) -> str:
        parts = [c.group, verdicts.name(c) if several_pairs or not c.group else None]
        return ", ".join(filter(None, parts)) + f" on {c.model}" * several_models

    rows = [(name(c), c) for c in shown]
    yield verdicts.grid(rows, result.margin, result.alpha, "Group" if family[0].group else "Comparison")
    if tested := [(text, c) for text, c in rows if c.ci]:
        yield Plot(tested, result.margin)


def _notes(shown: Sequence[Comparison], family: Sequence[Comparison], result: Result) -> Iterator[str]:
    models = (model for c in family for model in (c.model, c.against_model) if model)
    yield f"On {', '.join(dict.fromkeys(models))}."
    if family[0].parts:
        yield "The delta is the gain from both parts together, less the gain from each alone."
        yield "Below the sum, they overlap, get in each other's way or reach the top score; together may still be best."
    method = verdicts.CORRECTIONS[result.correction]
    if not family[0].group:
        yield f"Corrected within this table ({method})."
        return
    yield f"Corrected as a family of {sum(c.verdict is not None for c in family):,} ({method})."
    yield "A verdict in one group and none in another does not show that the groups differ."
    if not all(c.verdict for c in shown):
        yield "Groups that are too small for a verdict are not tested."
