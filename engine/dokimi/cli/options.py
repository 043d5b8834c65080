"""The arguments of every verb that takes a manifest."""

from argparse import ArgumentParser, Namespace, _ActionsContainer

from dokimi.cli import shared
from dokimi.config.build import build
from dokimi.config.compose import Composer, Invocation, first_of_each, parse_overrides
from dokimi.core.errors import BadInput
from dokimi.core.experiment import Experiment


def add_manifest(parser: ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="*",
        metavar="MANIFEST|key=value",
        help="a manifest's path or +experiment=NAME, and Hydra overrides such as model=haiku or trials=3",
    )
    shared.add_config_dir(parser)


def add_mode(parser: _ActionsContainer) -> None:
    parser.add_argument("--multirun", "-m", action="store_true", help="a sweep: one run for each combination of a,b,c")
    parser.add_argument("--run", "-r", action="store_true", help="a single run, which is the default")


def invocation(args: Namespace) -> Invocation:
    if args.config_dir and not args.config_dir.is_dir():
        raise BadInput("--config-dir", args.config_dir, "there is no such folder. Check the path.")
    return Invocation.parse(args.words, [args.config_dir] if args.config_dir else [])


def unless_sweep(invocation: Invocation, args: Namespace) -> Experiment | None:
    """The one experiment, or None where the command line or the manifest asks for a sweep."""
    composer = Composer(invocation)
    given = [word.partition("=")[2] for word in invocation.overrides if word.startswith("hydra.mode=")]
    if args.multirun or "MULTIRUN" in given:
        return None
    overrides = parse_overrides(invocation.overrides)
    layers = composer.compose(first_of_each(overrides, composer))
    if layers.get(("hydra", "mode")) == "MULTIRUN" and not (args.run or given):
        return None
    swept = any(override.is_sweep_override() for override in overrides)
    return build(composer, composer.compose() if swept else layers)
