import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

import offchart as oc
from offchart._network import navigation
from tests.engine.test_cluster import local_cluster


def paths(graph, **options):
    return navigation.shortest_paths(graph, navigation.giant_component(graph), **options)


def random_graph(nodes, degree, seed, skew=1):
    random = np.random.default_rng(seed)
    sources = random.integers(nodes, size=int(nodes * degree))
    targets = (nodes * random.random(len(sources)) ** skew).astype(int)
    kept = sources != targets
    return csr_array((np.ones(kept.sum()), (sources[kept], targets[kept])), shape=(nodes, nodes))


@pytest.mark.parametrize("nodes", [511, 512, 513, 1100])
@pytest.mark.parametrize(("degree", "skew"), [(0.7, 1), (1.5, 1), (4, 5), (12, 1)])
def test_paths_over_several_batches_equal_scipy(nodes, degree, skew):
    graph = random_graph(nodes, degree, nodes, skew)
    lengths = shortest_path(graph, unweighted=True)
    lengths = lengths[np.isfinite(lengths) & (lengths > 0)]
    expected = lengths.mean(), lengths.max(), len(lengths) / (nodes * (nodes - 1)), None, None
    assert paths(graph) == expected


def test_a_chain_of_thousands():
    nodes = 5000
    order = np.random.default_rng(0).permutation(nodes)
    chain = csr_array((np.ones(nodes - 1), (order[:-1], order[1:])), shape=(nodes, nodes))
    assert paths(chain)[:3] == (pytest.approx((nodes + 1) / 3), nodes - 1, 0.5)
    assert paths(chain + chain.T)[:3] == (pytest.approx((nodes + 1) / 3), nodes - 1, 1)


def test_a_ring_whose_every_search_runs_through_all_nodes():
    nodes = 2000
    assert paths(csr_array(np.roll(np.eye(nodes), 1, axis=1)))[:3] == (nodes / 2, nodes - 1, 1)


@pytest.mark.slow
def test_threads_and_a_cluster_do_not_change_the_answer():
    graph = random_graph(5000, 3, 0)
    with oc.workers(threads=1):
        alone = paths(graph)
    with oc.workers(threads=3):
        assert paths(graph) == alone
    with local_cluster(1) as client, oc.workers(cluster=client):
        assert paths(graph) == alone


def test_sampling_gives_an_interval_that_covers_the_mean(monkeypatch):
    graph = random_graph(20_000, 3, 1, skew=2)
    monkeypatch.setattr(navigation, "EXACT_NODES", 0)
    truth = paths(graph, exact=True)
    samples = [paths(graph, seed=seed) for seed in range(10)]
    assert truth.interval is None
    assert sum(each.interval[0] <= truth.mean <= each.interval[1] for each in samples) >= 9
    for each in samples:
        assert each.sampled_sources == 4096
        assert each.interval[1] - each.interval[0] < 0.03 * truth.mean
        assert each.longest <= truth.longest
        assert each.connected == pytest.approx(truth.connected, rel=0.01)


def test_a_sample_that_holds_every_source_is_exact(monkeypatch):
    graph = random_graph(6000, 0.9, 2)
    monkeypatch.setattr(navigation, "EXACT_NODES", 0)
    assert paths(graph) == paths(graph, exact=True)


def test_clustering_with_hubs_equals_networkx():
    graph = random_graph(5000, 3, 3, skew=6)
    expected = nx.average_clustering(nx.from_scipy_sparse_array(graph))
    assert expected > 0.01
    assert navigation.clustering(graph) == pytest.approx(expected)
