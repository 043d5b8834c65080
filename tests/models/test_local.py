"""The real runtime and hub client, on a tiny random checkpoint from a loopback hub."""

import asyncio
import hashlib
import json
import logging
import signal
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from urllib.parse import urlsplit

import aiohttp
import gguf
import numpy as np
import pytest
from pydantic import ValidationError

from dokimi.core.chat import Request
from dokimi.core.contracts import Model
from dokimi.core.errors import BadInput, Halt
from dokimi.core.resources import resources, shared
from dokimi.models import local
from dokimi.models.embedded import weights
from dokimi.models.embedded.convert import convert
from dokimi.models.embedded.server import serve
from dokimi.models.local import Local
from support import world

pytestmark = pytest.mark.skipif(not find_spec("xllamacpp"), reason="the runtime has no wheel for this platform")

WIDTH = 64


def checkpoint():
    """Files by name. Each weight is exact in BF16."""
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    tokens = [*special, *map(chr, range(33, 127)), "Ġ", "Ċ", "zz"]
    config = {
        "vocab_size": len(tokens),
        "max_position_embeddings": 1024,
        "num_hidden_layers": 1,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "rope_theta": 10000,
        "rms_norm_eps": 1e-5,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    tokenizer = {
        "added_tokens": [{"content": token} for token in special],
        "model": {"vocab": {token: n for n, token in enumerate(tokens)}, "merges": ["z z"]},
    }
    random = np.random.default_rng(0)
    matrices = [f"self_attn.{x}_proj" for x in "qkvo"] + [f"mlp.{x}_proj" for x in ("gate", "up", "down")]
    tensors = {f"layers.0.{name}": random.integers(-8, 8, (WIDTH, WIDTH)) / 64 for name in matrices}
    tensors["layers.0.self_attn.q_proj"] = np.arange(WIDTH).repeat(WIDTH).reshape(WIDTH, WIDTH) / 1024
    tensors["embed_tokens"] = random.integers(-8, 8, (len(tokens), WIDTH)) / 256
    tensors["embed_tokens"][: len(special)] = 0
    for name in ("norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"):
        tensors[name] = np.ones(WIDTH)
    header, data = {"__metadata__": {}}, b""
    for name, tensor in tensors.items():
        raw = (tensor.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data) + len(raw)]
        header[f"model.{name}.weight"] = {"dtype": "BF16", "shape": tensor.shape, "data_offsets": offsets}
        data += raw
    head = json.dumps(header).encode()
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "model.safetensors": len(head).to_bytes(8, "little") + head + data,
    }


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    for name, data in checkpoint().items():
        (folder / name).write_bytes(data)
    convert(folder, folder / "tiny.gguf", "tiny")
    return folder / "tiny.gguf"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Clear `open` to stall downloads, and set `status` to refuse them."""
    files = checkpoint()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            data = files.get(self.path.rpartition("/")[2], b"")
            self.send_response(server.status if data else 404)
            self.send_header("X-Repo-Commit", weights.REVISION)
            self.send_header("ETag", hashlib.sha256(data).hexdigest())
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            return data

        def do_GET(self):
            if data := self.do_HEAD():
                server.fetched.append(self.path.rpartition("/")[2])
                server.stalled = self.connection
                server.open.wait()
                self.wfile.write(data)

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *args: None
    server.status, server.fetched, server.open = 200, [], threading.Event()
    server.open.set()
    server.env = {
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HOME": str(tmp_path / "hf"),
        "HF_HUB_OFFLINE": "0",
        "NO_PROXY": "127.0.0.1",
        weights.CACHE_VARIABLE: str(tmp_path / "models"),
    }
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.open.set()
    server.shutdown()
    server.server_close()


async def replies(model, *prompts):
    async with resources():
        return [await model.send(Request([{"role": "user", "content": prompt}])) for prompt in prompts]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_conversion_pairs_the_rows_that_rotate_together(tiny):
    query = next(tensor for tensor in gguf.GGUFReader(tiny).tensors if tensor.name == "blk.0.attn_q.weight")
    rows = np.round(gguf.dequantize(query.data, query.tensor_type)[:, 0] * 1024)
    assert rows[:4].tolist() == [0, 16, 1, 17]
    assert rows[32:36].tolist() == [32, 48, 33, 49]


def test_replies_are_free_fresh_samples_and_an_overflow_is_an_outcome(tiny, capfd):
    model = Local(path=tiny, max_tokens=12, temperature=1, context=256, threads=1)
    first, long, second = asyncio.run(replies(model, "Hello", "a" * 300, "Hello"))
    assert first.text != second.text
    assert (first.usage.calls, first.usage.cost_usd, first.usage.served) == (1, 0, ("tiny",))
    assert 0 < first.usage.output <= 12
    assert (long.outcome, long.usage.cost_usd) == ("overflow", 0)
    assert capfd.readouterr() == ("", "")


def test_the_server_is_on_loopback_with_a_key_and_no_page(tiny):
    async def visit():
        async with serve(tiny, 256, 1) as server, aiohttp.ClientSession() as session:
            assert urlsplit(server.url).hostname == "127.0.0.1"
            body = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
            assert (await session.post(f"{server.url}/v1/chat/completions", json=body)).status == 401
            assert (await session.get(server.url, headers={"Authorization": f"Bearer {server.key}"})).status == 404
        assert server.process.returncode is not None

    asyncio.run(visit())


def test_a_server_that_dies_stops_the_run(tiny):
    async def lose():
        model = Local(path=tiny, max_tokens=1)
        request = Request([{"role": "user", "content": "Hi"}])
        async with resources():
            await model.send(request)
            server = await shared((local.__name__, (tiny, model.context, None)), None)
            server.process.kill()
            await server.process.wait()
            await model.send(request)

    with pytest.raises(Halt, match="process ended"):
        asyncio.run(lose())


def test_the_server_ends_when_its_parent_is_killed(tiny):
    script = (
        "import asyncio, sys\n"
        "from dokimi.models.embedded.server import serve\n"
        "async def main():\n"
        "    async with serve(sys.argv[1], 256, 1) as server:\n"
        "        print(server.url, flush=True)\n"
        "        await asyncio.sleep(120)\n"
        "asyncio.run(main())"
    )
    with subprocess.Popen([sys.executable, "-c", script, tiny], stdout=subprocess.PIPE, text=True) as parent:
        try:
            port = urlsplit(parent.stdout.readline().strip()).port
            connection = socket.create_connection(("127.0.0.1", port), timeout=60)
        finally:
            parent.kill()

    def refused():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) != 0

    connection.close()
    wait_until(refused)


def test_two_runs_at_once_download_once_and_keep_only_the_converted_file(hub, caplog):
    model = Local(max_tokens=1)
    assert "724 MB" in " ".join(model.outline().notes)
    before = model.fingerprint()
    assert hub.fetched == []

    async def both():
        return await asyncio.gather(replies(model, "Hi"), replies(model, "Hi"))

    with caplog.at_level(logging.INFO, "dokimi"):
        assert [reply.usage.served for (reply,) in asyncio.run(both())] == [(weights.NAME,)] * 2
    assert hub.fetched.count("model.safetensors") == 1
    assert "Downloading" in caplog.text and "Converting" in caplog.text
    assert [path for path in weights.location().parent.iterdir() if path.suffix != ".lock"] == [weights.location()]
    assert "724 MB" not in " ".join(model.outline().notes)
    assert Local(max_tokens=1).fingerprint() == before


def test_a_hub_timeout_of_decades_is_taken(hub, monkeypatch):
    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        monkeypatch.setenv(name, "1500000000")
    (reply,) = asyncio.run(replies(Local(max_tokens=1), "Hi"))
    assert reply.usage.served == (weights.NAME,)


def test_a_failed_download_names_the_alternatives(hub):
    hub.status = 403
    with pytest.raises(Halt, match=r"could not be set up.*403.*model\.path=.*model=ollama"):
        asyncio.run(replies(Local(), "Hi"))
    assert not weights.location().exists()


def test_a_cut_off_file_is_named(tiny, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(tiny.read_bytes()[:-5000])
    with pytest.raises(Halt, match=r"cut\.gguf could not be loaded \(.*incomplete"):
        asyncio.run(replies(Local(path=tmp_path / "cut.gguf"), "Hi"))


@pytest.mark.parametrize(("name", "problem"), [("", "not a file"), ("page.gguf", "not a GGUF"), ("no", "not exist")])
def test_what_is_no_gguf_file_is_refused(tmp_path, name, problem):
    (tmp_path / "page.gguf").write_text("<html>")
    with pytest.raises(ValidationError, match=problem):
        Model.build(f"local:{tmp_path / name}")


def test_a_large_file_is_known_by_its_content(tmp_path):
    def fingerprint(name, end, **settings):
        with (tmp_path / name).open("wb") as file:
            file.write(b"GGUF")
            file.seek(65 << 20)
            file.write(end)
        return Local(path=tmp_path / name, **settings).fingerprint()

    assert fingerprint("a.gguf", b"1") == fingerprint("b.gguf", b"1", threads=1) != fingerprint("a.gguf", b"2")


@pytest.mark.parametrize("use", ["judge", "tools"])
def test_only_the_built_in_model_is_refused_as_unfit(tiny, use):
    Local(path=tiny).check(use)
    with pytest.raises(BadInput, match="built-in model"):
        Local().check(use)


def test_a_platform_without_the_runtime_is_refused_in_the_plan(monkeypatch):
    monkeypatch.setattr(local, "find_spec", lambda name: None)
    with pytest.raises(BadInput, match=r"xllamacpp.*model=ollama"):
        Local().outline()


def test_ctrl_c_ends_a_download_and_a_stored_run_needs_no_model(hub, dokimi):
    arguments = [*world.write(dokimi, questions=2), "model.max_tokens=2"]
    hub.open.clear()
    with dokimi.start(*arguments, env=hub.env) as process:
        try:
            wait_until(lambda: hub.fetched)
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert process.returncode == 3
    assert hub.stalled.recv(1) == b""
    assert not weights.location().exists()

    hub.open.set()
    assert dokimi.run(*arguments, env=hub.env).result["calls"] == 4
    weights.location().unlink()
    hub.fetched.clear()
    assert dokimi.run(*arguments, env=hub.env).result["calls"] == 0
    assert hub.fetched == []
