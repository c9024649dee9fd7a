"""The terms that every report shares, and where a text first uses them."""

import re
from collections.abc import Mapping

TERMS = {
    "precision": "The share of recommended items that the user then picked in the test data.",
    "recall": "The share of a user's picks in the test data that their list held.",
    "nDCG": "A score of accuracy from 0 to 1. A right item counts more near the top of the list.",
    "evenness": "How equally the slots are shared: 0 if one item has them all, and 1 if every "
    "item has as many. It is 1 minus the Gini coefficient.",
    "Gini": "A measure of inequality: 0 if all have as much, and near 1 if one has everything.",
    "coverage": "The share of the catalogue that is in at least one list.",
    "slot": "One place in one user's list. A list of ten items has ten slots.",
    "exposure": "The number of slots that an item gets.",
    "catalogue": "All the items that could be recommended.",
    "head": "The few most popular items: the hits.",
    "tail": "The many least popular items.",
    "interval": "The range in which the true value plausibly lies, since the users are a sample. "
    "If the range of a difference includes 0, the difference may be chance.",
    "policy": "A fix in the form that goes into production: a small table that re-ranks the "
    "recommender's own scores, with no retraining.",
    "held-out": "Set aside while the choice was made, so that it gives a fair check.",
    "kNN": "Nearest neighbours: recommending what similar users liked, or items like one's own.",
}


class Glossary:
    """Finds the first use of each term in each section, and remembers the terms that were used."""

    def __init__(self, own_terms: Mapping[str, str]) -> None:
        self._meanings = TERMS | dict(own_terms)
        self._terms = sorted(self._meanings, key=len, reverse=True)
        # A capital counts only at the start of a sentence, so that "Talking Heads" is left alone.
        forms = (
            rf"({re.escape(term)}|(?:^|(?<=\. )){re.escape(_capitalised(term))})"
            for term in self._terms
        )
        self._pattern = re.compile(rf"(?<![\w-])(?:{'|'.join(forms)})s?(?![\w-])")
        self._in_section: set[str] = set()
        self._used: set[str] = set()

    def start_section(self) -> None:
        """Explain every term again at its next use."""
        self._in_section.clear()

    def split(self, text: str) -> list[tuple[str, str]]:
        """Return a text in pieces, each with its meaning if it is a term to explain, or ""."""
        pieces, start = [], 0
        for found in self._pattern.finditer(text):
            term = self._terms[(found.lastindex or 1) - 1]
            if term not in self._in_section:
                self._in_section.add(term)
                self._used.add(term)
                pieces += [(text[start : found.start()], ""), (found[0], self._meanings[term])]
                start = found.end()
        return [*pieces, (text[start:], "")]

    def used(self) -> list[tuple[str, str]]:
        """Return the terms that were found so far, with their meanings, in alphabetical order."""
        terms = sorted(self._used, key=str.lower)
        return [(_capitalised(term), self._meanings[term]) for term in terms]


def _capitalised(term: str) -> str:
    return term.capitalize() if term.islower() else term
