"""What may follow on a command line: verbs, options, config keys, presets and kinds."""

import argparse
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel

from dokimi.cli.main import DEFAULT_VERB, parser_for, verbs
from dokimi.config.compose import Composer, Invocation
from dokimi.core import registry
from dokimi.core.errors import BadInput
from dokimi.core.experiment import Experiment
from dokimi.core.plugin import Plugin


def candidates(line: str) -> list[str]:
    """Whole words for the end of `line`, which starts with the command's name. With none, the shell offers files."""
    *before, word = line.split()[1:] + [""] * line.endswith(" ") or [""]
    parser = parser_for(before[0] if before and before[0] in verbs() else DEFAULT_VERB)
    found: list[str] = [] if before else verbs()
    for action in list(parser._actions):
        if isinstance(action, argparse._SubParsersAction):
            step = next((action.choices[name] for name in before[1:] if name in action.choices), None)
            found += [] if step else action.choices
            parser = step or parser
    for action in parser._actions:
        if before and before[-1] in action.option_strings and action.nargs != 0:
            return [str(choice) for choice in action.choices or () if str(choice).startswith(word)]
        found += [name for name in action.option_strings if name.startswith("--") and word.startswith("-")]
        if not action.option_strings and isinstance(action.choices, list) and len(before) == 1:
            found += action.choices
        if "key=value" in str(action.metavar):
            found += _overrides(word, before)
    return sorted({candidate for candidate in found if candidate.startswith(word)})


def _overrides(word: str, before: Sequence[str]) -> Iterator[str]:
    composer = Composer(Invocation())
    key, equals, _ = word.partition("=")
    *parents, last = key.lstrip("+").split(".")
    if parents == ["arms"]:
        yield from (f"{key}={kind}" for kind in registry.spellings("arm") if equals)
        return
    node = _node_at(parents, before)
    fields = node.model_fields if node else {}
    if not equals:
        yield from (key.removesuffix(last) + name + "=" for name in fields)
        yield "+experiment="
        return
    annotation = fields[last].annotation if last in fields else None
    values = [*composer.repository.get_group_options(last), *registry.spellings(last)]
    values += ["true", "false"] if annotation is bool else [v for v in get_args(annotation) if isinstance(v, str)]
    yield from (f"{key}={value}" for value in values)


def _node_at(place: Sequence[str], before: Sequence[str]) -> type[BaseModel] | None:
    """The class at a dotted place. A plugin's depends on what the earlier words chose."""
    node: Any = Experiment
    for depth, name in enumerate(place, 1):
        annotation = node.model_fields[name].annotation if name in node.model_fields else None
        kinds = (annotation, *get_args(annotation))
        node = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)
        if node is None:
            return None
        if Plugin in node.__bases__:
            try:
                layers = Composer(Invocation.parse(w for w in before if "=" in w or w.endswith(".yaml"))).compose()
                node = registry.load(node.group, layers.open(tuple(place[:depth]), "").get("kind", ""))
            except BadInput:
                return None
    found: type[BaseModel] = node
    return found
