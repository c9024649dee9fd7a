"""Exports, edge lists, counts and item tables."""

import re
from pathlib import Path

import numpy as np
import pytest

import offchart as oc
from tests.logs import links, listed, log_from


@pytest.fixture
def file(tmp_path):
    def file(content):
        (tmp_path / "table.txt").write_text(content, encoding="utf-8")
        return tmp_path / "table.txt"

    return file


def block_of(export):
    return export.scores(np.arange(len(export.user_ids)))


def counts_of(source, **options):
    """Return the popularity of each item, as `tail` reads it."""
    table = oc.tail(source, reading=oc.Reading(**options)).to_pandas("items")
    return dict(zip(table["item"], table["popularity"], strict=True))


def ids_of(*labels):
    """Return the ids of a log of these items, which are in order."""
    return oc.read_interactions({"user": ["u"] * len(labels), "item": list(labels)}).item_ids


def lists_of(export):
    """Return each user's items, best first."""
    block = block_of(export)
    items = list(export.item_ids[block.indices])
    spans = zip(export.user_ids, block.indptr, block.indptr[1:], strict=False)
    return {user: items[start:stop] for user, start, stop in spans}


@pytest.mark.parametrize(
    "content",
    [
        "user,item,rank,score\nu1,c,3,0.5\nu2,a,1,1\nu1,b,1,0.5\nu1,a,2,0.5\n",
        "user,item,score\nu1,c,-3\nu2,a,1\nu1,b,0.5\nu1,a,-2e-9\n",
        "user,item,rank\nu1,c,2\nu2,a,0\nu1,b,0\nu1,a,1\n",
        "user,item\nu1,b\nu2,a\nu1,a\nu1,c\n",
        "user,item,score\nu1,b,1\nu2,a,1\nu1,a,1\nu1,c,1\n",
        "u1\tb\t419\nu1\ta\t392\nu1\tc\t2\nu2\ta\t7\n",
        "u1\tb\t1\nu1\ta\t2\nu1\tc\t3\nu2\ta\t1\n",
        "u1 Q0 c 3 0.1 run\nu1 Q0 b 1 0.9 run\nu1 Q0 a 2 0.5 run\nu2 Q0 a 1 0.5 run\n",
        "user;item;score\nu1;c;0,25\nu2;a;1\nu1;b;10,5\nu1;a;9\n",
        "user,item,distance\nu1,c,0.9\nu1,b,0.1\nu1,a,0.5\nu2,a,0.2\n",
        "user,item,order\nu1,c,3\nu1,a,2\nu1,b,1\nu2,a,1\n",
        "user,item,list_position\nu1,c,3\nu1,a,2\nu1,b,1\nu2,a,1\n",
        "user,item,pagerank\nu1,c,0.1\nu1,a,0.2\nu1,b,0.3\nu2,a,1\n",
        "user,item,percentage\nu1,c,10\nu1,a,20\nu1,b,30\nu2,a,10\n",
        "user,item,price\nu1,b,2.5\nu1,a,9\nu1,c,4\nu2,a,9\n",
        "user,item,timestamp\nu1,b,1700000001\nu1,a,1700000002\nu1,c,1700000003\nu2,a,5\n",
        "# user item score\nu1 c 0.1\nu1 b 0.9\nu1 a 0.5\nu2 a 0.5\n",
        "user,item,score\nu1,b,3\nu1,a,2\nu1,b,1.5\nu1,c,1\nu2,a,1\nu2,-1,-3.4e38\nu2,-1,-3.4e38\n",
    ],
)
def test_lists_go_by_rank_then_score_then_file_order(file, content):
    export = oc.read_scores(file(content))
    assert lists_of(export) == {"u1": ["b", "a", "c"], "u2": ["a"]}


def test_a_score_under_a_longer_heading_is_kept_beside_the_rank(file):
    export = oc.read_scores(file("user,item,rank,year,als_score\nu,b,2,1999,1\nu,a,1,2005,3\n"))
    assert block_of(export).data.tolist() == [3, 1]


def test_a_pad_adds_no_mass_and_is_counted(file):
    scorer = oc.read_scores(file("user,item,score\nu1,a,2\nu1,-1,-3.4e38\nu2,-1,-3.4e38\n"))
    lists = oc.recommend(log_from(u1="x", u2="a"), scorer, fix=oc.Bayes(1))
    assert listed(lists) == {"u1": ["a"], "u2": []}
    assert lists.to_pandas().score.tolist() == [1]
    assert any("2 rows of padding" in note for note in lists.notes)


def test_one_file_may_hold_several_algorithms(file):
    path = file("Algorithm,user,rank,item\nUU,u1,1,a\nII,u1,1,b\n")
    assert lists_of(oc.read_scores(path, name="UU")) == {"u1": ["a"]}
    assert lists_of(oc.read_scores(path, name="II")) == {"u1": ["b"]}
    with pytest.raises(oc.InputError, match=r'"UU", "II"\. Name one'):
        oc.read_scores(path)


def test_the_logs_column_flags_serve_an_export_with_the_same_headings(cli, file):
    export = file("day,ware,buyer_hash,score\nMon,b,u1,2\nMon,c,u1,1\n")
    Path("log.csv").write_text("ware,buyer_hash\na,u1\nb,u2\nc,u2\n")
    flags = "--user-col", "buyer_hash", "--item-col", "ware", "--recs", export
    cli("recommend", "log.csv", *flags, "-o", "out.csv")
    assert lists_of(oc.read_scores("out.csv")) == {"u1": ["b", "c"]}
    assert '"covered_items": 2' in cli("audit", "log.csv", *flags, "--json").stdout


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("source,target,similarity\na,b,0.25\na,c,0.5\n", [("c", 0.5), ("b", 0.25)]),
        ("source,target,rank,similarity\na,c,2,0.5\na,b,1,0.25\n", [("b", 0.25), ("c", 0.5)]),
        ("from,to\na,c\na,a\na,b\na,c\n", [("c", 1), ("b", 1)]),
        ("a\tc\t5\na\tb\t4\n", [("c", 5), ("b", 4)]),
        ("source,target,year\na,c,1999\na,b,2005\n", [("c", 1), ("b", 1)]),
    ],
)
def test_edges_go_by_rank_then_weight_then_file_order(file, content, expected):
    assert links(oc.read_network(file(content)))["a"] == expected
    assert links(oc.read_network(file(content), k=1))["a"] == expected[:1]


@pytest.mark.parametrize(
    "content",
    [
        "node1,node2\na,b\nb,c\n",
        "Artist A,Artist B\na,b\nb,c\n",
        "id_0,id_1\na,b\nb,c\n",
        "to_item,from_item\nb,a\nc,b\n",
        "# Edges\na b\nb c\n",
        "% made by hand\n# source target\na b\nb c\n",
    ],
)
def test_a_header_or_a_comment_is_no_edge(file, content):
    assert links(oc.read_network(file(content))) == {"a": [("b", 1)], "b": [("c", 1)], "c": []}


@pytest.mark.parametrize(
    "content",
    [
        "item1,item2\nitem2,item3\n",
        "Artist A,Artist B\nArtist B,Artist C\n",
        "0TnId4Sbd1XYRB,6eTo7KZxaKkc9\na,b\n",
        "Love Song,Hard Time\nHard Time,Help\n",
    ],
)
def test_ids_that_resemble_headings_are_edges(file, content):
    assert oc.read_network(file(content)).matrix.nnz == 2


def test_a_log_is_refused_as_a_network(file):
    with pytest.raises(oc.InputError, match="links users to items"):
        oc.read_network(file("user_id,track_id,weight\n1,2,3\n"))


def test_an_edge_list_with_unusual_headings(file):
    path = file("w,x,y,z\nnote,0.5,b,a\n")
    graph = oc.read_network(path, source_col="z", target_col=3, similarity_col="x")
    assert links(graph) == {"a": [("b", 0.5)], "b": []}


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("item,count\nb,1\na,3\n", ["a", "b"]),
        ("a\t3\nb\t1\n", ["a", "b"]),
        ("   3 a\n   1 b\n", ["a", "b"]),
        ("rank,artist,plays\n1,a,3\n2,b,1\n", ["a", "b"]),
        ("artist,plays\na,3\nb,1\nGrand Total,4\n", ["a", "b"]),
        ("artist,plays\nb,1\nTotal,3\n", ["Total", "b"]),
        ("user,item\nu1,a\nu2,a\nu3,a\nu3,b\n", ["a", "b"]),
    ],
)
def test_counts_from_a_table_or_a_log(file, content, ids):
    assert counts_of(file(content)) == dict(zip(ids, [3, 1], strict=True))


@pytest.mark.parametrize("content", ["3\n1\n", "plays\n3\n1\n"])
def test_a_list_of_counts_has_no_ids(file, content):
    found = oc.tail(file(content))
    assert (found.long_tail, found.most_popular) == (oc.tail([3, 1]).long_tail, ())


@pytest.mark.parametrize(
    "content", ["5,3,1\n", "5 3 1", "genre,artist,plays\nx,a,5\nx,b,3\nx,c,1\n"]
)
def test_counts_on_one_line_or_after_a_coarser_column(file, content):
    assert oc.tail(file(content)).long_tail == oc.tail([5, 3, 1]).long_tail


def test_one_repeated_name_does_not_make_counts_a_log(file):
    counts = counts_of(file("".join(f"a{at}\t10\n" for at in [*range(100), 0])))
    assert counts == {f"a{at}": 10 for at in range(100)} | {"a0": 20}


def test_counts_that_were_taken_for_a_log_say_so_and_obey_the_flags(file):
    path = file("5\ta\n3\tb\n3\tc\n")
    assert "every item has one user" in " ".join(oc.tail(path).notes)
    assert counts_of(path, value_col=1) == {"a": 5, "b": 3, "c": 3}


def test_an_item_table_names_what_it_can(file):
    table = oc.read_items(file('id\tname\tgenre\n1\t"Weird Al\tpop\n2\t\trock\n1\tAgain\tpop\n'))
    assert table.names_for(ids_of("0", "1", "2")) == ["0", '"Weird Al', "2"]
    assert table.column_for("Genre", ids_of("2", "3")) == ["rock", None]
    with pytest.raises(oc.InputError, match="share no id"):
        table.column_for("genre", ids_of("x"))


def test_real_exports(data):
    assert [*map(len, lists_of(oc.read_scores(data / "formats/trec-run.txt")).values())] == [
        500
    ] * 3
    path = data / "formats/lenskit-recs.csv"
    with pytest.raises(oc.InputError, match="holds the lists of") as error:
        oc.read_scores(path)
    runs = [oc.read_scores(path, name=name) for name in re.findall(r'"(.+?)"', str(error.value))]
    assert [(len(run.user_ids), block_of(run).nnz) for run in runs] == [(98, 9800)] * 8
