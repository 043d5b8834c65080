"""`dokimi -m`: Hydra's sweeper and launcher run each job in a folder of its own."""

import sys
from functools import partial
from pathlib import Path

from hydra.core.hydra_config import HydraConfig

from dokimi.cli.verbs.run import run_one
from dokimi.config.build import build
from dokimi.config.compose import Composer, Invocation
from dokimi.config.flags import launch, sweep_settings
from dokimi.core.errors import BadInput, DokimiError
from dokimi.report.text import safe
from dokimi.studies.single import make_folder


def sweep(invocation: Invocation) -> int:
    out, name = sweep_settings(invocation)
    return max(launch(invocation, make_folder(out, name), partial(_job, invocation)))


def _job(invocation: Invocation, config: object) -> int:
    hydra = HydraConfig.get()
    try:
        composer = Composer(Invocation(tuple(hydra.overrides.task), invocation.manifest, invocation.folders))
        experiment = build(composer, composer.compose())
        return run_one(experiment.model_copy(update={"out": Path(hydra.runtime.output_dir)}))
    except DokimiError as error:
        print(f"error: {safe(error)}", file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 3
