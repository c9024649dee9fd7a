"""Hide a card's title and maker in its text, and tell where that may have gone wrong."""

import re
from typing import NamedTuple

_BLANK = "[\N{HORIZONTAL ELLIPSIS}]"
_BETWEEN_MAKERS = re.compile(r"[;,&/]|\band\b")
_NOT_SURNAMES = {"jr", "sr", "ii", "iii", "inc", "ltd", "co"}
# Shorter words, and these, are too common to give a name away.
_SHORTEST_CLUE = 4
_COMMON_WORDS = {"about", "from", "into", "over", "that", "their", "this", "what", "with", "your"}


class Blanked(NamedTuple):
    """A text without its names.

    Attributes:
        clues: Words of the title or the maker that are still in the text.
        damage: What was blanked although its lower case suggests an ordinary word.
    """

    text: str
    clues: list[str]
    damage: list[str]


def blank(text: str, title: str | None, maker: str | None) -> Blanked:
    """Blank the title and the maker in any letter case, and the maker's surname as a name."""
    names = sorted(filter(None, (title, maker)), key=len, reverse=True)
    damage = []
    for name in names:
        pattern = _whole(name, re.IGNORECASE)
        damage += [each for each in pattern.findall(text) if each.islower() and each != name]
        text = pattern.sub(_BLANK, text)
    for surname in _surnames(maker or ""):
        for spelling in (surname, surname.title(), surname.upper()):
            text = _whole(spelling).sub(_BLANK, text)
    telling = {word.casefold() for name in names for word in _words(name)} - _COMMON_WORDS
    clues = [w for w in _words(text) if len(w) >= _SHORTEST_CLUE and w.casefold() in telling]
    return Blanked(text, list(dict.fromkeys(clues)), list(dict.fromkeys(damage)))


def _whole(name: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", flags)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _surnames(makers: str) -> list[str]:
    """Return the last word of each name. In "King, Stephen", both count as one."""
    surnames = []
    for name in _BETWEEN_MAKERS.split(makers):
        words = [word.strip(".()") for word in name.split()]
        surnames += [w for w in words if len(w) > 1 and w.lower() not in _NOT_SURNAMES][-1:]
    return surnames
