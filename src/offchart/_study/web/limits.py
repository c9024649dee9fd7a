"""Limits on size and rate, set so that a lecture hall behind one address stays below them."""

import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, field

from fastapi import HTTPException

LARGEST_BODY = 16_384
_REMEMBERED = 50_000


class Limit:
    """A token bucket for each key: `burst` requests at once, and then `rate` a second."""

    def __init__(self, *, burst: int, rate: float) -> None:
        self._burst, self._rate = burst, rate
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def spend(self, key: str) -> None:
        """Count a request, or refuse it with status 429."""
        with self._lock:
            now = time.monotonic()
            tokens, then = self._buckets.pop(key, (self._burst, now))
            tokens = min(self._burst, tokens + (now - then) * self._rate)
            self._buckets[key] = tokens - (tokens >= 1), now
            if len(self._buckets) > _REMEMBERED:
                self._buckets.popitem(last=False)
        if tokens < 1:
            wait = int((1 - tokens) / self._rate) + 1
            message = "That was too many requests at once. Wait a moment, and try again."
            raise HTTPException(429, message, {"Retry-After": str(wait)})


@dataclass(frozen=True)
class Limits:
    """All of the service's limits on rate."""

    per_browser: Limit = field(default_factory=lambda: Limit(burst=300, rate=10))
    per_address: Limit = field(default_factory=lambda: Limit(burst=10_000, rate=300))
    consents_per_address: Limit = field(default_factory=lambda: Limit(burst=1_000, rate=0.5))
    lookups_per_browser: Limit = field(default_factory=lambda: Limit(burst=10, rate=0.1))
    lookups_per_address: Limit = field(default_factory=lambda: Limit(burst=1_000, rate=0.5))
