"""A policy that counts what it serves, and whose counts replicas can share."""

import os
from collections.abc import Collection, Iterable, Mapping
from math import exp, log
from pathlib import Path
from secrets import token_hex
from threading import Lock
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from offchart._base.files import PathLike, atomic
from offchart._kernels.live import LOG_SPREADS, REQUESTS, SLOTS, WEIGHT
from offchart._ranking.lists import union
from offchart._ranking.live import Offer, Server
from offchart._ranking.quotas import Quotas
from offchart._serve.counts import (
    Replica,
    SavedCounts,
    after_restart,
    merged,
    read_counts,
    unshared_parts,
)
from offchart._serve.drift import check_stream
from offchart._serve.manifest import Contents
from offchart._serve.recent import Recent
from offchart._serve.request import Item, check_settings, read_request
from offchart._serve.result import PolicyCheck

# Further unknown ids share one count, so that requests cannot use up the memory.
_MOST_NEW_ITEMS = 1_000_000
_LARGEST_WEIGHT = 1e50
_NEGLIGIBLE = 1e-3
# A saved spread counts as at most so many requests, so that a wrong one is soon forgotten.
_MOST_RESTORED_REQUESTS = 100


class LivePolicy:
    """A policy that counts what it serves, and favours what it has shown least.

    `Policy.live` makes one. Any number of threads may use it at once.
    """

    def __init__(self, contents: Contents, quotas: Quotas | None, half_life: float):
        ids = union(contents.ids, quotas.item_ids) if quotas else contents.ids
        self._contents, self._quotas = contents, quotas and quotas.for_items(ids)
        self._rule = contents.manifest.live_or_frozen
        rows = contents.rule_rows(contents.ids.find(ids))
        self._server = Server(self._rule.for_items(rows), len(ids), self._quotas, half_life)
        self._labels = [label[:-2] for label in ids] if ids.float_spelled else list(ids)
        self._positions = ids.positions | {label: at for at, label in enumerate(self._labels)}
        self._most_items = len(ids) + _MOST_NEW_ITEMS
        self._name, self._requests = token_hex(6), 0
        self._parent: str | None = None
        # The other replicas' shares, as they were when a request had the weight `_merged_at`.
        self._others: dict[str, Replica] = {}
        self._merged_at = 1.0
        self._recent, self._lock = Recent(), Lock()
        # Compile now, so that the first request does not wait.
        nothing = Offer(np.empty((0, 1)), np.empty(0), np.empty(0, bool))
        self._server.place(np.empty((0, 1), np.int32), nothing, 1)
        _ALIVE.add(self)

    def __repr__(self) -> str:
        return f"LivePolicy({self._rule.fix!r}, requests={self._requests})"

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

        The arguments are those of `Policy.rerank`. Ask for as many items as the user will see.
        """
        check_settings(n, dial)
        contents, n, depth = self._contents, n or self._contents.manifest.n, self._rule.worth.depth
        request = read_request(contents, items, scores, catalog, exclude)
        if request is None:
            return [], np.empty(0)
        candidates = request.candidates.first(depth and max(depth, n))
        offer = self._server.offer(candidates, float(dial))
        guard, outside = self._rule.worth.guard if dial else None, bool(offer.plain[0])
        if self._recent.add(request, contents, guard, outside=outside):
            offer = self._server.offer(candidates, 0.0)
        # Known items are at their rows of the table, so only the others need looking up.
        listed = request.rows[: offer.worth.size]
        unknown = (listed == len(contents.ids)).nonzero()[0]
        with self._lock:
            if len(unknown):
                listed = listed.copy()
                listed[unknown] = self._find(request.labels[x] for x in request.order[unknown])
            places, values = self._server.place(listed[None], offer, min(n, len(listed)))
            self._requests += 1
            if self._server.counts.totals[WEIGHT] > _LARGEST_WEIGHT:
                self._rescale()
        shown = places >= 0
        return request.items_at(places[shown]), values[shown]

    def exposure(self) -> dict[str, float]:
        """Return each item's recent slots, those of merged replicas included.

        Where the policy evens out groups, a group's slots are given under one of its items.
        """
        with self._lock:
            return self._by_label(self._server.counts.slots)

    def check(self) -> PolicyCheck:
        """Compare the last 2,000 requests with the scores that the policy was fitted on."""
        return check_stream(self._contents, self._recent, live=True)

    def save(self, path: PathLike) -> None:
        """Write the counts to a JSON file, completely or not at all."""
        with atomic(path) as draft:
            draft.write_text(self._saved().model_dump_json(), encoding="utf-8")

    def restore(self, path: PathLike) -> None:
        """Go on from the counts that `save` wrote, and from what each quota was then owed."""
        saved = read_counts(Path(path))
        with self._lock:
            self._merge(after_restart(saved))
            self._parent = self._parent if saved.name == self._name else saved.name
            (_, totals, debts), (requests, spreads) = self._server.counts, saved.spread
            if requests and spreads:
                totals[REQUESTS] = min(requests, _MOST_RESTORED_REQUESTS) * totals[WEIGHT]
                totals[LOG_SPREADS] = totals[REQUESTS] * log(spreads / requests)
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
            self._merge(saved.replicas)

    def _find(self, labels: Iterable[str]) -> list[int]:
        """Return the position of each id, and give one to any that is new."""
        found = []
        for label in labels:
            if label not in self._positions and len(self._labels) < self._most_items:
                self._positions[label] = len(self._labels)
                self._labels.append(label)
            found.append(self._positions.get(label, self._most_items - 1))
        if len(self._labels) > len(self._server.owners):
            self._server.add_items(
                len(self._labels) + len(self._labels) // 4 - len(self._server.owners)
            )
        return found

    def _rescale(self) -> None:
        slots, totals, _ = self._server.counts
        self._others, self._merged_at = self._faded_others(), 1.0
        for counts in slots, totals:
            counts /= float(totals[WEIGHT])

    def _by_label(self, slots: NDArray[np.float64]) -> dict[str, float]:
        owners, items = np.unique(self._server.owners[: len(self._labels)], return_index=True)
        counts = slots[owners] / self._server.counts.totals[WEIGHT]
        kept = counts > _NEGLIGIBLE
        labels = map(self._labels.__getitem__, items[kept].tolist())
        return dict(zip(labels, counts[kept].tolist(), strict=True))

    def _faded_others(self) -> dict[str, Replica]:
        """Return the other replicas' shares as they count now."""
        kept = self._merged_at / self._server.counts.totals[WEIGHT]

        def faded(share: Replica) -> Replica:
            slots = {item: count * kept for item, count in share.slots.items()}
            return share.model_copy(
                update={"slots": {x: n for x, n in slots.items() if n > _NEGLIGIBLE}}
            )

        return {name: faded(share) for name, share in self._others.items()}

    def _own_slots(self) -> NDArray[np.float64]:
        theirs = self._summed(self._others) * self._merged_at
        return np.maximum(self._server.counts.slots - theirs, 0)

    def _summed(self, shares: Mapping[str, Replica]) -> NDArray[np.float64]:
        """Return the slots of each owner in some shares."""
        items = [at for share in shares.values() for at in self._find(share.slots)]
        parts = unshared_parts(shares, self._name)
        counts = [parts[name] * count for name in shares for count in shares[name].slots.values()]
        owners = self._server.owners[np.array(items, np.intp)]
        return np.bincount(owners, counts, len(self._server.counts.slots)).astype(np.float64)

    def _own_share(self) -> Replica:
        slots = self._by_label(self._own_slots())
        return Replica(requests=self._requests, slots=slots, parent=self._parent)

    def _saved(self) -> SavedCounts:
        with self._lock:
            _, totals, debts = self._server.counts
            requests = totals[REQUESTS] / totals[WEIGHT]
            usual = exp(totals[LOG_SPREADS] / totals[REQUESTS]) if requests else 0
            groups = self._quotas.groups if self._quotas else ()
            return SavedCounts(
                name=self._name,
                replicas=self._faded_others() | {self._name: self._own_share()},
                spread=(requests, requests * usual),
                debts={g: tuple(x) for g, x in zip(groups, debts.T, strict=True) if x.any()},
            )

    def _merge(self, shares: Mapping[str, Replica]) -> None:
        theirs = {name: share for name, share in shares.items() if name != self._name}
        own, self._others = self._own_slots(), merged(self._faded_others(), theirs)
        summed = self._summed(self._others)
        slots, totals, _ = self._server.counts
        self._merged_at = float(totals[WEIGHT])
        slots[:] = np.pad(own, (0, len(slots) - len(own))) + summed * self._merged_at
        totals[SLOTS] = slots.sum()

    def _become_a_new_replica(self) -> None:
        """After a fork, what was counted so far is the parent's share, and none of ours."""
        self._lock, self._recent = Lock(), Recent()
        if self._requests:
            self._others = self._faded_others() | {self._name: self._own_share()}
            self._merged_at, self._parent = float(self._server.counts.totals[WEIGHT]), None
        self._name, self._requests = token_hex(6), 0


_ALIVE: WeakSet[LivePolicy] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: list(map(LivePolicy._become_a_new_replica, _ALIVE)))  # noqa: SLF001
