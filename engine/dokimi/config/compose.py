"""A manifest and overrides, composed into plain data. Hydra parses the overrides and resolves the defaults lists."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from hydra._internal.config_repository import CachingConfigRepository, ConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import BaseModel

from dokimi.config.guard import Place, dotted, guard_hydra, walk
from dokimi.config.layers import COMMAND_LINE, Layers, located, nested
from dokimi.config.quoting import quote, quoted
from dokimi.config.schema import check_node
from dokimi.config.sources import GIVEN, ROOT, register_sources, search_path, shown
from dokimi.config.subjects import PART, open_parts, take_part
from dokimi.content.products import Listing, read_products
from dokimi.content.subject import is_descriptor
from dokimi.core import registry
from dokimi.core.chat import Json
from dokimi.core.errors import BadInput, UnknownName, install, unknown
from dokimi.core.node import Located, expand_home, locate, present
from dokimi.core.plugin import base_of

GROUPS = ("product", "suite", "arms", "harness", "model", "judge", "gate", "executor")
_LAUNCHERS = {"joblib": "joblib", "submitit_local": "submitit", "submitit_slurm": "submitit"}
"""The extra that brings each launcher."""


@dataclass(frozen=True)
class Invocation:
    """What the user asked for: a manifest's path, overrides, and more folders of groups."""

    overrides: tuple[str, ...] = ()
    manifest: Path | None = None
    folders: tuple[Path, ...] = ()

    @classmethod
    def parse(cls, words: Iterable[str | Path], folders: Iterable[Path] = ()) -> Self:
        """A word that is not an override is the manifest, or a folder with a dokimi.yaml."""
        overrides, manifests = [], []
        for word in words:
            if isinstance(word, str) and re.match(r"~\w|\+*[\w.@/-]+=", word) and not Path(word).is_file():
                overrides.append(quoted(word))
            else:
                path = expand_home(word)
                manifests.append(path / "dokimi.yaml" if path.is_dir() else path)
        for path in manifests:
            if not present(path) and (path.parent / "SKILL.md").is_file() and path.name == "dokimi.yaml":
                raise BadInput(path, f"there is no such manifest. Write one with `dokimi init {path.parent}`.")
            if not path.is_file():
                raise BadInput(path, "there is no such manifest. Give a YAML file, +experiment=NAME or key=value.")
        if len(manifests) + sum(word.lstrip("+").startswith("experiment=") for word in overrides) > 1:
            raise BadInput(COMMAND_LINE, "more than one manifest is named. Give one.")
        manifest = manifests[0].resolve() if manifests else None
        return cls(tuple(overrides), manifest, tuple(folder.resolve() for folder in folders))

    @property
    def descriptor(self) -> Path | None:
        return self.manifest if self.manifest and is_descriptor(self.manifest) else None

    def _open_parts(self) -> list[str]:
        return open_parts(path, parse_overrides(self.overrides)) if (path := self.descriptor) else []

    def each_part(self) -> list[Self]:
        """One invocation for each run that a subject descriptor describes. Any other stands for itself."""
        return [replace(self, overrides=(*self.overrides, f"{PART}='{name}'")) for name in self._open_parts()] or [self]

    def over_parts(self) -> Self:
        """The same runs, as a sweep."""
        names = ",".join(f"'{name}'" for name in self._open_parts())
        return replace(self, overrides=(*self.overrides, f"{PART}={names}", "hydra.mode=MULTIRUN")) if names else self


def parse_overrides(words: Sequence[str]) -> list[Override]:
    try:
        return OverridesParser.create().parse_overrides(list(words)) if words else []
    except OverrideParseException as error:
        key, _, value = error.override.partition("=")
        fix = f'Quote a value with special characters twice: "{key}={quote(value)}"'
        if not key.isascii():
            fix = "On the command line a key is ASCII. Rename it, or set it in a manifest."
        raise BadInput(COMMAND_LINE, error.override, f"this is not a valid override. {fix}") from error


class _JobRepository(ConfigRepository):
    """Leaves out choices of Hydra's own groups, such as a launcher, which a plain run does not use."""

    def load_config(self, config_path: str) -> ConfigResult | None:
        try:
            loaded = super().load_config(config_path)
        except ValueError as error:
            raise HydraException(f"defaults: {error}. Write entries like `- override /model: haiku`.") from error
        if loaded and loaded.defaults_list:
            own = [d for d in loaded.defaults_list if not getattr(d, "group", "").lstrip("/").startswith("hydra/")]
            loaded.defaults_list = own
        return loaded


class Composer:
    def __init__(self, invocation: Invocation, with_hydra: ConfigSearchPath | None = None) -> None:
        """`with_hydra` is the search path of a Hydra that is running: its own config is then checked too."""
        register_sources()
        self.invocation, self._with_hydra = invocation, with_hydra is not None
        self.repository = CachingConfigRepository(
            ConfigRepository(with_hydra)
            if with_hydra
            else _JobRepository(search_path(invocation.manifest, invocation.folders))
        )
        self.manifest: Path | None = None
        self._descriptor, self._layers = invocation.descriptor, Layers(self._expand)

    def for_hydra(self, overrides: Sequence[Override]) -> list[str]:
        """The overrides that Hydra applies itself: the experiment, its own keys, and groups of the user's own."""
        words = [f"experiment={GIVEN}"] if self.invocation.manifest and not self._descriptor else []
        for override in filter(self._is_hydras, overrides):
            line = str(override.input_line)
            words.append(line.lstrip("+") if override.key_or_group == "experiment" else line)
        return words

    def _is_hydras(self, override: Override) -> bool:
        key = override.key_or_group
        return override.is_hydra_override() or (key not in GROUPS and self.repository.group_exists(key))

    def compose(self, overrides: Sequence[Override] | None = None, from_manifest: Container[str] = ()) -> Layers:
        """`from_manifest` holds the keys of overrides that the manifest lists for a sweep."""
        if overrides is None:
            overrides = parse_overrides(self.invocation.overrides)
        layers = self._layers = Layers(self._expand)
        for override in (override for override in overrides if override.is_sweep_override()):
            key = override.get_key_element()
            raise BadInput(
                COMMAND_LINE,
                override.input_line,
                f"""these are several values. Give one, a list ({key}=[a,b]) or quoted text ("{key}='a,b'"). """
                "To sweep over them, use `dokimi -m` or `dokimi plan -m`: no other verb sweeps.",
            )
        try:
            for file, data in self._files(ROOT, self.for_hydra(overrides)):
                layers.merge(data, shown(file))
        except MissingConfigException as error:
            group, _, name = str(error.missing_cfg_file).rpartition("/")
            problem = unknown(group or "config", name, error.options or ())
            if group.removeprefix("experiment/") in GROUPS and group not in GROUPS:
                choice = f"{group.removeprefix('experiment/')}: {name}"
                problem = f"defaults: write `- override /{choice}`, or `{choice}` outside the defaults list."
            elif group == "hydra/launcher" and name in _LAUNCHERS:
                problem = f"the launcher {name} is not installed. {install(_LAUNCHERS[name])}."
            raise BadInput(self.invocation.manifest, problem) from error
        except HydraException as error:
            raise BadInput(self.invocation.manifest, " ".join(str(error).split())) from error
        if self._descriptor:
            self.manifest = self._descriptor
            data, overrides = take_part(self.manifest, overrides)
            layers.merge(data, shown(self.manifest))
        values = [item for item in overrides if not self._is_hydras(item) or item.key_or_group.endswith(".dir")]
        self._override(layers, values, from_manifest)
        for group in GROUPS:
            if isinstance(layers.get((group,)), str):
                layers.open((group,), COMMAND_LINE)
        _interpolate(layers)
        return layers

    def _files(self, name: str, words: Sequence[str]) -> Iterator[tuple[Path, Json]]:
        """Each file of a defaults list, at its package."""
        overrides = [item for item in parse_overrides(words) if self._with_hydra or not item.is_hydra_override()]
        with_hydra = self._with_hydra and name == ROOT
        defaults = create_defaults_list(self.repository, name, overrides, with_hydra, skip_missing=False).defaults
        for default in defaults:
            path = str(default.config_path)
            source = next(source for source in self.repository.get_sources() if source.is_config(path))
            if source.scheme() != "dokimi":
                continue
            loaded: Any = self.repository.load_config(path)
            file, data = Path(loaded.path), OmegaConf.to_container(loaded.config)
            data = located(nested(tuple(default.package.split(".")) if default.package else (), data), file.parent)
            self._node(data, default.package).pop("defaults", None)
            if loaded.provider != "shipped":
                guard_hydra(data, shown(file))
            if path.startswith("experiment/") and default.parent in (ROOT, "<root>"):
                self.manifest = file
            yield file, data

    @staticmethod
    def _node(data: Any, package: str | None) -> Any:
        for key in package.split(".") if package else ():
            data = data[key]
        return data

    def _override(self, layers: Layers, overrides: Sequence[Override], from_manifest: Container[str]) -> None:
        def place(override: Override) -> Place:
            return tuple((override.package or override.key_or_group).split("."))

        # Outer keys first, so that `model.name=x model=endpoint` means the same in either order.
        for override in sorted(overrides, key=lambda override: len(place(override))):
            base = self.manifest.parent if self.manifest and override.key_or_group in from_manifest else Path.cwd()
            value = located(override.value(), base)
            if place(override) == ("arms", "baseline") and override.is_delete():
                layers.set(place(override), None, COMMAND_LINE)
            elif override.is_delete():
                layers.delete(place(override))
            elif override.key_or_group in GROUPS and not (override.is_add() and isinstance(value, dict)):
                layers.set(place(override), value, COMMAND_LINE)
            else:
                layers.merge(value, COMMAND_LINE, place(override))
                # A sweep rewrites its values, so that 3.10 has become 3.1 in a job's override.
                if type(value) is int or (type(value) is float and override.input_line in self.invocation.overrides):
                    layers.typed[place(override)] = located(str(override.input_line).partition("=")[2], base)

    def _expand(self, place: Place, name: str) -> Json:
        group = "arm" if place[-2:-1] in (("arms",), ("every_arm",)) else str(place[-1])
        node = self._product(name) if group == "product" else self.preset(group, name)
        if node is not None:
            return node
        if base := base_of(group):
            return base.expand(name)
        raise BadInput("this is a single value, with no keys below it.")

    def _product(self, name: str) -> Json | None:
        """From the user's `registry`, or else the group. A descriptor's products need not be in either."""
        key, file = name.strip().lower(), self._layers.get(("registry",))
        listings: dict[str, Listing] = read_products(locate(file)) if isinstance(file, str) else {}
        if key in listings:
            return listings[key].product.model_dump(mode="json")
        presets = self.repository.get_group_options("product")
        if name in presets or key in presets:
            return self.preset("product", name if name in presets else key)
        if self._descriptor and not listings:
            return {"key": key}
        hint = "" if listings else ". For one of your own, add registry=products.yaml"
        raise BadInput(unknown("product", name, {*listings, *presets}) + hint)

    def preset(self, group: str, name: str) -> Json | None:
        """The node in conf/GROUP/NAME.yaml, or None where the name is a plugin's shorthand."""
        if not (re.fullmatch(r"\w[\w./-]*", name) and self.repository.config_exists(f"{group}/{name}")):
            kind = re.split("[:+]", name.removeprefix("plugin:"))[0].strip()
            choices = {*self.repository.get_group_options(group), *registry.spellings(group)}
            if choices and registry.normal(kind) not in registry.kinds(group):
                raise UnknownName(unknown(group, kind, choices))
            return None
        layers = Layers(self._expand)
        try:
            for file, data in self._files(f"{group}/{name}", ()):
                layers.merge(data, shown(file))
        except HydraException as error:
            raise BadInput(f"conf/{group}/{name}", " ".join(str(error).split())) from error
        if set(layers.data) - {group}:
            raise BadInput(f"conf/{group}/{name}", f"a preset sets only `{group}`. Move the rest to a manifest.")
        return layers.data.get(group) or {}

    def check(self, cls: type[BaseModel], node: Json) -> None:
        check_node(cls, node)


def first_of_each(overrides: Sequence[Override], composer: Composer) -> list[Override]:
    """A sweep's own config is that of its first job."""

    def first(override: Any) -> Override:
        if not override.is_sweep_override():
            return override  # type: ignore[no-any-return]
        override.config_loader = composer.repository
        value = next(iter(override.sweep_string_iterator()), None) if override.is_discrete_sweep() else None
        if value is None:
            raise BadInput(COMMAND_LINE, override.input_line, "a sweep needs a list of values: a,b,c or range(1,4).")
        return parse_overrides([f"{override.get_key_element()}={value}"])[0]

    return [first(override) for override in overrides]


def _interpolate(layers: Layers) -> None:
    """Resolve `${...}`, keeping each text's folder."""
    places = [(place, value) for place, value in walk(layers.data) if isinstance(value, Located) and "${" in value]
    if not places:
        return
    setup_globals()
    config = None
    for place, text in places:
        if place[0] == "hydra" and place[-1] != "dir":
            continue
        try:
            config = config or OmegaConf.create(plain(layers.data))
            value = OmegaConf.select(config, dotted(place))
            value = OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
        except OmegaConfBaseException as error:
            problem = str(error).partition("\n")[0]
            raise BadInput(layers.origin(place), dotted(place), f"{problem}. Write \\${{ for plain text.") from error
        layers.set(place, located(value, text.base), layers.origin(place))


def plain(value: Any) -> Any:
    """Composed data with ordinary strings."""
    if isinstance(value, dict):
        return {key: plain(child) for key, child in value.items()}
    if isinstance(value, list):
        return [plain(child) for child in value]
    return str(value) if isinstance(value, str) else value
