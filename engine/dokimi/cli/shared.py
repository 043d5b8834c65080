"""Options that mean the same on every verb that has them. Nothing heavy is imported here."""

import sys
from argparse import ArgumentParser, Namespace, _ActionsContainer
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path


def add_plan(parser: _ActionsContainer) -> None:
    parser.add_argument("--plan", action="store_true", help="print the calls and their cost, and stop")


def add_json(parser: _ActionsContainer, what: str) -> None:
    parser.add_argument("--json", action="store_true", help=f"print {what}")


def add_config_dir(parser: _ActionsContainer) -> None:
    parser.add_argument("--config-dir", "-cd", type=Path, metavar="DIR", help="another folder of config groups")


def add_steps(parser: ArgumentParser, steps: Mapping[str, str]) -> dict[str, ArgumentParser]:
    """A parser for each sub-verb, given what each does."""
    group = parser.add_subparsers(dest="step", required=True, metavar="STEP")
    return {name: group.add_parser(name, help=text, description=text) for name, text in steps.items()}


@contextmanager
def json_output(args: Namespace) -> Iterator[Callable[[Path], None]]:
    """Yields what to call with a result's file. With --json it alone is printed, and the rest goes to stderr."""
    if not args.json or args.plan:  # A plan leaves no file, and prints its own JSON.
        yield lambda file: None
        return
    files: list[Path] = []
    with redirect_stdout(sys.stderr):
        yield files.append
    for file in files:
        sys.stdout.flush()
        sys.stdout.buffer.write(file.read_bytes())
