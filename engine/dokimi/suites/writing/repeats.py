"""Telling a question that has been asked already, without holding it against every earlier one."""

import re
from collections import defaultdict
from itertools import chain

SAME_WORDS, SAME_WORDS_ON_ONE_QUOTE = 0.8, 0.5
"""The share of their words (Jaccard) at which two questions are one."""


class Seen:
    def __init__(self) -> None:
        self._by_word = defaultdict[str, list[set[str]]](list)
        self._by_quote = defaultdict[str, list[set[str]]](list)

    def repeats(self, question: str, quote: str) -> bool:
        """A question that is new is remembered."""
        words = set(re.findall(r"\w+", question.casefold())) or {""}
        # A twin lacks so few of these words that it holds one of any so many. The rarest lead to the fewest others.
        rarest = sorted((self._by_word[word] for word in words), key=len)[
            : len(words) - int(SAME_WORDS * len(words)) + 1
        ]
        for others, enough in ((chain(*rarest), SAME_WORDS), (iter(self._by_quote[quote]), SAME_WORDS_ON_ONE_QUOTE)):
            if any(len(words & other) >= enough * len(words | other) for other in others):
                return True
        for word in words:
            self._by_word[word].append(words)
        self._by_quote[quote].append(words)
        return False
