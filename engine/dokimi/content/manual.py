"""Documentation of any type, as Markdown pages."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any

from dokimi.content.frontmatter import parse_page
from dokimi.content.inline import text_of
from dokimi.content.keys import refuse_key
from dokimi.core.errors import BadInput, install, some
from dokimi.core.files import File, artifact_paths, read_files

TEXT = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".txt")
CONVERTED = (".html", ".htm", ".pdf", ".docx", ".pptx", ".xlsx")
NO_DOCLING = f"HTML, PDF and Office files are read by Docling. {install('docling')}"


@dataclass(frozen=True, slots=True)
class Document:
    name: str
    text: str


@dataclass(frozen=True, slots=True)
class Manual:
    documents: tuple[Document, ...]
    skipped: tuple[str, ...] = ()
    """Files of other types, or that no pattern includes."""
    blank: tuple[str, ...] = ()


def read_manual(root: Path, withheld: Collection[Path] = (), include: Sequence[str] = ()) -> Manual:
    """A file, or a folder's files of the known types. Patterns in `include` replace those types."""
    refuse_key(root, withheld)

    def wanted(name: str) -> bool:
        if include:
            return any(fnmatchcase(name, pattern) for pattern in include)
        # Office leaves a lock file beside each open document.
        return name.lower().endswith(TEXT + CONVERTED) and not PurePosixPath(name).name.startswith("~$")

    names = {path: path.relative_to(root).as_posix() for path in artifact_paths(root, withheld)}
    kept = [path for path, name in names.items() if path == root or wanted(name)]
    documents = [to_document(file, path) for path, file in zip(kept, read_files(root, kept), strict=True)]
    blank = tuple(document.name for document in documents if not document.text)
    if len(blank) == len(documents):
        kinds = some(include or TEXT + CONVERTED, 20)
        raise BadInput(root, f"there is no documentation here. Name a file with text, or a folder with some: {kinds}.")
    skipped = tuple(names[path] for path in sorted(names.keys() - set(kept)))
    return Manual(tuple(document for document in documents if document.text), skipped, blank)


def to_document(file: File, where: object) -> Document:
    if file.path.lower().endswith(CONVERTED):
        return Document(file.path, _convert(file, str(where)).strip() if file.data.strip() else "")
    text = text_of(file)
    if text is None:
        raise BadInput(where, "this is not UTF-8 text. Save it as UTF-8, or leave it out with the arm's `include`.")
    return Document(file.path, _without_frontmatter(text.replace("\r", "\n")))


def _without_frontmatter(text: str) -> str:
    """A page's title and description often stand there alone, so they are kept."""
    try:
        page = parse_page(text, "")
    except BadInput:
        return text.strip()  # The page starts with a rule.
    title, description = (str(page.fields.get(name) or "") for name in ("title", "description"))
    return "\n\n".join(filter(None, [title and f"# {title}", description, page.body]))


@lru_cache(maxsize=4096)
def _convert(file: File, where: str) -> str:
    try:
        from docling.datamodel.base_models import DocumentStream

        converter = _converter()
    except ImportError as error:
        raise BadInput(where, f"{NO_DOCLING}, or leave such files out with the arm's `include`.") from error
    try:
        document = converter.convert(DocumentStream(name=file.path.lower(), stream=BytesIO(file.data))).document
    except Exception as error:
        fix = "Save it again, or leave it out with the arm's `include`."
        raise BadInput(where, f"Docling cannot read this file ({str(error)[:200]}). {fix}") from error
    return str(document.export_to_markdown(escape_html=False, escape_underscores=False, image_placeholder=""))


@cache
def _converter() -> Any:
    """A PDF is read from its own text, which takes no layout model and no download."""
    from docling.datamodel.backend_options import HTMLBackendOptions
    from docling.datamodel.base_models import InputFormat
    from docling.document_converter import DocumentConverter, HTMLFormatOption, NativePdfFormatOption

    logging.getLogger("docling").setLevel(logging.CRITICAL)
    # By default, all text above a page's first heading would be dropped.
    html = HTMLFormatOption(backend_options=HTMLBackendOptions(infer_furniture=False))
    return DocumentConverter(format_options={InputFormat.PDF: NativePdfFormatOption(), InputFormat.HTML: html})
