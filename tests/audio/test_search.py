import numpy as np
import pytest
from scipy.stats import norm, skew

from offchart._audio.search import nearest
from offchart._audio.space import space_of


def literal_nearness(vectors, mutual_proximity):
    unit = vectors.astype(float) / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = unit @ unit.T
    if not mutual_proximity:
        return cosines
    others = [np.delete(row, at) for at, row in enumerate(cosines)]
    chance = np.array(
        [norm.cdf(c, o.mean(), o.std()) for c, o in zip(cosines, others, strict=True)]
    )
    return np.log(chance * chance.T)


def search(vectors, k, mutual_proximity, groups=None):
    everyone = np.arange(len(vectors))
    space = space_of(vectors.astype(np.float32), mutual_proximity=mutual_proximity)
    return space, nearest(space, everyone, everyone, everyone if groups is None else groups, k)


@pytest.mark.parametrize("mutual_proximity", [False, True])
@pytest.mark.parametrize("k", [1, 7, 150])
def test_search_agrees_with_all_pairs(k, mutual_proximity):
    random = np.random.default_rng(k)
    vectors, groups = random.normal(0.4, 1, (500, 12)), random.integers(20, size=500)
    expected = literal_nearness(vectors, mutual_proximity)
    expected[groups[:, None] == groups] = -np.inf
    _, found = search(vectors, k, mutual_proximity, groups)
    np.testing.assert_allclose(found.nearness, expected[found.seeds, found.candidates], atol=1e-5)
    np.testing.assert_allclose(found.nearness.reshape(-1, k), -np.sort(-expected)[:, :k], atol=1e-5)


def test_mutual_proximity_removes_hubs():
    vectors = np.random.default_rng(0).normal(0.5, 1, (500, 100))
    plain, mutual = (np.bincount(search(vectors, 5, on)[1].candidates) for on in (False, True))
    assert skew(mutual) < skew(plain) / 3
    assert (mutual == 0).sum() < (plain == 0).sum() / 3


@pytest.mark.parametrize("mutual_proximity", [False, True])
def test_identical_vectors_tie_in_the_order_of_the_candidates(mutual_proximity):
    space, found = search(np.tile([1.0, 0.0], (300, 1)), 2, mutual_proximity)
    assert found.candidates[-2:].tolist() == [0, 1]
    assert (space.similarity(found.nearness) > 0).all()


def test_similarity_tells_near_neighbours_apart_in_many_dimensions():
    vectors = np.random.default_rng(0).normal(size=(400, 512))
    vectors[1:4] = vectors[0] + vectors[1:4] * np.array([[0.1], [0.5], [1.0]])
    space, found = search(vectors, 4, True)
    similarities = space.similarity(found.nearness[:4]).astype(np.float32)
    assert (np.diff([1, *similarities, 0]) < 0).all()


@pytest.mark.parametrize("mutual_proximity", [False, True])
def test_opposite_vectors_still_have_a_positive_similarity(mutual_proximity):
    space, found = search(np.array([[1.0, 0]] * 39 + [[-1.0, 0]]), 39, mutual_proximity)
    assert space.similarity(found.nearness).astype(np.float32).min() > 0
