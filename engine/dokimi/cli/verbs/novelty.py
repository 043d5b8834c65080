"""Find which parts of a skill add to a model, shorten it, and test the short version.

  dokimi novelty my-skill model=haiku judge=sonnet       every stage
  dokimi novelty my-skill ... --plan                     the calls and their cost; calls no model
  dokimi novelty atoms my-skill judge=sonnet             only write atoms.json
  dokimi novelty probe my-skill ...                      stop at the annotated view
  dokimi novelty shorten my-skill suite.path=atoms.json  only propose versions; calls no model

The artifact is a skill's folder, a Markdown file, or the skill or profile arm of a manifest.
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from dokimi.cli import options, shared


def shares(text: str) -> list[float]:
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        raise ArgumentTypeError("each is the share of tokens to keep. Write numbers such as 0.75,0.5.") from None


def arguments(parser: ArgumentParser) -> None:
    options.add_manifest(parser)
    shared.add_plan(parser)
    shared.add_json(parser, "novelty.json, or after the stage `atoms`, atoms.json")
    parser.add_argument("--arm", metavar="NAME", help="the arm to study, where the manifest has several")
    parser.add_argument(
        "--budgets", type=shares, default=[0.75, 0.5], metavar="SHARES", help="of tokens to keep (default: 0.75,0.5)"
    )
    parser.add_argument("--choose", metavar="VERSION", help="test this version, such as 50 or lean, and not the safest")
    parser.add_argument("--catalog", type=Path, metavar="DIR", help="skills that compete on the routing axis")


def main(args: Namespace) -> int:
    with shared.json_output(args) as left:
        return _study(args, left)


def _study(args: Namespace, left: Callable[[Path], None]) -> int:
    import asyncio

    from dokimi.cli import screen
    from dokimi.config.sources import shown
    from dokimi.report import plan_json
    from dokimi.report.plan import price
    from dokimi.studies.novelty import request, view
    from dokimi.studies.novelty.artifact import read_artifact
    from dokimi.studies.novelty.study import SUMMARY, VIEW, Study

    stage, path, args.words = request.split(args.words)
    experiment = request.on_atoms(options.invocation(args), path)
    artifact = read_artifact(experiment, args.arm)
    study = Study(experiment, artifact, stage, args.budgets, args.choose, request.rivals(args.catalog, artifact))
    if args.plan:
        forecast, outlines = study.forecast()
        if args.json:
            print(plan_json.dumps_study(forecast, outlines))
            return 0
        guess = " It assumes one atom for each span, and that no extraction is stored." * study.extracts
        screen.show(price(forecast, experiment.budget, outlines, f"A rough guess, less what the store holds.{guess}"))
        return 0
    with screen.progress() as progress:
        outcome = asyncio.run(study.run(progress))
    if outcome.evidence:
        view.write_view(outcome, outcome.evidence)
        screen.show(view.describe(outcome, outcome.evidence))
        screen.say(f"\nView: {shown(outcome.folder / VIEW)}")
    else:
        screen.show(view.describe_atoms(outcome))
    screen.say(f"Atoms: {shown(outcome.atoms)}")
    screen.spent(outcome.calls, outcome.cost_usd)
    left(outcome.folder / SUMMARY if outcome.evidence else outcome.atoms)
    return outcome.exit_status
