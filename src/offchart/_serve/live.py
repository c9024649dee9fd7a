"""A policy that counts what it serves, and whose counts replicas can share.

Each object has a random name, and knows which part of its counts came from which other name. A
merge replaces such a part by a later one and never adds to it, so merging twice does no harm.
"""

from collections.abc import Collection, Iterable
from pathlib import Path
from threading import Lock
from typing import NamedTuple
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from offchart._base.files import PathLike, atomic
from offchart._data.ids import Ids
from offchart._fixes.protocol import Top
from offchart._kernels.live import REQUESTS, SLOTS, SPREADS, WEIGHT
from offchart._ranking.quotas import Quotas
from offchart._serve.counts import Replica, SavedCounts, read_counts
from offchart._serve.drift import check_requests
from offchart._serve.manifest import Contents
from offchart._serve.request import Item, Recent, check_settings, read_request
from offchart._serve.result import PolicyCheck
from offchart._serve.serving import (
    live_depth,
    live_scores,
    live_strength,
    live_worth,
    server_for,
)

# Further unknown ids share one count, so that requests cannot use up the memory.
_MOST_NEW_ITEMS = 1_000_000
_LARGEST_WEIGHT = 1e50
_NEGLIGIBLE = 1e-3


class _Share(NamedTuple):
    """Another replica's part of the counts, as it was after so many of its own requests."""

    requests: int
    payers: NDArray[np.int32]
    slots: NDArray[np.float64]


class LivePolicy:
    """A policy that counts what it serves, and favours what it has shown least.

    `Policy.live` makes one. Any number of threads may use it at once.
    """

    def __init__(self, contents: Contents, ids: Ids, quotas: Quotas | None, half_life: float):
        self._contents, self._quotas = contents, quotas
        self._server = server_for(contents, contents.ids.find(ids), quotas, half_life)
        self._labels = [label[:-2] for label in ids] if ids.float_spelled else list(ids)
        self._positions = ids.positions | {label: at for at, label in enumerate(self._labels)}
        self._most_items = len(ids) + _MOST_NEW_ITEMS
        self._name, self._requests = uuid4().hex, 0
        self._others: dict[str, _Share] = {}
        self._recent, self._lock = Recent(), Lock()
        # Compile now, so that the first request does not wait.
        self._server.serve(Top(np.empty((0, 1), np.int32), np.empty((0, 1))), 1, 0.0)

    def __repr__(self) -> str:
        manifest = self._contents.manifest
        return f"LivePolicy({(manifest.live or manifest).fix!r}, requests={self._requests})"

    def rerank(
        self,
        items: Iterable[Item],
        scores: Collection[float],
        *,
        n: int | None = None,
        dial: float = 1.0,
        catalog: Collection[object] | None = None,
        exclude: Collection[object] | None = None,
    ) -> tuple[list[Item], NDArray[np.float64]]:
        """Reorder the candidates of one request, and count the result as shown.

        The arguments are those of `Policy.rerank`, but `n` is by default the length that the
        policy was tuned for. Ask for as many items as the user will see.
        """
        check_settings(n, dial)
        contents, n = self._contents, n or self._contents.manifest.n
        request = read_request(contents, items, scores, catalog, exclude)
        if not len(request.order):
            return [], np.empty(0)
        self._recent.add(request.first(contents.checked_depth))
        candidates = request.first(live_depth(contents, n))
        worth = live_worth(contents, candidates, dial)
        # Known items are at their rows of the table, so only the others need looking up.
        listed = candidates.items.copy()
        unknown = np.flatnonzero(listed[0] == len(contents.ids))
        labels = [request.labels[at] for at in request.order[unknown].tolist()]
        with self._lock:
            listed[0, unknown] = self._find(labels)
            places, values = self._server.serve(
                Top(listed, worth), min(n, listed.size), live_strength(contents) * dial
            )
            self._requests += 1
            if self._server.counts.totals[WEIGHT] > _LARGEST_WEIGHT:
                self._rescale()
        return request.items_at(places[places >= 0]), live_scores(contents, values[places >= 0])

    def exposure(self) -> dict[str, float]:
        """Return each item's recent slots, those of merged replicas included.

        Where the policy evens out groups, a group's slots are given under one of its items.
        """
        with self._lock:
            return self._by_label(self._server.counts.slots)

    def check(self) -> PolicyCheck:
        """Compare the last 2,000 requests with the scores that the policy was fitted on."""
        return check_requests(self._contents, self._recent.all())

    def save(self, path: PathLike) -> None:
        """Write the counts to a JSON file, completely or not at all."""
        with atomic(path) as draft:
            draft.write_text(self._saved().model_dump_json(), encoding="utf-8")

    def restore(self, path: PathLike) -> None:
        """Go on from the counts that `save` wrote, and from what each quota was then owed."""
        saved = read_counts(Path(path))
        with self._lock:
            self._merge(saved)
            _, totals, debts = self._server.counts
            totals[[REQUESTS, SPREADS]] = np.multiply(saved.spread, totals[WEIGHT])
            if quotas := self._quotas:
                owed = np.array([saved.debts.get(group, (0, 0)) for group in quotas.groups]).T
                debts[:] = owed * [quotas.floors > 0, quotas.caps < 1]

    def merge(self, other: "LivePolicy | PathLike") -> None:
        """Take in another replica's counts. Nothing counts twice, however often it is merged.

        Args:
            other: The replica, or a file that it saved.
        """
        saved = (
            LivePolicy._saved(other) if isinstance(other, LivePolicy) else read_counts(Path(other))
        )
        with self._lock:
            self._merge(saved)

    def _find(self, labels: Iterable[str]) -> list[int]:
        """Return the position of each id, and give one to any that is new."""
        found = []
        for label in labels:
            if label not in self._positions and len(self._labels) < self._most_items:
                self._positions[label] = len(self._labels)
                self._labels.append(label)
            found.append(self._positions.get(label, self._most_items - 1))
        if len(self._labels) > len(self._server.payers):
            self._server.add_items(
                len(self._labels) + len(self._labels) // 4 - len(self._server.payers)
            )
        return found

    def _rescale(self) -> None:
        slots, totals, _ = self._server.counts
        for counts in (slots, *(share.slots for share in self._others.values()), totals):
            counts /= float(totals[WEIGHT])

    def _by_label(self, slots: NDArray[np.float64]) -> dict[str, float]:
        payers, items = np.unique(self._server.payers[: len(self._labels)], return_index=True)
        counts = slots[payers] / self._server.counts.totals[WEIGHT]
        kept = counts > _NEGLIGIBLE
        labels = map(self._labels.__getitem__, items[kept].tolist())
        return dict(zip(labels, counts[kept].tolist(), strict=True))

    def _saved(self) -> SavedCounts:
        with self._lock:
            slots, totals, debts = self._server.counts
            own, replicas = slots.copy(), {}
            for name, share in self._others.items():
                theirs = np.bincount(share.payers, share.slots, len(slots)).astype(np.float64)
                own -= theirs
                known = (
                    self._by_label(theirs) if theirs.sum() > _NEGLIGIBLE * totals[WEIGHT] else {}
                )
                replicas[name] = Replica(requests=share.requests, slots=known)
            replicas[self._name] = Replica(requests=self._requests, slots=self._by_label(own))
            groups = self._quotas.groups if self._quotas else ()
            return SavedCounts(
                replicas=replicas,
                spread=tuple(totals[[REQUESTS, SPREADS]] / totals[WEIGHT]),
                debts={
                    g: tuple(owed) for g, owed in zip(groups, debts.T, strict=True) if owed.any()
                },
            )

    def _merge(self, saved: SavedCounts) -> None:
        for name, replica in saved.replicas.items():
            known = self._others.get(name)
            if name == self._name or (known and known.requests >= replica.requests):
                continue
            items = self._find(replica.slots)
            slots, totals, _ = self._server.counts
            theirs = np.fromiter(replica.slots.values(), np.float64) * totals[WEIGHT]
            share = _Share(replica.requests, self._server.payers[items], theirs)
            if known:
                np.subtract.at(slots, known.payers, known.slots)
            np.add.at(slots, share.payers, share.slots)
            self._others[name] = share
            totals[SLOTS] = np.maximum(slots, 0, out=slots).sum()
