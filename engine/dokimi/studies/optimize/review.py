"""What the user reads of a campaign, and does with its pull requests."""

import math
from collections.abc import Iterator, Sequence

from dokimi.core.errors import BadInput
from dokimi.report import numbers
from dokimi.report.blocks import Block, Bullets, Grid, Heading, Paragraph
from dokimi.studies.optimize import repository
from dokimi.studies.optimize.gates import ALPHA, MOST_REGRESSION
from dokimi.studies.optimize.state import Campaign, Candidate, Outcome, Pull, State


def status(state: State) -> Iterator[Block]:
    campaign = state.current()
    splits = ", ".join(f"{name} {len(split.rows):,}" for name, split in campaign.splits.items())
    held = f"; pr_val loses at most {MOST_REGRESSION:g}" * ("pr_val" in campaign.splits)
    yield Heading(f"Campaign for {state.skill.name}")
    yield Bullets(
        [
            f"Evaluation: {campaign.eval_repo} at {campaign.eval_commit[:12]}, by {campaign.runner or 'its manifest'}",
            f"Items: {splits}",
            f"Gates: the probe gains {campaign.min_improvement:g} points or more, significantly{held}",
            f"Candidates: {campaign.left} of {campaign.most_candidates} left",
            f"Test: {campaign.test or 'not measured in this campaign'}",
            policy(state),
            f"State and raw results: {state.folder}",
        ]
    )
    yield from candidates(campaign.candidates)
    yield from (Paragraph(warning, "warning") for warning in too_small(campaign))


def policy(state: State) -> str:
    return f"Merges: automatic, if this passes: {state.merge_if}" if state.merge_if else "Merges: when you say so"


def too_small(campaign: Campaign) -> Iterator[str]:
    needed = math.ceil(math.log2(2 * campaign.most_candidates / ALPHA))
    if len(campaign.splits["probe"].rows) < 2 * needed:
        yield f"The probe is small: a significant gain takes at least {needed} improved items. Add questions."


def candidates(tried: Sequence[Candidate]) -> Iterator[Block]:
    rows = [
        [
            str(one.number),
            _change(one.probe),
            numbers.p_value(one.probe.p_adjusted, ALPHA) if one.probe else "",
            _change(one.pr_val),
            one.verdict,
        ]
        for one in tried
    ]
    if rows:
        yield Grid(["candidate", "probe", "adjusted p", "pr_val", "result"], rows)


def _change(outcome: Outcome | None) -> str:
    if not outcome:
        return "not measured"
    interval = f", {numbers.span(outcome.ci)}" if outcome.ci else ""
    return f"{outcome.before:.1f} to {outcome.after:.1f} ({numbers.signed(outcome.delta)}{interval})"


def listing(state: State) -> Iterator[Block]:
    issues = [
        [str(one.number), "open" if one.open else "closed", one.category, f"{one.count:,} of {one.of:,}"]
        for one in state.issues
    ]
    pulls = [[str(p.number), p.status, str(p.issue), p.branch, _change(p.candidate.probe)] for p in state.pulls]
    yield Grid(["issue", "status", "failure", "probe attempts"], issues) if issues else Paragraph("No issues.")
    yield (
        Grid(["pull request", "status", "issue", "branch", "probe"], pulls) if pulls else Paragraph("No pull requests.")
    )


def view(state: State, pull: Pull) -> Iterator[Block]:
    issue = state.issues[pull.issue - 1]
    yield Heading(f"Pull request {pull.number} ({pull.status})")
    yield Bullets(
        [
            f"For issue {issue.number}: {issue.category} in {issue.count:,} of {issue.of:,} probe attempts",
            f"Branch {pull.branch} at {pull.commit[:12]}, from {pull.into or 'a detached HEAD'} at {pull.base[:12]}",
            f"Evaluation frozen at {pull.eval_commit[:12]}",
            *(f"Reference {name}, licence: {licence}" for name, licence in pull.references.items()),
        ]
    )
    yield from candidates([pull.candidate])
    yield Paragraph("The optimiser saw the probe's questions, so expect a smaller gain on others.", "muted")
    yield from (Paragraph(warning, "warning") for warning in pull.warnings)
    yield Heading("The optimiser's note (model-written)")
    yield Paragraph(pull.note.strip() or "It left none.")


def merge(state: State, pull: Pull) -> str:
    _need_open(pull)
    if repository.tip(state.skill, pull.branch) != pull.commit:
        raise BadInput(pull.branch, f"this is no longer what was measured. Reset it to {pull.commit[:12]}, or use git.")
    if repository.branch_name(state.skill) != pull.into:
        raise BadInput(state.skill, f"another branch is checked out. Switch to {pull.into or pull.base}.")
    base, revised = (repository.at(state.skill, commit) for commit in (pull.base, pull.commit))
    repository.merge(base, revised, f"Merge {pull.branch}\n")
    pull.status, state.issues[pull.issue - 1].open = "merged", False
    state.save()
    return f"Merged {pull.branch}, and closed issue {pull.issue}. Nothing was pushed."


def close(state: State, pull: Pull) -> str:
    _need_open(pull)
    pull.status = "closed"
    state.save()
    return f"Closed pull request {pull.number}. Its branch and its issue remain."


def _need_open(pull: Pull) -> None:
    if pull.status != "open":
        raise BadInput(f"pull request {pull.number} is {pull.status} already. See `dokimi optimize list`.")
