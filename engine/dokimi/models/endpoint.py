"""Any OpenAI-compatible server."""

from pydantic import Field

from dokimi.core.chat import Json, Reply
from dokimi.core.plugin import Outline
from dokimi.models.wire.client import complete
from dokimi.models.wire.remote import Address, Remote, Url, read_key


class Endpoint(Remote):
    """A model on any OpenAI-compatible server. It is sent a key only from the variable that `key_env` names."""

    base_url: Url = Field(description="The address before /chat/completions, such as http://localhost:8000/v1.")

    async def deliver(self, body: Json) -> Reply:
        return await complete(self.base_url, body, read_key(self.key_env), self.timeout)

    @property
    def provider(self) -> str:
        return self.base_url

    @property
    def address(self) -> Address:
        return Address(None, self.name, self.base_url, self.key_env)

    def outline(self) -> Outline:
        return Outline(notes=(f"{self.name} at {self.base_url}",), variables=(self.key_env,) if self.key_env else ())
