"""What the `docs` and `agent` arms share: one source of documentation, and a search of it."""

import asyncio
import re
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, PrivateAttr, model_validator

from dokimi.arms._versioned import git_commands
from dokimi.arms.lookup.index import Index
from dokimi.arms.lookup.replies import MAX_CHARS, Found, once
from dokimi.arms.lookup.server import Server
from dokimi.arms.lookup.web import CONTEXT7, CONTEXT7_KEY, ExactUrl, ask_context7, fetch_page, library_id
from dokimi.content.git import ContentSource, on_disk
from dokimi.content.manual import NO_DOCLING, TEXT, Document, read_manual
from dokimi.core.chat import Json, count_tokens
from dokimi.core.context import Context, Product
from dokimi.core.contracts import Arm
from dokimi.core.errors import BadInput, some
from dokimi.core.hashing import digest
from dokimi.core.node import like
from dokimi.core.plugin import Outline
from dokimi.models.wire.remote import Url, Variable

_PAGE = re.compile(r"(?!(ssh|git|file)://|.*(\.git|[^:]//[^/].*)@[^:]*$)\w+://")
"""A URL, unless it names a repository at a revision. A page's address may hold an `@` too."""


class Sourced(Arm):
    operational = frozenset({"path", "include", "mcp", "key_env", "timeout"})

    path: ContentSource | None = Field(None, description="A file or a folder. `PATH@REV` reads a git revision.")
    include: tuple[str, ...] = Field((), description="Patterns of the files to read. Default: the known types.")
    url: ExactUrl | None = Field(None, description="One page or file, such as an llms-full.txt.")
    mcp: Server | None = Field(None, description="An MCP server.")
    id: str | None = Field(None, description="With no other source: a Context7 id. Default: the product's.")
    base_url: Url = Field(CONTEXT7, description="Context7's API.")
    key_env: Variable | None = Field(None, description="The name of the variable with a key for Context7 or `url`.")
    top_k: int = Field(5, ge=1, le=100, description="Passages from files or a URL, for each search.")
    max_chars: int = Field(MAX_CHARS, ge=100, description="Characters of a reply from Context7 or an MCP server.")
    timeout: float = Field(60, gt=0, description="Seconds to wait for Context7 or `url`.")
    _documents: tuple[Document, ...] = PrivateAttr(())
    _digest: str | None = PrivateAttr(None)

    @classmethod
    def from_argument(cls, argument: str) -> Json:
        scheme, colon, rest = argument.partition(":")
        rest = like(argument, rest.strip())
        match scheme.lower():
            case "context7":
                return {"id": rest} if rest else {}
            case "local" | "okf" if colon:
                return {"path": rest}
            case "url" if colon:
                return {"url": rest}
            case "mcp" if colon:
                return {"mcp": Server.parse(rest)}
        return {"url" if _PAGE.match(argument) else "path": argument}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len(given := [name for name in ("path", "url", "mcp", "id") if getattr(self, name)]) > 1:
            raise ValueError(f"{' and '.join(given)} name different sources. Keep one, or combine two arms with +.")
        return self

    def fingerprint(self) -> Any:
        return [super().fingerprint(), self._digest, self.mcp and self.mcp.identity()]

    def outline(self) -> Outline:
        if self.mcp:
            return self.mcp.outline()
        if self.path:
            hashes = {f"documentation {on_disk(self.path)[0].name}": self._digest} if self._digest else {}
            return Outline(commands=git_commands(self.path), hashes=hashes)
        plain = not self.url or urlsplit(self.url).path.lower().endswith(TEXT)
        return Outline(
            warnings=() if plain or find_spec("docling") else (f"{self.url} may not be plain text. {NO_DOCLING}.",),
            variables=(self.key_env,) if self.key_env else (),
            optional_variables=(CONTEXT7_KEY,) if not (self.url or self.key_env) and self.base_url == CONTEXT7 else (),
            live=True,
        )

    def setup(self, context: Context) -> Context:
        if self.mcp:
            self.mcp.check()
            return context.with_notes(self.mcp.route.label)
        if self.url:
            return context.with_notes(f"the best {self.top_k} passages of {self.url}")
        if not self.path:
            listed = context.product.doc_sources if context.product and not self.id else ()
            if listed and "context7" not in listed:
                raise BadInput(f"the product's doc_sources leave out Context7. Write {self.kind}:{listed[0]}.")
            return context.with_notes(f"Context7's {library_id(self.id, context.product)}, from {self.base_url}")
        manual = read_manual(*on_disk(self.path, context.withheld), self.include)
        self._documents, self._digest = manual.documents, digest(manual.documents)
        texts = [document.text for document in manual.documents]
        context, tokens = replace(context, corpus=(*context.corpus, *texts)), sum(map(count_tokens, texts))
        names = some(document.name for document in manual.documents)
        context = context.with_notes(f"the best {self.top_k} passages from about {tokens:,} tokens in {names}")
        if manual.skipped:
            context = context.with_notes(f"not read: {some(manual.skipped)}")
        if manual.blank:
            return context.with_warnings(f"{self.path}: no text was found in {some(manual.blank)}.")
        return context

    async def search(self, query: str, product: Product | None) -> Found:
        if self.mcp:
            return await self.mcp.search(query, product, self.max_chars)
        if self.path or self.url:
            index = await once((self._digest, self.url, self.key_env), self._index)
            return Found(index.search(query, self.top_k))
        asked = (self.base_url, self.key_env, library_id(self.id, product), query, self.timeout, self.max_chars)
        return await once(asked, lambda: ask_context7(*asked))

    async def _index(self) -> Index:
        documents = (await fetch_page(self.url, self.key_env, self.timeout),) if self.url else self._documents
        return await asyncio.to_thread(Index, documents)
