"""Recompute a run from its evidence, and check its content for changes.

It calls no model. The exit status is 1 where anything does not match.
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dokimi.cli import shared

_SOUND = {
    "files": "the results and reports are as the run left them",
    "figures": "the scores, comparisons and gate follow from cells.jsonl",
    "evidence": "every stored file matches its digest",
    "content": "the items, arms and judge on disk are those that were measured",
    "summary": "the corrected results follow from the jobs' cells",
}


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="the folder that a run or a sweep left")
    parser.add_argument(
        "--no-content", action="store_true", help="check the folder alone, where the content is not at hand"
    )
    shared.add_json(parser, "the mismatches, as a list for each check")


def main(args: Namespace) -> int:
    from dokimi.cli import screen
    from dokimi.report.blocks import Block, Bullets, Paragraph
    from dokimi.studies.verify import verify

    findings = verify(args.run, content=not args.no_content)
    blocks: list[Block] = []
    for check, found in findings.items():
        if found:
            rest = [f"and {len(found) - 20:,} more"] * (len(found) > 20)
            blocks += [Paragraph(f"MISMATCH {check}:", "warning"), Bullets([*found[:20], *rest])]
        else:
            blocks.append(Paragraph(f"ok {check}: {_SOUND[check]}"))
    if args.json:
        print(json.dumps(findings, indent=1))
    else:
        screen.show(blocks)
    return int(any(findings.values()))
