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
from dataclasses import replace
from pathlib import Path

from dokimi.cli import options, shared
from dokimi.config.compose import Composer
from dokimi.core.errors import BadInput
from dokimi.core.experiment import Experiment
from dokimi.core.files import MANIFEST_NAME
from dokimi.core.node import locate

STAGES = ("atoms", "probe", "shorten")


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
    from dokimi.content.catalog import need_folder, walk
    from dokimi.content.skill import read_header
    from dokimi.report.blocks import Bullets, Paragraph
    from dokimi.report.plan import price
    from dokimi.studies.novelty import view
    from dokimi.studies.novelty.artifact import read_artifact
    from dokimi.studies.novelty.study import VIEW, Study
    from dokimi.suites.atoms import Atoms

    stage = args.words.pop(0) if args.words and args.words[0] in STAGES else "all"
    artifact = read_artifact(experiment := _experiment(args), args.arm)
    headers = map(read_header, walk(need_folder(args.catalog)).skills if args.catalog else ())
    rivals = [f"{header.name}: {header.description}" for header in headers if header.name != artifact.name]
    study = Study(experiment, artifact, stage, args.budgets, args.choose, rivals)
    if args.plan:
        forecast, outlines = study.forecast()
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
        outline = Atoms(path=outcome.atoms).outline()
        screen.show([Paragraph(f"{outline.notes[0]} can be probed."), Bullets(outline.warnings, "warning")])
    screen.say(f"Atoms: {shown(outcome.atoms)}")
    screen.spent(outcome.calls, outcome.cost_usd)
    left(outcome.folder / "novelty.json" if outcome.evidence else outcome.atoms)
    return outcome.exit_status


def _experiment(args: Namespace) -> Experiment:
    """A manifest for another suite lends its arms and models. Its questions are still no part of the artifact."""
    from dokimi.studies.novelty.artifact import arm_for

    paths = [word for word in args.words if _is_artifact(word)][:1]
    if paths and not locate(paths[0]).exists():
        raise BadInput(paths[0], f"there is no such file, folder or stage ({', '.join(STAGES)}). Check the word.")
    args.words = [word for word in args.words if word not in paths]
    invocation = options.invocation(args)
    if any(word.lstrip("+").startswith(("gate=", "gate.")) for word in invocation.overrides):
        raise BadInput("gate", "this study has none. Gate a plain run of its atoms: dokimi suite=atoms ... gate=...")
    layers, withheld = Composer(invocation).compose(), []
    if layers.get(("suite", "kind")) != "atoms":
        withheld = [locate(path) for path in [layers.get(("suite", "path"))] if isinstance(path, str)]
        invocation = replace(invocation, overrides=(*invocation.overrides, "suite=atoms"))
    experiment = options.compose(invocation)
    if experiment.suite.kind != "atoms":
        raise BadInput("suite", "novelty runs on atoms. Remove `suite=`, or write suite=atoms.")
    arms = {arm.kind: arm for arm in (arm_for(locate(path)) for path in paths)} or experiment.arms
    name = experiment.name if not paths else f"{locate(paths[0]).stem}-novelty"
    return experiment.model_copy(update={"name": name, "arms": arms, "withhold": (*experiment.withhold, *withheld)})


def _is_artifact(word: str) -> bool:
    path = Path(word).expanduser()
    if "=" in word:
        return False
    if path.is_dir():
        return not (path / MANIFEST_NAME).exists()
    return path.suffix.lower() in (".md", ".markdown") or not (path.suffix or path.exists())
