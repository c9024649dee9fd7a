"""Each task as offchart and as its peers do it.

A contender takes the data and the rows to answer for, or None for all, as ours always get. It
returns a function that reads the best scores of one row from its answer, so that reading is not
timed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, diags

import offchart as oc
from offchart._data.neighbors import links_of
from offchart._engine.blocks import map_threads, spans, thread_count
from offchart._models.knn import knn_scorer
from offchart._models.similarity import cosine_neighbors
from offchart._ranking.ranker import Ranker

K, N = 100, 10
ALPHAS = np.arange(11) / 10

Reader = Callable[[int], Any]
Sample = NDArray[np.intp] | None


def _only(matrix: Any, rows: Sample) -> Any:
    return matrix if rows is None else matrix[rows]


def _place(row: int, rows: Sample) -> int:
    return row if rows is None else int(np.searchsorted(rows, row))


def _best(matrix: Any, row: int) -> Any:
    return -np.sort(-matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]])


def _vectors(log: oc.Interactions, of: str) -> csr_matrix:
    return csr_matrix(log.matrix if of == "users" else log.matrix.T)


def our_neighbors(log: oc.Interactions, of: str, values: bool, rows: Sample) -> Reader:
    graph = cosine_neighbors(log, of=of, k=K, values=values)
    return lambda row: links_of(graph).similarities[
        links_of(graph).starts[row] : links_of(graph).starts[row + 1]
    ]


def similaripy_neighbors(log: oc.Interactions, of: str, values: bool, rows: Sample) -> Reader:
    import similaripy

    found = similaripy.cosine(
        _vectors(log, of),
        k=K + 1,
        target_rows=rows,
        num_threads=thread_count(),
        format_output="csr",
        verbose=False,
    )
    # The peers count a row as its own best neighbour.
    return lambda row: _best(found, row)[1:]


def topn_neighbors(log: oc.Interactions, of: str, values: bool, rows: Sample) -> Reader:
    from sparse_dot_topn import sp_matmul_topn

    vectors = _vectors(log, of)
    unit = diags(1 / np.sqrt(np.ravel(vectors.power(2).sum(axis=1)))) @ vectors
    queries = _only(unit, rows)
    found = sp_matmul_topn(queries, unit.T.tocsr(), top_n=K + 1, n_threads=thread_count())
    return lambda row: _best(found, _place(row, rows))[1:]


def factors(log: oc.Interactions, graph: oc.Neighbors, of: str) -> tuple[csr_matrix, csr_matrix]:
    """Return the two matrices whose product is a kNN model's scores."""
    history, weights = csr_matrix(log.matrix), csr_matrix(graph.matrix)
    return (weights, history) if of == "users" else (history, weights)


def our_lists(log: oc.Interactions, graph: oc.Neighbors, of: str, rows: Sample) -> Reader:
    """Ours alone leave out seen items, so the scores to compare come from an untimed rerun."""
    scorer = knn_scorer(log, graph, name="kNN", of=of)
    Ranker(log, scorer, n=N).lists()
    again = Ranker(log, scorer, n=N, repeats=True)
    return lambda row: _listed(again.candidates(N).scores[row])


def _listed(scores: Any) -> Any:
    return scores[scores > 0]


def topn_lists(log: oc.Interactions, graph: oc.Neighbors, of: str, rows: Sample) -> Reader:
    from sparse_dot_topn import sp_matmul_topn

    left, right = factors(log, graph, of)
    found = sp_matmul_topn(_only(left, rows), right, top_n=N, n_threads=thread_count())
    return lambda row: _best(found, _place(row, rows))


def similaripy_lists(log: oc.Interactions, graph: oc.Neighbors, of: str, rows: Sample) -> Reader:
    import similaripy

    found = similaripy.dot_product(
        *factors(log, graph, of),
        k=N,
        target_rows=rows,
        num_threads=thread_count(),
        format_output="csr",
        verbose=False,
    )
    return lambda row: _best(found, row)


def our_sweep(log: oc.Interactions, graph: oc.Neighbors, of: str, rows: Sample) -> Reader:
    ranker = Ranker(log, knn_scorer(log, graph, name="kNN", of=of), n=N)
    blocks = [tops for _, tops in ranker.blocks([oc.Bayes(alpha) for alpha in ALPHAS])]

    def read(row: int) -> Any:
        block, place = divmod(row, len(blocks[0][0].scores))
        return _listed(np.concatenate([top.scores[place] for top in blocks[block]]))

    return read


def scipy_sweep(log: oc.Interactions, graph: oc.Neighbors, of: str, rows: Sample) -> Reader:
    """One SciPy product for each block of users, then 11 cuts of each row."""
    left, right = factors(log, graph, of)
    mass = np.ones(left.shape[0]) @ left @ right
    weights = (np.where(mass > 0, mass, 1) ** -ALPHAS[:, None]).astype(np.float32)
    left, histories = _only(left, rows), _only(log.matrix, rows)

    def cut(span: slice) -> list[Any]:
        block, seen, best = left[span] @ right, histories[span], []
        unseen = np.ones(len(mass), np.float32)
        for row in range(block.shape[0]):
            entries = slice(block.indptr[row], block.indptr[row + 1])
            history = seen.indices[seen.indptr[row] : seen.indptr[row + 1]]
            items = block.indices[entries]
            unseen[history] = 0
            scores = weights.take(items, axis=1) * (block.data[entries] * unseen[items])
            unseen[history] = 1
            top = np.argpartition(scores, -min(N, len(items)), axis=1)[:, -N:]
            best.append(np.take_along_axis(scores, top, axis=1))
        return best

    found = [row for rows in map_threads(cut, spans(left.shape[0], 512)) for row in rows]
    return lambda row: _listed(-np.sort(-found[_place(row, rows)]).ravel())
