from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import offchart as oc
from tests.graphs import digraphs

COUNTS = [1000 / rank**1.1 for rank in range(1, 201)]


@cache
def first_ranks():
    tail = oc.tail(dict(enumerate(COUNTS))).long_tail
    return {"head": 0, "mid": tail.head_end, "tail": tail.mid_end}


def placed(**parts):
    """Counts in which each letter of head=, mid= and tail= is an item of that part."""
    ids = [f"item {rank}" for rank in range(len(COUNTS))]
    for part, letters in parts.items():
        ids[first_ranks()[part] : first_ranks()[part] + len(letters)] = letters
    return dict(zip(ids, COUNTS, strict=True))


def audited(edges, popularity=None, **columns):
    frame = pd.DataFrame(map(tuple, edges), columns=["source", "target"]).assign(**columns)
    return oc.network({"n": frame}, popularity=popularity)


def audit(edges, popularity=None):
    """Return the network of edges such as "ab ba", and all that is said of it."""
    result = audited(edges.split(), popularity)
    assert result.sections()
    return result.networks[0], " ".join([*result.notes, *result.summary().findings])


@given(digraphs())
def test_agrees_with_networkx(twin):
    (network,) = audited(twin.edges).networks
    lengths = [d for _, row in nx.all_pairs_shortest_path_length(twin) for d in row.values() if d]
    in_degrees = dict(twin.in_degree)
    assert (network.nodes, network.edges) == (len(twin), len(twin.edges))
    assert network.mean_path == pytest.approx(np.mean(lengths))
    assert network.diameter == max(lengths)
    assert network.connected_pairs == pytest.approx(len(lengths) / len(twin) / (len(twin) - 1))
    assert network.giant_component == max(map(len, nx.strongly_connected_components(twin)))
    assert network.clustering == pytest.approx(nx.average_clustering(twin.to_undirected()))
    assert network.never_linked == list(in_degrees.values()).count(0)
    assert network.hubs[0].in_degree == max(in_degrees.values())
    if all(len({in_degrees[edge[end]] for edge in twin.edges}) > 1 for end in (0, 1)):
        expected = nx.degree_assortativity_coefficient(twin, x="in", y="in")
        assert network.assortativity == pytest.approx(expected, abs=1e-9)
    else:
        assert network.assortativity is None


@given(digraphs())
def test_curves_agree_with_networkx(twin):
    (network,) = audited(twin.edges).networks
    for curve, view in (network.in_degrees, twin.in_degree), (network.out_degrees, twin.out_degree):
        degrees = np.array([degree for _, degree in view])
        expected = {degree: pytest.approx(np.mean(degrees >= degree)) for degree in degrees}
        assert {point.degree: point.share for point in curve} == expected
    # Small degrees have a bin each.
    for point in (each for each in network.by_in_degree if each.in_degree < 4):
        ends = [twin.in_degree[b] for a, b in twin.edges if twin.in_degree[a] == point.in_degree]
        assert point.neighbor_in_degree == (pytest.approx(np.mean(ends)) if ends else None)


def assert_degrees_are_counted(twin):
    (network,) = audited(twin.edges).networks
    for found, end in (network.in_degree_counts, 1), (network.out_degree_counts, 0):
        ends = [edge[end] for edge in twin.edges]
        degrees = [ends.count(node) for node in twin]
        expected = [(k, degrees.count(k)) for k in range(len(twin)) if k in degrees]
        assert [(point.degree, point.nodes) for point in found] == expected


@given(digraphs())
def test_the_degree_distribution_counts_the_nodes_of_each_degree(twin):
    assert_degrees_are_counted(twin)


def test_the_degree_distribution_keeps_and_draws_every_high_degree():
    # Each node links to all before it, so every degree from 0 to 99 occurs once.
    twin = nx.DiGraph((later, earlier) for later in range(100) for earlier in range(later))
    assert_degrees_are_counted(twin)
    parts = audited(twin.edges).sections()[-1].parts
    chart = next(part.chart for part in parts if getattr(part, "name", "") == "degree-counts")
    drawn = [row for row in chart.data["values"] if row["Links"] == "in-links"]
    assert [(row["Degree"], row["Nodes"]) for row in drawn] == [(k, 1) for k in range(1, 100)]


def test_a_transition_row_weighs_items_equally_and_skips_dead_ends():
    network, notes = audit("ab ba bm bt bu mt ta", placed(head="abc", mid="mn", tail="tu"))
    assert network.transitions == ((0.625, 0.125, 0.25), (0, 0, 1), (1, 0, 0))
    assert "no link leads out of 1 node" in notes


def test_the_graph_can_trap_a_surfer_whom_the_chain_lets_go():
    network, notes = audit("ab ba ct tu ut", placed(head="abc", tail="tu"))
    assert (network.clicks_to_tail, network.clicks_to_tail_on_graph) == (2, None)
    assert network.surfing.graph[-1] == pytest.approx((2 / 3, 0, 1 / 3))
    assert "on the graph, the chance of being in the tail does not reach 40%" in notes
    assert "a surfer on the graph itself does not get there" in notes


def test_mean_similarity_of_all_links_and_of_the_heads():
    edges, popularity = ["am", "at", "ma", "ta"], placed(head="a", mid="m", tail="t")
    assert audited(edges, popularity).networks[0].mean_similarity is None
    (network,) = audited(edges, popularity, similarity=[1, 0.5, 0.25, 0.25]).networks
    assert (network.mean_similarity, network.head_similarity) == (0.5, 0.75)


def test_an_empty_head():
    network, notes = audit("mt tm", placed(head="a", mid="m", tail="t"))
    assert network.transitions[0] == (None, None, None)
    assert network.clicks_to_tail is None
    assert "the head has no node in the network" in notes


def test_an_empty_tail():
    network, notes = audit("am ma", placed(head="a", mid="m", tail="t"))
    assert network.clicks_to_tail is None
    assert "the tail has no node in the network" in notes
    assert "does not get to a 40% chance" in notes


def test_nodes_with_no_popularity_count_as_tail():
    network, notes = audit("ax ay xa", placed(head="a", mid="m"))
    assert network.clicks_to_tail == 1
    assert network.popularity_correlation is None
    assert "Warning: Network n: " in notes
    assert "no popularity for 2 nodes of 3" in notes


def test_popularity_that_shares_no_id_is_refused():
    with pytest.raises(oc.InputError, match="share no node"):
        audit("xy", placed(head="a", mid="m"))


def test_a_graph_with_no_edges():
    log = {"user": ["u", "v"], "item": ["a", "b"]}
    result = oc.network({"n": oc.neighbors(log)}, popularity=log)
    (network,) = result.networks
    assert (network.nodes, network.mean_path, network.clustering) == (0, None, None)
    assert "no edges" in result.warnings[-1]
    assert result.summary().findings == ['The network "n" has no links.']


@pytest.mark.parametrize(
    ("twin", "verdict"),
    [
        (nx.watts_strogatz_graph(600, 10, 0.1, seed=0), True),
        (nx.watts_strogatz_graph(600, 10, 0, seed=0), False),
        (nx.gnm_random_graph(600, 3000, seed=0), False),
        (nx.caveman_graph(60, 10), False),
    ],
    ids=["rewired ring", "ring", "random", "separate cliques"],
)
def test_small_world_verdict(twin, verdict):
    (network,) = audited(twin.to_directed().edges).networks
    assert network.small_world is verdict
