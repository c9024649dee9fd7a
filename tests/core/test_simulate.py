import numpy as np
import pytest

import offchart as oc
from offchart._data.interactions import activity, popularity
from offchart._data.simulate import Shape, simulate, simulate_clusters

SHAPE = Shape(9000, 2000, 200_000, fewest=5, most=300, clusters=20, taste=0.6)


def test_the_log_has_its_shape_and_a_heavy_tail():
    log = simulate(SHAPE)
    assert log.matrix.has_canonical_format
    assert log.matrix.nnz == pytest.approx(SHAPE.pairs, rel=1e-3)
    assert (activity(log).min(), activity(log).max()) == (5, 300)
    assert popularity(log).mean() > 3 * np.median(popularity(log))


def test_the_seed_alone_decides():
    with oc.workers(threads=1):
        alone = simulate(SHAPE)
    assert np.array_equal(alone.matrix.indices, simulate(SHAPE).matrix.indices)
    assert not np.array_equal(alone.matrix.indices, simulate(SHAPE, seed=1).matrix.indices)


def test_users_keep_to_their_clusters():
    log, clusters = simulate_clusters(SHAPE)
    by_cluster = log.matrix @ np.eye(SHAPE.clusters)[clusters]
    # The favourite cluster gets 0.6 x 0.6 of draws, and 1/20 of the rest.
    assert by_cluster.max(axis=1).sum() / log.matrix.nnz == pytest.approx(0.38, abs=0.06)
