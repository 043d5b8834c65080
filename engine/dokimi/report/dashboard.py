"""A static dashboard over many runs: a scorecard for each artifact and model, with its history and a badge."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from dokimi.core.errors import BadInput
from dokimi.core.hashing import digest
from dokimi.core.result import Comparison, GateResult, Result
from dokimi.core.summary import Summary
from dokimi.report import ci, numbers, page, verdicts
from dokimi.report.blocks import Block, Grid, Paragraph, Plot
from dokimi.report.folder import RESULT, read_config, read_result
from dokimi.report.stored import damaged, write_files
from dokimi.report.sweep import SUMMARY, read_summary
from dokimi.report.text import line

INDEX, BADGES = "index.html", "badges"
MAX_HISTORY = 30
_NAMED = ("model", "model.name", "harness", "every_arm")
_COLOURS = {"helps": "#17734a", "hurts": "#b5332b", "no_effect": "#2d62a8", "inconclusive": "#8a5c00"}


class Subject(NamedTuple):
    """What one scorecard is about. The artifact's content may change from run to run."""

    experiment: str
    artifact: str
    arm: str
    against: str
    model: str
    setting: str


@dataclass(frozen=True)
class Entry:
    """One run's word on a subject."""

    result: Result
    arm: str
    comparison: Comparison | None
    alpha: float
    swept: bool
    outcome: GateResult | None

    @property
    def gate(self) -> str:
        return "-" if not self.outcome else "passed" if self.outcome.passed else "failed"

    def hash(self, role: str) -> str:
        return self.result.receipt.hashes.get(role, "")[:8]

    @property
    def verdict(self) -> str | None:
        return self.comparison.verdict if self.comparison else None

    @property
    def gist(self) -> str:
        if self.verdict == "incomplete" or (self.result.unfinished and not self.verdict):
            return "incomplete"
        if self.comparison and self.verdict:
            return f"{verdicts.label(self.verdict)} {numbers.lift(self.comparison, self.result.margin)[0]}"
        return f"score {numbers.score(self.result.arms[self.arm].mean)}"


@dataclass(frozen=True)
class Card:
    subject: Subject
    history: Sequence[Entry]
    """The newest comes first."""

    @property
    def name(self) -> str:
        """It stays the same as runs are added, so that a README can link to the badge."""
        words = re.sub(r"[^a-z0-9]+", "-", f"{self.subject.artifact} {self.subject.model}".lower()).strip("-")
        return f"{words[:80]}-{digest(list(self.subject))[:6]}"

    @property
    def title(self) -> str:
        against = "" if self.subject.against in ("", "baseline") else f" vs {self.subject.against}"
        return f"{self.subject.artifact}{against} on {self.subject.model}"

    @property
    def badge(self) -> Markup:
        latest = self.history[0]
        colour = _COLOURS.get(latest.verdict or "", "#626a75")
        template = page.templates().get_template("badge.svg")
        return Markup(template.render(left=line(self.title, 60), right=latest.gist, colour=colour))

    def blocks(self) -> Iterator[Block]:
        subject, shown = self.subject, self.history[:MAX_HISTORY]
        against = f" against {subject.against}" if subject.against else ""
        yield Paragraph(f"{subject.experiment}: {subject.arm}{against}, with {subject.setting}.", "muted")
        dates = [entry.result.created[:16].replace("T", " ") for entry in shown]
        if plotted := [
            (d, e.comparison) for d, e in zip(dates, shown, strict=True) if e.comparison and e.comparison.ci
        ]:
            yield Plot(plotted, shown[0].result.margin)
        facts = [[d, e.hash(f"arm {e.arm}"), e.gate] for d, e in zip(dates, shown, strict=True)]
        titles = ["Run (UTC)", "Version", "Gate"]
        if subject.against:
            grids = [
                ci.lifts(titles, [(row, e.comparison)], e.result.margin, e.alpha)
                for row, e in zip(facts, shown, strict=True)
            ]
            columns = [*grids[0].columns]
            if len({e.alpha for e in shown}) > 1:
                columns[-3] = "Interval"
            yield Grid(columns, [grid.rows[0] for grid in grids], grids[0].figures)
        else:
            yield Grid([*titles, "Result"], [[*row, e.gist] for row, e in zip(facts, shown, strict=True)])
        if len({(e.hash("items"), e.hash("judge")) for e in shown}) > 1:
            yield Paragraph("The items or the judge changed between these runs, so they are not comparable.", "warning")
        if any(entry.swept for entry in shown):
            yield Paragraph("Figures from a sweep are corrected across that sweep.", "muted")
        if len(shown) < len(self.history):
            yield Paragraph(f"The newest {len(shown)} of {len(self.history):,} runs.", "muted")


def collect(folders: Sequence[Path]) -> tuple[list[Card], list[str]]:
    """The scorecards, and why any run could not be read."""
    histories: defaultdict[Subject, list[Entry]] = defaultdict(list)
    summaries: dict[Path, Summary] = {}
    skipped = []
    for folder in sorted(folders, key=lambda folder: (folder / RESULT).stat().st_mtime, reverse=True):
        try:
            for subject, entry in _entries(folder, summaries):
                histories[subject].append(entry)
        except BadInput as error:
            skipped.append(str(error))
    if not histories:
        raise BadInput(skipped[0])
    for entries in histories.values():
        entries.sort(key=lambda entry: entry.result.created, reverse=True)
    return [Card(subject, histories[subject]) for subject in sorted(histories)], skipped


def _entries(folder: Path, summaries: dict[Path, Summary]) -> Iterator[tuple[Subject, Entry]]:
    result, config = read_result(folder), read_config(folder)
    comparisons: Sequence[Comparison] = result.comparisons
    alpha, gate, varied = result.alpha, result.gate, []
    if top := next((parent for parent in folder.parents if (parent / "multirun.yaml").is_file()), None):
        summary = summaries[top] = summaries.get(top) or read_summary(top)
        place = (Path(os.path.relpath(folder, top)), result.created)
        number = next((n for n, job in enumerate(summary.jobs) if (Path(job.folder or ""), job.created) == place), None)
        if number is None:
            raise BadInput(folder, f"this job is not in its sweep's {SUMMARY}, so it has no corrected verdict.")
        comparisons, alpha, gate = (
            [row for row in summary.comparisons if row.job == number],
            summary.alpha,
            summary.gate,
        )
        if any(c.arm not in result.arms for c in comparisons):
            raise damaged(top / SUMMARY, f"it compares an arm that job {number} does not have")
        # Jobs that differ in anything else are not each other's history.
        varied = [word for word in summary.jobs[number].overrides if word.partition("=")[0] not in _NAMED]
    every = [str(arm.get("kind")) for arm in config.get("every_arm") or ()]
    compared: list[tuple[str, Comparison | None]] = [(c.arm, c) for c in comparisons]
    for arm, comparison in compared or [(name, None) for name in result.arms]:
        prefix = f"arm {arm}: skill "
        skills = [
            source.role.removeprefix(prefix) for source in result.receipt.sources if source.role.startswith(prefix)
        ]
        setting = " + ".join([result.arms[arm].harness, *every, *varied])
        against = comparison.against if comparison else ""
        control = any(arm == c.against for c in comparisons)  # A placebo's skill has a made-up name.
        artifact = " + ".join(() if control else skills) or (result.name if arm == "baseline" else arm)
        subject = Subject(result.name, artifact, arm, against, result.arms[arm].subject, setting)
        yield subject, Entry(result, arm, comparison, alpha, top is not None, gate)


def overview(cards: Sequence[Card]) -> Grid:
    rows = [
        [
            c.subject.experiment,
            c.title,
            c.subject.against or "-",
            c.subject.setting,
            f"{len(c.history):,}",
            c.history[0].gist,
        ]
        for c in cards
    ]
    return Grid(["Experiment", "Scorecard", "Against", "Harness", "Runs", "Latest"], rows, [4])


def write_dashboard(cards: Sequence[Card], skipped: Sequence[str], folder: Path) -> None:
    if (folder / INDEX).exists() and not (folder / BADGES).is_dir():
        raise BadInput("--out", f"{folder} is not a dashboard, and its {INDEX} would be lost. Choose another folder.")
    blocks: list[Block] = [overview(cards)]
    if skipped:
        blocks.append(
            Paragraph(
                f"{numbers.counted(len(skipped), 'run')} left out: unreadable, or missing from a sweep summary.",
                "warning",
            )
        )
    write_files(folder / BADGES, {f"{card.name}.svg": [card.badge.encode()] for card in cards})
    write_files(folder, {INDEX: [page.render("Scorecards", blocks, "dashboard.html", cards=cards).encode()]})
