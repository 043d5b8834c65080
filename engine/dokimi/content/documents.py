"""JSON and YAML files as plain data, with one form of message for a file that cannot be read."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from dokimi.core.errors import BadInput
from dokimi.core.files import MAX_FILE_BYTES, MIB, read_text

MAX_YAML_BYTES = 16 * MIB
MAX_DEPTH = 64
MAX_ALIASED_NODES = 100_000


class _Loader(yaml.CSafeLoader):
    """Refuses a repeated key, which YAML libraries resolve by silently dropping the first value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen: set[object] = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f'the key "{key.value}" is repeated', key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def _check_shape(text: str, where: object) -> None:
    """Refuse deep nesting and alias bombs from the parser's events, before anything is built."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    nodes = aliased = 0
    for event in yaml.parse(text, _Loader):
        nodes += 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
            sizes[event.anchor] = MAX_ALIASED_NODES + 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = nodes - start
        elif isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor, 1)
            nodes, aliased = nodes + size, aliased + size
        if len(opened) > MAX_DEPTH:
            raise BadInput(where, f"the YAML is nested more than {MAX_DEPTH} deep. Flatten it.")
        if aliased > MAX_ALIASED_NODES:
            raise BadInput(where, f"its aliases expand to more than {MAX_ALIASED_NODES:,} values. Write them out.")


_SLIPS = {r"(?m)^```": "Remove the Markdown fence (```) around it."}
_YAML_SLIPS = {
    **_SLIPS,
    r"(?m)^ *\t": "Indent with spaces, not tabs.",
    r"(?m)^[ -]*([\w-]+:)?\xa0": "Retype its no-break spaces as plain ones.",
}
_JSON_SLIPS = {
    **_SLIPS,
    r"(?m)^[ \t]*(//|/\*|#)": "JSON has no comments. Remove them.",
    r",\s*[\]}]": "Remove the comma after the last entry.",
    r"[{,]\s*[“”']": 'Use plain double quotes (").',
    r"\}\n\s*\{": "Put a comma between the objects or, if each line is one, name the file .jsonl.",
}


def _fix(text: str, line: int, slips: dict[str, str]) -> str:
    """The usual slip that the lines around a fault show. A parser says what it expected, and not what was typed."""
    near = "\n".join(text.split("\n")[max(0, line - 2) : line])[-2000:]
    return next((fix for slip, fix in slips.items() if re.search(slip, near)), "Fix that place.")


def parse_yaml(text: str, where: object, first_line: int = 1) -> Any:
    try:
        _check_shape(text, where)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + first_line}" if error.problem_mark else ""
        fix = _fix(text, error.problem_mark.line + 1 if error.problem_mark else 1, _YAML_SLIPS)
        raise BadInput(where, line, f"this is not valid YAML ({error.problem}). {fix}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise BadInput(where, f"this is not valid YAML ({' '.join(str(error).split())}).") from error


def parse_json(text: str, where: object, first_line: int = 1) -> Any:
    """A repeated key is refused, unless it is one that stands in for a comment, such as `$comment`."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            for key, count in Counter(key for key, _ in pairs).items():
                if count > 1 and key.strip("$_#/").lower() not in ("", "comment"):
                    raise BadInput(where, f'the key "{key}" is repeated in one object. Keep one.')
        return mapping

    try:
        return json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno + first_line - 1}, column {error.colno}"
        fix = _fix(text, error.lineno, _JSON_SLIPS) if text.strip() else "The file is empty. Fill it in."
        raise BadInput(where, place, f"this is not valid JSON ({error.msg}). {fix}") from error
    except (RecursionError, ValueError) as error:
        raise BadInput(where, "the JSON is nested too deep or holds an enormous number. Simplify it.") from error


def read_yaml(path: Path, limit: int = MAX_YAML_BYTES) -> Any:
    return parse_yaml(read_text(path, limit), path)


def read_json(path: Path, limit: int = MAX_FILE_BYTES) -> Any:
    return parse_json(read_text(path, limit), path)
