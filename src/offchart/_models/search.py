"""The exact top-K search: lay the rows out as the plan says, and run it band by band."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.filesize import decimal

from offchart._base.memory import check_memory
from offchart._base.notes import logger, track
from offchart._data.ids import Ids, inverse
from offchart._data.neighbors import Neighbors, from_top
from offchart._engine.blocks import map_blocks, map_threads, spans, thread_count
from offchart._kernels.bit_planes import TILE
from offchart._kernels.cosine import Norms, best_keys, queries_of
from offchart._kernels.pool import NO_FLOOR, Keys, admit, best_of
from offchart._kernels.rows import Rows
from offchart._models.layouts import (
    BlockHits,
    Panels,
    Tiles,
    Vectors,
    narrowed,
    ordered_rows,
    panels_of,
    rows_in,
    tile_bytes,
    tiles_of,
)
from offchart._models.search_plan import Plan, cheapest_plan, operations, short_steps

_LONG_JOB, _SHORTEST_BLOCK, _LONGEST_BLOCK = 10.0, 0.02, 2.0
_POOL_KEYS = 1 << 21


class _Band(NamedTuple):
    """The queries from `first` on, the rows that they meet, and the floors of the longer rows."""

    first: int
    rows: Rows
    panels: Panels | None
    tiles: Tiles
    floors: Keys
    norms: Norms
    k: int


def nearest(
    vectors: Vectors,
    ids: Ids,
    k: int,
    query_norms: NDArray[np.float64],
    candidate_norms: NDArray[np.float64],
    *,
    bit_sliced: bool | None = None,
) -> Neighbors:
    """Return each vector's top `k` by dot product / sqrt(query norm * candidate norm).

    Args:
        bit_sliced: Force a kernel. Both give the same answer.
    """
    k = max(1, min(k, len(ids) - 1))
    needed = 17 * len(ids) * k + 12 * vectors.sizes.sum()
    check_memory(
        needed, f"Finding {k:,} neighbours for each of {len(ids):,}", "Choose a smaller k."
    )

    order = np.argsort(candidate_norms, kind="stable")
    steps = operations(vectors)[order]
    vectors = vectors._replace(matrix=narrowed(vectors.matrix))
    plan = cheapest_plan(vectors, order, steps, k, bit_sliced)
    tiles = -(-(len(ids) - plan.first_tiled) // TILE)
    _announce(plan.seconds.sum() / thread_count(), needed + tiles * tile_bytes(vectors))

    norms = Norms(query_norms[order], candidate_norms[order], ids.tie_rank[order])
    keys = _search(ordered_rows(vectors, order), len(vectors.sharers), plan, steps, norms, k)
    targets, similarities = _unpack(keys, order, inverse(ids.tie_rank))
    del keys
    return from_top(ids, targets, similarities)


def _search(
    rows: Rows, width: int, plan: Plan, steps: NDArray[np.float64], norms: Norms, k: int
) -> Keys:
    """Return the best `k` keys of each row, as a heap."""
    tiles = tiles_of(rows, plan.first_tiled, width)
    heaps = np.empty((len(steps), k), np.int64)
    blocks = [_blocks(plan.seconds, band, k) for band in plan.bands]

    def answers() -> Iterator[tuple[slice, tuple[Keys, BlockHits | None]]]:
        for span, own_blocks in zip(plan.bands, blocks, strict=True):
            own, panels = rows_in(rows, span), None
            if span.start < plan.first_tiled:
                panels = panels_of(own, width, short_steps(steps, span.stop).sum())
            floors = np.maximum(heaps[span.stop :, 0], NO_FLOOR)
            band = _Band(span.start, own, panels, tiles.from_row(span.start), floors, norms, k)
            yield from zip(own_blocks, map_blocks(_search_block, band, own_blocks), strict=True)

    for block, (keys, offers) in track(answers(), "Finding neighbours", sum(map(len, blocks))):
        heaps[block] = keys
        if offers and len(offers.keys):
            admit(heaps[-len(offers.sizes) :], *offers)
    return heaps


def _search_block(band: _Band, block: slice) -> tuple[Keys, BlockHits | None]:
    queries = queries_of(block, band.norms, band.k)
    rows = rows_in(band.rows, slice(block.start - band.first, block.stop - band.first))
    if band.panels:
        band.panels.search(rows, queries)
    offers = band.tiles.search(rows, queries, band.floors) if len(band.tiles.words) else None
    return best_keys(queries), offers


def _unpack(
    keys: Keys, order: NDArray[np.intp], by_tie_rank: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Return each vector's neighbours and similarities, best first."""
    targets, similarities = np.empty(keys.shape, np.int32), np.empty(keys.shape, np.float32)
    k = keys.shape[1]

    def unpack(span: slice) -> None:
        targets[order[span]], similarities[order[span]] = best_of(keys[span], k, by_tie_rank)

    list(map_threads(unpack, spans(len(keys), -(-_POOL_KEYS // 16 // k))))
    return targets, similarities


def _announce(seconds: float, size: float) -> None:
    if seconds > _LONG_JOB:
        time = f"{seconds:.0f} seconds" if seconds < 100 else f"{seconds / 60:.0f} minutes"
        logger.info("Finding neighbours will take roughly %s and %s.", time, decimal(int(size)))


def _blocks(seconds: NDArray[np.float64], band: slice, k: int) -> list[slice]:
    """Cut a band into blocks of even cost: enough to share out, and short enough to stop."""
    each = np.clip(seconds[band].sum() / 16, _SHORTEST_BLOCK, _LONGEST_BLOCK)
    shares = np.maximum(seconds[band] / each, min(1, 2 * k / _POOL_KEYS))
    cuts = np.flatnonzero(np.diff(np.cumsum(shares).astype(np.int64))) + 1 + band.start
    return [slice(*pair) for pair in pairwise([band.start, *cuts.tolist(), band.stop])]
