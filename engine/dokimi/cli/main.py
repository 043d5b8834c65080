"""Picks the verb, and turns errors into one message and an exit status."""

import argparse
import ast
import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from dokimi.core.errors import BadInput, DokimiError, Halt, unknown

DEFAULT_VERB = "run"
_VERBS = Path(__file__).with_name("verbs")
_USAGE = """\
Dokimi measures whether a skill, doc source, MCP server or profile really helps an agent.

usage: dokimi [VERB] [MANIFEST] [key=value ...]

  dokimi +experiment=onetbb_skill                    the shipped example; needs no key
  dokimi init my-skill                               write a manifest for your own skill
  dokimi plan my-skill/dokimi.yaml                   what it would do and cost
  dokimi my-skill/dokimi.yaml model=haiku judge=sonnet
  dokimi -m my-skill/dokimi.yaml model=haiku,opus    a sweep

{verbs}

`dokimi VERB --help` has more. Whatever can spend takes --plan, and most verbs take out=PATH and --json.
exit status: 0 done; 1 a gate or a check failed; 2 bad config or content; 3 cut short or incomplete"""
_GROUPS = {
    "measure": ("init", "plan", "run"),
    "read results": ("compare", "audit", "verify", "report", "export", "trace"),
    "improve a skill": ("novelty", "optimize"),
    "make and check content": ("generate", "triggers", "scan", "coverage", "repo"),
}


def verbs() -> list[str]:
    return sorted(path.stem for path in _VERBS.glob("[a-z]*.py"))


def groups() -> dict[str, Sequence[str]]:
    """The verbs in the order of use."""
    return {**_GROUPS, "other": sorted(set(verbs()).difference(*_GROUPS.values()))}


def usage() -> str:
    """Summaries are read, not imported, so that help is instant."""
    docs = {verb: ast.get_docstring(ast.parse((_VERBS / f"{verb}.py").read_bytes())) or "" for verb in verbs()}
    lists = (
        "\n".join([f"{title}:", *(f"  {verb:<11} {docs[verb].splitlines()[0]}" for verb in members)])
        for title, members in groups().items()
    )
    return _USAGE.format(verbs="\n\n".join(lists))


def parser_for(verb: str) -> argparse.ArgumentParser:
    module = import_module(f"dokimi.cli.verbs.{verb}")
    parser = argparse.ArgumentParser(
        f"dokimi {verb}", description=module.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    module.arguments(parser)
    parser.set_defaults(main=module.main)
    return parser


def _with_out(parser: argparse.ArgumentParser, words: list[str]) -> list[str]:
    """`out=PATH` and `--out PATH` are one thing: an option of some verbs, and an override of those that take any."""
    if "--out" in parser._option_string_actions:
        return [f"--{word}" if word.startswith("out=") else word for word in words]
    if not any(action.dest == "words" for action in parser._actions):
        return words
    while "--out" in words[:-1]:
        at = words.index("--out")
        words[at : at + 2] = [f"out={words[at + 1]}"]
    return [word.removeprefix("--") if word.startswith("--out=") else word for word in words]


def parse(words: Sequence[str]) -> argparse.Namespace:
    if words[0] not in verbs() and words[0].isalpha() and not Path(words[0]).exists():
        raise BadInput(unknown("verb", words[0], verbs()))
    verb, *rest = words if words[0] in verbs() else (DEFAULT_VERB, *words)
    parser = parser_for(verb)
    # Options may stand between the words of a list. argparse refuses that with sub-verbs or an either-or positional.
    for action in parser._get_positional_actions():
        if isinstance(action, argparse._SubParsersAction) and rest and rest[0] in action.choices:
            action.choices[rest[0]].set_defaults(main=parser.get_default("main"), **{action.dest: rest[0]})
            parser = action.choices[rest.pop(0)]
    listed = any(action.nargs in ("*", "+") for action in parser._get_positional_actions())
    # Guessing would take `--budget 2` for `--budgets`.
    parser.allow_abbrev = False
    rest = _with_out(parser, rest)
    return parser.parse_intermixed_args(rest) if listed else parser.parse_args(rest)


def dispatch(words: Sequence[str]) -> int:
    if not words or words[0] in ("-h", "--help", "help"):
        if words[1:] and words[1] in verbs():
            return dispatch([*words[1:], "--help"])
        print(usage())
        return 0
    if words[0] == "--version":
        print("dokimi", import_module("importlib.metadata").version("dokimi-engine"))
        return 0
    args = parse(words)
    return int(args.main(args))


def main() -> int:
    # Imports and cells make many objects that last, and the process ends with the command: spare the collector both.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe may have an encoding that lacks users' letters.
    try:
        try:
            return dispatch(sys.argv[1:])
        except OSError as error:  # Even asking whether a file exists fails in a folder that may not be read.
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                fix = "What was stored is safe. Free some space, and run the command again."
                name = error.filename or "a file"
                raise Halt("output", f"{name} cannot be written ({error.strerror}). {fix}") from error
            if error.filename is None:
                raise
            raise BadInput(error.filename, f"{error.strerror}. Check the path and its permissions.") from error
    except DokimiError as error:
        from dokimi.report.text import safe

        print(f"error: {safe(error)}".replace(f"{Path.cwd()}{os.sep}", ""), file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 3
    except KeyboardInterrupt:
        print("Interrupted. Run the command again to resume.", file=sys.stderr)
        return 3
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 3
