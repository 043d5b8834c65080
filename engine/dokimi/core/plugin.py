"""What all plugins share. A plugin is one pydantic class: its fields are its config node and its schema."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol

from pydantic import BaseModel, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from dokimi.core import registry
from dokimi.core.chat import Json
from dokimi.core.errors import BadInput
from dokimi.core.files import digest_files, read_artifact
from dokimi.core.hashing import digest
from dokimi.core.node import Node, like


@dataclass(frozen=True)
class Outline:
    """What a plugin tells the plan about itself. Making one runs nothing and calls nobody."""

    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    """Environment variables that must be set."""
    optional_variables: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    """Commands that a run starts on the host."""
    hashes: Mapping[str, str] = field(default_factory=dict)
    """For the receipt, by label: prompts, verifiers, question sets."""
    parallel: int | None = None
    """The most cells at once that suits this plugin, unless the user sets `concurrency`."""
    live: bool = False
    """Attempts depend on something that cannot be hashed, so they are reused only to resume."""
    by_arm: bool = False
    """Work should be ordered by arm instead of interleaved."""


class Composer(Protocol):
    """The validation context of a manifest."""

    def preset(self, group: str, name: str) -> Json | None: ...

    def check(self, cls: type[BaseModel], node: Json) -> None: ...


class Plugin(Node):
    """A field whose type is a group's base class (`model: Model`) accepts a node, a preset or a shorthand."""

    group: ClassVar[str]
    argument: ClassVar[str | None] = None
    """The field that the shorthand `KIND:ARGUMENT` sets."""
    operational: ClassVar[frozenset[str]] = frozenset()
    """Fields that cannot change a result (timeouts, key names, prices), and stay out of the fingerprint."""
    revision: ClassVar[int] = 1
    """Raise this when a change to the code changes results, so that stored ones are not reused."""

    @property
    def kind(self) -> str:
        return registry.kind_of(self.group, type(self))

    @property
    def label(self) -> str:
        """A short name for plans and reports."""
        return self.kind

    def outline(self) -> Outline:
        return Outline()

    def fingerprint(self) -> Any:
        """JSON for all about this plugin that determines a result.

        Fields at their defaults are left out, so that a new option keeps stored results usable.
        """
        cls = type(self)
        settings = {
            name: _fingerprint(value)
            for name, value in self
            if name not in self.operational and value != cls.model_fields[name].default
        }
        return [self.kind, self.revision, _foreign_code(cls), settings]

    def parts(self) -> Iterator[Plugin]:
        """This plugin, and all that are nested in it."""
        yield self
        for value in leaves(self):
            if isinstance(value, Plugin):
                yield from value.parts()

    @classmethod
    def expand(cls, text: str) -> Json:
        """The node for the shorthand `KIND` or `KIND:ARGUMENT`."""
        kind, colon, argument = text.partition(":")
        plugin: Any = registry.load(cls.group, kind.strip())
        fields = plugin.from_argument(like(text, argument.strip())) if colon else {}
        return {"kind": kind.strip(), **fields}

    @classmethod
    def from_argument(cls, argument: str) -> Json:
        if cls.argument is None:
            raise BadInput(f'this {cls.group} takes no argument. Remove ":{argument}".')
        return {cls.argument: argument}

    @classmethod
    def build(cls, value: Any, composer: Composer | None = None) -> Any:
        """The plugin of this group that a node, a preset's name or a shorthand describes."""
        if isinstance(value, cls):
            return value
        if isinstance(value, str):
            value = (composer and composer.preset(cls.group, value)) or cls.expand(value)
        if not isinstance(value, Mapping) or not isinstance(value.get("kind"), str):
            choices = ", ".join(registry.spellings(cls.group))
            raise BadInput(f"give a name, or a mapping with `kind`. Kinds: {choices}")
        try:
            plugin: Any = registry.load(cls.group, value["kind"])
        except BadInput as error:
            raise misplaced(("kind",), str(error)) from error
        fields = {name: field for name, field in value.items() if name != "kind"}
        if composer:
            composer.check(plugin, fields)
        return plugin.model_validate(fields, context=composer)

    def dump(self) -> Json:
        """The node that builds this plugin again."""
        return {"kind": self.kind, **self.model_dump(mode="json")}

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler, /) -> CoreSchema:
        if Plugin not in cls.__bases__:
            return handler(source)

        def validate(value: Any, info: core_schema.ValidationInfo) -> Any:
            try:
                return cls.build(value, info.context)
            except BadInput as error:
                raise misplaced((), str(error)) from error

        dump = core_schema.plain_serializer_function_ser_schema(lambda plugin: plugin.dump())
        return core_schema.with_info_plain_validator_function(validate, serialization=dump)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler, /) -> Json:
        if Plugin in cls.__bases__:
            return {"type": ["string", "object"], "x-group": cls.group}
        return handler(schema)


def base_of(group: str) -> type[Plugin] | None:
    return next((base for base in Plugin.__subclasses__() if base.group == group), None)


def misplaced(place: tuple[str | int, ...], problem: str) -> PydanticCustomError:
    """A validation error at a place below the node that is being built."""
    return PydanticCustomError("dokimi", "{problem}", {"place": place, "problem": problem})


def leaves(value: object) -> Iterator[object]:
    """The values in a node's fields, through containers and plain nodes, stopping at plugins."""
    children = dict(value) if isinstance(value, Node) else value
    for child in children.values() if isinstance(children, Mapping) else children:  # type: ignore[attr-defined]
        if isinstance(child, list | tuple | Mapping | Node) and not isinstance(child, Plugin):
            yield from leaves(child)
        else:
            yield child


def _fingerprint(value: object) -> Any:
    match value:
        case Plugin():
            return value.fingerprint()
        case Path():
            return digest_files(read_artifact(value))
        case Node() | Mapping():
            return {str(name): _fingerprint(child) for name, child in dict(value).items()}
        case list() | tuple():
            return [_fingerprint(child) for child in value]
    return value if isinstance(value, int | float | None) else str(value)


def _foreign_code(cls: type) -> str | None:
    """A third party's plugin is hashed by its source, since its author may not think of `revision`."""
    if cls.__module__.startswith("dokimi."):
        return None
    try:
        return digest(inspect.getsource(inspect.getmodule(cls) or cls))
    except OSError, TypeError:
        return None
