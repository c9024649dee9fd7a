"""Whole blocks of a scorer's scores, and the passes that need every score."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from scipy.special import expit

from offchart._data.sparse import csr, entry_rows, pattern, row_pointers, shared_entries
from offchart._engine.blocks import map_blocks, spans
from offchart._kernels.block_top import Scored, survey_block
from offchart._kernels.rows import Rows
from offchart._models.fitted import FittedModel
from offchart._models.protocol import Block

T = TypeVar("T")
Users = NDArray[np.intp]

MOST_ROWS = 2048
_CELLS = 1 << 22


class Blocks(NamedTuple):
    """A scorer with the size of its score matrix, which never exists as a whole."""

    scorer: FittedModel
    users: int
    items: int

    @property
    def rows(self) -> int:
        """The number of users in a block."""
        width = self.scorer.export.depth if self.scorer.export else self.items
        return int(np.clip(_CELLS // max(width, 1), 1, MOST_ROWS))

    @property
    def longest(self) -> int:
        """The most candidates that a user can have."""
        return self.scorer.export.longest if self.scorer.export else self.items

    def capped_depth(self, depth: int, n: int) -> int:
        """Cap `depth` at the longest candidate list. Never go below `n`."""
        return max(min(depth, self.longest), n)

    def score(self, rows: Users) -> Block:
        """Return one block. An export's rows keep their order."""
        return self.scorer.scores(rows)

    def map(self, task: Callable[[Users, Block], T]) -> Iterator[T]:
        """Yield `task(rows, block)` for all users."""
        blocks = spans(self.users, self.rows)
        return map_blocks(
            _visit, (self, task), blocks, label="Reading scores", opens=self.scorer.paths
        )


def blocks_of(scorer: FittedModel) -> Blocks:
    """Return the blocks of all of a scorer's users."""
    return Blocks(scorer, len(scorer.user_ids), len(scorer.item_ids))


def _visit(shared: tuple[Blocks, Callable[[Users, Block], T]], span: slice) -> T:
    blocks, task = shared
    rows = np.arange(span.start, span.stop)
    return task(rows, blocks.score(rows))


def scored(block: Any) -> Scored:
    """Return a block as kernels take it."""
    if not issparse(block):
        starts = np.arange(len(block) + 1, dtype=np.int64) * block.shape[1]
        return Scored(starts, np.empty(0, np.uint32), block.ravel())
    items = block.indices.astype(np.int32, copy=False).view(np.uint32)
    return Scored(block.indptr.astype(np.int64), items, block.data)


def entries(block: Any) -> csr_array:
    """Return the scores that a block really has, as a CSR array."""
    if issparse(block):
        present = np.isfinite(block.data)
        starts = row_pointers(present)[block.indptr]
        return csr(starts, block.indices[present], block.data[present], block.shape[1])
    present = np.isfinite(block)
    columns = np.broadcast_to(np.arange(block.shape[1], dtype=np.int32), block.shape)
    return csr(row_pointers(present.sum(axis=1)), columns[present], block[present], block.shape[1])


def transformed(scores: csr_array, transform: str) -> csr_array:
    """Return a block with the softmax of each row's scores, or the sigmoid of each score."""
    values = scores.data.astype(np.float64)
    if transform == "sigmoid":
        values = expit(values)
    else:
        rows = entry_rows(scores.indptr)
        highest = np.full(scores.shape[0], -np.inf)
        np.maximum.at(highest, rows, values)
        values = np.exp(values - highest[rows])
        values /= np.bincount(rows, values)[rows]
    return csr(scores.indptr, scores.indices, values, scores.shape[1])


def on_entries(task: Callable[[Users, csr_array], T], rows: Users, block: Block) -> T:
    """Run a task on a block's CSR form."""
    return task(rows, entries(block))


class Survey(NamedTuple):
    """Each item's positive scores summed, and how many of the top-n slots have a negative one."""

    mass: NDArray[np.float64]
    negative_slots: int
    slots: int

    def plus(self, other: "Survey") -> "Survey":
        """Return the survey of both blocks."""
        negative_slots = self.negative_slots + other.negative_slots
        return Survey(self.mass + other.mass, negative_slots, self.slots + other.slots)


def survey(seen: Rows, n: int, transform: str | None, rows: Users, block: Block) -> Survey:
    """Return the survey of one block."""
    mass, is_seen = np.zeros(block.shape[1]), np.zeros(block.shape[1], bool)
    block = transformed(entries(block), transform) if transform else block
    return Survey(mass, *survey_block(scored(block), seen, rows, n, is_seen, mass))


def lists_with_each_item(export: FittedModel) -> NDArray[np.int64]:
    """Return how many of an export's lists hold each item."""
    return sum(blocks_of(export).map(_count_items), np.zeros(len(export.item_ids), np.int64))


def _count_items(rows: Users, block: Any) -> NDArray[np.int64]:
    return np.bincount(block.indices, minlength=block.shape[1])


def listed_pairs(export: FittedModel, pairs: csr_array) -> int:
    """Return how many entries of a users x items matrix are in an export's lists."""
    return sum(blocks_of(export).map(partial(_count_pairs, pattern(pairs))))


def _count_pairs(pairs: csr_array, rows: Users, block: Any) -> int:
    return shared_entries(block, pairs[rows])
