"""The walk from the seeds, nearest items first.

Every run starts at the seeds and takes what it can from the journal. So a run that was stopped and
continued visits the same items, in the same order, as one that never stopped.
"""

import time
from array import array
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from math import nan

from offchart._base.errors import InputError
from offchart._base.notes import logger
from offchart._base.web import LongWaitError, RequestError
from offchart._base.words import counted, sample
from offchart._gather.journal import Journal, Link, ServiceAnswer

# After so many failed items in a row, the fault is taken to be the service's, and the run stops.
FAILURES_TO_STOP, PATIENT_FAILURES_TO_STOP = 3, 50
_NEWS_SECONDS = 30


class Crawl:
    """What the walk has found.

    Attributes:
        codes: Each item's number, in the order of finding.
        sources: With `targets`, `ranks` and `similarities`, the links.
        waiting: Items that were found, and not asked about.
        unknown: Items that the service does not have.
        no_list: What each reply with no list was like.
        failed: Why each item with no answer has none.
        reused: The number of answers that came from the journal.
        skipped: The number of links with no id, to the item itself, or given twice.
    """

    def __init__(self, seeds: Sequence[str], k: int | None) -> None:
        self._k, self._seeds = k, set(seeds)
        self._visited: set[str] = set()
        self.codes = {seed: code for code, seed in enumerate(seeds)}
        self.waiting = deque(seeds)
        self.sources, self.targets, self.ranks = array("q"), array("q"), array("q")
        self.similarities = array("d")
        self.popularity: dict[str, float] = {}
        self.unknown: list[str] = []
        self.no_list: dict[str, str] = {}
        self.failed: dict[str, str] = {}
        self.asked = self.reused = self.skipped = 0

    def run(
        self, ask: Callable[[str], ServiceAnswer], journal: Journal, limit: int, *, patient: bool
    ) -> None:
        """Ask about up to `limit` items."""
        in_a_row, most = 0, PATIENT_FAILURES_TO_STOP if patient else FAILURES_TO_STOP
        for item in self._turns(limit):
            answer = journal.answer(item)
            self.reused += answer is not None
            if answer is None:
                try:
                    answer = ask(item)
                except LongWaitError as wait:
                    raise InputError(str(wait)) from None
                except RequestError as failure:
                    self.failed[item] = str(failure)
                    if (in_a_row := in_a_row + 1) == most:
                        raise InputError(self.failures()) from None
                    continue
                journal.save(item, answer)
            in_a_row = 0
            self._add(item, answer)

    def failures(self) -> str:
        """Say which items got no answer, and why the last did not."""
        item, reason = next(reversed(self.failed.items()))
        failed = counted(len(self.failed), "item")
        return f"{failed} failed. For {sample([item])}, the result was {reason}"

    def _turns(self, limit: int) -> Iterator[str]:
        last_news = time.monotonic()
        while self.waiting:
            if self.waiting[0] in self._visited:
                self.waiting.popleft()
                continue
            if self.asked == limit:
                return
            self.asked += 1
            yield self.waiting.popleft()
            if time.monotonic() - last_news > _NEWS_SECONDS:
                last_news = time.monotonic()
                logger.info(f"Asked about {self.asked:,} of {len(self.codes):,} items found.")

    def _add(self, item: str, answer: ServiceAnswer) -> None:
        # A seed takes the service's spelling, by which the links of other items will name it.
        item = answer.name if answer.name and item in self._seeds else item
        if item in self._visited:
            return
        self._visited.add(item)
        source = self.codes.setdefault(item, len(self.codes))
        if not answer.known:
            self.unknown.append(item)
        if answer.no_list:
            self.no_list[item] = answer.no_list
        if answer.popularity is not None:
            self.popularity[item] = answer.popularity
        for rank, link in enumerate(self._usable(item, answer.links), 1):
            if link.target not in self.codes:
                self.codes[link.target] = len(self.codes)
                self.waiting.append(link.target)
            if link.popularity is not None:
                self.popularity.setdefault(link.target, link.popularity)
            self.sources.append(source)
            self.targets.append(self.codes[link.target])
            self.ranks.append(rank)
            self.similarities.append(nan if link.similarity is None else link.similarity)

    def _usable(self, item: str, links: list[Link]) -> list[Link]:
        by_target: dict[str, Link] = {}
        for link in links:
            if link.target not in ("", item):
                by_target.setdefault(link.target, link)
        self.skipped += len(links) - len(by_target)
        return list(by_target.values())[: self._k]
