"""Have an agent improve a skill against an evaluation that it cannot see.

The result is a local branch. Nothing is pushed.

  dokimi optimize init --eval-repo ../my-skill-eval
  dokimi optimize run model=sonnet --plan
  dokimi optimize run model=sonnet budget.usd=5
  dokimi optimize view 1
  dokimi optimize merge 1
  dokimi optimize measure --split test
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from dokimi.cli import shared
from dokimi.core.errors import BadInput

if TYPE_CHECKING:
    from dokimi.studies.optimize.agents import Optimizer
    from dokimi.studies.optimize.state import State

_STEPS = {
    "init": "freeze a campaign on an eval repository",
    "status": "show the campaign, and check that its evaluation is unchanged",
    "run": "measure, explore, revise and gate, until a candidate is selected",
    "measure": "score the skill on one split; `test` can be measured once",
    "list": "list the issues and pull requests",
    "view": "show a pull request, with its note and diff",
    "merge": "merge a pull request into the branch that it came from",
    "close": "turn a pull request down",
    "policy": "show or save when to merge",
}


def arguments(parser: ArgumentParser) -> None:
    steps = shared.add_steps(parser, _STEPS)
    for step in steps.values():
        step.add_argument("--skill", type=Path, default=Path(), metavar="DIR", help="the skill's folder (default: .)")
    for name in ("run", "measure"):
        shared.add_plan(steps[name])
        steps[name].add_argument("words", nargs="*", metavar="key=value", help="such as model=sonnet or budget.usd=5")
    for name in ("view", "merge", "close"):
        steps[name].add_argument("number", type=int, metavar="N", help="the pull request's number")
    add = steps["init"].add_argument
    add("words", nargs="*", metavar="MANIFEST|key=value", help="a manifest in the eval repository, and overrides")
    add("--eval-repo", type=Path, required=True, metavar="DIR", help="a clean git repository with probe.jsonl")
    add("--runner", metavar="COMMAND", help="its own command, with {skill}, {split}, {output} and maybe {eval}")
    add("--min-improvement", type=float, default=2, metavar="POINTS", help="on the probe, out of 100 (default: 2)")
    add("--candidates", type=int, default=3, metavar="N", help="the most that the campaign may try (default: 3)")
    steps["measure"].add_argument(
        "--split", choices=["probe", "pr_val", "test"], default="probe", help="the split to score (default: probe)"
    )
    steps["measure"].add_argument("--pr", type=int, metavar="N", help="measure this pull request instead of HEAD")
    either = steps["policy"].add_mutually_exclusive_group()
    either.add_argument("--merge-if", metavar="COMMAND", help="merge a selected candidate if this test passes on it")
    either.add_argument("--review", action="store_true", help="merge only when you say so, which is the default")


def main(args: Namespace) -> int:
    import asyncio

    from dokimi.cli import screen
    from dokimi.studies.optimize import campaign, loop, repository, review
    from dokimi.studies.optimize.state import State, editing

    state = State.read(args.skill)
    if args.step != "init":
        state.current()
    match args.step:
        case "status":
            screen.show(review.status(state))
            campaign.check_frozen(state.current())
        case "list":
            screen.show(review.listing(state))
        case "view":
            screen.show(review.view(state, pull := state.pull(args.number)))
            screen.say(f"\n{repository.diff(state.skill, pull.base, pull.commit)}")
        case "run" if args.plan:
            screen.show(loop.Round(state, _optimizer(args)).preview())
        case "measure" if args.plan:
            measured = None if args.pr is None else state.pull(args.pr)
            screen.show(loop.preview_split(state, loop.settings(state, _optimizer(args)), args.split, measured))
        case _:
            with editing(args.skill) as state:
                if args.step in ("run", "measure"):
                    return asyncio.run(_spend(state, args))
                _edit(state, args)
    return 0


def _edit(state: State, args: Namespace) -> None:
    from dokimi.cli import screen
    from dokimi.studies.optimize import campaign, review

    if args.step == "init":
        new = campaign.freeze(state, args.eval_repo, args.runner, args.words, args.min_improvement, args.candidates)
        state.earlier += [state.campaign] if state.campaign else []
        state.campaign = new
        state.save()
        screen.show(review.status(state))
    elif args.step == "policy":
        if args.merge_if is not None and not args.merge_if.strip():
            raise BadInput("--merge-if", "the command is empty. Give one that tests the skill.")
        state.merge_if = None if args.review else args.merge_if or state.merge_if
        state.save()
        screen.say(review.policy(state))
    else:
        screen.say((review.merge if args.step == "merge" else review.close)(state, state.pull(args.number)))


async def _spend(state: State, args: Namespace) -> int:
    from dokimi.cli import screen
    from dokimi.run.session import open_session
    from dokimi.studies.optimize import loop, review

    optimizer = _optimizer(args)
    with screen.progress() as progress:
        async with open_session(loop.settings(state, optimizer), progress) as session:
            if args.step == "measure":
                pull = None if args.pr is None else state.pull(args.pr)
                screen.say(await loop.measure_split(session, state, args.split, pull))
                screen.spent(session.calls.spent.calls, session.calls.spent.cost_usd)
                return 0
            attempt = loop.Round(state, optimizer)
            pull, failing = await attempt.run(session)
            screen.show(review.view(state, pull) if pull else review.candidates(state.current().candidates))
            if pull:
                screen.say(f"\n{await attempt.follow_policy(session, pull)}")
            else:
                screen.say("No candidate was selected." if failing else "The probe has no failure to fix.")
            screen.spent(session.calls.spent.calls, session.calls.spent.cost_usd)
    return int(failing and not pull)


def _optimizer(args: Namespace) -> Optimizer:
    from dokimi.studies.optimize.overrides import configure

    return configure(args.words, measuring=args.step == "measure")
