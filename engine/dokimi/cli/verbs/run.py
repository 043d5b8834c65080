"""Run an experiment, and print its verdict. This is the default verb.

Running the same command again resumes: whatever the store holds is not paid for twice.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from pathlib import Path

from dokimi.cli import options, shared
from dokimi.cli.verbs import plan
from dokimi.config.build import resolve
from dokimi.config.compose import Invocation
from dokimi.core.experiment import Experiment


def arguments(parser: ArgumentParser) -> None:
    options.add_manifest(parser)
    shared.add_plan(parser)
    shared.add_json(parser, "result.json, or a sweep's summary.json")
    hydra = parser.add_argument_group("Hydra's flags")
    options.add_mode(hydra)
    hydra.add_argument("--cfg", "-c", choices=["job", "hydra", "all"], help="print the composed config and stop")
    hydra.add_argument("--resolve", action="store_true", help="with --cfg, resolve Hydra's own interpolations too")
    hydra.add_argument("--package", "-p", help="with --cfg, print this part alone")
    hydra.add_argument(
        "--info",
        "-i",
        nargs="?",
        const="all",
        choices=["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"],
        help="print how Hydra composes it and stop",
    )
    hydra.add_argument("--config-name", "-cn", metavar="NAME", help="a manifest's name, in --config-path")
    hydra.add_argument("--config-path", "-cp", type=Path, default=Path(), metavar="DIR", help="its folder")
    hydra.add_argument("--shell-completion", "-sc", action="store_true", help="Hydra's completion; see `completion`")
    hydra.add_argument("--hydra-help", action="store_true", help="print Hydra's own help and stop")


def main(args: Namespace) -> int:
    if args.config_name:
        args.words.append(args.config_path / f"{args.config_name.removesuffix('.yaml')}.yaml")
    invocation = options.invocation(args)
    if args.cfg or args.info or args.shell_completion or args.hydra_help:
        from dokimi.cli.main import parser_for
        from dokimi.config.flags import inform

        inform(invocation, args, parser_for("run"))
        return 0
    if args.plan:
        return plan.main(args)
    with shared.json_output(args) as left:
        if len(parts := invocation.each_part()) > 1 and not args.multirun:
            _check(parts)
        invocation = invocation.over_parts()
        if experiment := options.unless_sweep(invocation, args):
            return _run_one(experiment, left)
        from dokimi.cli.sweep import sweep

        return sweep(invocation, left)


def _run_one(experiment: Experiment, left: Callable[[Path], None]) -> int:
    import asyncio

    from dokimi.cli import screen
    from dokimi.studies.single import run_experiment

    with screen.progress() as progress:
        run, folder = asyncio.run(run_experiment(experiment, progress))
    screen.show_run(run, folder)
    left(folder / "result.json")
    return run.result.exit_status


def _check(parts: Iterable[Invocation]) -> None:
    """A fault in the last part of a subject descriptor is found before the first is paid for."""
    from dokimi.run.plan import make_plan

    for part in parts:
        make_plan(resolve(part))
