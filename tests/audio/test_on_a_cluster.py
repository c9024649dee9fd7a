import pytest

import offchart as oc
from offchart._audio import approximate
from tests.audio.test_approximate import is_approximate, links, network
from tests.audio.test_networks import library
from tests.engine.test_cluster import local_cluster, tasks_run


@pytest.fixture(scope="module")
def client():
    with local_cluster(1) as client:
        yield client


@pytest.mark.parametrize("of", ["tracks", "artists"])
def test_a_cluster_gives_the_same_network(client, of):
    tracks, vectors = library([20] * 40, 1)
    before = tasks_run(client)
    with oc.workers(cluster=client):
        there = oc.audio_similar(tracks, embeddings=vectors, of=of)
    assert tasks_run(client) > before
    assert there.to_pandas().equals(oc.audio_similar(tracks, embeddings=vectors, of=of).to_pandas())


def test_a_cluster_gives_the_same_approximate_network(client, monkeypatch):
    monkeypatch.setattr(approximate, "FEWEST_VECTORS", 1000)
    with oc.workers(cluster=client):
        there = network()
    assert is_approximate(there)
    assert links(there) == links(network())
