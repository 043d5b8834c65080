"""BM25 over passages."""

import logging
import re
from collections.abc import Callable, Iterable
from functools import cache

from dokimi.content.manual import Document
from dokimi.content.passages import passages

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


class Index:
    def __init__(self, documents: Iterable[Document]) -> None:
        import bm25s

        logging.getLogger("bm25s").setLevel(logging.WARNING)
        self.passages = [passage for document in documents for passage in passages(document)]
        self._terms_of = _analyzer()
        self._ranker = bm25s.BM25()
        # No passage may be empty of terms, and no query holds a space.
        corpus = [self._terms(passage.removeprefix("Source: ")) or [" "] for passage in self.passages]
        self._ranker.index(corpus, show_progress=False)

    def search(self, query: str, most: int) -> list[str]:
        """The best passages first. One that shares no term with the query is never returned."""
        import numpy as np

        if not (terms := self._terms(query)):
            return []
        scores = self._ranker.get_scores(terms)
        matching = np.flatnonzero(scores > 0)
        return [self.passages[n] for n in matching[np.argsort(-scores[matching], kind="stable")[:most]]]

    def _terms(self, text: str) -> list[str]:
        return [term for word in _WORD.findall(text) for term in self._terms_of(word)]


def _analyzer() -> Callable[[str], list[str]]:
    """An identifier counts whole and in its parts, so that `parallel_reduce` is found by "parallel reduce" too."""
    from bm25s.stopwords import STOPWORDS_EN_PLUS
    from Stemmer import Stemmer

    stemmer, common = Stemmer("english"), frozenset(STOPWORDS_EN_PLUS)

    @cache
    def terms_of(word: str) -> list[str]:
        forms = dict.fromkeys(form.casefold() for form in (word, *(_PART.findall(word) if word.isascii() else ())))
        return [stemmer.stemWord(form) for form in forms if form not in common]

    return terms_of
