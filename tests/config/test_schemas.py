import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from dokimi.cli.reference import generate
from dokimi.config.build import load
from dokimi.config.sources import SHIPPED
from dokimi.core.experiment import Experiment
from dokimi.run.plan import make_plan
from dokimi.run.receipt import sources

MANIFESTS = sorted(SHIPPED.glob("experiments/*.yaml"))


def validator(name):
    return Draft202012Validator(json.loads((SHIPPED / f"schemas/{name}.json").read_text()))


def test_the_references_and_schemas_are_whole_and_have_not_drifted():
    files = generate()
    stale = [path for path, text in files.items() if (SHIPPED / path).read_text(encoding="utf-8") != text]
    assert not stale, "run: uv run python -m dokimi.cli.reference"
    for path in SHIPPED.glob("schemas/*.json"):
        Draft202012Validator.check_schema(json.loads(files[f"schemas/{path.name}"]))
    assert not [row for text in files.values() for row in text.splitlines() if row.endswith("|  |")], "describe these"


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda path: path.stem)
def test_every_shipped_manifest_is_valid_and_plans(manifest):
    validator("experiment").validate(yaml.safe_load(manifest.read_text()))
    plan = make_plan(load([f"+experiment={manifest.stem}"]))
    validator("experiment").validate(plan.experiment.model_dump(mode="json"))
    assert plan.items
    stored = Experiment.model_validate(plan.experiment.model_dump(mode="json"))
    assert list(sources(make_plan(stored))) == list(sources(plan)), "verify would see a change in untouched content"


@pytest.mark.parametrize("group", ["model", "judge", "harness", "suite"])
def test_every_preset_is_valid(group):
    presets = list(SHIPPED.glob(f"conf/{group}/*.yaml"))
    assert presets
    for preset in presets:
        node = {key: value for key, value in yaml.safe_load(preset.read_text()).items() if value != "???"}
        validator(group).validate(node)


def test_an_editor_notices_a_key_of_another_kind():
    assert not validator("experiment").is_valid({"arms": {"a": {"kind": "skill", "base_url": "x"}}})
    assert not validator("experiment").is_valid({"trails": 3})
