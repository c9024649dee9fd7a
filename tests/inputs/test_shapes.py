"""Lists in every shape read as their flat form does."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import offchart as oc
from tests.inputs.test_log import pairs
from tests.inputs.test_ranked import block_of, lists_of
from tests.logs import links

LISTS = {"u1": ["20", "3"], "u2": ["10"]}
SCORED = {"u1": {"20": 0.9, "3": 0.5}, "u2": {"10": 0.7}}
FLAT = pd.DataFrame(
    {"user": ["u1", "u1", "u2"], "item": ["20", "3", "10"], "score": [0.9, 0.5, 0.7]}
)


def lines(*records):
    return "\n".join(map(json.dumps, records))


def each_user(make):
    return [make(user, scores) for user, scores in SCORED.items()]


def records(scores, item="item", score="score"):
    return [{item: int(key), score: value} for key, value in scores.items()]


def in_cells(first, second, heading="recommendations"):
    return pd.DataFrame({"user": [*LISTS], heading: [first, second]}).to_csv(index=False)


WITH_SCORES = {
    "Spark ALS": pa.Table.from_pylist(
        each_user(lambda u, s: {"userId": u, "recommendations": records(s, "movieId", "rating")})
    ),
    "unusual fields": pa.Table.from_pylist(
        each_user(lambda u, s: {"who": u, "n": 2, "out": records(s, "thing", "score")})
    ),
    "parallel arrays": pa.Table.from_pylist(
        each_user(lambda u, s: {"user": u, "scores": [*s.values()], "item_ids": [*s]})
    ),
    "Parquet map": pa.table(
        {
            "user": [*SCORED],
            "recs": pa.array([[("3", 0.5), ("20", 0.9)], [("10", 0.7)]], pa.map_("string", "f8")),
        }
    ),
    "Personalize": lines(
        *each_user(
            lambda u, s: {
                "input": {"userId": u},
                "output": {"recommendedItems": [*s], "scores": [*s.values()]},
                "error": None,
            }
        ),
        {"input": {"userId": "u3"}, "output": None, "error": "no such user"},
    ),
    "JSON lines": lines(*each_user(lambda u, s: {"user": u, "items": records(s, "id")})),
    "JSON array": json.dumps(each_user(lambda u, s: {"user_id": u, "recs": s})),
    "ranx": json.dumps(SCORED, indent=2),
    "keyed pairs": json.dumps({user: [*s.items()] for user, s in SCORED.items()}),
    "keyed records": json.dumps({user: records(s) for user, s in SCORED.items()}),
    "keyed arrays": json.dumps(
        {u: {"items": [*s], "scores": [*s.values()]} for u, s in SCORED.items()}
    ),
    "a key a line": lines(*each_user(lambda u, s: {u: s})),
    "wrapped keys": json.dumps({"model": "als", "recommendations": SCORED}),
    "wrapped rows": json.dumps({"count": 3, "data": FLAT.to_dict("records")}),
    "columns": json.dumps(FLAT.to_dict("list")),
    **{
        f"pandas {o}": FLAT.to_json(orient=o)
        for o in ("columns", "index", "split", "values", "table")
    },
    "nested ids": lines(
        *({"user": {"id": u}, "item": {"id": i}, "score": s} for u, i, s in FLAT.to_numpy())
    ),
    "Python tuples": in_cells("[('20', 0.9), ('3', 0.5)]", "[('10', 0.7)]"),
    "NumPy scalars": in_cells(
        "[(np.int64(20), np.float32(0.9)), (np.int64(3), np.float32(0.5))]",
        "[(np.int64(10), np.float32(0.7))]",
    ),
    "Python dict": in_cells("{3: 0.5, 20: 0.9}", "{10: 0.7}"),
    "Python dict of names": in_cells("{'3': 0.5, '20': 0.9}", "{'10': 0.7}"),
    "Spark rows": in_cells(
        "[Row(item=20, rating=0.9), Row(item=3, rating=0.5)]", "[Row(item=10, rating=0.7)]"
    ),
    "Spark text": in_cells("[{20, 0.9}, {3, 0.5}]", "[{10, 0.7}]"),
    "Athena": in_cells("[{item=20, score=0.9}, {item=3, score=0.5}]", "[{item=10, score=0.7}]"),
    "Mahout": "u1\t[20:0.9,3:0.5]\nu2\t[10:0.7]\n",
    "scored words": in_cells("20:0.9 3:0.5", "10:0.7"),
    "parallel cells": 'user,items,scores\nu1,"[20, 3]","[0.9, 0.5]"\nu2,[10],[0.7]\n',
    "parallel words": "user,items,scores\nu1,20 3,0.9 0.5\nu2,10,0.7\n",
    "wide": "user,item_1,score_1,item_2,score_2\nu1,20,0.9,3,0.5\nu2,10,0.7,,\n",
    "matrix": "user,3,10,20\nu1,0.5,,0.9\nu2,0,0.7,0\n",
}
IN_ORDER = {
    "array": pa.table({"user": [*LISTS], "item": [[20, 3], [10]]}),
    "keyed": json.dumps(LISTS),
    "JSON cell": in_cells('["20", "3"]', '["10"]', "item"),
    "Python cell": in_cells("['20', '3']", "['10']"),
    "NumPy cell": in_cells("[20  3]", "[10]"),
    "NumPy names": in_cells("['20'\n '3']", "['10']"),
    "NumPy array": in_cells("array([20,  3], dtype=int32)", "array([10], dtype=int32)"),
    "PostgreSQL": in_cells("{20,3}", "{10}"),
    **{f"marked {mark!r}": in_cells(f"20{mark}3", "10", "items") for mark in " ,;|"},
    "Hive": "u1\x0120\x023\nu2\x0110\n",
    "rec_1": "user,rec_1,rec_2\nu1,20,3\nu2,10,\n",
    "Item 1": "user_id,Item 2,Item 1\nu1,3.0,20\nu2,,10\n",
    "R's gaps": "user,V1,V2\nu1,20,3\nu2,10,NA\n",
    "a total": "user,rec_1,rec_2\nu1,20,3\nu2,10,\nTotal,30,3\n",
    "a total of lines": "u1,20,3\nu2,10\nGrand Total,2,1\n",
    "gaps": "user,rec_1,rec_2,rec_3\nu1,20,,3\nu2,,10,\n",
    "two headers": "Who,Lists,\nuser,rec_1,rec_2\nu1,20,3\nu2,10,\n",
    "ordinals": "user,first,second\nu1,20,3\nu2,10,\n",
    "item2": "user,item,item2\nu1,20,3\nu2,10,-1\n",
    "numbered": "user,0,1\nu1,20,3\nu2,10,\n",
    "saved array": ",0,1,2\nu1,20,3,\nu2,10,,\n",
    **{f"adjacency {s!r}": f"u1{s}20{s}3\nu2{s}10\n" for s in " ,\t"},
}


@pytest.mark.parametrize("shape", [*WITH_SCORES, *IN_ORDER])
def test_an_export_of_any_shape_is_the_flat_one(put, shape):
    path = put((WITH_SCORES | IN_ORDER)[shape])
    export = oc.read_scores(path)
    assert lists_of(export) == LISTS
    by_rank = [1, 1 / np.log2(3), 1]
    assert block_of(export).data.tolist() == ([0.9, 0.5, 0.7] if shape in WITH_SCORES else by_rank)


AS_LOGS = ["Spark ALS", "parallel arrays", "ranx", "keyed pairs", "Python tuples", "matrix", "wide"]


@pytest.mark.parametrize("shape", AS_LOGS)
def test_a_log_of_any_shape_keeps_its_values(put, shape):
    expected = {(user, item): pytest.approx(value) for user, item, value in FLAT.to_numpy()}
    assert pairs(oc.read_interactions(put(WITH_SCORES[shape]))) == expected


@pytest.mark.parametrize("shape", sorted(set(IN_ORDER) - {"numbered", "saved array"}))
def test_a_log_of_lists_has_no_values(put, shape):
    expected = {("u1", "20"): 1, ("u1", "3"): 1, ("u2", "10"): 1}
    assert pairs(oc.read_interactions(put(IN_ORDER[shape]))) == expected


@pytest.mark.parametrize(
    "content",
    [
        'item_id,similar_items\na,"[c, b]"\nb,[c]\n',
        "item,neighbor_1,neighbor_2\na,c,b\nb,c,\n",
        "a c b\nb c\n",
        "target_item_id,item_id,score,rank\na,c,1,1\na,b,1,2\nb,c,1,1\n",
        ",a,b,c\na,0,0.5,1\nb,0,0,1\nc,0,0,0\n",
        json.dumps({"a": ["c", "b"], "b": ["c"], "c": []}),
        json.dumps({"a": {"b": {"weight": 1}, "c": {"weight": 2}}, "b": {"c": {"weight": 1}}}),
        json.dumps(
            {
                "directed": True,
                "nodes": [{"id": "a"}],
                "links": [{"source": s, "target": t} for s, t in ("ac", "ab", "bc")],
            }
        ),
        lines(
            {"input": {"itemId": "a"}, "output": {"recommendedItems": ["c", "b"]}},
            {"input": {"itemId": "b"}, "output": {"recommendedItems": ["c"]}},
        ),
        pa.table({"id": ["a", "b"], "name": ["A", "B"], "similar": [["c", "b"], ["c"]]}),
    ],
    ids=lambda content: repr(content)[:30],
)
def test_a_network_of_any_shape_is_the_edge_list(put, content):
    found = links(oc.read_network(put(content)))
    assert {node: [target for target, _ in row] for node, row in found.items()} == {
        "a": ["c", "b"],
        "b": ["c"],
        "c": [],
    }


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_lists_in_a_data_frame(make):
    export = oc.read_scores(make({"user": [*LISTS], "items": [*LISTS.values()]}))
    assert lists_of(export) == LISTS


def test_the_order_of_an_array_is_the_rank(put):
    export = oc.read_scores(put(json.dumps({"u1": [["a", 0.1], ["b", 0.9]]})))
    assert lists_of(export) == {"u1": ["a", "b"]}


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ("1 20 30\n2 10\n", 3),
        ("1 10 20 30\n2 10\n", 4),
        ("0 1 2 3\n1 2 3\n2 1\n", 6),
        ("1\t2,3,4\n2\t3,4,5\n", 6),
        ("1: 2 3 4\n2: 3\n", 4),
        ("1 2 3 4 5\n2 3 4 5 6\n", 8),
    ],
)
def test_adjacency_lines_lose_no_pair(put, content, count):
    log = oc.read_interactions(put(content))
    assert log.matrix.data.tolist() == [1] * count
    assert all(user.isdecimal() for user in log.user_ids)
    assert oc.tail("t.csv").long_tail.total == count


def test_many_lists_of_uneven_length(put):
    lists = {str(user): [str(7 * user + at) for at in range(user % 23 + 1)] for user in range(5000)}
    text = "".join(f"{user} {' '.join(items)}\n" for user, items in lists.items())
    assert lists_of(oc.read_scores(put(text))) == lists
    assert lists_of(oc.read_scores({"user": [*lists], "items": [*lists.values()]})) == lists


def test_a_bare_row_of_three_numbers_is_refused_and_a_layout_settles_it(put):
    path = put("1,20,30\n2,30,10\n")
    with pytest.raises(oc.InputError, match=r'layout="wide".*layout="rows"'):
        oc.read_scores(path)
    rows = oc.read_scores(path, reading=oc.Reading(layout="rows"))
    assert lists_of(rows) == {"1": ["20"], "2": ["30"]}
    export = oc.read_scores(path, reading=oc.Reading(layout="wide"))
    assert lists_of(export) == {"1": ["20", "30"], "2": ["30", "10"]}


def test_a_narrow_matrix_is_named_and_a_layout_settles_it(put):
    path = put("user,a,b\nu1,1,0\nu2,1,1\n")
    with pytest.raises(oc.InputError, match=r'may be a matrix.*layout="matrix"'):
        oc.read_interactions(path)
    assert len(pairs(oc.read_interactions(path, reading=oc.Reading(layout="matrix")))) == 3
    assert list(oc.read_interactions(path, reading=oc.Reading(layout="rows")).item_ids) == ["1"]


PIVOT = {("u1", "a"): 2, ("u1", "c"): 1, ("u2", "b"): 4, ("u2", "c"): 4}


@pytest.mark.parametrize(
    ("content", "layout", "skipped"),
    [
        ("user,a,b,c,All\nu1,2,,1,3\nu2,,4,4,8\nAll,2,4,5,11\n", None, 2),
        ("user,a,b,c,All\nu1,2,,1,1.5\nu2,,4,4,4\nAll,2,4,2.5,2.75\n", None, 2),
        ("user,a,b,c\nu1,2,,1\nu2,,4,4\nTOTAL,2,4,5\n", None, 1),
        (
            "Sum of plays,Column Labels,,,\nRow Labels,a,b,c,Grand Total\n"
            "u1,2,,1,3\nu2,,4,4,8\nGrand Total,2,4,5,11\n",
            "matrix",
            2,
        ),
    ],
)
def test_the_totals_of_a_pivot_table_are_no_user_and_no_item(put, content, layout, skipped):
    log = oc.read_interactions(put(content), reading=oc.Reading(layout=layout))
    assert pairs(log) == PIVOT
    assert sum("skipped the row" in n or "skipped the column" in n for n in log.notes) == skipped


def test_a_pivot_table_from_excel_is_not_read_as_pairs(put):
    path = put("Sum of plays,Column Labels,,\nRow Labels,a,b,c\nu1,2,,1\nu2,,4,4\n")
    with pytest.raises(oc.InputError, match='layout="matrix"'):
        oc.read_interactions(path)


def test_an_item_or_a_user_that_is_called_all_stays_in_a_matrix(put):
    log = oc.read_interactions(
        put("user,a,b,All\nu1,2,,\nall,,4,4\n"), reading=oc.Reading(layout="matrix")
    )
    assert pairs(log) == {("u1", "a"): 2, ("all", "b"): 4, ("all", "All"): 4}


def test_a_matrix_with_no_ids_is_numbered(put):
    log = oc.read_interactions(put("0 5 0\n1 0 0\n"), reading=oc.Reading(layout="matrix"))
    assert pairs(log) == {("0", "1"): 5, ("1", "0"): 1}


@pytest.mark.parametrize("content", ["user,item\nu1,b c\nu2,c\n", "u1,b|c\nu2,c\n"])
def test_a_cell_that_may_be_a_list_or_a_name_is_refused_and_a_layout_settles_it(put, content):
    with pytest.raises(oc.InputError, match=r'one item or several.*layout="lists".*layout="rows"'):
        oc.read_scores(put(content))
    lists, rows = (oc.read_scores("t.csv", reading=oc.Reading(layout=s)) for s in ("lists", "rows"))
    assert lists_of(lists) == {"u1": ["b", "c"], "u2": ["c"]}
    assert [*map(len, lists_of(rows).values())] == [1, 1]


@pytest.mark.parametrize(
    "content", ["user,item\nu1,The Cure\nu2,Blur\n", "user,item,score\nu1,b c,0.5\nu2,c,0.25\n"]
)
def test_a_top_1_of_names_is_not_ambiguous(put, content):
    assert [*map(len, lists_of(oc.read_scores(put(content))).values())] == [1, 1]


@pytest.mark.parametrize("kind", ["ratings", "real numbers"])
def test_a_bare_matrix_is_named_and_a_layout_settles_it(put, kind):
    generator = np.random.default_rng(0)
    ratings = generator.integers(1, 6, (290, 300)) * (generator.random((290, 300)) < 0.08)
    matrix = ratings if kind == "ratings" else generator.uniform(1, 9, (50, 100)).round(2)
    path = put("\n".join(" ".join(map(str, row)) for row in matrix))
    with pytest.raises(oc.InputError, match=r'may be a matrix.*layout="matrix"'):
        oc.read_interactions(path)
    export = oc.read_scores(path, reading=oc.Reading(layout="matrix"))
    assert block_of(export).nnz == np.count_nonzero(matrix)


@pytest.mark.parametrize(
    "item", ["[unknown]", "{5F2A-11}", "(1, 2)", "The Beatles", "Earth, Wind & Fire", "AC|DC"]
)
def test_an_id_that_resembles_a_list_stays_whole(put, item):
    log = oc.read_interactions(put(f'user,item\nu1,"{item}"\nu2,"{item}"\n'))
    assert list(log.item_ids) == [item]


@pytest.mark.parametrize(
    "content",
    [
        "user,item,feature1,feature2\nu1,a,5,6\nu2,b,7,8\n",
        'user,item,tags\nu1,a,"[x, y]"\nu2,b,[z]\n',
        lines({"user": "u1", "item": "a", "meta": {"x": [1]}}, {"user": "u2", "item": "b"}),
        "u1,a,5\nu2,b\n",
    ],
)
def test_other_columns_do_not_make_pairs_into_lists(put, content):
    assert set(pairs(oc.read_interactions(put(content)))) == {("u1", "a"), ("u2", "b")}


def test_lists_of_times_run_beside_the_items():
    log = oc.read_interactions(
        {"user": ["u"], "age": [30], "items": [["a", "b"]], "timestamps": [[1.7e9, 1.8e9]]}
    )
    assert log.to_pandas()[["value", "timestamp"]].to_numpy().tolist() == [[1, 1.7e9], [1, 1.8e9]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user,items\nu1,[1 2]\nu2,[1 2 ... 9]\n", "line 3.* left out in printing"),
        ("user,a_recs,b_recs\nu1,[1 2],[2 3]\n", 'several lists.*"a_recs", "b_recs".*item_col='),
        ('user,items,scores\nu1,"[1, 2]","[1, 2]"\nu2,"[1, 2]","[1, x]"\n', 'line 3.*"x", not a'),
    ],
)
def test_a_bad_list_is_named_with_its_line(put, content, message):
    with pytest.raises(oc.InputError, match=message):
        oc.read_scores(put(content))


def test_a_bad_list_among_the_first_rows_of_a_network(put):
    with pytest.raises(oc.InputError, match="line 3: cannot read the list"):
        oc.read_network(put('item,similar\na,"[(b, 1), (c, 1)]"\nb,"[(a, 1), (c]"\n'))


def test_item_col_chooses_among_lists(put):
    scorer = oc.read_scores(
        put("user,a_recs,b_recs\nu1,[1 2],[2 3]\n"), reading=oc.Reading(item_col="b_recs")
    )
    assert list(scorer.item_ids) == ["2", "3"]


def test_the_layout_flag_may_name_one_input(cli, put):
    put("1,10,5\n2,20,5\n3,30,5\n", "train.csv")
    flags = "--recs", put("1,20,30\n2,30,10\n"), "-o", "out.csv"
    refused = cli("recommend", "train.csv", *flags, status=2)
    assert "--layout recs=wide" in " ".join(refused.stderr.split())
    cli("recommend", "train.csv", *flags, "--layout", "recs=wide")
    assert lists_of(oc.read_scores("out.csv")) == {"1": ["20", "30"], "2": ["30", "10"]}
