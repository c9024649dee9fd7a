"""What a study can play, and everything that can be a favourite.

Arms may speak of items or of artists, so both are nodes of one graph: first the items, then their
artists, then whatever else a network links from.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, eye_array

from offchart._data.ids import Ids


@dataclass(frozen=True)
class Item:
    """A track, or with no audio a card.

    Attributes:
        file: Its audio or image: the source while a study is made, and then a name in `media/`.
        seconds: The length of its preview.
    """

    id: str
    title: str | None = None
    artist: str | None = None
    file: str | None = None
    text: str | None = None
    seconds: float | None = None

    @property
    def playable(self) -> bool:
        return bool(self.file or self.text)


@dataclass(frozen=True)
class Catalog:
    """The items, and the names of the nodes that are neither an item nor an item's artist."""

    items: Sequence[Item]
    others: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.items) + len(self.artists) + len(self.others)

    @cached_property
    def ids(self) -> Ids:
        return Ids(item.id for item in self.items)

    @cached_property
    def artists(self) -> list[str]:
        return sorted(
            {fold(item.artist): item.artist for item in self.items if item.artist}.values()
        )

    @cached_property
    def artist_nodes(self) -> dict[str, int]:
        """The node of each artist, by folded name."""
        return {fold(name): at for at, name in enumerate(self.artists, len(self.items))}

    @cached_property
    def names(self) -> list[str | None]:
        """Each node's name as a favourite. A track with an artist is chosen through the artist."""
        items = [None if item.artist else item.title or item.id for item in self.items]
        return [*items, *self.artists, *self.others]

    @cached_property
    def works(self) -> csr_array:
        """Shape (nodes, nodes): a link from each artist to each of their items."""
        items = [at for at, item in enumerate(self.items) if item.artist]
        artists = [self.artist_nodes[fold(item.artist)] for item in self.items if item.artist]
        links = np.array([artists, items], np.int32)
        return csr_array((np.ones(len(items)), tuple(links)), shape=(len(self), len(self)))

    @cached_property
    def covers(self) -> csr_array:
        """Shape (nodes, nodes): a link from each node to itself, and from artists to items."""
        return csr_array(eye_array(len(self)) + self.works)

    @cached_property
    def stands_for(self) -> csr_array:
        """Shape (nodes, nodes): a favourite as a seed for networks of items and of artists."""
        shares = diags_array(1 / np.maximum(self.works.sum(axis=1), 1)) @ self.works
        return csr_array(eye_array(len(self)) + shares + self.works.T)

    @cached_property
    def playable(self) -> NDArray[np.bool_]:
        """Shape (nodes,): the items that can be played, and their artists."""
        items = np.zeros(len(self))
        items[: len(self.items)] = [item.playable for item in self.items]
        return np.asarray(self.covers @ items > 0)

    def items_of(self, node: int) -> list[int]:
        """Return the playable items that a node covers."""
        covered = self.covers.indices[self.covers.indptr[node] : self.covers.indptr[node + 1]]
        return sorted(at for at in covered.tolist() if at < len(self.items) and self.playable[at])


def fold(name: str) -> str:
    """Return a name without the case, accents and spacing that people type differently.

    It decides which artists are one node, so a change would renumber those of stored studies.
    """
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    return " ".join(plain.casefold().split())
