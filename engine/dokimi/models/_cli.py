"""An agent CLI as a plain model, for users who have a subscription and no API key."""

from dataclasses import replace
from typing import ClassVar, Literal

from pydantic import Field, field_validator

from dokimi.core.chat import Reply, Request
from dokimi.core.contracts import Model
from dokimi.core.errors import BadInput, Failure, Halt, Transient
from dokimi.core.plugin import Outline
from dokimi.core.workspace import Job, Secrets
from dokimi.harnesses.clis.driver import Driver, Launch
from dokimi.harnesses.clis.evidence import spent
from dokimi.harnesses.clis.session import EMPTY_FOLDER, run_cli
from dokimi.models.wire.remote import Address, in_words, read_url

PARALLEL = 4
"""Each CLI is a process of some hundred megabytes."""
PLAIN = "You are a helpful assistant."
"""Without a system prompt, a CLI would send its own instructions for coding."""
ALIASES = ("haiku", "sonnet", "opus", "fable", "default", "best", "opusplan")


class LoggedIn(Model):
    driver: ClassVar[Driver]
    argument = "name"
    operational = frozenset({"program", "timeout"})

    name: str = Field(min_length=1, description="The model's full name.")
    effort: str | None = Field(None, description="The reasoning effort, such as low or high. Default: the CLI's own.")
    program: str | None = Field(None, description="The CLI's name or path.")
    timeout: float = Field(600, gt=0, description="Seconds to wait for one reply.")

    @field_validator("name")
    @classmethod
    def _is_full(cls, name: str) -> str:
        if name.lower() in ALIASES:
            raise ValueError(f'"{name}" changes its meaning with each release. Give a name such as claude-haiku-5-5.')
        return name

    @property
    def label(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def provider(self) -> str:
        return self.kind

    @property
    def capacity(self) -> int:
        return PARALLEL

    @property
    def address(self) -> Address:
        """Only the user's environment can redirect a login, and never a manifest."""
        return Address(self.driver.service, self.name, read_url(self.driver.url_variable), None)

    def fingerprint(self) -> object:
        return [super().fingerprint(), self.address.url]

    def outline(self) -> Outline:
        url = self.address.url
        return Outline(
            notes=(f"{self.name} through your {self.driver.title} login" + (f", at {url}" if url else ""),),
            optional_variables=(self.driver.url_variable, *self.driver.login_variables),
            commands=(self.program or self.driver.program,),
        )

    def check(self, use: Literal["judge", "tools"]) -> None:
        if use == "tools":
            raise BadInput(f"{self.label} cannot call tools. For skills, use harness={self.kind}; else another model.")
        self.driver.require(self.program)

    async def send(self, request: Request) -> Reply:
        if request.tools:
            raise Halt("unsupported", f"{self.label} cannot call tools. Choose another model.")
        try:
            program = str(self.driver.require(self.program))
        except BadInput as error:
            raise Halt("not_found", str(error)) from error
        messages = (in_words(request) if request.schema else request).messages
        turns = [message for message in messages if message["role"] != "system"]
        tagged = "\n\n".join(f"<{turn['role']}>\n{turn['content']}\n</{turn['role']}>" for turn in turns)
        launch = Launch(
            program=program,
            model=self.name,
            url=self.address.url,
            prompt=turns[0]["content"] if len(turns) == 1 else tagged,
            system="\n\n".join(message["content"] for message in messages if message["role"] == "system") or PLAIN,
            rights="none",
            effort=self.effort,
        )
        async with EMPTY_FOLDER.sandbox.open(EMPTY_FOLDER.environment, Secrets()) as workspace:
            session = await run_cli(self.driver, launch, Job(workspace, self.timeout))
        if session.output.status is None and not session.trace.ending:
            raise Transient("timeout", f"{self.label} gave no reply in {self.timeout:g} s.")
        try:
            outcome = session.outcome()
        except Failure as failure:
            if failure.cause == "agent_start":
                raise Halt(failure.cause, failure.detail) from failure
            raise
        outcome = "empty" if outcome == "ok" and not session.text.strip() else outcome
        return Reply(session.text, outcome, replace(spent(session.trace, self), cost_usd=None))
