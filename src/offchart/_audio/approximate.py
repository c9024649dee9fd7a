"""Nearly exact neighbours in a large library, from a Faiss index.

The index sorts the vectors into clusters, at 4 bits a dimension. A seed reads only the clusters
nearest to it, and the shortlist that it gets there is ranked exactly. How many it must read depends
on the vectors, so that is settled on a sample of seeds, against the exact search.

Faiss always runs on one thread at a time here. The engine's threads already fill the cores, and the
output then does not depend on their number.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offchart._audio.search import SEEDS, NearestPairs, nearest
from offchart._audio.space import Positions, Space
from offchart._base.errors import option
from offchart._base.notes import warning
from offchart._base.words import percent
from offchart._engine.blocks import one_blas_thread, spans

FEWEST_VECTORS = 30_000  # Below this, an index saves a few seconds at most.
_SAMPLED_SEEDS = 256
_SHORTLIST_MARGIN, _LARGEST_GROUP = 32, 200
_READ_PER_SHORTLISTED = 8
_TRAINING_PER_CLUSTER = 40
_KEPT_VARIANCE = 0.95
_PENALTY_SHARE = 0.45
_ROWS = 1 << 14


@dataclass(frozen=True)
class Index:
    """Some vectors of a space, ready to be searched for their `k` nearest outside their groups.

    Attributes:
        projection: With `offset`, it turns a vector into a query.
        probes: How many clusters a seed reads.
        truth: The exact neighbours of the first few `candidates`.
    """

    space: Space
    candidates: Positions
    groups: Positions
    group_sizes: Positions
    k: int
    clusters: Any
    projection: NDArray[np.float32]
    offset: NDArray[np.float32]
    probes: int
    truth: NearestPairs

    @property
    def sample(self) -> Positions:
        """The seeds whose exact neighbours are known."""
        return self.candidates[:_SAMPLED_SEEDS]

    def by_cluster(self) -> Positions:
        """Return the candidates, cluster by cluster. As seeds, they are fastest in this order."""
        invlists = self.clusters.invlists
        members = [
            _faiss().rev_swig_ptr(invlists.get_ids(at), invlists.list_size(at))
            for at in range(invlists.nlist)
            if invlists.list_size(at)
        ]
        return self.candidates.take(np.concatenate(members))

    def nearest(self, seeds: Positions, most: int | None = None) -> NearestPairs:
        """Do as the exact `nearest` does. With `most`, keep up to so many of each shortlist."""
        places = self._shortlists(seeds)
        others = self.candidates[places]
        usable = (places >= 0) & (self.groups[others] != self.groups[seeds, None])
        cosines = _cosines(self.space.vectors, seeds, others)
        nearness = np.where(usable, self.space.nearness(cosines, seeds[:, None], others), -np.inf)
        # A seed whose own group fills its shortlist gets the exact search.
        short = np.flatnonzero(usable.sum(axis=1) < self.k)
        nearness[short] = -np.inf
        for rows in (short[span] for span in spans(len(short), SEEDS)):
            exact = nearest(self.space, seeds[rows], self.candidates, self.groups, self.k)
            at = rows[exact.seeds], exact.places
            places[at], nearness[at] = exact.candidates, exact.nearness
        best = np.argsort(-nearness, axis=1)[:, : most or self.k]
        places, nearness = (np.take_along_axis(each, best, axis=1) for each in (places, nearness))
        found = nearness > -np.inf
        return NearestPairs(np.nonzero(found)[0], places[found], nearness[found])

    def recall(self, rows: Positions, targets: Positions) -> float:
        """Return the share of `truth` among some links, from rows of `sample` to vectors."""
        size, truth = len(self.groups), self.truth
        wanted = truth.seeds * size + self.candidates[truth.candidates]
        return float(np.isin(wanted, rows * size + targets).mean()) if len(wanted) else 1.0

    @cached_property
    def sampled_recall(self) -> float:
        """The share of `truth` that `nearest` finds."""
        found = self.nearest(self.sample)
        return self.recall(found.seeds, self.candidates[found.candidates])

    def _shortlists(self, seeds: Positions) -> NDArray[np.int64]:
        """Return shape (seeds, width): places among the candidates, or -1."""
        width = _shortlist(self.k) + min(int(self.group_sizes[seeds].max()), _LARGEST_GROUP)
        queries = self.space.vectors[seeds] @ self.projection + self.offset
        settings = _faiss().SearchParametersIVF(nprobe=self.probes)
        return np.asarray(self.clusters.search(queries, width, params=settings)[1])


def index_if_faster(
    space: Space, candidates: Positions, groups: Positions, k: int, recall: float
) -> tuple[Index | None, list[str]]:
    """Return an index that finds `recall` of the neighbours, or None, and notes.

    Args:
        candidates: In an order that shuffles them. They are the seeds too.
    """
    least_share = _READ_PER_SHORTLISTED * _shortlist(k) / len(candidates)
    if len(candidates) < FEWEST_VECTORS or least_share > 0.5:
        return None, []
    if find_spec("faiss") is None:
        return None, ["The search was exact. The audio extra adds a faster, approximate one."]
    with one_blas_thread():
        index = _build(space, candidates, groups, k)
        fewest = probes = max(1, round(least_share * index.clusters.nlist))
        while probes <= index.clusters.nlist:
            index = replace(index, probes=probes)
            if index.sampled_recall >= recall:
                return index, []
            probes += max(fewest, probes // 8)
    return None, []


def approximate_note(recall: float) -> str:
    """Say that a search was approximate, how good it was, and how to avoid it."""
    exact = option("exact")
    return warning(
        f"The search was approximate. For {_SAMPLED_SEEDS} sampled tracks it found "
        f"{percent(recall, 0)} of the nearest tracks. "
        f"{exact}{'True' * exact.endswith('=')} finds them all, more slowly."
    )


def _shortlist(k: int) -> int:
    return k + k // 4 + _SHORTLIST_MARGIN


def _faiss() -> Any:
    """Return Faiss, held to one thread. OpenMP keeps that setting for each calling thread."""
    import faiss

    faiss.omp_set_num_threads(1)
    return faiss


def _cosines(vectors: NDArray[np.float32], seeds: Positions, others: Positions) -> NDArray[Any]:
    """Return each seed's cosines with its row of `others`, without a copy of their vectors."""
    faiss, cosines = _faiss(), np.empty(others.shape, np.float32)
    # Faiss takes bare pointers, so each array must have exactly this type and layout.
    floats = [np.ascontiguousarray(each, np.float32) for each in (vectors[seeds], vectors)]
    arrays = cosines, *floats, np.ascontiguousarray(others, np.int64)
    faiss.fvec_inner_products_by_idx(*map(faiss.swig_ptr, arrays), vectors.shape[1], *others.shape)
    return cosines


def _build(space: Space, candidates: Positions, groups: Positions, k: int) -> Index:
    """Index the candidates so that a larger inner product with a query means a nearer pair.

    Vectors are centred, and each gets one more dimension for its penalty. They are then cut down
    to their main directions, and turned at random so that 4 bits serve every dimension equally.
    """
    faiss, sample = _faiss(), candidates[:_SAMPLED_SEEDS]
    truth = nearest(space, sample, candidates, groups, k)
    count = round(len(candidates) ** 0.5)
    training = candidates[: _TRAINING_PER_CLUSTER * count]
    center = space.vectors[training].mean(axis=0)
    centered = space.vectors[training] - center
    penalties = _penalties(space, truth) - space.vectors @ center
    penalties -= penalties[training].mean()
    # The last dimension of every query. It makes the penalty no coarser than the other dimensions.
    weight = max(0.3 * float(np.linalg.norm(centered, axis=1).mean()), 1e-6)
    turn = _main_directions(centered)
    projection, last = turn[:-1], turn[-1]

    def points(rows: Positions) -> NDArray[np.float32]:
        extra = np.outer((penalties[rows] / weight).astype(np.float32), last)
        return np.asarray((space.vectors[rows] - center) @ projection - extra)

    width = len(last)
    clusters = faiss.index_factory(width, f"IVF{count},PQ{width}x4fs", faiss.METRIC_INNER_PRODUCT)
    clusters.cp.niter, clusters.cp.min_points_per_centroid = 8, 1
    clusters.pq.cp.niter, clusters.pq.cp.max_points_per_centroid = 8, 64
    clusters.train(points(training))
    for span in spans(len(candidates), _ROWS):
        clusters.add(points(candidates[span]))
    _, group_of = np.unique(groups, return_inverse=True)
    sizes = np.bincount(group_of[candidates], minlength=len(groups))[group_of]
    offset = weight * last - center @ projection
    return Index(space, candidates, groups, sizes, k, clusters, projection, offset, 1, truth)


def _penalties(space: Space, truth: NearestPairs) -> NDArray[np.float64]:
    """Return what to take from each vector's cosines so that they rank as mutual proximity does.

    A hub needs a higher cosine to count as near. Both ends of a pair have a say, so the penalty is
    about half of the cosine at which a vector's own neighbours begin.
    """
    if space.moments is None or not len(truth.nearness):
        return np.zeros(len(space.vectors))
    typical = np.full(len(space.vectors), np.quantile(truth.nearness, 0.25) / 2)
    return _PENALTY_SHARE * space.least_cosine(typical, np.arange(len(typical))).astype(np.float64)


def _main_directions(centered: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return shape (dimensions + 1, width): the main directions and the penalty, mixed."""
    variances, directions = np.linalg.eigh((centered.T @ centered).astype(np.float64))
    running = np.cumsum(np.maximum(variances[::-1], 0))
    needed = int(np.searchsorted(running, _KEPT_VARIANCE * running[-1])) + 1
    width = max(32, -(-(needed + 1) // 8) * 8)
    main = directions[:, ::-1][:, : width - 1]
    mix = np.linalg.qr(np.random.default_rng(0).normal(size=(width, width)))[0]
    return np.vstack([main @ mix[: main.shape[1]], mix[-1]]).astype(np.float32)
