"""uv run python -m benchmarks.simulations [NAME ...] [--runs N]"""

import argparse

from benchmarks.simulations import judges, optimizer, sweeps, verdicts

TABLES = {
    "fixed": verdicts.fixed,
    "sequential": verdicts.sequential,
    "planning": verdicts.planning,
    "sweeps": sweeps.main,
    "judges": judges.main,
    "optimizer": optimizer.main,
}

parser = argparse.ArgumentParser("python -m benchmarks.simulations", description="Simulate Dokimi's error rates.")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(TABLES)}; default: all")
parser.add_argument("--runs", type=int, help="for each figure; default: as many as the docs state")
args = parser.parse_args()
if unknown := set(args.names) - set(TABLES):
    parser.error(f"there is no simulation {min(unknown)}. Choose from {', '.join(TABLES)}.")
for name in args.names or TABLES:
    TABLES[name](*filter(None, [args.runs]))
