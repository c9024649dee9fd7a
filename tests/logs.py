"""Small logs for tests."""

from hashlib import md5

import numpy as np
from hypothesis import strategies as st
from scipy.sparse import csr_array

from offchart._data.ids import Ids
from offchart._data.interactions import Interactions, select
from offchart._data.neighbors import links_of
from offchart._data.simulate import Shape, simulate


def log_of(matrix):
    """Return the log of a matrix, without its empty rows and columns. Ids are u0.. and i0.."""
    matrix = csr_array(matrix, dtype=np.float32)
    rows = np.flatnonzero(np.diff(matrix.indptr))
    log = Interactions(
        Ids(f"u{row}" for row in rows), Ids(f"i{c}" for c in range(matrix.shape[1])), matrix[rows]
    )
    return select(log, np.ones(matrix.nnz, bool))


def log_from(**histories):
    """Return a log from keywords such as u1="a b"."""
    pairs = [(user, item) for user, items in histories.items() for item in items.split()]
    (user_ids, users), (item_ids, items) = (Ids.encode(side) for side in zip(*pairs, strict=True))
    matrix = csr_array((np.ones(len(pairs), np.float32), (users, items)))
    return Interactions(user_ids, item_ids, matrix)


def skewed_log(users, items, density, seed=0):
    """Return a log of play counts in which some users and items are far more active."""
    generator = np.random.default_rng(seed)
    chance = np.outer(generator.lognormal(size=users), generator.lognormal(size=items))
    played = generator.random((users, items)) < chance * density / chance.mean()
    played[0, 0] = True
    return log_of(played * generator.integers(1, 6, played.shape))


def simulated_log(users, items, pairs):
    """Return a log with heavy tails and clusters of taste, like that of the demo."""
    return simulate(Shape(users, items, pairs))


logs = st.builds(
    skewed_log,
    st.integers(1, 70),
    st.integers(1, 70),
    st.sampled_from([0.02, 0.1, 0.4, 3.0]),
    st.integers(0, 1000),
)


def tie(label):
    """The tie rule, literally."""
    return md5(label.encode()).hexdigest()


def links(graph):
    """Return each node's ranked (target, similarity) pairs."""
    return {
        node: [
            (graph.ids[links_of(graph).targets[at]], links_of(graph).similarities[at])
            for at in range(links_of(graph).starts[row], links_of(graph).starts[row + 1])
        ]
        for row, node in enumerate(graph.ids)
    }


def listed(lists):
    """Return each user's items, best first."""
    return {
        user: [lists._item_ids[item] for item in row if item >= 0]
        for user, row in zip(lists._user_ids, lists._top.items, strict=True)
    }
