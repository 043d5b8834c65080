"""A sweep's jobs, and the Hydra launcher that runs them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product
from math import prod
from pathlib import Path
from typing import Self

from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf

from dokimi.config.build import build
from dokimi.config.compose import Composer, Invocation, first_of_each, parse_overrides
from dokimi.config.flags import running
from dokimi.config.layers import COMMAND_LINE
from dokimi.config.sources import ROOT
from dokimi.core.chat import Json
from dokimi.core.errors import BadInput
from dokimi.core.experiment import Experiment
from dokimi.core.node import locate

MAX_JOBS = 1000
MARKER = "multirun.yaml"
"""Hydra's record of a sweep, by which its folder is known."""
_QUIET = ("hydra/job_logging=none", "hydra/hydra_logging=none")

Job = Callable[[int, Path], None]
"""Runs the job with this number into this folder. A launcher may pickle it."""


def _sweep_words(invocation: Invocation) -> list[str]:
    """A manifest's `hydra.sweeper.params` as overrides, then the command line's. Of two for one key, the last holds."""
    composer, given = Composer(invocation), parse_overrides(invocation.overrides)
    params = composer.compose(first_of_each(given, composer)).get(("hydra", "sweeper", "params")) or {}
    if not isinstance(params, dict):
        raise BadInput(composer.manifest, "hydra.sweeper.params", "write a mapping, such as {model: 'haiku,opus'}.")
    listed = parse_overrides(list(_params(params)))
    by_key = {override.get_key_element().lstrip("+"): str(override.input_line) for override in (*listed, *given)}
    return list(by_key.values())


def _params(params: Json, prefix: str = "") -> Iterator[str]:
    for key, value in params.items():
        if isinstance(value, dict):
            yield from _params(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={','.join(map(str, value)) if isinstance(value, list) else value}"


@dataclass(frozen=True)
class Grid:
    """A sweep's jobs. They are listed beforehand, since the correction and the plan need them all."""

    invocation: Invocation
    jobs: Sequence[Sequence[str]]
    """Each job's overrides."""
    from_manifest: frozenset[str]
    """The keys whose values a manifest lists, and whose paths are relative to it."""

    @classmethod
    def of(cls, invocation: Invocation) -> Self:
        overrides = parse_overrides(_sweep_words(invocation))
        repository = Composer(invocation).repository
        choices = []
        for override in overrides:
            key = override.get_key_element()
            if key == "hydra/sweeper" and override.value() != "basic":
                raise BadInput(COMMAND_LINE, key, "a search that adapts cannot be corrected for. List the values.")
            if override.is_sweep_override() and (override.is_hydra_override() or not override.is_discrete_sweep()):
                raise BadInput(COMMAND_LINE, key, "a sweep lists values of the experiment's keys: a,b,c or range(1,4).")
            if override.is_sweep_override():
                override.config_loader = repository  # type: ignore[assignment]
                values = islice(override.sweep_string_iterator(), MAX_JOBS + 1)
                choices.append([f"{key}={value}" for value in dict.fromkeys(values)])
            elif not override.is_hydra_override():
                choices.append([str(override.input_line)])
        if not 0 < prod(map(len, choices)) <= MAX_JOBS:
            raise BadInput(f"a sweep has from 1 to {MAX_JOBS:,} jobs. Change the lists of values.")
        listed = frozenset(item.key_or_group for item in overrides if item.input_line not in invocation.overrides)
        return cls(invocation, list(product(*choices)), listed)

    def varied(self, job: int) -> list[str]:
        return [word.lstrip("+") for word in self.jobs[job] if not all(word in other for other in self.jobs)]

    def experiment(self, words: Sequence[str]) -> Experiment:
        composer = Composer(replace(self.invocation, overrides=tuple(words)))
        return build(composer, composer.compose(from_manifest=self.from_manifest))

    def folder(self) -> Path | None:
        """The folder that `hydra.sweep.dir` names, if it is set. A fault in Hydra's own settings is raised here."""
        with running(self.invocation) as hydra:
            hydra.compose_config(ROOT, list(self.invocation.overrides), RunMode.MULTIRUN)
        composer = Composer(self.invocation)
        layers = composer.compose(first_of_each(parse_overrides(self.invocation.overrides), composer))
        named = layers.get(("hydra", "sweep", "dir"))
        return locate(named) if named else None

    @contextmanager
    def launcher(self, folder: Path, job: Job) -> Iterator[Callable[[Sequence[int]], None]]:
        """A function that runs some of the jobs under the configured launcher."""
        where = QuotedString(str(folder), Quote.single).with_quotes()
        words = [*self.invocation.overrides, "hydra.mode=MULTIRUN", f"hydra.sweep.dir={where}", *_QUIET]
        with running(self.invocation) as hydra:
            config = hydra.compose_config(ROOT, words, RunMode.MULTIRUN)
            context = HydraContext(hydra.config_loader, Callbacks(config))
            (folder / MARKER).write_text(OmegaConf.to_yaml(config), encoding="utf-8")

            def launch(numbers: Sequence[int]) -> None:
                task = partial(_task, job, list(numbers))
                launcher = Plugins.instance().instantiate_launcher(context, task, config)
                for ended in launcher.launch([list(self.jobs[n]) for n in numbers], initial_job_idx=0):
                    _ = ended.return_value

            yield launch


def _task(job: Job, numbers: Sequence[int], config: DictConfig) -> None:
    hydra = HydraConfig.get()
    job(numbers[hydra.job.num], Path(hydra.runtime.output_dir))
