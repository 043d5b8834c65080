"""Check each skill, question set, task and profile in a checkout.

Each is ok, skipped (planned, or nothing to run) or an error. Only an error makes the exit status 1. It calls no model.
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dokimi.cli import shared
from dokimi.content.scan import KINDS, Scan
from dokimi.core.errors import BadInput, unknown


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", type=Path, metavar="ROOT", help="the checkout")
    parser.add_argument("--kind", action="append", help=f"only these, separated by commas: {', '.join(KINDS)}")
    parser.add_argument("--tasks-root", type=Path, metavar="DIR", help="the folder of tasks")
    shared.add_json(parser, "a list of {kind, name, status, detail}")


def main(args: Namespace) -> int:
    kinds = [_kind(word.strip().lower()) for words in args.kind or () for word in words.split(",")]
    entries = Scan(args.root, args.tasks_root).entries(kinds or KINDS)
    if args.json:
        keys = ("kind", "name", "status", "detail")
        print(json.dumps([{key: getattr(entry, key) for key in keys} for entry in entries], indent=1))
    else:
        from dokimi.cli import screen
        from dokimi.report.content import describe_scan

        screen.show(describe_scan(args.root, entries))
    return int(any(entry.status == "error" for entry in entries))


def _kind(word: str) -> str:
    for kind in KINDS:
        if word.removesuffix("s") == kind.removesuffix("s"):
            return kind
    raise BadInput("--kind", unknown("kind", word, KINDS))
