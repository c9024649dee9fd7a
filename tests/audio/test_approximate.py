import numpy as np
import pytest

import offchart as oc
from offchart._audio import approximate

TRACKS = 3000


@pytest.fixture(autouse=True)
def small_libraries_get_an_index(monkeypatch):
    monkeypatch.setattr(approximate, "FEWEST_VECTORS", 1000)


def clustered():
    random = np.random.default_rng(0)
    artists = random.integers(TRACKS // 4, size=TRACKS)
    genres = random.normal(size=(30, 24))[artists % 30]
    vectors = genres + random.normal(size=(TRACKS // 4, 24))[artists]
    vectors += random.normal(size=vectors.shape)
    return {"track": np.arange(TRACKS), "artist": artists}, vectors


def network(**settings):
    tracks, vectors = clustered()
    return oc.audio_similar(tracks, embeddings=vectors, k=10, **settings)


def links(found):
    frame = found.to_pandas()
    return dict(zip(zip(frame.source, frame.target, strict=True), frame.similarity, strict=True))


def is_approximate(found):
    return any("approximate" in note for note in found.notes)


@pytest.mark.parametrize(
    "settings", [{}, {"mutual_proximity": False}, {"other_artists": True}], ids=str
)
def test_nearly_all_true_neighbours_are_found_with_their_true_similarity(settings):
    quick, exact = network(**settings), network(exact=True, **settings)
    assert is_approximate(quick)
    assert not is_approximate(exact)
    found, true = links(quick), links(exact)
    both = found.keys() & true.keys()
    assert len(found) == len(true)
    assert len(both) >= 0.95 * len(true)
    assert max(abs(found[link] - true[link]) for link in both) < 1e-4


def test_no_track_is_linked_to_itself_or_its_own_artist():
    artists = clustered()[0]["artist"]
    assert all(artists[int(a)] != artists[int(b)] for a, b in links(network(other_artists=True)))


def test_artists_keep_most_of_their_neighbours():
    quick, true = network(of="artists"), links(network(of="artists", exact=True))
    assert is_approximate(quick)
    assert len(links(quick).keys() & true.keys()) >= 0.9 * len(true)


def test_the_network_depends_on_neither_threads_nor_the_order_of_the_tracks():
    tracks, vectors = clustered()
    backwards = {name: column[::-1] for name, column in tracks.items()}
    with oc.workers(threads=1):
        other = oc.audio_similar(backwards, embeddings=vectors[::-1], k=10)
    assert links(other).keys() == links(network()).keys()


def test_copies_of_one_vector_still_get_full_lists():
    vectors = np.tile([1.0, 2.0, 3.0], (1500, 1))
    assert len(links(oc.audio_similar(embeddings=vectors, k=3))) == 4500


def test_without_faiss_the_search_is_exact_and_says_so(monkeypatch):
    monkeypatch.setattr(approximate, "find_spec", lambda name: None)
    found = network()
    assert any("The search was exact" in note for note in found.notes)
    assert links(found) == links(network(exact=True))
