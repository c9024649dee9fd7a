import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import offchart as oc
from offchart._audio import similar_artists


def library(sizes, spread, seed=0):
    """Return a table of simulated tracks, and vectors that scatter around their artist's."""
    random = np.random.default_rng(seed)
    artists = np.repeat(np.arange(len(sizes)), sizes)
    vectors = random.normal(size=(len(sizes), 24))[artists]
    vectors += spread * random.normal(size=vectors.shape)
    tracks = pd.DataFrame({"track": range(len(artists)), "artist": [f"a{a}" for a in artists]})
    return tracks, vectors / np.sqrt(np.arange(1, 25))


def lists(network):
    return network.to_pandas().groupby("source").target.agg(list).to_dict()


def on_a_circle(**degrees):
    angles = np.radians(list(degrees.values()))
    artists = [name[0].strip("_") or None for name in degrees]
    columns = {"track": list(degrees), "artist": artists, "x": np.cos(angles), "y": np.sin(angles)}
    return pd.DataFrame(columns)


CIRCLE = on_a_circle(a1=0, a2=10, b1=30, b2=100, c1=60, d1=175, _1=181, _2=182)


def test_tracks_are_ranked_by_cosine_across_blocks_and_tiles():
    _, vectors = library([13] * 100, 1)
    edges = oc.audio_similar(embeddings=vectors, k=3, mutual_proximity=False).to_pandas()
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = unit @ unit.T - 9 * np.eye(len(unit))
    assert edges.target.astype(int).tolist() == np.argsort(-cosines)[:, :3].ravel().tolist()
    np.testing.assert_allclose(edges.similarity, (1 - np.sort(-cosines)[:, :3].ravel()) / 2, 1e-5)


def test_own_artist_is_left_out_and_unknown_artists_are_not_one_artist():
    network = oc.audio_similar(embeddings=CIRCLE, k=2, other_artists=True)
    assert lists(network)["a1"] == ["b1", "c1"]
    assert lists(network)["_1"] == ["_2", "d1"]
    assert 'Warning: No artist for 2 tracks: "_1", "_2".' in network.notes


def test_the_hybrid_ranks_only_related_artists_and_counts_seeds_with_none():
    related = pd.DataFrame({"source": ["A", "A", "c", "d"], "target": ["b", "d", "a", "unheard"]})
    tracks = oc.audio_similar(embeddings=CIRCLE, related=related)
    assert lists(tracks) == {"a1": ["b1", "b2", "d1"], "a2": ["b1", "b2", "d1"], "c1": ["a2", "a1"]}
    assert '5 of 8 seed tracks (2 artists: "b", "d")' in tracks.notes[-1]
    artists = oc.audio_similar(embeddings=CIRCLE, related=related, of="artists")
    assert lists(artists) == {"a": ["b", "d"], "c": ["a"]}


def test_a_graph_of_other_artists_is_refused():
    with pytest.raises(oc.InputError, match=r'links no two artists.*"x".*"a"'):
        oc.audio_similar(embeddings=CIRCLE, related={"source": ["x"], "target": ["y"]})


def test_artist_votes_agree_with_a_literal_count():
    sizes = [1, 2, 9, 4, 3, 6]
    tracks, vectors = library(sizes, 1)
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    artist, depth = np.repeat(np.arange(6), sizes), int(2 * np.mean(sizes) + 9)
    votes = np.zeros((6, 6))
    for seed, cosines in enumerate(unit @ unit.T):
        others = [each for each in np.argsort(-cosines) if artist[each] != artist[seed]]
        for place, other in enumerate(others[:depth]):
            votes[artist[seed], artist[other]] += (1 + cosines[other]) / 2 * (1 - place / depth)
    votes /= np.outer(sizes, sizes)
    found = oc.audio_similar(tracks, embeddings=vectors, of="artists", k=2).matrix.toarray()
    np.testing.assert_allclose(found, votes * (votes >= np.sort(votes)[:, [-2]]), atol=1e-6)


@pytest.mark.parametrize("spread", [0.3, 1, 2])
def test_artists_gain_nothing_from_having_many_tracks_or_few(spread):
    sizes = np.ceil(np.random.default_rng(1).lognormal(1.3, 1.1, 200)).astype(int)
    tracks, vectors = library(sizes, spread)
    edges = oc.audio_similar(tracks, embeddings=vectors, of="artists", k=10).to_pandas()
    in_degrees = np.bincount(edges.target.str[1:].astype(int), minlength=200)
    assert abs(spearmanr(sizes, in_degrees).statistic) < 0.2
    assert len(edges) > 0.99 * 2000
    assert edges.similarity.between(0, 1, inclusive="right").all()


def test_only_an_artists_typical_tracks_vote(monkeypatch):
    monkeypatch.setattr(similar_artists, "REPRESENTATIVES", 3)
    typical = {"a1": 0, "a2": 2, "a3": 4, "b1": 50, "c1": 120}
    one, other = (
        oc.audio_similar(embeddings=on_a_circle(**typical, **more), of="artists").to_pandas()
        for more in ({}, {"a4": 119})
    )
    pd.testing.assert_frame_equal(one, other)


@pytest.mark.parametrize("of", ["tracks", "artists"])
def test_output_depends_on_neither_threads_nor_row_order(of):
    tracks, vectors = library(np.arange(1, 50), 1)
    vectors[::7] = vectors[0]
    order = np.random.default_rng(0).permutation(len(tracks))
    with oc.workers(threads=1):
        one = oc.audio_similar(tracks, embeddings=vectors, of=of)
    with oc.workers(threads=3):
        other = oc.audio_similar(tracks.iloc[order], embeddings=vectors[order], of=of)
    pd.testing.assert_frame_equal(one.to_pandas(), other.to_pandas(), check_exact=True)


def test_k_may_exceed_the_library():
    assert oc.audio_similar(embeddings=CIRCLE, k=10**12).matrix.nnz == 8 * 7
    assert oc.audio_similar(embeddings=CIRCLE, k=10**12, of="artists").matrix.nnz == 4 * 3


def test_artists_must_be_known_to_be_compared():
    with pytest.raises(oc.InputError, match="at least 2 artists"):
        oc.audio_similar(embeddings=np.eye(3), of="artists")
