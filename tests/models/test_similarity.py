import os
import subprocess
import sys
from math import sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array

import offchart as oc
from offchart._data.ids import Ids
from offchart._data.neighbors import from_edges
from offchart._models import layouts, search, search_plan
from offchart._models.similarity import bayes_neighbors, cosine_neighbors, ratings, vectors_of
from tests.engine.test_cluster import local_cluster
from tests.logs import links, log_from, log_of, logs, skewed_log, tie

KERNELS = pytest.mark.parametrize("bit_sliced", [False, True])


def literal_neighbors(log, of, k, values=False):
    matrix = log.matrix.toarray().astype(float)
    matrix = matrix if values else 1.0 * (matrix > 0)
    ids, vectors = (log.user_ids, matrix) if of == "users" else (log.item_ids, matrix.T)
    dots, ties = (vectors @ vectors.T).tolist(), [tie(label) for label in ids]
    found = {}
    for x, row in enumerate(dots):
        ranked = sorted(
            (-np.float32(sqrt(dot**2 / (row[x] * dots[y][y]))), ties[y], y)
            for y, dot in enumerate(row)
            if y != x and dot > 0
        )
        found[ids[x]] = [(ids[y], -negated) for negated, _, y in ranked[:k]]
    return found


@pytest.mark.slow
@KERNELS
@given(logs, st.sampled_from(["users", "items"]), st.sampled_from([1, 2, 7, 500]))
def test_binary_kernels_equal_the_literal_twin(bit_sliced, log, of, k):
    graph = cosine_neighbors(log, of=of, k=k, bit_sliced=bit_sliced)
    assert links(graph) == literal_neighbors(log, of, k)


@pytest.mark.slow
@KERNELS
@given(
    logs,
    st.sampled_from(["users", "items"]),
    st.sampled_from([1, 7, 500]),
    st.sampled_from([1, 51, 52, 0.125]),  # three bits, eight, too large for a byte, and fractions
)
def test_weighted_kernels_equal_the_literal_twin(bit_sliced, log, of, k, unit):
    log = log_of(log.matrix * unit)
    graph = cosine_neighbors(log, of=of, k=k, values=True, bit_sliced=bit_sliced)
    assert links(graph) == literal_neighbors(log, of, k, values=True)


@pytest.mark.slow
@KERNELS
@pytest.mark.parametrize("values", [False, True])
@pytest.mark.parametrize(("of", "density"), [("users", 0.1), ("items", 0.1), ("users", 0.001)])
def test_many_tiles_slabs_and_panels(monkeypatch, values, bit_sliced, of, density):
    for name in "_PANEL", "_WEIGHTED_PANEL", "_SLAB":
        monkeypatch.setattr(layouts, name, 100)
    for name in "_SHORTEST_POSTINGS", "_SHORTEST_ROWS":
        monkeypatch.setattr(layouts, name, 1)
    log = skewed_log(1200, 150, density)
    graph = cosine_neighbors(log, of=of, k=12, values=values, bit_sliced=bit_sliced)
    assert links(graph) == literal_neighbors(log, of, 12, values)


def put_in_tiles(monkeypatch, tiles):
    """Make every search keep so many tiles of its longest rows, and the rest in panels."""

    def plan(vectors, order, steps, k, bit_sliced):
        bits = layouts.bits_of(vectors.matrix)
        return search_plan._plan(vectors.sizes[order], steps, k, bits, 2e-9, tiles)

    monkeypatch.setattr(search, "cheapest_plan", plan)


@pytest.mark.slow
@pytest.mark.parametrize("values", [False, True])
@pytest.mark.parametrize("density", [0.002, 0.2])
def test_bands_that_count_a_pair_once_equal_the_literal_twin(monkeypatch, values, density):
    log = skewed_log(4000 if density < 0.1 else 1800, 300, density)
    expected = literal_neighbors(log, "users", 12, values)
    assert len(log.user_ids) > 1024
    for tiles, threads, keys in (1, 1, 1 << 21), (2, 3, 1000), (-(-len(expected) // 512), 2, 9000):
        put_in_tiles(monkeypatch, tiles)
        monkeypatch.setattr(search, "_POOL_KEYS", keys)
        with oc.workers(threads=threads):
            assert links(cosine_neighbors(log, of="users", k=12, values=values)) == expected


@pytest.mark.slow
def test_a_long_row_whose_neighbours_are_all_short_finds_them(monkeypatch):
    hubs = np.kron(np.eye(512), np.ones(4))
    log = log_of(np.vstack([hubs, np.eye(2048)]))
    put_in_tiles(monkeypatch, 1)
    graph = links(cosine_neighbors(log, of="users", k=3))
    for hub in range(512):
        leaves = sorted((f"u{512 + 4 * hub + leaf}" for leaf in range(4)), key=tie)
        assert graph[f"u{hub}"] == [(leaf, 0.5) for leaf in leaves[:3]]


@pytest.mark.slow
def test_bands_respect_a_similarity_that_is_not_symmetric(monkeypatch):
    log, graphs = skewed_log(2600, 200, 0.05), []
    for tiles in 0, 3:
        put_in_tiles(monkeypatch, tiles)
        graphs.append(links(bayes_neighbors(log, of="users", k=9, alpha=0.7, values=False)))
    assert graphs[0] == graphs[1]


@pytest.mark.slow
def test_bands_give_the_same_on_a_cluster(monkeypatch):
    log = skewed_log(1800, 100, 0.1)
    expected = links(cosine_neighbors(log, of="users", k=9, values=True, bit_sliced=False))
    put_in_tiles(monkeypatch, 2)
    with local_cluster(1) as client, oc.workers(cluster=client):
        assert links(cosine_neighbors(log, of="users", k=9, values=True)) == expected


@pytest.mark.parametrize("of", ["users", "items"])
def test_operations_count_the_multiplications_of_a_plain_search(of):
    log = skewed_log(40, 30, 0.2)
    pattern = 1 * (log.matrix.toarray() > 0)
    vectors = pattern if of == "users" else pattern.T
    found = search_plan.operations(vectors_of(log, of, ratings(log, values=True)))
    assert found.tolist() == (vectors @ vectors.T).sum(axis=1).tolist()


@pytest.mark.slow
def test_a_processor_without_vector_instructions_gives_the_same(tmp_path):
    tests = [
        f"{__file__}::test_many_tiles_slabs_and_panels",
        "tests/ranking/test_ranker.py::test_a_wide_sweep_equals_the_literal_twin",
    ]
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path}", *tests],
        env=os.environ | generic,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout


@pytest.mark.parametrize(("threads", "keys"), [(1, 1 << 21), (3, 1 << 21), (2, 100)])
def test_threads_and_block_size_change_nothing(monkeypatch, threads, keys):
    log = skewed_log(200, 90, 0.1)
    monkeypatch.setattr(search, "_POOL_KEYS", keys)
    with oc.workers(threads=threads):
        assert links(cosine_neighbors(log, of="users", k=9)) == literal_neighbors(log, "users", 9)


def test_one_shared_item_of_two_is_a_cosine_of_a_half():
    graph = cosine_neighbors(log_from(u1="a b", u2="a c"), of="users", k=5)
    assert links(graph) == {"u1": [("u2", 0.5)], "u2": [("u1", 0.5)]}


def test_identical_users_choose_each_other_and_not_themselves():
    graph = cosine_neighbors(log_from(u1="a b", u2="a b"), of="users", k=1)
    assert links(graph) == {"u1": [("u2", 1)], "u2": [("u1", 1)]}


@pytest.mark.slow
@KERNELS
@pytest.mark.parametrize("users", [254, 255, 256, 65_533, 65_535, 65_536, 70_000])
def test_no_counter_overflows(bit_sliced, users):
    graph = cosine_neighbors(log_of(np.ones((users, 2))), k=1, bit_sliced=bit_sliced)
    assert links(graph) == {"i0": [("i1", 1)], "i1": [("i0", 1)]}


@pytest.mark.slow
@KERNELS
@pytest.mark.parametrize(("users", "value"), [(1, 15), (1, 16), (1, 255), (2, 255), (66_052, 255)])
def test_no_weighted_counter_overflows(bit_sliced, users, value):
    log = log_of(np.full((users, 2), value))
    graph = cosine_neighbors(log, k=1, values=True, bit_sliced=bit_sliced)
    assert links(graph) == {"i0": [("i1", 1)], "i1": [("i0", 1)]}


@pytest.mark.slow
@pytest.mark.parametrize("of", ["users", "items"])
def test_the_kernels_agree_past_a_tile_on_both_sides(monkeypatch, of):
    monkeypatch.setattr(layouts, "_SLAB", 256)
    log = skewed_log(1500, 1100, 0.4)
    counted, sliced = (cosine_neighbors(log, of=of, k=30, bit_sliced=x) for x in (False, True))
    assert links(counted) == links(sliced)


def test_a_huge_matrix_with_three_rows_and_64_bit_indices():
    rows, columns = np.array([0, 0, 69_000], np.int64), np.array([5, 69_999, 5], np.int64)
    matrix = coo_array((np.ones(3), (rows, columns)), shape=(70_000, 70_000)).tocsr()
    assert matrix.indices.dtype == np.int64
    graph = cosine_neighbors(oc.read_interactions(matrix), k=100)
    assert links(graph)["69999"] == [("5", np.float32(sqrt(0.5)))]


@pytest.mark.slow
def test_200_000_items_with_one_row_each():
    items = np.arange(200_000)
    log = log_of(coo_array((np.ones(len(items)), (items // 2, items))))
    assert cosine_neighbors(log, k=10)._targets.tolist() == (items ^ 1).tolist()
    with pytest.raises(oc.InputError, match=r"EASE.* 200,000 items, needs about 3\d\d.\d GB"):
        oc.ease(log)


def test_negative_values_are_refused_as_weights():
    with pytest.raises(oc.InputError, match="min_value="):
        cosine_neighbors(log_of([[1, -2], [1, 1]]), k=1, values=True)


def test_table_1_of_vargas_and_castells():
    table = np.array([[0, 1, 3, 4], [1, 0, 5, 0], [3, 5, 0, 6], [4, 0, 6, 0]]) / 10
    graph = from_edges(Ids(["u1", "u2", "u3", "u4"]), *table.nonzero(), table[table > 0])
    inverted = links(graph.top(2).inverted())
    assert {user: {other for other, _ in row} for user, row in inverted.items()} == {
        "u1": {"u2", "u4"},
        "u2": {"u3"},
        "u3": {"u1", "u2", "u4"},
        "u4": {"u1", "u3"},
    }
