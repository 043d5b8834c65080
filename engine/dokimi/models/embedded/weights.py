"""The built-in model's file: downloaded and converted once, then kept in the user's cache."""

import os
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

REPOSITORY = "HuggingFaceTB/SmolLM2-360M-Instruct"
REVISION = "a10cc1512eabd3dde888204e902eca88bddb4951"
"""Pinned, because stored answers are keyed by it."""
NAME = REPOSITORY.partition("/")[2]
DOWNLOAD = f"{REPOSITORY} (724 MB) from the Hugging Face hub"
FORMAT = 1
"""Raise this when the conversion changes."""
CACHE_VARIABLE = "DOKIMI_MODEL_CACHE"
PROGRESS_SECONDS = 15
LONGEST_TIMEOUT = 86_400


def location() -> Path:
    folder = os.environ.get(CACHE_VARIABLE) or user_cache_path("dokimi", appauthor=False) / "models"
    return Path(folder).expanduser().absolute() / f"{NAME}-{REVISION[:8]}-Q8_0-v{FORMAT}.gguf"


def provide(say: Callable[[str], None]) -> Path:
    """The GGUF file. It appears whole or not at all, and of several runs at once only one makes it."""
    target = location()
    if target.exists():
        return target

    from filelock import FileLock

    from dokimi.models.embedded.convert import convert

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            work = target.with_suffix(".partial")
            say(f"Downloading {DOWNLOAD}. This happens once.")
            with ThreadPoolExecutor() as pool:
                download = pool.submit(_download, work)
                while wait([download], PROGRESS_SECONDS).not_done:
                    # A file may be renamed while it is counted.
                    with suppress(FileNotFoundError):
                        say(f"Downloaded {sum(file.stat().st_size for file in work.rglob('*')) // 10**6} MB so far.")
                download.result()
            say(f"Converting it to {target}")
            convert(work, work / target.name, NAME)
            with (work / target.name).open("r+b") as written:
                os.fsync(written.fileno())
            (work / target.name).replace(target)
            shutil.rmtree(work)
    return target


def _download(folder: Path) -> None:
    from huggingface_hub import constants, hf_hub_download

    # Mirrors advise a timeout of decades, which overflows the system's timer when the client connects.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, LONGEST_TIMEOUT)
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        hf_hub_download(REPOSITORY, name, revision=REVISION, local_dir=folder, token=False)
