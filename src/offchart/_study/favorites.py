"""The favourites that a participant can name."""

import re
from collections.abc import Iterable
from functools import cached_property
from heapq import nsmallest
from itertools import accumulate
from math import inf
from typing import NamedTuple

import numpy as np
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import OSA

from offchart._study.catalog import fold
from offchart._study.folder import Study

_MOST_FOUND = 8
_ONE_TYPO_FROM, _TWO_TYPOS_FROM = 4, 8  # letters in a word
_SMALL_WORDS = {"the", "and"}
_LATIN_LETTERS = re.compile("[\u00c0-\u024f]+")
_MARK_AS_LETTER = re.compile("(?<=[a-z])[$!](?=[a-z])")  # as in Ke$ha and P!nk


class Favorites:
    """The named nodes from which every arm leads somewhere, so all arms get the same seeds."""

    def __init__(self, study: Study) -> None:
        leads = np.full(len(study.catalog), not study.manifest.invite_only)
        if not study.manifest.invite_only:
            for links in study.proposals:
                leads &= study.catalog.stands_for @ np.diff(links.indptr) > 0
        names = list(study.catalog.names)
        if study.manifest.medium == "cards":
            for node, item in enumerate(study.catalog.items):
                if item.title and item.artist:
                    names[node] = f"{item.title} ({item.artist})"
        self.names = {
            node: name for node in np.flatnonzero(leads).tolist() if (name := names[node])
        }
        self._spellings = {node: _Spelling.of(name) for node, name in self.names.items()}
        self._exact = {fold(name): node for node, name in reversed(self.names.items())}
        self._loose = {each.key: node for node, each in reversed(self._spellings.items())}

    def search(self, query: str) -> list[int]:
        """Return the few best matches, or if there are none, those of what may have been meant."""
        wanted = _Spelling.of(query)
        if len(wanted.letters) < 2:
            return self.named([query])
        # As in "dune by frank herbert". A name that has the word is found without it too.
        words = [word for word in wanted.words if word != "by"] or wanted.words
        found = (
            (not name.key.startswith(wanted.key), len(name.key), name.key, node)
            for node, name in self._spellings.items()
            if name.has(wanted.letters) or all(map(name.has, words))
        )
        return [node for *_, node in nsmallest(_MOST_FOUND, found)] or self._despite_typos(words)

    @cached_property
    def _vocabulary(self) -> list[str]:
        return list({word for name in self._spellings.values() for word in (*name.words, name.key)})

    def _despite_typos(self, words: list[str]) -> list[int]:
        """Return the names that have each word, or one like it, those with fewest typos first."""
        near = {word: self._near(word) for word in words}
        run_together = self._near("".join(words))

        def typos(name: _Spelling) -> float:
            total = 0.0
            for word, alike in near.items():
                if not name.has(word):
                    total += min(alike.get(own, inf) for own in name.words)
                    if total == inf:
                        break
            return min(total, run_together.get(name.key, inf))

        found = (
            (count, len(name.key), name.key, node)
            for node, name in self._spellings.items()
            if (count := typos(name)) < inf
        )
        return [node for *_, node in nsmallest(_MOST_FOUND, found)]

    def _near(self, word: str) -> dict[str, float]:
        """Return the names' words that this may be a typo of, and the edits between them."""
        # In a number or a short word, one other character makes another name.
        if len(word) < _ONE_TYPO_FROM or not word.isalpha():
            return {}
        edits = 1 + (len(word) >= _TWO_TYPOS_FROM)
        found = process.extract_iter(
            word, self._vocabulary, scorer=OSA.distance, score_cutoff=edits
        )
        return {own: distance for own, distance, _ in found}

    def named(self, names: Iterable[str]) -> list[int]:
        """Return the nodes of those of the names that can be favourites."""
        nodes = (
            self._exact.get(fold(name), self._loose.get(_Spelling.of(name).key)) for name in names
        )
        return [node for node in dict.fromkeys(nodes) if node is not None]


class _Spelling(NamedTuple):
    """A name without what people type differently: case, accents, punctuation and spaces.

    Attributes:
        letters: All of its words, run together. `starts` says where each one begins.
        words: Its words without "the" and "and". `key` is these run together.
    """

    letters: str
    starts: tuple[int, ...]
    words: list[str]
    key: str

    @classmethod
    def of(cls, name: str) -> "_Spelling":
        plain = _LATIN_LETTERS.sub(lambda found: anyascii(found[0]).lower(), fold(name))
        plain = _MARK_AS_LETTER.sub(lambda found: {"$": "s", "!": "i"}[found[0]], plain)
        # A name such as "!!!" is all punctuation.
        every = re.findall(r"[^\W_]+", plain.replace("&", " and ")) or [plain]
        words = [word for word in every if word not in _SMALL_WORDS] or every
        starts = tuple(accumulate(map(len, every[:-1]), initial=0))
        return cls("".join(every), starts, words, "".join(words))

    def has(self, text: str) -> bool:
        """Return whether the name has this text, from the start of one of its words."""
        if text not in self.letters:
            return False
        # Some scripts are written without spaces, so other scripts match anywhere in a name.
        return not text.isascii() or any(self.letters.startswith(text, at) for at in self.starts)
