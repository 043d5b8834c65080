"""The shipped example: its checks, and the run that a new user makes first."""

import asyncio
import os
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from dokimi.core.contracts import Judge, Suite
from dokimi.core.record import Attempt
from dokimi.models.embedded import weights
from support.command import ROOT

CONTENT = ROOT / "experiments/onetbb"
NETWORK = ("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_", "REQUESTS_CA_", "CURL_CA_", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY")


def test_each_check_passes_its_own_answer_and_nothing_else():
    items = Suite.build({"kind": "questions", "path": CONTENT / "questions.json"}).items()
    judge = Judge.build("checks")

    def score(item, text):
        return asyncio.run(judge.grade(Attempt(text), SimpleNamespace(item=item))).score

    assert len(items) == 20
    for item in items:
        others = " ".join(other.key.reference for other in items if other is not item)
        assert (score(item, item.key.reference), score(item, item.prompt), score(item, others)) == (100, 0, 0), item.id
        assert "essentials" not in item.prompt.lower()


@pytest.fixture
def hub():
    """The variables with which this user reaches the hub, and a model cache that outlasts the test."""
    if not find_spec("xllamacpp"):
        pytest.skip("the embedded model's runtime has no wheel for this platform")
    if not weights.location().exists():
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        try:
            get_hf_file_metadata(hf_hub_url(weights.REPOSITORY, "config.json"), token=False)
        except Exception as error:
            pytest.skip(f"the Hugging Face hub cannot be reached: {error}")
    env = {name: value for name, value in os.environ.items() if name.upper().startswith(NETWORK)}
    return env | {weights.CACHE_VARIABLE: str(weights.location().parent)}


def test_the_skill_helps_the_embedded_model(dokimi, hub):
    finished = dokimi.run("+experiment=onetbb_skill", env=hub, timeout=1800)
    (comparison,) = finished.result["comparisons"]
    assert (comparison["verdict"], comparison["n"], comparison["model"]) == ("helps", 20, weights.NAME)
    assert comparison["delta"] >= 30
    assert finished.result["cost_usd"] == 0
    assert "HELPS" in finished.text
