import pytest

from support.agents import KEY, installed
from support.warm import dokimi  # noqa: F401

MODELS = {"claude_code": ("haiku", "ANTHROPIC"), "codex": ("gpt", "OPENAI")}


@pytest.fixture(params=MODELS)
def kind(request):
    return request.param


@pytest.fixture
def cli(kind, dokimi, provider):  # noqa: F811
    """The overrides that run this real CLI against the loopback provider, with a dummy key."""
    preset, service = MODELS[kind]
    dokimi.env |= {f"{service}_API_KEY": KEY, f"{service}_BASE_URL": provider.url}
    # Whatever a CLI might send elsewhere ends at the provider too, which serves no tunnel.
    dokimi.env |= {"HTTPS_PROXY": provider.root, "NO_PROXY": "127.0.0.1"}
    return [f"harness={kind}", f"harness.program={installed(kind)}", "harness.retries=0", f"model={preset}"]
