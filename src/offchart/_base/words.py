"""Words and numbers as messages and reports write them."""

import re
from collections.abc import Collection, Iterable
from itertools import chain, islice
from typing import SupportsIndex


def counted(number: SupportsIndex, noun: str, plural: str | None = None) -> str:
    """Return "1 user" or "1,200 users"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def sample(texts: Iterable[str], most: int = 3) -> str:
    """Return the first few texts, quoted, as examples in a message."""
    return ", ".join(f'"{text[:60]}"' for text in islice(texts, most))


def free_name(name: str, taken: Collection[str]) -> str:
    """Return a name, with a number after it if it is taken."""
    numbered = (f"{name} ({number})" for number in range(2, len(taken) + 2))
    return next(each for each in chain([name], numbered) if each not in taken)


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot steer a terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda c: ascii(c[0])[1:-1], text)


UNDEFINED = "\N{EN DASH}"


def number(value: float | None, digits: int = 3) -> str:
    """Return "1,234.568"."""
    return UNDEFINED if value is None else f"{value:z,.{digits}f}"


def count(value: float | None) -> str:
    """Return "1,235"."""
    return number(value, 0)


def signed(value: float | None, digits: int = 3) -> str:
    """Return "+0.012"."""
    return UNDEFINED if value is None else f"{value:+z,.{digits}f}"


def percent(value: float | None, digits: int = 1) -> str:
    """Return "31.4%". Rounding never turns some into none, or most into all."""
    if value is None:
        return UNDEFINED
    least = 10.0 ** -(digits + 2)
    if 1e-12 < value < least / 2:
        return f"<{least:.{digits}%}"
    if 1e-12 < 1 - value < least / 2:
        return f">{1 - least:.{digits}%}"
    return f"{value:z,.{digits}%}"


def change(value: float | None, digits: int = 1) -> str:
    """Return a relative change as "+3.1%"."""
    return UNDEFINED if value is None else f"{value:+z,.{digits}%}"


def interval(low: float | None, high: float | None, digits: int = 3) -> str:
    """Return "-0.002 to +0.012"."""
    if low is None or high is None:
        return UNDEFINED
    return f"{signed(low, digits)} to {signed(high, digits)}"
