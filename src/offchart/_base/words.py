"""Wording that messages and reports share."""

import re
from collections.abc import Collection, Iterable
from itertools import chain, count, islice
from typing import SupportsIndex


def counted(number: SupportsIndex, noun: str, plural: str | None = None) -> str:
    """Return "1 user" or "1,200 users"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def sample(texts: Iterable[str], most: int = 3) -> str:
    """Return the first few texts, quoted, as examples in a message."""
    return ", ".join(f'"{text[:60]}"' for text in islice(texts, most))


def free_name(name: str, taken: Collection[str]) -> str:
    """Return a name, with a number after it if it is taken."""
    numbered = (f"{name} ({number})" for number in count(2))
    return next(each for each in chain([name], numbered) if each not in taken)


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot steer a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda c: ascii(c[0])[1:-1], text)
