"""Show where an agent session's context went, from its log."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dokimi.cli import shared
from dokimi.core.errors import BadInput


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a Claude Code transcript or stream, or a Codex log")
    parser.add_argument("--window", type=int, metavar="TOKENS", help="the context window, where the log has none")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the report's folder (default: a new one under runs/)")
    shared.add_json(parser, "trace.json, and write a report only with --out")


def main(args: Namespace) -> int:
    from dokimi.content.traces.figures import measure
    from dokimi.content.traces.files import read_trace
    from dokimi.report import trace

    if args.window is not None and args.window < 1:
        raise BadInput("--window", "give a number of tokens, such as 200000.")
    figures = measure(read_trace(args.file), args.window)
    if args.json:
        if args.out:
            trace.write_trace(args.file.name, figures, args.out)
        print(figures.model_dump_json(indent=2, ensure_ascii=True))
        return 0

    from dokimi.cli import screen
    from dokimi.config.sources import shown
    from dokimi.studies.single import make_folder

    folder = args.out or make_folder(None, "trace")
    trace.write_trace(args.file.name, figures, folder)
    screen.show([*trace.summary(figures), *trace.details(figures)])
    screen.say(f"\nReport: {shown(folder.resolve() / 'report.html')}")
    return 0
