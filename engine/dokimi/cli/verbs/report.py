"""Make a static dashboard and badges from runs.

It has a scorecard and a history for each artifact and model, and no question or answer. It calls no model.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="runs, sweeps, or folders that hold them")
    parser.add_argument(
        "--out", type=Path, default=Path("dashboard"), metavar="DIR", help="the folder to write (default: dashboard)"
    )


def main(args: Namespace) -> int:
    from dokimi.cli import screen
    from dokimi.report import dashboard
    from dokimi.report.blocks import Bullets
    from dokimi.report.folder import find_runs

    cards, skipped = dashboard.collect(find_runs(args.runs))
    dashboard.write_dashboard(cards, skipped, args.out)
    screen.show(
        [dashboard.overview(cards), *([Bullets([f"Left out: {why}" for why in skipped], "warning")] if skipped else [])]
    )
    screen.say(f"\nDashboard: {args.out / dashboard.INDEX}")
    return 0
