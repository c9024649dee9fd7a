"""Put lists, networks and a log in the terms of a catalogue, and check that they can be served."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from offchart._base.errors import InputError, option
from offchart._base.notes import warning
from offchart._base.words import counted, sample
from offchart._data.ids import Ids, match
from offchart._data.inputs.items import ItemTable
from offchart._data.interactions import Interactions
from offchart._data.neighbors import Neighbors, links_of
from offchart._data.sparse import entry_places, entry_rows, row_pointers
from offchart._engine.blocks import spans
from offchart._study.catalog import Catalog, Item, fold
from offchart._study.favorites import Favorites
from offchart._study.folder import CODE_LENGTH, Study, StudyManifest
from offchart._study.plan import MOST_FAVORITES, as_history, offers, pick_items
from offchart._study.power import Overlap

_BLOCK = 10_000
_TRIES, _FEW_FAVORITES = 200, 3
# A shortfall is worth a warning where less than this share is served.
_ENOUGH = 0.8


@dataclass(frozen=True)
class UserLists:
    """Each user's list, best first. `starts` says where each one begins in `items`."""

    user_ids: Ids
    item_ids: Ids
    starts: NDArray[Any]
    items: NDArray[Any]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Sources:
    """The arms by name, and a log. `names` spells out ids that are not names themselves."""

    arms: Mapping[str, UserLists | Neighbors]
    log: Interactions | None = None
    names: ItemTable | None = None


@dataclass(frozen=True)
class Assembly:
    """A study that can be served, the user of each invitation, how far arms agree, and notes."""

    study: Study
    users: Ids
    overlap: Overlap
    notes: list[str]


def assemble(manifest: StudyManifest, items: Sequence[Item], sources: Sources) -> Assembly:
    """Keep what each arm can play, and invite the users whom all arms can serve."""
    nodes = _Nodes(Catalog(items), sources)
    users, notes = _common_users(sources)
    proposals = []
    for name, arm in sources.arms.items():
        if isinstance(arm, Neighbors):
            proposals.append(_network(arm, nodes))
            slots = nodes.of(arm.ids)[links_of(arm).targets]
        else:
            proposals.append(_lists(arm, nodes, users, manifest.per_arm))
            slots = nodes.of(arm.item_ids)[arm.items]
        notes += _check_coverage(name, arm, nodes.playable(slots), nodes.catalog)
    codes = np.frombuffer(
        secrets.token_hex(len(users) * CODE_LENGTH // 2).encode(), f"S{CODE_LENGTH}"
    )
    study = Study(manifest, nodes.catalog, proposals, _history(sources, nodes, users), codes)
    if len(users):
        served = _check_invitations(study, notes)
        study, users = _only(study, served), users[served]
    picks = _try_invitations(study) if manifest.invite_only else _try_favorites(study, notes)
    return Assembly(study, users, Overlap(list(sources.arms), picks), [*nodes.notes, *notes])


def reachable_items(study: Study) -> list[int]:
    """Return the items that some arm may play."""
    proposed = np.zeros(len(study.catalog))
    for matrix in study.proposals:
        proposed[matrix.indices] = 1
    reached = (proposed @ study.catalog.covers > 0) & study.catalog.playable
    return list(np.flatnonzero(reached[: len(study.catalog.items)]).tolist())


class _Nodes:
    """Finds ids among the nodes. A network's ids that are not in the catalogue become new ones."""

    def __init__(self, catalog: Catalog, sources: Sources) -> None:
        self.catalog, self._names = catalog, sources.names
        self.notes: list[str] = []
        networks = [arm.ids for arm in sources.arms.values() if isinstance(arm, Neighbors)]
        missing = (label for ids in networks for label in ids[self._in_catalog(ids) < 0])
        self._others = Ids(dict.fromkeys(missing))
        self.catalog = replace(catalog, others=self._named(self._others))

    def of(self, ids: Ids) -> NDArray[np.int32]:
        """Return the node of each id, or -1."""
        found, other = self._in_catalog(ids), self._others.find(ids)
        first_other = len(self.catalog) - len(self._others)
        return np.where((found < 0) & (other >= 0), first_other + other, found)

    def playable(self, nodes: NDArray[np.int32]) -> NDArray[np.bool_]:
        return np.asarray(np.append(self.catalog.playable, False)[nodes])

    def _named(self, ids: Ids) -> list[str]:
        return self._names.names_for(ids) if self._names and len(ids) else list(ids)

    def _in_catalog(self, ids: Ids) -> NDArray[np.int32]:
        """Read the ids as those of items or of artists, whichever finds more."""
        artist = self.catalog.artist_nodes.get
        spellings = zip(ids, self._named(ids), strict=True)
        artists = [artist(fold(label), artist(fold(name), -1)) for label, name in spellings]
        readings = {"items": self.catalog.ids.find(ids), "artists": np.array(artists, np.int32)}
        hits = {level: int((found >= 0).sum()) for level, found in readings.items()}
        level = max(hits, key=hits.__getitem__)
        if all(hits.values()) and ((readings["items"] < 0) != (readings["artists"] < 0)).any():
            doubt = (
                f"Ids such as {sample(ids)} match {hits['items']:,} items and {hits['artists']:,} "
                "artists"
            )
            # An album named after its band is common, and leaves no doubt about the other ids.
            if 2 * min(hits.values()) > hits[level]:
                raise InputError(
                    f"{doubt}, so they could be either. Give the catalogue's items ids that are "
                    "not the names of its artists."
                )
            self.notes.append(f"{doubt}, and were read as {level}.")
        return readings[level]


def _common_users(sources: Sources) -> tuple[Ids, list[str]]:
    inputs = [
        (a.user_ids, f'Arm "{name}"')
        for name, a in sources.arms.items()
        if isinstance(a, UserLists)
    ]
    if sources.log is not None:
        inputs.insert(0, (sources.log.user_ids, sources.log.source.name))
    if not inputs:
        return Ids(()), []
    users, first = inputs[0]
    notes: list[str] = []
    for others, name in inputs[1:]:
        found, more = match(others, users, noun="user", names=(name, first))
        if (found < 0).any():
            lacking = counted(int((found < 0).sum()), "user")
            more.append(warning(f"{name} lacks {lacking}, who get no link."))
        users, notes = users[found >= 0], notes + more
    return users, notes


def _best(rows: NDArray[Any], nodes: NDArray[Any], ranks: NDArray[Any], shape: Any) -> csr_array:
    """Return 1 / rank of each pair. Where two spellings have become one node, the first counts."""
    first = np.unique(rows.astype(np.int64) * shape[1] + nodes, return_index=True)[1]
    return csr_array((1 / ranks[first].astype(np.float32), (rows[first], nodes[first])), shape)


def _network(graph: Neighbors, nodes: _Nodes) -> csr_array:
    found = nodes.of(graph.ids)
    sources, targets = found[entry_rows(links_of(graph).starts)], found[links_of(graph).targets]
    kept, size = nodes.playable(targets), len(nodes.catalog)
    return _best(
        sources[kept], targets[kept], entry_places(links_of(graph).starts)[kept] + 1, (size, size)
    )


def _lists(export: UserLists, nodes: _Nodes, users: Ids, per_arm: int) -> csr_array:
    found = nodes.of(export.item_ids)
    kept = np.flatnonzero(nodes.playable(found)[export.items])
    starts = np.searchsorted(kept, export.starts)
    cut = row_pointers(np.minimum(np.diff(starts), per_arm))
    rows, places = entry_rows(cut), entry_places(cut)
    listed = found[export.items[kept[starts[rows] + places]]]
    matrix = _best(rows, listed, places + 1, (len(export.user_ids), len(nodes.catalog)))
    return matrix[export.user_ids.find(users)]


def _history(sources: Sources, nodes: _Nodes, users: Ids) -> csr_array:
    log, width = sources.log, len(nodes.catalog)
    if log is None or all(isinstance(arm, UserLists) for arm in sources.arms.values()):
        return csr_array((len(users), width), dtype=np.int32)
    found, rows = nodes.of(log.item_ids), log.user_ids.find(users)
    blocks = []
    for span in spans(len(users), _BLOCK):
        plays = log.matrix[rows[span]].tocoo()
        order = np.lexsort((log.item_ids.tie_rank[plays.col], -plays.data, plays.row))
        order = order[found[plays.col[order]] >= 0]
        ranks = entry_places(row_pointers(np.bincount(plays.row[order]))) + 1
        entries = ranks, (plays.row[order], found[plays.col[order]])
        blocks.append(csr_array(entries, (plays.shape[0], width)))
    return csr_array(vstack(blocks))


def _only(study: Study, invited: NDArray[Any]) -> Study:
    arms = zip(study.manifest.arms, study.proposals, strict=True)
    proposals = [matrix[invited] if arm.kind == "lists" else matrix for arm, matrix in arms]
    return replace(
        study, proposals=proposals, history=study.history[invited], codes=study.codes[invited]
    )


def _check_coverage(
    name: str, arm: UserLists | Neighbors, playable: NDArray[np.bool_], catalog: Catalog
) -> Iterator[str]:
    if not playable.any():
        ids = arm.ids if isinstance(arm, Neighbors) else arm.item_ids
        artists = f", by {sample(catalog.artists)}" if catalog.artists else ""
        raise InputError(
            f'Arm "{name}" proposes nothing that the catalogue can play. It has {sample(ids)}; the '
            f"catalogue has {sample(catalog.ids)}{artists}. Use the same ids in both, or give "
            f"{option('items')} to turn artist ids into names."
        )
    if not playable.all():
        note = (
            f"The catalogue lacks {int((~playable).sum()):,} of the {len(playable):,} proposals "
            f'of arm "{name}". The next best take their place.'
        )
        yield warning(note) if playable.mean() < _ENOUGH else note


def _enough(study: Study, history: csr_array, invited: NDArray[Any] | None) -> NDArray[np.bool_]:
    """Return whether each arm can serve each participant, in shape (arms, participants)."""
    sizes = [np.diff(scores.indptr) for scores in offers(study, history, invited)]
    return np.array(sizes) >= study.manifest.least


def _cannot_serve(study: Study, enough: NDArray[np.bool_], whom: str) -> InputError:
    weakest = study.manifest.arms[int(enough.sum(axis=1).argmin())].name
    return InputError(
        f"The arms cannot all offer {counted(study.manifest.least, 'playable item')} to {whom}. "
        f'"{weakest}" falls short most often. Give it longer lists, add to the catalogue, or '
        f"lower {option('per_arm')}."
    )


def _check_invitations(study: Study, notes: list[str]) -> NDArray[np.intp]:
    rows = np.arange(len(study.codes))
    blocks = spans(len(rows), _BLOCK)
    enough = np.hstack([_enough(study, study.history[span], rows[span]) for span in blocks])
    served = enough.all(axis=0)
    if not served.any():
        raise _cannot_serve(study, enough, "any user")
    if not served.all():
        unserved = (
            f"No link was made for {counted(int((~served).sum()), 'user')}, to whom some arm "
            f"offers fewer than {counted(study.manifest.least, 'playable item')}."
        )
        notes.append(warning(unserved))
    return rows[served]


def _try_invitations(study: Study) -> list[list[list[int]]]:
    """Return the items of each arm, for a sample of the invited users."""
    random = np.random.default_rng(study.manifest.seed)
    rows = random.choice(len(study.codes), min(_TRIES, len(study.codes)), replace=False)
    return list(pick_items(study, study.history[rows], rows, random))


def _try_favorites(study: Study, notes: list[str]) -> list[list[list[int]]]:
    """Return the items of each arm, for random sets of favourites that can be served."""
    choices = list(Favorites(study).names)
    if not choices:
        raise InputError(
            "No favourite leads to a playable item in every arm. Check that the networks use the "
            "same ids."
        )
    random = np.random.default_rng(study.manifest.seed)

    for size in _FEW_FAVORITES, 1, 8, MOST_FAVORITES:
        sets = [random.choice(len(choices), min(size, len(choices)), False) for _ in range(_TRIES)]
        history = as_history(study, [[choices[at] for at in each] for each in sets])
        picks = [each for each in pick_items(study, history, None, random) if each]
        if not picks:
            continue
        if (served := len(picks) / _TRIES) < 1 or size != _FEW_FAVORITES:
            note = (
                f"{served:.0%} of random sets of {counted(size, 'favourite')} give every arm "
                "enough to play. The other participants will be asked to change their choice."
            )
            notes.append(warning(note) if served < _ENOUGH or size != _FEW_FAVORITES else note)
        return picks
    raise _cannot_serve(
        study, _enough(study, history, None), "any set of favourites that was tried"
    )
