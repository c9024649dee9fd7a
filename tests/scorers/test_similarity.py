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
from offchart._core.ids import Ids
from offchart._core.neighbors import from_edges
from offchart._scorers import layouts, search
from offchart._scorers.similarity import cosine_neighbors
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
@given(logs, st.sampled_from(["users", "items"]), st.sampled_from([1, 7, 500]))
def test_weighted_kernel_equals_the_literal_twin(log, of, k):
    graph = cosine_neighbors(log, of=of, k=k, values=True)
    assert links(graph) == literal_neighbors(log, of, k, values=True)


@pytest.mark.slow
@pytest.mark.parametrize(("values", "bit_sliced"), [(False, False), (False, True), (True, False)])
@pytest.mark.parametrize(("of", "density"), [("users", 0.1), ("items", 0.1), ("users", 0.001)])
def test_many_tiles_slabs_and_panels(monkeypatch, values, bit_sliced, of, density):
    for name in "_PANEL", "_WEIGHTED_PANEL", "_SLAB":
        monkeypatch.setattr(layouts, name, 100)
    for name in "_SHORTEST_POSTINGS", "_SHORTEST_ROWS":
        monkeypatch.setattr(layouts, name, 1)
    log = skewed_log(1200, 150, density)
    graph = cosine_neighbors(log, of=of, k=12, values=values, bit_sliced=bit_sliced)
    assert links(graph) == literal_neighbors(log, of, 12, values)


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
    with pytest.raises(oc.InputError, match="--min-value"):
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
