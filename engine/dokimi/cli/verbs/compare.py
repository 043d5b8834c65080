"""Pair two runs by item: did the scores change, and did the effects?

Runs on different question sets are refused. It calls no model.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dokimi.cli import shared


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("a", type=Path, metavar="A", help="the earlier run's folder")
    parser.add_argument("b", type=Path, metavar="B", help="the later run's folder")
    parser.add_argument(
        "--arms", nargs=2, default=(), metavar=("IN_A", "IN_B"), help="pair these two alone (default: arms of one name)"
    )
    parser.add_argument("--any-judge", action="store_true", help="accept runs that different judges graded")
    shared.add_json(parser, "the comparison as JSON")


def main(args: Namespace) -> int:
    from dokimi.cli import screen
    from dokimi.report.folder import read_run
    from dokimi.studies.compare import pair_runs

    pairing = pair_runs(read_run(args.a), read_run(args.b), args.arms, args.any_judge)
    if args.json:
        print(pairing.model_dump_json(indent=2))
    else:
        screen.show(pairing.describe())
    return pairing.exit_status
