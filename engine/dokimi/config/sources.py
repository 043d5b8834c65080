"""Where Hydra finds config files: a manifest, the user's ./conf and ./experiments, then the shipped ones."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from hydra import version
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.core_plugins.importlib_resources_config_source import ImportlibResourcesConfigSource
from hydra._internal.core_plugins.structured_config_source import StructuredConfigSource
from hydra._internal.sources_registry import SourcesRegistry
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf
from omegaconf.basecontainer import BaseContainer
from omegaconf.errors import OmegaConfBaseException

from dokimi.config.guard import guard
from dokimi.content.documents import ConfigLoader, parse_yaml
from dokimi.core.errors import BadInput
from dokimi.core.files import MIB, read_text

_PACKAGE = Path(__file__).resolve().parents[1]
SHIPPED = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1]
"""The folder of conf/, schemas/ and experiments/: the package in a wheel, the repository in a checkout."""

ROOT = "config"
GIVEN = "_given_"
"""The name, in the experiment group, of a manifest that was given by its path."""
MAX_MANIFEST_BYTES = 1 * MIB
_COMPOSING = threading.Lock()


class Mount(ConfigSource):
    """A folder of groups, a folder of experiments, or one manifest with its siblings: `provider` says which."""

    @staticmethod
    def scheme() -> str:
        return "dokimi"

    def _locate(self, config_path: str) -> Path | None:
        path = Path(self.path)
        if self.provider in ("shipped", "conf"):
            # A ./conf/config.yaml belongs to some other Hydra project.
            return None if self.provider == "conf" and config_path == f"{ROOT}.yaml" else path / config_path
        group, _, rest = config_path.partition("/")
        if group != "experiment":
            return None
        if self.provider == "manifest":
            return path if rest == f"{GIVEN}.yaml" else path.parent / rest
        return path / rest

    def _file(self, config_path: str) -> Path | None:
        path = self._locate(config_path.removesuffix(".yaml") + ".yaml")
        return path and next((file for file in (path, path.with_suffix(".yml")) if file.is_file()), None)

    def load_config(self, config_path: str) -> ConfigResult:
        file = self._file(config_path)
        assert file is not None
        text = read_text(file, MAX_MANIFEST_BYTES)
        data = parse_yaml(text, shown(file), loader=ConfigLoader) or {}
        if not isinstance(data, dict):
            raise BadInput(shown(file), "a manifest is a mapping of keys such as suite, arms and model.")
        if self.provider != "shipped":
            guard(data, shown(file))
            _check_arms(text, shown(file))
        try:
            config, header = OmegaConf.create(data), self._get_header_dict(text)
        except (OmegaConfBaseException, ValueError) as error:
            raise BadInput(shown(file), getattr(error, "full_key", ""), str(error).partition("\n")[0]) from error
        if config_path.startswith("experiment/"):
            header["package"] = "_global_"
        return ConfigResult(provider=self.provider, path=str(file), config=config, header=header)

    def is_config(self, config_path: str) -> bool:
        return self._file(config_path) is not None

    def is_group(self, config_path: str) -> bool:
        path = self._locate(config_path)
        return path is not None and path.is_dir()

    def available(self) -> bool:
        return True

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        names: set[str] = set()
        for entry in (self._locate(config_path) or Path()).iterdir():
            if entry.suffix in (".yaml", ".yml") and results_filter != ObjectType.GROUP:
                names.add(entry.stem)
            elif entry.is_dir() and results_filter != ObjectType.CONFIG:
                names.add(entry.name)
        return sorted(names)


def _check_arms(text: str, file: str) -> None:
    """YAML reads a blank as null, which removes an arm, and the names 1.1 and 1.10 as one number."""
    root = yaml.compose(text, ConfigLoader)
    for key, arms in root.value if isinstance(root, yaml.MappingNode) else ():
        for name, arm in arms.value if key.value == "arms" and isinstance(arms, yaml.MappingNode) else ():
            place = f"arms.{name.value}"
            if name.tag.endswith((":float", ":bool", ":null")):
                raise BadInput(file, place, "YAML does not read this name as text. Put it in quotes.")
            if arm.tag.endswith(":null") and not arm.value:
                fix = "Give it one, such as baseline, placebo or skill:PATH, or write null to remove the arm."
                raise BadInput(file, place, f"this arm has no value. {fix}")


def register_sources() -> None:
    """Cheaper than Hydra's scan for plugins, which only its flags and sweeps need."""
    version.setbase("1.3")
    for source in (Mount, ImportlibResourcesConfigSource, StructuredConfigSource):
        SourcesRegistry.instance().register(source)


@contextmanager
def leaving_no_trace() -> Iterator[None]:
    """Put back the global state that composing sets, for a program that has a Hydra of its own."""
    with _COMPOSING:
        base = version.VersionBase.instance()
        tables: list[dict[str, Any]] = [vars(base), SourcesRegistry.instance().types, BaseContainer._resolvers]
        before = [dict(table) for table in tables]
        try:
            yield
        finally:
            for table, earlier in zip(tables, before, strict=True):
                table.update(earlier)
                for added in table.keys() - earlier.keys():
                    del table[added]


def search_path(manifest: Path | None, folders: Sequence[Path]) -> ConfigSearchPath:
    mounts = [("manifest", manifest)] if manifest else []
    mounts += [("conf", folder) for folder in folders]
    if Path.cwd() != SHIPPED:
        mounts += [("conf", Path.cwd() / "conf"), ("experiments", Path.cwd() / "experiments")]
    mounts += [("shipped", SHIPPED / "conf"), ("experiments", SHIPPED / "experiments")]
    path = ConfigSearchPathImpl()
    path.append("hydra", "pkg://hydra.conf")
    for provider, folder in mounts:
        path.append(provider, f"{Mount.scheme()}://{folder}")
    path.append("schema", "structured://")
    return path


def shown(path: Path) -> str:
    """A path as the user would type it."""
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
