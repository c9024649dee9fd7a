"""Files as warehouses write them, and the limits on what a small file may hold."""

import csv
import gzip
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather, orc
from xopen import xopen

import offchart as oc
from offchart._data.inputs.columns import read_table
from offchart._data.tables import delimited
from tests.inputs.test_log import pairs
from tests.inputs.test_ranked import lists_of

ONE = pa.table({"user": ["u1"], "item": ["a"]})


def items(path, **options):
    return list(oc.read_interactions(path, reading=oc.Reading(**options)).item_ids)


@pytest.mark.parametrize(
    ("cell", "item"),
    [
        (r'"12\" mix"', '12" mix'),
        (r'"a \"b\", c"', 'a "b", c'),
        (r'"a\", b"', 'a", b'),
        (r'"12\""', '12"'),
        (r'"C:\"', "C:\\"),
        (r'"a\""b"', 'a\\"b'),
        ('"a\rb"', "a\rb"),
        ('"a\r\nb"', "a\r\nb"),
        ("a\ufeffb", "a\ufeffb"),
    ],
)
def test_a_cell_comes_back_as_it_was_meant(put, cell, item):
    assert set(items(put(f'user,item\nu1,{cell}\n"u2","z"\n'))) == {item, "z"}


@pytest.mark.parametrize(
    "content",
    [
        "user,item\nu1,a\r\nu2,b\r\n",
        "user,item\r\r\nu1,a\r\r\nu2,b\r\r\n",
        "user,item\r\nu1,a\nu2,b\r",
        "\ufeffuser,item\nu1,a\n\ufeffuser,item\nu2,b\n",
        "u1\x01a\nu2\x01b\n",
        "user,item,note\nu1,a\nu2,b,x,,\n",
    ],
)
def test_mixed_line_ends_joined_files_and_uneven_rows(put, content):
    assert set(pairs(oc.read_interactions(put(content)))) == {("u1", "a"), ("u2", "b")}


@pytest.mark.parametrize("sep", [r"\001", r"\x01", "\x01"])
def test_ctrl_a_may_be_spelled_out(put, sep):
    assert items(put("u1\x01a,x\n"), sep=sep) == ["a,x"]


def test_uneven_rows_keep_their_order_and_the_csv_modules_limit(put):
    limit = csv.field_size_limit()
    text = f'user,item,note\nu,c\nu,a,"{"x" * 200_000}"\nu,"d\ne"\nu,b,x,\nu,f,x\n'
    assert lists_of(oc.read_scores(put(text))) == {"u": ["c", "a", "d\ne", "b", "f"]}
    assert csv.field_size_limit() == limit


def test_a_hive_null_is_an_empty_cell(put):
    log = oc.read_interactions(put("user,item,plays\nu1,\\N,1\nu2,a,\\N\nu3,\\Nb,2\n"))
    assert pairs(log) == {("u2", "a"): 1, ("u3", "\\Nb"): 2}
    assert "t.csv: read \\N as an empty cell." in log.notes


@pytest.mark.parametrize("nothing", ["\\N", "NaN", ""])
def test_a_missing_score_is_the_lowest(put, nothing):
    export = oc.read_scores(put(f"user,item,score\nu1,c,{nothing}\nu1,b,0.9\n"))
    assert lists_of(export) == {"u1": ["b", "c"]}
    assert "Warning: t.csv: gave the lowest score to 1 row with none." in export.notes


@pytest.mark.parametrize("filler", ["Q0", "Q1", "q0", "0", "1", "iter"])
def test_a_trec_run_may_have_any_filler(put, filler):
    export = oc.read_scores(put(f"u1 {filler} b 1 0.9 run\n"))
    assert (export.name, lists_of(export)) == ("run", {"u1": ["b"]})


@pytest.mark.parametrize("packing", ["gz", "bz2", "xz", "zst"])
def test_the_content_tells_the_compression(put, packing):
    with xopen("packed", "wb", format=packing, threads=0) as stream:
        stream.write(b"user,item\nu1,a\n")
    assert items("packed") == items(put("user,item\nu1,a\n", f"plain.{packing}")) == ["a"]
    with pytest.raises(oc.InputError, match="damaged or cut short"):
        items(put(Path("packed").read_bytes()[:-6]))


@pytest.mark.parametrize("write", [orc.write_table, feather.write_feather])
def test_orc_and_feather(put, write):
    write(ONE, "table")
    assert items("table") == ["a"]
    with pytest.raises(oc.InputError, match="damaged or cut short"):
        items(put(Path("table").read_bytes()[:-9]))


def test_a_format_that_is_not_read_is_named(put):
    with pytest.raises(oc.InputError, match="an Avro file"):
        items(put(b"Obj\x01\x04\x00"))


@pytest.mark.parametrize("column", ["user", "unused"])
def test_the_widest_integers_of_polars(column):
    frame = pl.DataFrame({"user": [1], "item": ["a"], "unused": [1]}).cast({column: pl.Int128})
    assert list(oc.read_interactions(frame).user_ids) == ["1"]


@pytest.mark.parametrize("path", ["d", "d/**/*.csv", "d/**"])
def test_what_lies_beside_the_parts_is_left_out(put, path):
    put('"user","item"\n"u1","b"\n', "d/q.csv")
    put(b"\0", "d/q.csv.metadata")
    put("user,item\nu1,c\n", "d/_temporary/0/part-1.csv")
    assert items(path) == ["b"]
    assert items("d/_temporary/*/*.csv") == ["c"]


@pytest.mark.parametrize("path", ["d", "d/**/*.parquet", "d/day=1"])
def test_only_the_live_files_of_a_delta_table_are_read(put, path):
    deltalake = pytest.importorskip("deltalake")
    for item in "cb":
        rows = pa.table({"user": ["u1"], "item": [item], "day": [1]})
        deltalake.write_deltalake("d", rows, mode="overwrite", partition_by=["day"])
    assert len([*Path("d").rglob("*.parquet")]) == 2
    assert items(path) == ["b"]


def test_a_damaged_delta_log_is_refused(put):
    put(ONE, "d/part-0.parquet")
    put("{oops", f"d/_delta_log/{0:020}.json")
    with pytest.raises(oc.InputError, match=r"Delta table|delta extra"):
        items("d")


@pytest.mark.parametrize("name", ["dt=2024-01-0{}/p.csv", "batch=a{}/p.csv"])
@pytest.mark.parametrize("text", ["user,item,rank\nu1,{},1\n", "user,item\nu1,{}\n", "u1,{}\n"])
def test_lists_of_one_user_in_two_partitions_are_refused(put, name, text):
    for day, item in enumerate("cb", 1):
        put(text.format(item), "d/" + name.format(day))
    with pytest.raises(oc.InputError, match=r'several lists for user "u1".*one day.*monitor'):
        oc.read_scores("d")
    assert list(oc.read_scores(Path("d", name.format(2)).parent).item_ids) == ["b"]


def test_partitions_of_different_users_or_algorithms_are_read(put):
    put("user,item\nu1,a\n", "d/algorithm=a%20b/bucket=1/p.csv")
    put("user,item\nu2,b\n", "d/algorithm=a%20b/bucket=2/p.csv")
    put("user,item\nu1,c\n", "d/algorithm=c/bucket=1/p.csv")
    found = {name: lists_of(oc.read_scores("d", name=name)) for name in ("a b", "c")}
    assert found == {"a b": {"u1": ["a"], "u2": ["b"]}, "c": {"u1": ["c"]}}


@pytest.mark.parametrize("encoding", ["cp1251", "koi8-r", "shift_jis", "utf-16-le", "iso2022_jp"])
def test_every_text_input_takes_an_encoding(put, encoding):
    path = put("user,item\nu1,Кино\n".encode(encoding))
    assert items(path, encoding=encoding) == ["Кино"]
    assert list(oc.read_scores(path, reading=oc.Reading(encoding=encoding)).item_ids) == ["Кино"]
    assert list(oc.read_items(path, encoding=encoding).columns) == ["user", "item"]
    for own in (encoding, "utf-8", "utf-16"):
        assert items(put("user,item\nu1,Кино\n".encode(own)), fallback_encoding=encoding) == [
            "Кино"
        ]


@pytest.mark.parametrize("of_export", ["cp1251", "utf-8"])
def test_the_encoding_flag_reaches_every_file_that_needs_it(cli, put, of_export):
    put("user,item\nu1,Кино\nu2,Алиса\n".encode("cp1251"), "log.csv")
    put("user,item\nu1,Алиса\n".encode(of_export), "recs.csv")
    cli("recommend", "log.csv", "--recs", "recs.csv", "--encoding", "cp1251", "-o", "out.csv")
    assert items("out.csv") == ["Алиса"]


@pytest.mark.parametrize("item", ["É", "§¤†\x03€€€", "😀★\x03", "ÄÖÜßéÀ"])
def test_unlikely_text_is_still_read_in_its_own_encoding(put, item):
    for encoding in ("utf-8", "utf-16", "cp1252"):
        if encoding != "cp1252" or "★" not in item:
            assert items(put(f"user,item\nu1,{item}x\n".encode(encoding))) == [item + "x"]


def test_a_far_cell_of_a_sheet_is_refused(put):
    book = openpyxl.Workbook()
    book.active.append(["user", "item"])
    book.active.append(["u1", "a"])
    book.active["XFD1048576"].number_format = "0.0"
    book.save("styled.xlsx")
    assert items("styled.xlsx") == ["a"]
    book.active["XFD1048576"] = "x"
    book.save("far.xlsx")
    with pytest.raises(oc.InputError, match="as far as XFD1048576"):
        items("far.xlsx")


def test_too_many_json_keys_are_refused(put):
    records = (json.dumps({"user": "u", "item": "a", f"k{at}": 1}) for at in range(10_001))
    with pytest.raises(oc.InputError, match="the limit is 10,000"):
        items(put("\n".join(records)))


@pytest.mark.parametrize(("length", "rows"), [(101_000_000, 1), (5000, 21_000), (1, 13_000_000)])
def test_a_small_parquet_file_may_not_unpack_to_a_huge_one(put, length, rows):
    column = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), ["a" * length])
    table = pa.table({"user": np.zeros(rows, np.int8), "item": column})
    pq.write_table(table, stored := io.BytesIO(), compression="zstd", write_statistics=False)
    with pytest.raises(oc.InputError, match="unpacks to over"):
        items(put(stored.getvalue()))


def test_a_run_of_backslashes_stops_at_the_line_limit(put):
    with pytest.raises(oc.InputError, match="line 2: the line is over 1,000,000 bytes"):
        items(put(gzip.compress(b"user,item\n" + b"\\" * 10_000_000, 1)))


def test_batches_agree_with_the_whole_column(put, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 32)
    rows = ["a;1,234;03/04/2024"] * 9 + [" b ;2,5;13/04/2024", ";;01/01/2024"]
    table = read_table(put("\n".join(["item;value;date", *rows])))
    batches = list(table.batches([(0, "cells"), (1, "numbers"), (2, "times"), (0, "text")]))
    assert len(batches) > 3
    cells, numbers, times, texts = zip(*batches, strict=True)
    assert pa.concat_arrays(cells).to_pylist() == table.strings(0)
    assert sum(np.count_nonzero(each.codes < 0) for each in texts) == 1
    np.testing.assert_array_equal(np.concatenate(numbers), [1.234] * 9 + [2.5, np.nan])
    np.testing.assert_array_equal(np.concatenate(times), table.times(2))
