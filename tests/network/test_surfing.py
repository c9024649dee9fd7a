import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from offchart._network.surfing import surf_chain, surf_graph
from tests.graphs import digraphs

# Celma & Herrera (2008), Table 2.
CF = np.array([[45.32, 54.68, 0], [5.43, 71.75, 22.82], [0.24, 17.16, 82.60]]) / 100
CB = np.array([[6.46, 64.74, 28.80], [4.16, 59.60, 36.24], [2.83, 47.80, 49.37]]) / 100


def test_the_papers_collaborative_network_takes_five_clicks():
    walk = surf_chain(CF, 0.4)
    assert walk.clicks == 5
    assert walk.curve[5] == pytest.approx((0.075, 0.513, 0.412), abs=5e-4)


def test_the_papers_content_network_falls_just_short_after_two_clicks():
    walk = surf_chain(CB, 0.4)
    assert walk.curve[2][2] == pytest.approx(0.395, abs=5e-4)
    assert walk.clicks == 3


def test_a_chance_past_the_stationary_one_is_never_reached():
    assert surf_chain(CF, 0.6).clicks is None


def test_a_slow_leak_is_followed_to_the_end():
    walk = surf_chain(np.array([[0.998, 0, 0.002], [0, 0, 0], [0, 0, 0]]), 0.4)
    assert walk.clicks == np.ceil(np.log(0.6) / np.log(0.998)) == len(walk.curve) - 1


@given(digraphs())
def test_the_surfer_on_the_graph_equals_powers_of_its_matrix(twin):
    links = nx.to_numpy_array(twin)
    parts = (np.arange(len(twin)) % 3).astype(np.int8)
    start = (parts == 0) & links.any(axis=1)
    moves = links + np.diag(~links.any(axis=1))
    moves /= moves.sum(axis=1, keepdims=True)
    walk = surf_graph(nx.to_scipy_sparse_array(twin), parts, 0.4)
    for click, shares in enumerate(walk.curve):
        state = start / start.sum() @ np.linalg.matrix_power(moves, click)
        assert shares == pytest.approx([state[parts == part].sum() for part in range(3)])
