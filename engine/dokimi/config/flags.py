"""Hydra's own machinery, for its flags, sweepers and launchers. A plain run does without it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.defaults_list import DefaultsList
from hydra._internal.hydra import Hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig, open_dict
from omegaconf.errors import OmegaConfBaseException

from dokimi.config.compose import Composer, Invocation, first_of_each, parse_overrides, plain
from dokimi.config.sources import ROOT, register_sources, search_path
from dokimi.core.errors import BadInput


class Loader(ConfigLoaderImpl):
    """Hydra composes its own node, and the job's config is composed as in a plain run."""

    def __init__(self, invocation: Invocation) -> None:
        register_sources()
        path = search_path(invocation.manifest, invocation.folders)
        schema = path.get_path().pop()
        for plugin in Plugins.instance().discover(SearchPathPlugin):
            plugin().manipulate_search_path(path)  # type: ignore[attr-defined]
        path.append(schema.provider, schema.path)
        super().__init__(path)
        self.invocation = invocation

    def composer(self, words: Sequence[str]) -> Composer:
        return Composer(replace(self.invocation, overrides=tuple(words)), self.config_search_path)

    def load_configuration(
        self,
        config_name: str | None,
        overrides: list[str],
        run_mode: RunMode,
        from_shell: bool = True,
        validate_sweep_overrides: bool = True,
    ) -> DictConfig:
        composer, parsed = self.composer(overrides), parse_overrides(overrides)
        if validate_sweep_overrides:
            self.validate_sweep_overrides_legal(parsed, run_mode, from_shell)
        fixed = [override for override in parsed if not override.is_sweep_override()]
        # Composing first applies the guard to every file before Hydra reads its own keys from them.
        job = composer.compose(first_of_each(parsed, composer)).data
        config = super().load_configuration(config_name, composer.for_hydra(fixed), run_mode, from_shell, False)
        with open_dict(config):
            for key in {*config, *job} - {"hydra"}:
                config.pop(key, None)
            config.update({key: value for key, value in plain(job).items() if key != "hydra"})
        config.hydra.overrides.task = [item.input_line for item in parsed if not item.is_hydra_override()]
        return config

    def compute_defaults_list(self, config_name: str | None, overrides: list[str], run_mode: RunMode) -> DefaultsList:
        words = self.composer(overrides).for_hydra(parse_overrides(overrides))
        return super().compute_defaults_list(config_name, words, run_mode)


@contextmanager
def running(invocation: Invocation) -> Iterator[Hydra]:
    hydra = Hydra("dokimi", Loader(invocation))
    GlobalHydra.instance().initialize(hydra)
    try:
        yield hydra
    except (HydraException, OmegaConfBaseException) as error:
        raise BadInput(" ".join(str(error).split())) from error
    finally:
        GlobalHydra.instance().clear()


def inform(invocation: Invocation, flags: Namespace, parser: ArgumentParser) -> None:
    """Answer --cfg, --info, --shell-completion or --hydra-help, which lists the flags of `parser`."""
    words = list(invocation.overrides)
    with running(replace(invocation, overrides=()) if flags.shell_completion else invocation) as hydra:
        if flags.cfg:
            hydra.show_cfg(ROOT, words, flags.cfg, flags.package, flags.resolve)
        elif flags.info:
            hydra.show_info(flags.info, ROOT, words)
        elif flags.shell_completion:
            hydra.shell_completion(ROOT, words)
        else:
            hydra.hydra_help(ROOT, parser, Namespace(overrides=words))
