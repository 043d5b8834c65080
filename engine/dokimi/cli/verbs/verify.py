"""Recompute a run from its evidence, and check its content for changes.

It calls no model. The exit status is 1 where anything does not match.
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dokimi.cli import shared


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="the folder that a run or a sweep left")
    parser.add_argument(
        "--no-content", action="store_true", help="check the folder alone, where the content is not at hand"
    )
    shared.add_json(parser, "the mismatches, as a list for each check")


def main(args: Namespace) -> int:
    from dokimi.cli import screen
    from dokimi.studies.verify import describe, verify

    findings = verify(args.run, content=not args.no_content)
    if args.json:
        print(json.dumps(findings, indent=1))
    else:
        screen.show(describe(findings))
    return int(any(findings.values()))
