"""The simulated provider, as a process of its own."""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def add_provider(parser: argparse.ArgumentParser) -> None:
    def script(text: str) -> Path:
        if not Path(text).is_file():
            raise argparse.ArgumentTypeError(f"there is no simulated provider at {text}")
        return Path(text).resolve()

    default = Path(__file__).parents[2] / "shared/tools/sim_provider.py"
    parser.add_argument("--provider", type=script, default=str(default), help="the simulated provider's script")


@contextmanager
def serving(script: Path, *flags: str) -> Iterator[str]:
    """Yields its base URL."""
    with subprocess.Popen([sys.executable, script, "serve", *flags], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()
