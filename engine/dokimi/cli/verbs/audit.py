"""Test a run's judge, or correct its lift with people's scores.

  dokimi audit RUN                        damaged copies and padding, with the run's own judge
  dokimi audit RUN judge=gpt              also, whether the verdict survives another judge
  dokimi audit RUN --sample 50            write RUN/sample.csv: 50 items, blind, for people to score
  dokimi audit RUN --scores sample.csv    the lift, corrected by those scores

Overrides: judge, items, budget.usd, budget.calls, concurrency, fresh, store, out. Running it again resumes.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from dokimi.cli import shared
from dokimi.core.errors import BadInput

if TYPE_CHECKING:
    from dokimi.core.result import Run
    from dokimi.studies.audit.findings import Findings
    from dokimi.studies.audit.study import Audit


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="the folder that a run left")
    parser.add_argument("words", nargs="*", metavar="key=value", help="overrides, such as judge=gpt or budget.usd=2")
    mode = parser.add_mutually_exclusive_group()
    shared.add_plan(mode)
    mode.add_argument("--sample", type=int, metavar="N", help="write a blind sheet with the answers to N random items")
    mode.add_argument("--scores", type=Path, metavar="CSV", help="read that sheet back, with scores filled in")
    parser.add_argument("--out-of", type=float, metavar="TOP", help="with --scores, the best score, if it is not 100")
    shared.add_json(parser, "audit.json, or corrected.json")
    shared.add_config_dir(parser)


def main(args: Namespace) -> int:
    from dokimi.cli import options
    from dokimi.report.folder import folder_of, read_run
    from dokimi.studies.audit.study import configure

    run = read_run(args.run)
    if stray := [word for word in args.words if "=" not in word]:
        raise BadInput(stray[0], "this is not an override. Give one run, and a scored sheet as --scores FILE.")
    audit = configure(run, options.invocation(args))
    source = folder_of(args.run)
    if args.out_of is not None and not (args.scores and 0 < args.out_of < float("inf")):
        raise BadInput("--out-of", "this is the best score in a sheet. Give a number above 0, and --scores FILE.")
    folder = audit.out or source
    if audit.judge and (args.sample is not None or args.scores):
        raise BadInput("judge", "people's scores need no second judge. Leave out judge=.")
    if args.sample is not None:
        if args.json:
            raise BadInput("--json", "a sheet has no JSON form. Leave out --json or --sample.")
        return _sample(run, args.sample, folder / "sample.csv")
    with shared.json_output(args) as left:
        left(folder / ("corrected.json" if args.scores else "audit.json"))
        if args.scores:
            return _correct(run, args.scores, args.out_of, folder)
        return _test_judge(run, source, audit, args)


def _test_judge(run: Run, source: Path, audit: Audit, args: Namespace) -> int:
    import asyncio

    from dokimi.cli import screen
    from dokimi.report import numbers, plan_json
    from dokimi.report.plan import cost
    from dokimi.studies.audit.study import plan_checks, price, run_audit

    checks = plan_checks(run, source, audit)
    if args.plan and args.json:
        print(plan_json.dumps_study(price(checks), [outline for check in checks for outline in check.plan.outlines]))
        return 0
    screen.show(cost(price(checks)))
    if args.plan:
        return 0
    with screen.progress() as progress:
        findings = asyncio.run(run_audit(run, audit, checks, progress))
    screen.say("")
    status = _finish(findings, audit.out or source, "audit")
    screen.say(f"This audit made {numbers.spending(findings.calls, findings.cost_usd)}.")
    return status


def _sample(run: Run, size: int, path: Path) -> int:
    from dokimi.cli import screen
    from dokimi.studies.audit.people import write_sample

    groups = write_sample(run, size, path)
    screen.say(
        f"Wrote {sum(map(len, groups)):,} answers to {len(groups):,} items: {path}\n"
        "Score each from 0 to 100, from the top down, and save the sheet as CSV. Then pass it to --scores."
    )
    return 0


def _correct(run: Run, path: Path, out_of: float | None, folder: Path) -> int:
    from dokimi.content.marks import read_marks
    from dokimi.studies.audit.people import correct, drawn, row_id

    groups = drawn(run)
    marks = read_marks(path, {row_id(record) for group in groups for record in group}, out_of)
    return _finish(correct(run, groups, marks), folder, "corrected")


def _finish(findings: Findings, folder: Path, stem: str) -> int:
    from dokimi.cli import screen
    from dokimi.config.sources import shown
    from dokimi.report.blocks import Heading

    screen.show([Heading(findings.title), *findings.blocks()])
    screen.say(f"\nReport: {shown(findings.write(folder, stem))}")
    return 0 if findings.complete else 3
