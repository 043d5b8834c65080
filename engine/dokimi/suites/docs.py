"""The pages of a manual."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from statistics import fmean

from pydantic import Field

from dokimi.arms.snapshot import Snapshot
from dokimi.content.git import ContentSource, project
from dokimi.content.tree import checkout
from dokimi.core.context import Context
from dokimi.core.contracts import Arm, Probe, Screening, Suite
from dokimi.core.errors import BadInput, some
from dokimi.core.files import MIB, digest_files, read_text
from dokimi.core.item import AnswerKey, Item
from dokimi.core.plugin import Outline
from dokimi.core.record import Record
from dokimi.core.result import Rows, Table
from dokimi.core.workspace import Environment, Image, Sandbox
from dokimi.judges._examples import UNTRIED, Runner
from dokimi.judges.static import Weights
from dokimi.suites._shares import by_arm

MAX_PAGE_BYTES = 4 * MIB
LISTED = 10
IMAGE = "python:3.12-slim"


class Docs(Suite):
    """The health of Markdown pages. Each page is an item, and each `snapshot` of them an arm."""

    argument = "path"
    design = "census"
    default_harness = "nop"
    only_judge = True

    path: ContentSource = Field(description="The folder of the arm `current`: DIR, DIR@REV or URL//DIR@REV.")
    include: tuple[str, ...] = Field(("*",), description="Patterns for the pages to score. `*` also matches `/`.")
    exclude: tuple[str, ...] = Field((), description="Patterns for pages to leave out.")
    as_of: date = Field(
        default_factory=lambda: datetime.now(UTC).date(), description="The day that ages count to. Default: today."
    )
    sandbox: Sandbox | None = Field(None, description="Where examples run, such as docker. Default: they do not.")
    image: str | None = Field(None, description=f"The examples' image, which has no network. Default: {IMAGE}.")
    workspace: ContentSource | None = Field(
        None, description="The folder in a copy of which examples start. Default: the repository that holds `path`."
    )
    timeout: float = Field(30.0, gt=0, description="Seconds for one example.")

    @cached_property
    def _current(self) -> Snapshot:
        return Snapshot(path=self.path)

    @cached_property
    def _runner(self) -> Runner | None:
        if not self.sandbox:
            return None
        try:
            files = checkout(self.workspace or project(self.path))
        except BadInput as error:
            raise BadInput("suite.workspace", error) from error
        environment = Environment(image=Image(name=self.image or IMAGE))
        return Runner(self.sandbox, environment, self.timeout, files, equipped=bool(self.image))

    def default_arms(self) -> Mapping[str, Arm]:
        return {"current": self._current}

    def default_judge(self, items: Sequence[Item]) -> str:
        return "static"

    def items(self) -> Sequence[Item]:
        return self.items_for([self._current], ())

    def items_for(self, arms: Sequence[Arm], withheld: Sequence[Path]) -> Sequence[Item]:
        """The pages of all snapshots. One that any of them cannot date is dated in none, so that scores compare."""
        dated: dict[str, bool] = {}
        for arm in arms:
            if not isinstance(arm, Snapshot):
                raise BadInput("arms", f"the docs suite compares snapshots, not {arm.kind}. Write snapshot:DIR@REV.")
            for name in filter(self._chosen, arm.pages):
                read_text(arm.pages[name], MAX_PAGE_BYTES)
                dated[name] = dated.get(name, True) and name in arm.changed
        runner = self._runner
        key = AnswerKey(
            extra=runner and [runner.sandbox.fingerprint(), self.image, self.timeout, digest_files(runner.files)]
        )
        day = self.as_of.isoformat()
        return [Item(name, name, key, given=day if dated[name] else None, source=runner) for name in sorted(dated)]

    def _chosen(self, name: str) -> bool:
        def among(patterns: Sequence[str]) -> bool:
            return any(fnmatchcase(name, each) or fnmatchcase(name, f"{each.rstrip('/')}/*") for each in patterns)

        return among(self.include) and not among(self.exclude)

    def outline(self) -> Outline:
        return Outline(notes=(f"ages count to {self.as_of}",))

    def check(self, items: Sequence[Item], arms: Mapping[str, Context]) -> None:
        if any(context.harness.kind != "nop" for context in arms.values()):
            raise BadInput("harness", "pages are scored as they stand. Remove the harness.")

    def review(self, items: Sequence[Item], arms: Mapping[str, Context]) -> Iterable[str]:
        if undated := [item.id for item in items if not item.given]:
            yield (
                f"Freshness is unknown for {len(undated):,} of {len(items):,} pages ({some(undated, 3)}), and left out "
                "of their scores. It needs committed files and a full clone in every arm (in CI, fetch-depth: 0)."
            )

    async def screen(self, items: Sequence[Item], arms: Mapping[str, Context], probe: Probe) -> Screening:
        runner = self._runner
        return Screening(warnings=tuple(await runner.sandbox.ready([runner.environment]) if runner else ()))

    def summarize(self, items: Sequence[Item], records: Sequence[Record]) -> Iterable[Table]:
        arms, parts = by_arm(records), list(Weights.model_fields)
        rows: Rows = [[part, *(_mean(cells, part) for cells in arms.values())] for part in parts]
        note = "" if self.sandbox else "Examples were not run. To run them, set suite.sandbox=docker."
        if untried := {one.item for one in records if one.grade and UNTRIED in one.grade.reason}:
            note = f"Examples that need a network or another image are not counted, in {some(sorted(untried))}."
        yield Table(title="Docs health", columns=["Part", *arms], rows=rows, note=note)
        for name, cells in arms.items():
            weak = sorted((c.score, c.item, c.grade.reason) for c in cells if c.score is not None and c.grade)
            if rows := [[page, round(score, 1), reason] for score, page, reason in weak if reason]:
                yield Table(title=f"Weakest pages in {name}", columns=["Page", "Score", "Findings"], rows=rows[:LISTED])
        absent = {name: [c.item for c in cs if c.grade and c.grade.label == "absent"] for name, cs in arms.items()}
        if rows := [[name, len(pages), some(pages, LISTED)] for name, pages in absent.items() if pages]:
            note = "A delta covers only the pages that both arms have. An arm's own score covers all of its pages."
            yield Table(
                title="Added and removed pages", columns=["Absent from", "Pages", "Names"], rows=rows, note=note
            )


def _mean(cells: Sequence[Record], part: str) -> str:
    known = {cell.item: cell.grade.metrics[part] for cell in cells if cell.grade and part in cell.grade.metrics}
    return f"{fmean(known.values()):.1f} (n = {len(known):,})" if known else "unknown"
