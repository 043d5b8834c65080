"""The process that fetches and serves a model.

It reads one line of JSON, writes lines of JSON (`say`, then `url` or `error`), and ends when its input closes.
The system closes that pipe however the command dies, so the server cannot outlive it.
"""

import json
import os
import signal
import sys
import threading
from typing import Any

from dokimi.core.chat import Json
from dokimi.models.embedded import weights

ERRORS_ONLY = 1


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    order = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_end_with_input, daemon=True)
    watcher.start()
    channel = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    def tell(**message: str) -> None:
        print(json.dumps(message), file=channel)

    try:
        path = order["path"] or str(weights.provide(lambda text: tell(say=text)))
    except Exception as error:
        cause = error.__cause__ or error
        tell(error=str(cause).strip().partition("\n")[0] or type(cause).__name__)
        return
    server = _serve(path, order)
    tell(url=server.listening_address)
    watcher.join()


def _end_with_input() -> None:
    os.read(0, 1)
    os._exit(0)


def _serve(path: str, order: Json) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = path
    params.n_ctx = order["context"]
    params.n_parallel = 1
    params.cache_ram_mib = 0
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = order["threads"] or -1
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [order["key"]]
    params.ui = params.endpoint_slots = params.warmup = False
    params.verbosity = ERRORS_ONLY
    return xllamacpp.Server(params)


if __name__ == "__main__":
    main()
