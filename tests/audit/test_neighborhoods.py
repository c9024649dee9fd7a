import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import offchart as oc


@pytest.mark.parametrize(
    ("of", "standard", "inverted"),
    [
        ("users", (39.64, 0.515, 0.063), (39.40, 0.988, 0.404)),
        ("items", (29.04, 0.586, 0.942), (5.02, 0.924, 0.238)),
    ],
)
def test_reference_values_on_lastfm(data, of, standard, inverted):
    log = oc.read_interactions(data / "lastfm-2k/train.tsv")
    rows = oc.audit_neighbors(log, of=of, k=50).neighborhoods
    for row, (size, evenness, correlation) in zip(rows, (standard, inverted), strict=True):
        assert row.neighbor_profile == pytest.approx(size, abs=0.03)
        assert (row.evenness, row.correlation) == pytest.approx((evenness, correlation), abs=0.004)


def test_a_case_worked_by_hand():
    # At k=1 the first and last users choose the second, and the second chooses the last.
    log = oc.read_interactions(csr_array([[1, 0, 0], [1, 1, 1], [0, 1, 1]]))
    standard, inverted = oc.audit_neighbors(log, of="users", k=1).neighborhoods
    assert (standard.neighbor_profile, standard.mean_profile) == (pytest.approx(8 / 3), 2)
    assert (standard.evenness, standard.correlation) == pytest.approx((1 / 3, 1))
    assert (inverted.neighbor_profile, inverted.evenness, inverted.empty) == (2.25, 1, 1)
    assert inverted.correlation is None
    fixed = oc.audit_neighbors(log, of="users", k=1, fix="bayes:alpha=0.5")
    assert sum("Inversion puts" in note for note in fixed.notes) == 1


def test_one_note_explains_the_equal_in_degrees_of_an_inverted_network():
    log = oc.read_interactions(csr_array(np.random.default_rng(0).random((40, 60)) < 0.3))
    result = oc.network(oc.neighbors(log, k=5, inverted=True), popularity=log)
    (network,), notes = result.networks, result.notes
    assert (network.assortativity, network.power_law, network.popularity_correlation) == (None,) * 3
    (note,) = (n for n in notes if re.search("assortativity|power law|correlation", n))
    assert "every node has 5 in-links, as inverting" in note


def test_nearly_equal_in_degrees_get_the_same_note():
    chain = oc.read_network({"source": [*range(20)], "target": [*range(1, 21)]})
    assert "nearly every node has 1 in-link" in " ".join(oc.network(chain).notes)


@pytest.mark.slow
@given(st.integers(0, 999), st.sampled_from(["items", "users"]), st.booleans(), st.floats(0, 1))
def test_the_bayes_graph_equals_its_dense_twin(seed, of, values, alpha):
    random = np.random.default_rng(seed)
    plays = random.integers(1, 9, (30, 40)) * (random.random((30, 40)) < random.uniform(0.03, 0.5))
    log = oc.read_interactions(csr_array(plays))
    vectors = log.matrix.toarray().astype(float) if values else 1.0 * (log.matrix.toarray() > 0)
    vectors = vectors.T if of == "items" else vectors
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors @ vectors.T * (1 - np.eye(len(vectors)))
    scores = cosines / np.maximum(cosines.sum(axis=0), 1e-9) ** alpha

    graph = oc.neighbors(log, of=of, k=4, fix=oc.Bayes(alpha), values=values).matrix
    for row in range(len(vectors)):
        links = slice(*graph.indptr[row : row + 2])
        best = np.sort(scores[row][scores[row] > 0])[::-1][:4]
        assert scores[row, graph.indices[links]] == pytest.approx(best, rel=1e-5)
        assert graph.data[links] == pytest.approx(cosines[row, graph.indices[links]], rel=1e-5)
