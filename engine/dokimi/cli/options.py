"""The arguments of every verb that takes a manifest."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dokimi.config.build import build
from dokimi.config.compose import Composer, Invocation
from dokimi.core.errors import BadInput
from dokimi.core.experiment import Experiment


def add_manifest(parser: ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="*",
        metavar="MANIFEST|key=value",
        help="a manifest's path or +experiment=NAME, and Hydra overrides such as model=haiku or trials=3",
    )
    parser.add_argument("--config-dir", "-cd", type=Path, metavar="DIR", help="another folder of config groups")


def invocation(args: Namespace) -> Invocation:
    if args.config_dir and not args.config_dir.is_dir():
        raise BadInput("--config-dir", args.config_dir, "there is no such folder. Check the path.")
    return Invocation.parse(args.words, [args.config_dir] if args.config_dir else [])


def experiment(args: Namespace) -> Experiment:
    return compose(invocation(args))


def compose(invocation: Invocation) -> Experiment:
    composer = Composer(invocation)
    return build(composer, composer.compose())
