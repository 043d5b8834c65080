"""A first task in Harbor's format, which works as it stands. Nothing that exists is overwritten."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from dokimi.config.sources import shown
from dokimi.core.errors import BadInput

_FILES = {
    "task.toml": """\
schema_version = "1.4"
artifacts = ["/app/total.txt"]  # kept, and shown in the report

[agent]
timeout_sec = 300

[verifier]
timeout_sec = 60

[environment]
workdir = "/app"
cpus = 1
memory_mb = 1024
network_mode = "public"  # or "no-network"
""",
    "instruction.md": "Add up the numbers in /app/numbers.txt, and write the sum to /app/total.txt.\n",
    "environment/Dockerfile": "FROM python:3.12-slim\nWORKDIR /app\nCOPY numbers.txt .\n",
    "environment/numbers.txt": "19\n23\n58\n",
    "solution/solve.sh": """\
#!/bin/bash
# Only the oracle sees this. It proves that the task can be passed.
python3 -c 'import sys; print(sum(map(int, sys.stdin)))' < /app/numbers.txt > /app/total.txt
""",
    "tests/test.sh": """\
#!/bin/bash
# This arrives after the agent has finished. It writes a reward from 0 to 1.
if [ "$(cat /app/total.txt)" = 100 ]; then reward=1; else reward=0; fi
echo "$reward" > /logs/verifier/reward.txt
""",
}


def scaffold_task(folder: Path) -> Iterator[str]:
    """Write the files, and say what to do next."""
    try:
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise BadInput(folder, "this exists already. Name a new or an empty folder.")
        for name, text in _FILES.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
    except OSError as error:
        raise BadInput(folder, f"this cannot be written ({error.strerror}). Check its permissions.") from error
    yield f"Wrote {shown(folder)}: {', '.join(_FILES)}."
    path = shlex.quote(f"suite.path={shown(folder)}")
    yield f"Make it your own, then check it: dokimi suite=tasks {path} harness=oracle"
