"""Tables as pandas, R, Spark and SQL clients save them."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import offchart as oc
from offchart._data.inputs.embeddings import read_embeddings
from tests.inputs.test_ranked import counts_of, ids_of

PAIRS = {("7", "10"): 3, ("7", "100000"): 4, ("8", "10"): 5}
ONES = dict.fromkeys(PAIRS, 1)


@pytest.fixture
def save(tmp_path):
    def save(content):
        (path := tmp_path / "table.csv").write_text(content, encoding="utf-8")
        return path

    return save


def pairs(source):
    rows = oc.read_interactions(source).to_pandas().to_numpy()
    return {(user, item): value for user, item, value, *_ in rows}


@pytest.mark.parametrize(
    "content",
    [
        '"user" "item" "plays"\n"1" 7 10 3\n"2" 7 1e+05 4\n"3" 8 10 5\n',
        '"","V1","V2","V3"\n"1",7,10,3\n"2",7,1e+05,4\n"3",8,10,5\n',
        ",0,1,2\n0,7,10,3\n1,7,100000,4\n2,8,10,5\n",
        "t.item_id,t.user_id,t.cnt\n10,7,3\n100000,7,4\n10,8,5\n",
        "ITEM_SK,CUSTOMER_SK,QTY\n10,7,3\n100000,7,4\n10,8,5\n",
        "user,item,plays\n----,----,-----\n7,10,3\n7,100000,4\n8,10,5\n",
    ],
)
def test_a_saved_log_is_the_clean_one(save, content):
    assert pairs(save(content)) == PAIRS


@pytest.mark.parametrize("index", ["index", "X", "...1", "level_0", "Unnamed: 0.1", "row_number"])
@pytest.mark.parametrize("header", ["user,item", "who,what"])
def test_row_numbers_are_neither_users_nor_values(save, index, header):
    assert pairs(save(f"{index},{header}\n1,7,10\n2,7,100000\n3,8,10\n")) == ONES


@pytest.mark.parametrize("header", ["0,1", "V1,V2", "_c0,_c1", "column_1,column_2"])
def test_numbered_headings_above_names_are_no_row(save, header):
    assert set(pairs(save(f"{header}\nann,abba\nbob,blur\n"))) == {("ann", "abba"), ("bob", "blur")}


@pytest.mark.parametrize("content", ["0,1\n1,2\n2,0\n", "V1,V2\nV2,V3\nV3,V1\n"])
def test_a_first_edge_may_look_like_numbered_headings(save, content):
    assert len(pairs(save(content))) == 3


def test_a_short_number_among_names_stays_as_written(save):
    assert set(pairs(save("user,item\nann,1e+05\nann,abba\n"))) == {
        ("ann", "1e+05"),
        ("ann", "abba"),
    }


def test_whole_decimals_are_integer_ids():
    ids = pa.array(map(Decimal, ["0", "100", "2.5"]), pa.decimal128(38, 9))
    assert {item for _, item in pairs(pa.table({"user": ids, "item": ids}))} == {
        "0",
        "100",
        "2.500000000",
    }


@pytest.mark.slow
@pytest.mark.parametrize("keys", [["dt"], ["user"], ["month", "item"], ["plays", "dt"]])
def test_partitions_are_columns(cli, tmp_path, keys):
    frame = pd.DataFrame(
        [(*pair, n) for pair, n in PAIRS.items()], columns=["user", "item", "plays"]
    )
    frame = frame.assign(dt=["2024-01-03", "2024-01-01", "2024-01-02"], month=1)
    frame.to_parquet(tmp_path / "log", partition_cols=keys)
    assert pairs(tmp_path / "log") == PAIRS
    flags = ["--by", "time", "--test-share", "0.3", "-o", str(tmp_path / "parts")]
    cli("split", tmp_path / "log", *flags)
    assert pairs(tmp_path / "parts" / "test.csv") == {("7", "10"): 3}


def test_a_partition_by_day_does_not_hide_finer_times(tmp_path):
    times = pd.to_datetime(["2024-01-01 10:00", "2024-01-01 11:00"])
    frame = pd.DataFrame({"user": [1, 2], "item": 3, "time": times, "date": "2024-01-01"})
    frame.to_parquet(tmp_path / "log", partition_cols=["date"])
    assert '"time" as the time' in oc.read_interactions(tmp_path / "log").notes[0]


@pytest.mark.parametrize(
    "content",
    [
        "index,sku,name\n0,1,A\n1,2,B\n",
        "id,movie_id,title\n2,1,A\n3,2,B\n",
        ",title,genre\n1,A,x\n2,B,y\n",
        "artist_id,track_id,track_name\n1,1,A\n1,2,B\n",
        "Description,StockCode\nA,1\nB,2\n",
        "item,album_id,name\n1,2,A\n2,1,B\n",
    ],
)
def test_an_item_table_is_keyed_by_the_ids_of_the_log(save, content):
    table, ids = oc.read_items(save(content)), ids_of("1", "2")
    table.check(ids, "the log")
    assert table.names_for(ids) == ["A", "B"]


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("10,11,12\n", ["10", "11", "12"]),
        ('["a", "b"]\n', ["a", "b"]),
        (",0\n0,10\n1,11\n", ["10", "11"]),
        ("Abba\nEarth, Wind & Fire\nBlur\n", ["Abba", "Earth, Wind & Fire", "Blur"]),
        ("a1,Abba\nb2,Blur\n", ["a1", "b2"]),
    ],
)
def test_a_list_of_ids_loses_none(save, content, ids):
    log = {"user": ["new", *["old"] * (len(ids) + 1)], "item": ["seen", "other", *ids]}
    lists = oc.recommend(log, "popular", catalog=save(content)).to_pandas()
    assert sorted(lists["item"][lists["user"] == "new"]) == sorted(ids)


@pytest.mark.parametrize(
    "content",
    [
        ",movieId,a,b\n0,10,.5,1\n1,11,2,.25\n",
        "a,b,product_id\n.5,1,10\n2,.25,11\n",
        "item,album_id,a,b\n10,99,.5,1\n11,98,2,.25\n",
        "movieId,0,1\n10,.5,1\n11,2,.25\n",
        'title,movieId,embedding\nA,10,"[.5,1]"\nB,11,"[2,.25]"\n',
        'id,embedding\n10,"{0.5,1}"\n11,"{2,0.25}"\n',
    ],
)
def test_an_id_is_no_dimension(save, content):
    found = read_embeddings(save(content))
    assert list(found.ids) == ["10", "11"]
    np.testing.assert_array_equal(found.vectors, [[0.5, 1], [2, 0.25]])


@pytest.mark.parametrize(
    "content",
    [
        "dial,listener\n1,5\n0,6\n",
        ",member,share\n0,5,1\n1,6,0\n",
        ",dial\n5,1\n6,0\n",
        "5,1\n6,0\n",
    ],
)
def test_dials_go_to_their_users(save, content):
    log = {"user": [5, 6, 7, 7, 8], "item": ["seen", "seen", "hit", "rare", "hit"]}
    lists = oc.recommend(log, "popular", fix=oc.Novelty(1), n=1, dial=save(content)).to_pandas()
    assert lists.set_index("user")["item"][["5", "6"]].tolist() == ["rare", "hit"]


@pytest.mark.parametrize("name", [None, "count"])
@pytest.mark.parametrize("reset", [False, True])
def test_a_saved_series_keeps_its_ids(save, name, reset):
    series = pd.Series([9, 5, 2], index=["a", "b", "c"], name=name)
    counts = counts_of(save((series.reset_index() if reset else series).to_csv()))
    assert counts == series.to_dict()


def test_an_index_of_names_is_a_column_but_row_numbers_are_not(save):
    assert set(pairs(save(",item\nann,a\nbob,b\n"))) == {("ann", "a"), ("bob", "b")}
    with pytest.raises(oc.InputError, match="no column for the item"):
        pairs(save(",user,plays\n0,7,3\n1,8,4\n"))
