import sys

import pytest

from support import command

_LIMITED = """#!{python} -S
import os, resource, sys
for name, limit in {limits}.items():
    resource.setrlimit(getattr(resource, "RLIMIT_" + name), (limit, limit))
os.environ.update(OPENBLAS_NUM_THREADS="1", PYTHONDONTWRITEBYTECODE="1")  # Each thread reserves memory.
os.execv({command!r}, sys.argv)
"""


@pytest.fixture
def limit(monkeypatch, tmp_path_factory):
    """`limit(AS=bytes)` sets resource limits for the commands that follow, and `limit()` lifts them."""
    real, wrapper = str(command.COMMAND), tmp_path_factory.mktemp("bin") / "dokimi"

    def set_limits(**limits):
        wrapper.write_text(_LIMITED.format(python=sys.executable, limits=limits, command=real))
        wrapper.chmod(0o755)
        monkeypatch.setattr(command, "COMMAND", wrapper)

    return set_limits
