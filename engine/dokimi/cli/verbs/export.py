"""Write the cells of runs to CSV, one row for each item, arm and trial."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="runs, sweeps, or folders that hold them")
    parser.add_argument(
        "--out", type=Path, default=Path("cells.csv"), metavar="FILE", help="the file to write (default: cells.csv)"
    )
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")


def main(args: Namespace) -> int:
    from dokimi.cli import screen
    from dokimi.core.errors import BadInput
    from dokimi.report.cells import export_cells
    from dokimi.report.folder import find_runs

    if args.out.exists() and not args.force:
        raise BadInput(args.out, "the file exists already. Choose another with --out, or pass --force.")
    screen.say(f"Wrote {export_cells(find_runs(args.runs), args.out):,} cells to {args.out}")
    return 0
