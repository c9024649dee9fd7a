"""News of long work. The library only logs it; the command line listens and shows it."""

import logging
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Protocol, TypeVar

T = TypeVar("T")

logger = logging.getLogger("offchart")


class Tracker(Protocol):
    """Something that passes steps on and shows how many are done."""

    def __call__(self, steps: Iterable[T], label: str, total: int) -> Iterator[T]: ...


tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)


def track(steps: Iterable[T], label: str | None, total: int) -> Iterator[T]:
    """Pass the steps on, under a progress bar if they have a label and someone is watching."""
    show = tracker.get()
    return show(steps, label, total) if show and label else iter(steps)
