"""An export that is read in stretches and kept on disk is the one that is read whole."""

import gc
import pickle
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv, parquet

import offchart as oc
from offchart._data.inputs import export as export_module
from offchart._data.inputs.export import read_exports
from offchart._data.stored_lists import StoredLists
from offchart._data.tables import stretches
from tests.exports import in_stretches, untidy_rows, write_parts


def described(export):
    block = export.lists[np.arange(len(export.user_ids))]
    assert np.diff(block.indptr).tolist() == export.sizes.tolist()
    ids = [(list(each), each.original_type) for each in (export.user_ids, export.item_ids)]
    scores = block.data.tolist() if export.has_scores else None
    lists = export.sizes.tolist(), block.indices.tolist(), scores, export.has_rising_scores
    return export.name, ids, lists, export.notes, export.source


def assert_same_in_stretches(monkeypatch, path, rows=40):
    whole = read_exports(path)
    in_stretches(monkeypatch, rows)
    streamed = read_exports(path)
    assert all(isinstance(each.lists, StoredLists) for each in streamed)
    assert not any(isinstance(each.lists, StoredLists) for each in whole)
    assert [*map(described, streamed)] == [*map(described, whole)]
    return streamed


ORDERS = {
    "by user": lambda rows: rows,
    "by algorithm": lambda rows: sorted(rows, key=lambda row: row["algorithm"], reverse=True),
    "by rank": lambda rows: sorted(rows, key=lambda row: row["rank"]),
    "shuffled": lambda rows: random.Random(0).sample(rows, len(rows)),
    "one row astray": lambda rows: [*rows[1:], rows[0]],
}
COLUMNS = ["user item rank score algorithm", "user item score", "user item"]


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_stretches_give_the_lists_of_the_whole(monkeypatch, tmp_path, kind, order, columns):
    rows = ORDERS[order](untidy_rows(["als", "bpr"] if "algorithm" in columns else ["als"]))
    table = pa.Table.from_pylist(rows).select(columns.split())
    if kind == "csv":
        csv.write_csv(table, path := tmp_path / "recs.csv")
    else:
        write_parts(table, path := tmp_path / "recs")
    assert_same_in_stretches(monkeypatch, path)


@pytest.mark.parametrize("rows", [1, 3, 10_000])
def test_a_list_may_be_longer_than_a_stretch(monkeypatch, tmp_path, rows):
    write_parts(pa.Table.from_pylist(untidy_rows(["als"], users=12)), tmp_path / "recs", group=2)
    assert_same_in_stretches(monkeypatch, tmp_path / "recs", rows)


def test_a_grouped_file_is_not_sorted(monkeypatch, tmp_path):
    rows = [row for row in ORDERS["by algorithm"](untidy_rows("ab")) if row["user"]]
    write_parts(pa.Table.from_pylist(rows), tmp_path / "recs")
    monkeypatch.delattr(stretches.Stretches, "sorted")
    assert len(assert_same_in_stretches(monkeypatch, tmp_path / "recs")) == 2


def test_parts_may_differ_in_type_and_hold_the_algorithm(monkeypatch, tmp_path):
    for at, kind in enumerate([pa.int32(), pa.string(), pa.dictionary(pa.int8(), pa.string())]):
        (folder := tmp_path / f"recs/algorithm={'ab'[at % 2]}").mkdir(parents=True, exist_ok=True)
        users = pa.array(map(str, np.tile(np.arange(9), 2))).cast(kind)
        items = np.repeat([at, at + 10], 9)
        parquet.write_table(pa.table({"user": users, "item": items}), folder / f"{at}.parquet")
    first, _ = assert_same_in_stretches(monkeypatch, tmp_path / "recs", 20)
    assert first.sizes.tolist() == [4] * 9


@pytest.mark.parametrize("split_lists", [False, True])
def test_parts_may_differ_in_a_point_and_a_zero(monkeypatch, tmp_path, split_lists):
    for part, ending in enumerate(["", ".0"]):
        users = range(30) if split_lists else range(30 * part, 30 * part + 30)
        ranks = range(3 * part * split_lists, 3 * part * split_lists + 3)
        lines = (f"{user}{ending},{rank}{ending},{rank}\n" for user in users for rank in ranks)
        (tmp_path / f"{part}.csv").write_text("".join(["user,item,rank\n", *lines]))
    (export,) = assert_same_in_stretches(monkeypatch, tmp_path)
    assert list(export.user_ids) == [*map(str, range(30 if split_lists else 60))]
    assert list(export.item_ids) == [*map(str, range(6 if split_lists else 3))]


def test_nested_lists_and_columns_with_no_heading(monkeypatch, tmp_path):
    nested = {"user": range(50), "items": [[*range(at, at + 7)] for at in range(50)]}
    parquet.write_table(pa.table(nested), tmp_path / "nested.parquet")
    lines = (f"u{user},i{at},{1 / at},{at}\n" for user in range(40) for at in range(1, 8))
    (tmp_path / "bare.csv").write_text("".join(lines))
    for name in "nested.parquet", "bare.csv":
        with monkeypatch.context() as patch:
            assert_same_in_stretches(patch, tmp_path / name)


def test_any_users_can_be_asked_for_in_any_order(monkeypatch, tmp_path):
    write_parts(pa.Table.from_pylist(untidy_rows(["als"])), tmp_path / "recs")
    (whole,) = read_exports(tmp_path / "recs")
    (stored,) = assert_same_in_stretches(monkeypatch, tmp_path / "recs")
    for rows in [], [5], [7, 8, 9, 3, 3, 40, 2]:
        ours, theirs = (each.lists[np.array(rows, np.intp)] for each in (stored, whole))
        for part in "indptr", "indices", "data":
            assert getattr(ours, part).tolist() == getattr(theirs, part).tolist()


FAULTS = {
    "line 142: .*not a number": "u20,x,high,1\n",
    'several lists for user "u19"': "u19,x,0.5,2\n",
    "line 142: .*must be smaller": "u20,x,inf,1\n",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_in_a_late_stretch_names_its_place(monkeypatch, tmp_path, message):
    lines = [f"u{user},i{at},{-at},1\n" for user in range(20) for at in range(7)]
    (path := tmp_path / "recs.csv").write_text(
        "".join(["user,item,score,day\n", *lines, FAULTS[message]])
    )
    in_stretches(monkeypatch, 40)
    with pytest.raises(oc.InputError, match=message):
        read_exports(path)


def test_a_table_with_no_rows_or_one_endless_user_is_refused(monkeypatch, tmp_path):
    in_stretches(monkeypatch, 40)
    monkeypatch.setattr(stretches, "_MAX_ROWS_OF_KEY", 100)
    for rows, message in (0, "a header and no rows"), (500, "over 100 rows with one value"):
        table = pa.table({"user": np.zeros(rows, int), "item": np.arange(rows)})
        parquet.write_table(table, tmp_path / "recs.parquet")
        with pytest.raises(oc.InputError, match=message):
            read_exports(tmp_path / "recs.parquet")


def test_the_scratch_files_last_as_long_as_the_scorer(monkeypatch, tmp_path):
    write_parts(pa.Table.from_pylist(untidy_rows(["als"])), tmp_path / "recs")
    in_stretches(monkeypatch, 40)
    scorer = oc.read_scores(tmp_path / "recs")
    folder, copy = scorer.export.folder, pickle.loads(pickle.dumps(scorer))
    assert copy.scores(np.arange(3)).nnz
    del scorer
    gc.collect()
    assert not folder.exists()
    with pytest.raises(oc.InputError, match="Read the export again"):
        copy.scores(np.arange(3))


def test_a_temporary_folder_that_cannot_be_used_is_named(monkeypatch, tmp_path):
    write_parts(pa.Table.from_pylist(untidy_rows(["als"])), tmp_path / "recs")
    monkeypatch.setattr(export_module, "_LARGE_BYTES", 0)
    monkeypatch.setattr("tempfile.tempdir", str(Path(tmp_path, "gone")))
    with pytest.raises(oc.InputError, match="name another folder in TMPDIR"):
        read_exports(tmp_path / "recs")


def test_an_export_of_padding_alone_is_refused(tmp_path):
    (tmp_path / "recs.csv").write_text("user,item,rank\nu1,-1,1\nu2,-1,1\n")
    with pytest.raises(oc.InputError, match="has both a user and an item"):
        read_exports(tmp_path / "recs.csv")
