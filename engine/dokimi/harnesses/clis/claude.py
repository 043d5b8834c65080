"""Starting Claude Code, and reading how it ended."""

import os
import re
from pathlib import Path, PurePosixPath

import orjson

from dokimi.content.traces.claude import ClaudeTrace
from dokimi.content.traces.trace import Trace
from dokimi.core.chat import Json
from dokimi.core.errors import BadInput, Failure
from dokimi.harnesses.clis.driver import Driver, Launch, Start, merged

TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_SWITCHES = (
    "DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTO_MEMORY",
    "DISABLE_BUNDLED_SKILLS",
    "DISABLE_POLICY_SKILLS",
    # An @path in a prompt, or in an answer that is being graded, would attach that file.
    "DISABLE_FILE_MENTIONS",
    "DISABLE_REFUSAL_FALLBACK",
    "NO_MODEL_FALLBACK",
    "EAGER_FLUSH",
)
_MODEL_VARIABLES = (
    "CLAUDE_CODE_SUBAGENT_MODEL",
    *(f"ANTHROPIC_DEFAULT_{size}_MODEL" for size in ("HAIKU", "SONNET", "OPUS")),
)
_NO_BUILT_IN_SKILLS = {
    "enabledPlugins": {"cc-plugin-plugin-authoring@builtin": False},
    "skillOverrides": {"doctor": "off"},
}
_READ_ONLY = {
    # A skill could otherwise run commands, or grant itself the right to read any file.
    "disableAllHooks": True,
    "disableSkillShellExecution": True,
    "permissions": {"blockReadsOutsideWorkingDirectories": True},
}
_RIGHTS = {
    "none": ("--tools=", "--safe-mode", "--disable-slash-commands", "--setting-sources=", "--no-session-persistence"),
    "read": ("--tools=Read,Glob,Grep,Skill", "--allowedTools=Skill", "--setting-sources=user"),
    "guided": ("--tools=Read,Glob,Grep",),
    "host": ("--allowedTools=Bash,Edit,Write,NotebookEdit,Read,Glob,Grep,Skill,Task,WebFetch,WebSearch",),
    "container": (),
}
_CAUSES = {
    "authentication_failed": "auth",
    "billing_error": "quota",
    "model_not_found": "not_found",
    "rate_limit": "rate_limit",
    "overloaded": "rate_limit",
    "invalid_request": "request_refused",
}


class Claude(Driver):
    title, program, package, service = "Claude Code", "claude", "@anthropic-ai/claude-code", "anthropic"
    url_variable, login_variables = "ANTHROPIC_BASE_URL", (TOKEN, "CLAUDE_CONFIG_DIR")
    logs, trace, prompt_tokens = "projects", ClaudeTrace, 15_000

    def check_login_travels(self) -> None:
        if not os.environ.get(TOKEN, "").strip():
            fix = f"Run `claude setup-token` and set {TOKEN}, or use a model with a key (model=sonnet)."
            raise BadInput("model", f"each cell has a fresh home, where your Claude Code login is not. {fix}")

    def start(self, launch: Launch, home: str) -> Start:
        mode = "bypassPermissions" if launch.rights == "container" else "dontAsk"
        system = "system-prompt-file" if launch.rights == "none" else "append-system-prompt-file"
        options = {
            "output-format": "stream-json",
            "model": launch.model,
            "permission-mode": mode,
            "settings": f"{home}/launch.json",
            system: launch.system and f"{home}/system.md",
            "effort": launch.effort,
            "agent": launch.agent,
            "max-turns": launch.max_turns,
        }
        arguments = ["--print", "--verbose", "--strict-mcp-config", *_RIGHTS[launch.rights]]
        arguments += (f"--{name}={value}" for name, value in options.items() if value)
        files = {"launch.json": orjson.dumps(_settings(launch, home)).decode(), "system.md": launch.system}
        # A leading slash would make the prompt a command of the CLI, which the model never sees.
        return Start(arguments, re.sub(r"^/", " /", launch.prompt), _variables(launch, home), files)

    def outcome(self, trace: Trace) -> str:
        ending = trace.ending or {}
        if not ending.get("is_error"):
            return "ok"
        said = str(ending.get("result") or " ".join(ending.get("errors", ())) or ending.get("subtype"))
        if ending.get("subtype") == "error_max_turns":
            return "turn_limit"
        if ending.get("terminal_reason") in ("prompt_too_long", "blocking_limit", "rapid_refill_breaker"):
            return "overflow"
        if ending.get("stop_reason") == "refusal":
            return "refused"
        if trace.error == "max_output_tokens":
            return "truncated"
        if trace.error is None:
            raise Failure("agent_error", f"{self.title} failed: {said[:500]}")
        if re.search(r"(?:hit|reached) your .*limit|usage limit", said, re.IGNORECASE):
            raise self.fault("quota", said)
        unreachable = not ending.get("api_error_status") and re.search(r"connect", said, re.IGNORECASE)
        refused = ending.get("api_error_status") in (400, 413, 422)
        otherwise = "unreachable" if unreachable else "request_refused" if refused else "provider_error"
        raise self.fault(_CAUSES.get(trace.error, otherwise), said)


def _settings(launch: Launch, home: str) -> Json:
    own: Json = _READ_ONLY if launch.rights in ("none", "read", "guided") else {}
    if launch.rights in ("guided", "host"):
        # Guidance in the folders above the workspace belongs to this machine, and not to the task.
        outside = PurePosixPath(home).parents[2:]
        own = own | {"claudeMdExcludes": [str(up / name) for up in outside for name in ("*.md", ".claude/**")]}
    return merged(_NO_BUILT_IN_SKILLS, launch.settings, own)


def _variables(launch: Launch, home: str) -> dict[str, str]:
    env = {f"CLAUDE_CODE_{switch}": "1" for switch in _SWITCHES} | dict.fromkeys(_MODEL_VARIABLES, launch.model)
    env |= {"CLAUDE_CONFIG_DIR": home, "CLAUDE_CODE_MAX_RETRIES": str(launch.retries)}
    if launch.url:
        env["ANTHROPIC_BASE_URL"] = launch.url.removesuffix("/v1/messages").removesuffix("/v1")
    if launch.max_tokens:
        env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(launch.max_tokens)
    if launch.rights == "container":
        # Without it, Claude Code refuses to skip its permission checks as root.
        env["IS_SANDBOX"] = "1"
    if launch.key:
        env["ANTHROPIC_AUTH_TOKEN" if launch.bearer else "ANTHROPIC_API_KEY"] = launch.key
    elif token := os.environ.get(TOKEN, "").strip():
        env[TOKEN] = token
    elif launch.rights == "none":
        # A stored login works only from the user's own home. Safe mode keeps all else in that home out.
        del env["CLAUDE_CONFIG_DIR"]
        env |= {"HOME": str(Path.home())} | {n: os.environ[n] for n in ("CLAUDE_CONFIG_DIR", "USER") if n in os.environ}
    return env
