"""A real Docker engine for tests, which skip with the reason where none answers."""

import os
import time
from functools import cache

import pytest

IMAGE = "python:3.12-slim"


@cache
def _connect():
    import docker

    try:
        client = docker.from_env(timeout=120)
        if not client.images.list(IMAGE):
            client.images.pull(IMAGE)
    except (docker.errors.DockerException, OSError) as error:
        return f"no Docker engine with {IMAGE} answers; set DOCKER_HOST ({str(error)[:120]})"
    return client


@pytest.fixture
def engine(dokimi):
    """The Docker client. The `dokimi` fixture's commands reach the same engine."""
    client = _connect()
    if isinstance(client, str):
        pytest.skip(client)
    dokimi.env |= {name: value for name, value in os.environ.items() if name.startswith("DOCKER_")}
    return client


def eventually(condition, seconds=60):
    """The condition's first true value, or its last one."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return value


def containers_of(client, pid):
    """The containers that the Dokimi process with this id made, and that still exist."""
    listed = client.api.containers(all=True, filters={"label": "dokimi.owner"})
    return [one for one in listed if one["Labels"]["dokimi.owner"].endswith(f" {pid}")]
