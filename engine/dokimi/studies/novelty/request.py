"""What a command line asks to have studied."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dokimi.config.build import resolve
from dokimi.config.compose import Composer, Invocation
from dokimi.config.keys import sections
from dokimi.content.catalog import need_folder, walk
from dokimi.content.skill import read_header
from dokimi.core.errors import BadInput
from dokimi.core.experiment import Experiment
from dokimi.core.files import MANIFEST_NAME
from dokimi.core.node import locate
from dokimi.studies.novelty.artifact import Artifact, arm_for

STAGES = ("atoms", "probe", "shorten")


def split(words: Sequence[str]) -> tuple[str, Path | None, list[str]]:
    """The stage, the artifact's path, and the words that are left: a manifest and overrides."""
    stage, *rest = words if words and words[0] in STAGES else ("all", *words)
    named = next(filter(_is_artifact, rest), None)
    if named is None:
        return stage, None, rest
    if not locate(named).exists():
        raise BadInput(named, f"there is no such file, folder or stage ({', '.join(STAGES)}). Check the word.")
    return stage, locate(named), [word for word in rest if word != named]


def _is_artifact(word: str) -> bool:
    path = Path(word).expanduser()
    if "=" in word:
        return False
    if path.is_dir():
        return not (path / MANIFEST_NAME).exists()
    return path.suffix.lower() in (".md", ".markdown") or not (path.suffix or path.exists())


def on_atoms(invocation: Invocation, path: Path | None) -> Experiment:
    """A manifest for another suite lends its arms and models. Its questions are still no part of the artifact."""
    if "gate" in sections(word for word in invocation.overrides if not word.startswith("~")):
        raise BadInput("gate", "this study has none. Gate a plain run of its atoms: dokimi suite=atoms ... gate=...")
    layers, withheld = Composer(invocation).compose(), []
    if layers.get(("suite", "kind")) != "atoms":
        withheld = [locate(own) for own in [layers.get(("suite", "path"))] if isinstance(own, str)]
        invocation = replace(invocation, overrides=(*invocation.overrides, "suite=atoms"))
    experiment = resolve(invocation)
    if experiment.suite.kind != "atoms":
        raise BadInput("suite", "novelty runs on atoms. Remove `suite=`, or write suite=atoms.")
    if path:
        arm = arm_for(path)
        experiment = experiment.model_copy(update={"name": f"{path.stem}-novelty", "arms": {arm.kind: arm}})
    return experiment.model_copy(update={"withhold": (*experiment.withhold, *withheld)})


def rivals(catalog: Path | None, artifact: Artifact) -> list[str]:
    """What the catalog's other skills say of themselves."""
    headers = map(read_header, walk(need_folder(catalog)).skills if catalog else ())
    return [f"{header.name}: {header.description}" for header in headers if header.name != artifact.name]
