"""What a service says about one item."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple


class Link(NamedTuple):
    """A similar item, with its similarity and its own popularity where the service gives them."""

    target: str
    similarity: float | None = None
    popularity: float | None = None


@dataclass(frozen=True)
class ServiceAnswer:
    """A service's answer about one item.

    Attributes:
        links: Its similar items, best first.
        name: The service's own spelling of the item, if it gives one.
        known: False if the service has no such item.
        no_list: What the reply was like, if it had no list, not even an empty one.
    """

    links: list[Link] = field(default_factory=list)
    popularity: float | None = None
    name: str | None = None
    known: bool = True
    no_list: str | None = None


def as_id(value: object) -> str:
    """Return a JSON value as an id, or "" if it cannot be one."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    text = str(value)
    # JSON can spell half of a surrogate pair, which no file or address can hold.
    return text if text.strip() and text.encode(errors="replace").decode() == text else ""


def as_number(value: object) -> float | None:
    """Return a JSON number, or one written as text, or else None."""
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
