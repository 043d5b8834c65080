"""Starting Codex, and reading how it ended."""

import os
import platform
import ssl
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

import orjson

from dokimi.content.traces.codex import CodexTrace
from dokimi.content.traces.trace import Trace
from dokimi.core.chat import Json
from dokimi.core.context import Skill
from dokimi.core.errors import BadInput, Halt
from dokimi.core.workspace import SCRATCH
from dokimi.harnesses.clis.driver import HOME, Driver, Launch, Start, classify, merged

KEY = "DOKIMI_CODEX_KEY"
OPENAI_URL = "https://api.openai.com/v1"
_CERTIFICATES = f"{SCRATCH}/bin/certificates.pem"
_SYSTEM = [("usr",), ("etc",), ("opt",), ("var",)]
_QUIET = {
    "check_for_update_on_startup": False,
    "analytics": {"enabled": False},
    "skills": {"bundled": {"enabled": False}},
    # The last would turn a server that is down into an agent that runs out of time.
    "features": dict.fromkeys(("apps", "plugins", "api_key_model_discovery", "unbounded_connection_retries"), False),
}
_READ_ONLY = {
    "web_search": "disabled",
    "project_root_markers": [],
    "agents": {"enabled": False},
    "features": dict.fromkeys(("hooks", "image_generation", "goals"), False),
}
_NO_TOOLS = {
    "model_instructions_file": "system.md",
    "project_doc_max_bytes": 0,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "skills": {"include_instructions": False},
    "features": dict.fromkeys(("shell_tool", "unified_exec", "view_image", "sleep_tool", "tool_suggest"), False),
}
_OUTCOMES = {
    "overflow": r"context window",
    "truncated": r"max_output_tokens",
    "refused": r"content.?(?:filter|policy)|flagged",
}
_CAUSES = {
    "quota": r"quota exceeded|usage limit|status:? 402|out of credits",
    "auth": r"status:? 40[13]|\b(?:log|sign) ?(?:in|out)\b",
    "not_found": r"status:? 40[45]|model.not.found|model is not supported",
    "rate_limit": r"status:? 429|rate limit",
    "request_refused": r"status:? 4(?:00|13|22)|invalid_request",
    "unreachable": r"error sending request|connection failed",
}


class Codex(Driver):
    title, program, package, service = "Codex", "codex", "@openai/codex", "openai"
    url_variable, login_variables = "OPENAI_BASE_URL", ("CODEX_HOME",)
    logs, trace, prompt_tokens = "sessions", CodexTrace, 12_000

    def find(self, program: str | None) -> Path | None:
        """npm installs a launcher that needs Node, with the real program in a package beside or below it."""
        found = super().find(program)
        if found is None or found.suffix != ".js":
            return found
        machine = platform.machine().replace("arm64", "aarch64")
        folders = (found.parents[1] / "node_modules/@openai", found.parents[2])
        return next((path for one in folders for path in one.glob(f"codex-*/vendor/{machine}-*/bin/codex")), found)

    def lend(self, program: Path) -> tuple[dict[str, str], str]:
        """Codex needs the helpers in its package, and root certificates, which a small image lacks."""
        mounts, place = super().lend(program)
        if package := _package(program):
            mounts, place = {place: str(package)}, f"{place}/bin/codex"
        certificates = ssl.get_default_verify_paths().cafile
        return mounts | ({_CERTIFICATES: os.path.realpath(certificates)} if certificates else {}), place

    def refusal(self, skill: Skill) -> str | None:
        if skill.files[0].data.startswith(BOM_UTF8):
            return "its SKILL.md starts with a byte order mark. Save the file as UTF-8 without one."
        return None

    def check_login_travels(self) -> None:
        raise BadInput("model", "your Codex login cannot enter a container. Use a model with a key (model=gpt).")

    def start(self, launch: Launch, home: str) -> Start:
        env = {"CODEX_HOME": home} | ({KEY: launch.key} if launch.key else {})
        if launch.program.startswith(f"{SCRATCH}/") and ssl.get_default_verify_paths().cafile:
            env["CODEX_CA_CERTIFICATE"] = _CERTIFICATES
        # A link, because Codex renews the login in place, and that ends the life of any copy.
        before = [] if launch.key else [["ln", "-s", str(_login()), f"{home}/auth.json"]]
        if launch.rights in ("read", "guided", "host"):
            # Where Codex's own sandbox cannot start, every command fails, and no skill could be read.
            before.append([launch.program, "sandbox", "--", "true"])
        config = "".join(f"{_toml(name)} = {_toml(value)}\n" for name, value in _config(launch, home).items())
        arguments = ["exec", "--json", "--skip-git-repo-check", "-"]
        return Start(arguments, launch.prompt, env, {"config.toml": config, "system.md": launch.system}, before)

    def outcome(self, trace: Trace) -> str:
        if not (error := (trace.ending or {}).get("error")):
            return "ok"
        said = str(error["message"])
        if outcome := classify(said, _OUTCOMES):
            return outcome
        raise self.fault(classify(said, _CAUSES) or "provider_error", said)


def _package(program: Path) -> Path | None:
    """The folder with the program and its helpers, unless it is a lone executable."""
    folder = program.parent.parent
    return folder if (folder / "codex-package.json").exists() else None


def _login() -> Path:
    path = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute() / "auth.json"
    if not path.exists():
        fix = 'Run `codex login`, with cli_auth_credentials_store = "file" in its config.toml.'
        raise Halt("auth", f"Codex has no login in {path}. {fix}")
    return path


def _config(launch: Launch, home: str) -> Json:
    # Codex has ignored other ways to redirect its built-in provider, and called the public API instead.
    provider = {
        "name": "dokimi" if launch.url else "OpenAI",
        "wire_api": "responses",
        "request_max_retries": launch.retries,
        "stream_max_retries": launch.retries,
        **({"env_key": KEY, "base_url": OPENAI_URL} if launch.key else {"requires_openai_auth": True}),
        **({"base_url": launch.url} if launch.url else {}),
    }
    own: Json = {
        "model": launch.model,
        "model_provider": "dokimi",
        "model_providers": {"dokimi": provider},
        "approval_policy": "never",
        "shell_environment_policy": {"exclude": [KEY]},
        **({"model_reasoning_effort": launch.effort} if launch.effort else {}),
        **({"developer_instructions": launch.system} if launch.system and launch.rights != "none" else {}),
    }
    return merged(_QUIET, launch.settings, own, _rights(launch, home))


def _rights(launch: Launch, home: str) -> Json:
    if launch.rights == "container":
        return {"sandbox_mode": "danger-full-access"}
    if launch.rights == "host":
        root = Path(home).parents[1]
        writable = {"network_access": True, "writable_roots": [str(root)]}
        rights: Json = {"sandbox_mode": "workspace-write", "sandbox_workspace_write": writable}
        # A repository around the workspace would pass for the project, and bring its guidance and skills.
        enclosed = any((up / ".git").exists() for up in root.parents)
        return rights | ({"project_root_markers": [".git", HOME.lstrip("/")]} if enclosed else {})
    # Codex's own read-only mode reads the whole disk, the answer key included.
    program = Path(launch.program)
    own = _package(program) or program
    readable = dict.fromkeys((":minimal", ":workspace_roots", f"{home}/skills", str(own)), "read")
    # The system's folders must be readable, and a project may lie in one of them, as in /usr/src/app.
    readable |= {str(path): "deny" for path in launch.withheld if path.exists() and path.parts[1:2] in _SYSTEM}
    profile = {"default_permissions": "dokimi", "permissions": {"dokimi": {"filesystem": readable}}}
    if launch.rights == "guided":
        # Guidance is read from the repository's top folder down, wherever the session starts.
        readable[str(Path(home).parent / "work")] = "read"
        return merged(_READ_ONLY, profile, {"project_root_markers": [".git"]})
    return merged(_READ_ONLY, _NO_TOOLS if launch.rights == "none" else {}, profile)


def _toml(value: Any) -> str:
    """TOML's strings, numbers and arrays are JSON's, except that it also escapes the delete character."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(name)} = {_toml(child)}" for name, child in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return orjson.dumps(value).decode().replace("\x7f", "\\u007f")
