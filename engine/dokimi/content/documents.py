"""JSON, YAML and TOML files as plain data, with one form of message for a file that cannot be read."""

import json
import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from dokimi.content.bounds import MAX_DEPTH, TOO_DEEP, check_count, shallow
from dokimi.core.errors import BadInput
from dokimi.core.files import MAX_FILE_BYTES, MIB, read_text

MAX_YAML_BYTES = 16 * MIB
MAX_NODES, MAX_ALIASED_NODES = 1_000_000, 100_000
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_LONG_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}""")


class _Loader(yaml.CSafeLoader):
    """Refuses a repeated key, which YAML libraries resolve by silently dropping the first value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen: set[object] = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f'the key "{key.value}" is repeated', key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _TextLoader(_Loader):
    """For files whose numbers are shown to a model."""


def _as_typed(number: float, typed: str) -> float | str:
    """The number, or else its text where the number would read differently: 3.10 is not 3.1."""
    return number if str(number) == typed else typed


def _fraction(loader: Any, node: Any) -> float | str:
    return _as_typed(loader.construct_yaml_float(node), node.value)


def _whole(loader: Any, node: Any) -> Any:
    """YAML 1.1 reads 12:30 as 750, and 010 as 8."""
    if len(node.value) > 100:
        raise yaml.MarkedYAMLError(None, None, "an enormous number needs quotes", node.start_mark)
    return node.value if re.match(r"[-+]?0\d|.*:", node.value) else loader.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)
_Loader.add_constructor("tag:yaml.org,2002:int", _whole)
_TextLoader.add_constructor("tag:yaml.org,2002:int", lambda loader, node: _as_typed(_whole(loader, node), node.value))
_TextLoader.add_constructor("tag:yaml.org,2002:float", _fraction)


class ConfigLoader(_Loader):
    """Also reads 1e-6 as a number, as an override does. In content it stays text, such as a term to look for."""


ConfigLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)


def _check_shape(text: str, where: object) -> None:
    """Refuse deep nesting and alias bombs from the parser's events, before anything is built."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    nodes = aliased = 0
    for event in yaml.parse(text, _Loader):
        nodes += 1
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = size = 1 + len(event.value) // 100
            nodes += size - 1
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
            sizes[event.anchor] = MAX_ALIASED_NODES + 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            nodes -= 1
            sizes[anchor] = nodes - start + 1
        elif isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor, 1)
            nodes, aliased = nodes + size, aliased + size
        if len(opened) > MAX_DEPTH:
            raise BadInput(where, TOO_DEEP)
        if nodes > MAX_NODES:
            raise BadInput(where, f"the YAML has more than {MAX_NODES:,} values. Split it, or save it as JSON.")
        if aliased > MAX_ALIASED_NODES:
            raise BadInput(where, f"its aliases expand to more than {MAX_ALIASED_NODES:,} values. Write them out.")


_SLIPS = {
    r"(?m)^```": "Remove the Markdown fence (```) around it.",
    r"""(?m)^[ -]*([\w"-]+ ?[:=])?\xa0""": "Retype its no-break spaces as plain ones.",
}
_TOML_SLIPS = {**_SLIPS, r'"[^"\n]*\\': "A Windows path needs / or single quotes."}
_YAML_SLIPS = {**_SLIPS, r"(?m)^ *\t": "Indent with spaces, not tabs."}
_JSON_SLIPS = {
    **_SLIPS,
    r"(?m)^[ \t]*(//|/\*|#)": "JSON has no comments. Remove them.",
    r"[{,]\s*[“”']": 'Use plain double quotes (").',
    r"\}\n\s*\{": "Put a comma between the objects or, if each line is one, name the file .jsonl.",
}


def _fix(text: str, line: int, slips: dict[str, str]) -> str:
    """The usual slip that the lines around a fault show. A parser says what it expected, and not what was typed."""
    near = "\n".join(text.split("\n")[max(0, line - 2) : line])[-2000:]
    return next((fix for slip, fix in slips.items() if re.search(slip, near)), "Fix that place.")


def parse_yaml(
    text: str, where: object, first_line: int = 1, as_typed: bool = False, loader: type[_Loader] = _Loader
) -> Any:
    try:
        _check_shape(text, where)
        return shallow(yaml.load(text, _TextLoader if as_typed else loader), where)
    except yaml.MarkedYAMLError as error:
        if "nesting" in str(error.problem):  # The scanner reads ahead, and may meet its own limit first.
            raise BadInput(where, TOO_DEEP) from error
        line = f"line {error.problem_mark.line + first_line}" if error.problem_mark else ""
        fix = _fix(text, error.problem_mark.line + 1 if error.problem_mark else 1, _YAML_SLIPS)
        raise BadInput(where, line, f"this is not valid YAML ({error.problem}). {fix}") from error
    except (yaml.YAMLError, ValueError, LookupError, TypeError, OverflowError) as error:
        raise BadInput(where, f"this is not valid YAML ({' '.join(str(error).split())}).") from error


def parse_json(text: str, where: object, first_line: int = 1, as_typed: bool = False) -> Any:
    """A repeated key is refused, unless it is one that stands in for a comment, such as `$comment`."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            for key, count in Counter(key for key, _ in pairs).items():
                if count > 1 and key.strip("$_#/").lower() not in ("", "comment"):
                    raise BadInput(where, f'the key "{key}" is repeated in one object. Keep one.')
        return mapping

    check_count(text, "[{,", where)
    try:
        number = (lambda typed: _as_typed(float(typed), typed)) if as_typed else None
        data = json.loads(text, object_pairs_hook=unique, parse_float=number)
        if _SURROGATE.search(text):
            json.dumps(data, ensure_ascii=False).encode()
        return shallow(data, where)
    except UnicodeEncodeError as error:
        half = f"\\u{ord(error.object[error.start]):x}"
        raise BadInput(where, f"{half} is half of a character, which cannot be stored. Retype it.") from error
    except json.JSONDecodeError as error:
        place = f"line {error.lineno + first_line - 1}, column {error.colno}"
        fix = _fix(text, error.lineno, _JSON_SLIPS) if text.strip() else "The file is empty. Fill it in."
        if "trailing comma" in error.msg:
            fix = "Remove the comma after the last entry."
        raise BadInput(where, place, f"this is not valid JSON ({error.msg}). {fix}") from error
    except RecursionError as error:
        raise BadInput(where, TOO_DEEP) from error
    except ValueError as error:
        raise BadInput(where, "the JSON holds an enormous number. Put it in quotes.") from error


def read_toml(path: Path) -> Any:
    text = read_text(path, MIB)
    if _LONG_KEY.search(text):  # The parser's time and memory grow with the square of a dotted key's length.
        raise BadInput(path, TOO_DEEP)
    try:
        return shallow(tomllib.loads(text), path)
    except RecursionError as error:
        raise BadInput(path, TOO_DEEP) from error
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        fix = _fix(text, int(line[1]) if line else 1, _TOML_SLIPS)
        raise BadInput(path, f"this is not valid TOML ({error}). {fix}") from error


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path, MAX_YAML_BYTES), path)


def read_json(path: Path, limit: int = MAX_FILE_BYTES) -> Any:
    return parse_json(read_text(path, limit), path)


def read_json_or_yaml(path: Path) -> Any:
    return read_yaml(path) if path.suffix.lower() in (".yaml", ".yml") else read_json(path)
