"""The real agent CLIs, and scripted replies for them to get from the loopback `Provider`."""

import json
import os
import re
import shutil
from uuid import uuid4

import pytest
from aiohttp import web

from dokimi.core.chat import Reply, ToolCall, Usage
from dokimi.harnesses.clis.replies import CONTENT_TYPE, messages_stream, responses_stream

KEY = "dummy-key-for-loopback"
PROGRAMS = {"claude_code": "claude", "codex": "codex", "harbor": "harbor"}


def installed(kind):
    """The program's path, or a skip. With DOKIMI_TEST_AGENTS set, only that folder is searched."""
    folder = os.environ.get("DOKIMI_TEST_AGENTS")
    places = folder and os.pathsep.join(os.path.join(folder, sub) for sub in ("", "bin", "node_modules/.bin"))  # noqa: PTH118
    path = shutil.which(PROGRAMS[kind], path=places or None)
    if not path:
        pytest.skip(f"there is no {PROGRAMS[kind]} on PATH, or in the folder that DOKIMI_TEST_AGENTS names")
    return path


def streamed(request, text="", *, calls=(), usage=(100, 20), outcome="ok"):
    """A reply in the API that the request came by. `calls` holds (tool name, arguments) pairs."""
    tool_calls = tuple(ToolCall(f"toolu_{uuid4().hex}", name, arguments) for name, arguments in calls)
    encode = messages_stream if "messages" in request else responses_stream
    body = encode(Reply(text, outcome, Usage(1, *usage), tool_calls), request["model"])
    return web.Response(body=body, content_type=CONTENT_TYPE)


def results(request):
    """What the tools have returned so far."""
    if "messages" not in request:
        return [json.dumps(item["output"]) for item in request["input"] if item.get("type", "").endswith("call_output")]
    blocks = (block for m in request["messages"] if isinstance(m["content"], list) for block in m["content"])
    return [json.dumps(block["content"]) for block in blocks if block["type"] == "tool_result"]


def shell(request, command):
    """The call that runs a command, in the CLI that sent the request."""
    return ("Bash", {"command": command}) if "messages" in request else ("exec_command", {"cmd": command})


def load(request, name):
    """The call by which the CLI that sent the request loads a skill."""
    if "messages" in request:
        return "Skill", {"skill": name}
    root = re.search(r"`r0` = `(.*?)`", json.dumps(request))[1]
    return shell(request, f"cat {root}/{name}/SKILL.md")


def read(request, path):
    return ("Read", {"file_path": str(path)}) if "messages" in request else shell(request, f"cat {path}")


def skill(name, body="The port is 7431."):
    return f"---\nname: {name}\ndescription: Use for service ports.\n---\n\n{body}\n"


def offers(request, name):
    return f"- {name}: " in json.dumps(request)


def knows_port(request):
    """Whether the skill's port was sent. A CLI's random ids now and then hold the same digits."""
    return bool(re.search(r"(?<![0-9a-f-])7431(?![0-9a-f-])", json.dumps(request)))
