"""Two finished runs, paired item by item."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

from dokimi.core import registry
from dokimi.core.errors import BadInput, some, unknown
from dokimi.core.result import Comparison, Part, Run
from dokimi.report import ci, verdicts
from dokimi.report.blocks import Block, Bullets, Heading, Paragraph
from dokimi.stats.verdicts import decide, describe
from dokimi.studies.across import Across

SHARED = (
    "An untested row has the very same stored cells in both runs, which agree whatever the model would do now. "
    "To look for drift, run B with fresh=true."
)


class Pairing(Part):
    """Every difference is B less A."""

    format: int = 1
    alpha: float
    margin: float
    comparisons: list[Comparison]
    effects: list[Comparison]
    """How each comparison that both runs make has changed. `arm_mean` is its delta in B, and `against_mean` in A."""
    warnings: list[str]

    @property
    def exit_status(self) -> int:
        return 3 if any(c.verdict == "incomplete" for c in (*self.comparisons, *self.effects)) else 0

    def describe(self) -> Iterator[Block]:
        for title, column, rows in (("Scores", "Arm", self.comparisons), ("Effects", "Comparison", self.effects)):
            if rows:
                names = [c.arm if c.arm == c.against else f"{c.arm} (B), {c.against} (A)" for c in rows]
                labelled = [([name, c.model], c) for name, c in zip(names, rows, strict=True)]
                grid = ci.lifts([column, "Model"], labelled, self.margin, self.alpha)
                yield Heading(f"{title}: B against A")
                yield replace(grid, columns=[{"With": "B", "Without": "A"}.get(name, name) for name in grid.columns])
        if any(c.verdict for c in (*self.comparisons, *self.effects)):
            yield Paragraph("Paired by item, and corrected as one family. `helps` means higher in B.", "muted")
        if self.warnings:
            yield Bullets(self.warnings, "warning")


def pair_runs(a: Run, b: Run, arms: Sequence[str] = (), any_judge: bool = False) -> Pairing:
    """Arms of one name are paired, unless `arms` names one of A and one of B. The statistics are set as in B."""
    warnings = list(_check(a, b, any_judge))
    both = {r.item for r in a.records} & {r.item for r in b.records}
    runs = {n: replace(run, records=[r for r in run.records if r.item in both]) for n, run in (("A", a), ("B", b))}
    across, first, second = Across(runs), a.result, b.result
    if relative := _is_relative(a) or _is_relative(b):
        warnings.append("The judge scored each arm against its own run's control, so only effects are compared.")

    def model(old: str, new: str) -> str:
        before, after = first.arms[old].subject, second.arms[new].subject
        return after if before == after else f"{after} (B), {before} (A)"

    shared = _shared(a, b)
    family, sampled = [], []
    for old, new in [] if relative else _arms(a, b, arms):
        family.append(replace(across.contrast([("B", new)], [("A", old)]), arm=new, against=old, model=model(old, new)))
        sampled.append((old, new) not in shared)
    scores, earlier = len(family), {(c.arm, c.against) for c in first.comparisons}
    for c in (c for c in second.comparisons if not arms and (c.arm, c.against) in earlier):
        effect, name = across.effects("B", "A", c.arm, c.against), verdicts.name(c)
        family.append(replace(effect, arm=name, against=name, model=model(c.arm, c.arm)))
        sampled.append(not shared.issuperset([(c.arm, c.arm), (c.against, c.against)]))
    if not family:
        raise BadInput("the judge's scores hold only within a run, and no effect is in both. Run the arms together.")
    tested = [each and second.design != "census" for each in sampled]
    decided = iter(
        decide(list(compress(family, tested)), alpha=second.alpha, margin=second.margin, correction=second.correction)
    )
    found = [next(decided) if test else describe(contrast) for contrast, test in zip(family, tested, strict=True)]
    if second.design != "census" and not all(sampled):
        warnings.insert(0, SHARED)
    return Pairing(
        alpha=second.alpha, margin=second.margin, comparisons=found[:scores], effects=found[scores:], warnings=warnings
    )


def _shared(a: Run, b: Run) -> set[tuple[str, str]]:
    """The arms of A and B with the same stored cells, at any price. Another judge makes them new measurements."""
    first, second = a.result.receipt.hashes, b.result.receipt.hashes
    same, a_is_later = a.result == b.result, a.result.created > b.result.created
    old = {(r.arm, r.item, r.trial): r for r in a.records if r.attempt}
    return {
        (name, r.arm)
        for name in (a.result.arms if first.get("judge") == second.get("judge") else ())
        for r in b.records
        if first.get(f"arm {name}") == second.get(f"arm {r.arm}") and (then := old.get((name, r.item, r.trial)))
        if then.attempt and r.attempt and replace(then.attempt, usage=r.attempt.usage) == r.attempt
        if (same or (then if a_is_later else r).attempt_reused)
    }


def _is_relative(run: Run) -> bool:
    kind = registry.normal((run.config.get("judge") or {}).get("kind", ""))
    return kind in registry.kinds("judge") and bool(getattr(registry.load("judge", kind), "relative", False))


def _arms(a: Run, b: Run, named: Sequence[str]) -> list[tuple[str, str]]:
    old, new = list(a.result.arms), list(b.result.arms)
    if named:
        for run, name, choices in zip("AB", named, (old, new), strict=True):
            if name not in choices:
                raise BadInput("--arms", run, unknown("arm", name, choices))
        return [(named[0], named[1])]
    if common := [(name, name) for name in new if name in old]:
        return common
    if len(old) == len(new) == 1:
        return [(old[0], new[0])]
    raise BadInput(f"no arm is in both runs (A: {some(old)}; B: {some(new)}). Name one of each with --arms.")


def _check(a: Run, b: Run, any_judge: bool) -> Iterator[str]:
    first, second = a.result.receipt.hashes, b.result.receipt.hashes
    if first.get("items") != second.get("items"):
        old, new = ({r.item: (r.prompt, r.reference) for r in run.records} for run in (a, b))
        changed = [item for item in {**old, **new} if old.get(item) != new.get(item)]
        where = f"in {some(changed)}" if changed else "in their checks or files"
        raise BadInput(f"the runs have different question sets, which differ {where}. Run both on one set.")
    if first.get("judge") != second.get("judge"):
        judges = " and ".join(dict.fromkeys([a.result.judge, b.result.judge]))
        if not any_judge:
            raise BadInput(
                f"the runs have different judges or judge settings ({judges}), so a difference could be the judge's. "
                "Run one again with the other's judge, which pays only for grades, or pass --any-judge."
            )
        yield f"The judges differ ({judges}), so a difference may be theirs."
    served = [run.result.receipt.served.get("judge") for run in (a, b)]
    if first.get("judge") == second.get("judge") and served[0] != served[1]:
        yield "The judge was served by different models in the two runs, so a difference may be theirs."
    if any(run.result.looks and run.result.looks.cells_skipped for run in (a, b)):
        yield "A run stopped at an early look, so only the items that both ran are paired."
    if b.result.design != "census":
        yield "The runs were not interleaved, so a provider's drift counts too. Two arms of one run avoid that."
