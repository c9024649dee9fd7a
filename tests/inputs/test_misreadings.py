"""What could be read wrongly is read rightly, refused, or named in a note."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import offchart as oc
from tests.inputs.test_log import pairs
from tests.inputs.test_ranked import counts_of, lists_of
from tests.logs import log_from


def said(found):
    return " ".join(found.notes)


def test_a_test_frame_is_named_before_it_is_read():
    rows = pd.DataFrame({"user": ["u"], "item": ["a"]})
    assert oc.read_split(rows, rows)[1].notes[0].startswith("the test log: ")


def test_a_source_records_its_options(put):
    path = put("user,item,plays\nu1,a,3\n")
    assert oc.read_interactions(path, min_value=3).source.reading == oc.Reading(min_value=3)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("uts,artist\n1700000000,a\n1700000100,a\n", {}),
        ("artist,when\na,1700000000\na,1700000100\n", {}),
        ("1700000000,a\n1700000100,a\n", {}),
        ("date,what\n2024-01-01,a\n2024-01-02,a\n", {}),
        ("endTime,artistName,msPlayed\n2024-01-01 10:00,a,5000\n2024-01-02 10:00,a,9\n", {}),
        ("a,x,one,01 Jan 2024 10:00\na,y,two,02 Jan 2024 10:00\n", {"item_col": 1}),
        (
            'uts,utc_time,artist,track\n1700000000,"14 Nov 2023, 22:13",a,x\n0,,a,y\n',
            {"item_col": "artist"},
        ),
    ],
)
def test_a_time_is_never_an_item_or_a_count(put, content, options):
    assert counts_of(put(content), **options) == {"a": 2}


def test_counts_may_be_as_large_as_times(put):
    counts = counts_of(put("artist,streams\na,1700000000\nb,1600000000\n"))
    assert counts == {"a": 1.7e9, "b": 1.6e9}


@pytest.mark.parametrize(
    "content",
    [
        "user,artist,uts\nu1,a,1700000000\nu1,a,0\n",
        "1700000000,u1,a\n1700000100,u1,a\n",
        "u1,1700000000,a\nu1,1700000100,a\n",
        "2024-01-01,2024-02-01,u1,a\n2024-01-02,2024-02-01,u1,a\n",
    ],
)
def test_a_time_is_never_a_user_or_a_value(put, content):
    assert pairs(oc.read_interactions(put(content))) == {("u1", "a"): 2}


def test_nan_in_a_matrix_is_no_interaction():
    log = oc.read_interactions(csr_array([[np.nan, 2]]))
    assert (pairs(log), "1 entry of NaN" in said(log)) == ({("0", "1"): 2}, True)
    with pytest.raises(oc.InputError, match="0 or NaN"):
        oc.read_interactions(csr_array([[np.nan]]))


def test_merged_rows_are_counted(put):
    log = oc.read_interactions(put("user,item,rating\nu1,a,5\nu1,a,4\n"))
    assert "merged 1 row into an earlier one of the same pair, and added their values" in said(log)


def test_heavy_ties_are_named_unless_ranks_settle_them(put):
    tied = oc.read_scores(put("user,item,score\nu1,b,1\nu1,c,1\nu2,b,1\nu2,c,0\n"))
    assert "50% of the scores are tied within their list, and the order of the file" in said(tied)
    assert "tied" not in said(oc.read_scores(put("user,item,rank,score\nu1,b,1,1\nu1,c,2,1\n")))


def test_ranks_that_disagree_with_scores_are_always_named(put):
    scorer = oc.read_scores(put("user,item,rank,score\nu1,b,1,0.1\nu1,c,2,0.9\n"))
    assert "The ranks win" in said(scorer)
    lists = oc.recommend(log_from(u1="a", u2="b", u3="c"), scorer).to_pandas()
    assert dict(zip(lists["item"], lists.score, strict=True)) == pytest.approx({"b": 0.1, "c": 0.9})


@pytest.mark.parametrize(
    "content",
    [
        "user,item,rank\nu1,c,1\nu1,b,1\n",
        "user,item,rank\nu1,a,1\nu1,b,2\nu2,a,1\nu1,c,1\nu1,d,2\n",
        "user,item,rank,score\nu1,a,1,9\nu1,b,2,8\nu1,b,1,7\nu1,a,2,6\n",
        "user,item,date\nu1,a,2024-01-01\nu1,b,2024-01-02\n",
        "user,item,rank,date\nu1,a,1,2024-01-01\nu1,a,1,2024-01-02\n",
        "user,item,request_id\nu1,a,x\nu1,b,y\n",
        'user,items\nu1,"[a, b]"\nu1,"[c, d]"\n',
    ],
)
def test_several_lists_for_one_user_are_refused(put, content):
    with pytest.raises(oc.InputError, match=r'several lists for user "u1".*offchart monitor'):
        oc.read_scores(put(content))


@pytest.mark.parametrize(
    "content",
    [
        "user,item,rank\nu1,a,1\nu1,b,1\nu1,c,3\n",
        "user,item,rank,score\nu1,a,1,5\nu1,b,1,5\nu1,c,2,4\n",
        "user,item,rank,score\nu1,a,0,5\nu1,b,0,4\nu1,c,0,3\n",
        "user,item,rank\nu1,a,1\nu1,b,2\nu1,c,3\nu1,a,1\nu1,b,2\nu1,c,3\n",
        "user,item,distance\nu1,a,1\nu1,b,1\nu1,c,1\n",
        "user,item,date\nu1,a,2024-01-01\nu1,b,2024-01-01\nu1,c,2024-01-01\nu2,a,2024-01-02\n",
        "user,item,release\nu1,a,2021-01-01\nu1,b,2022-01-01\nu1,c,2023-01-01\n",
    ],
)
def test_ties_and_facts_about_items_are_one_list(put, content):
    assert lists_of(oc.read_scores(put(content)))["u1"] == ["a", "b", "c"]


def test_name_picks_an_algorithm_or_else_names_the_recommender():
    lists = {"user": ["u1"], "item": ["a"]}
    assert oc.read_scores(lists, name="live").name == "live"
    with pytest.raises(oc.InputError, match=r'no algorithm "bpr"\. Choose from: "als"'):
        oc.read_scores(lists | {"algorithm": ["als"]}, name="bpr")
    two = {"user": ["u1", "u1"], "item": ["a", "b"], "algorithm": ["als", "bpr"]}
    log = log_from(u1="c", u2="a b c")
    for name, expected in {"new": ["new als", "new bpr"], "bpr": ["bpr"]}.items():
        assert [each.name for each in oc.audit(log, {name: two}, n=1).recommenders] == expected


def test_a_folder_is_an_export_unless_it_has_a_models_name(put):
    put("user,item\nu1,b\n", "parts/part-0.csv")
    put("user,item\nu1,b\n", "popular/part-0.csv")
    lists = oc.recommend(log_from(u1="a", u2="b"), "parts").to_pandas()
    assert lists["item"].tolist() == ["b"]
    lists = oc.recommend(log_from(u1="a", u2="b"), "popular").to_pandas()
    assert lists["item"].tolist() == ["b", "a"]
    with pytest.raises(oc.InputError, match="item-knn"):
        oc.recommend(log_from(u1="a", u2="b"), "nope")


def test_ids_remember_the_type_of_number_that_they_came_in():
    log = oc.read_interactions(pd.DataFrame({"user": [1, 2], "item": ["5", "6"]}))
    assert (str(log.user_ids[:1].original_type), log.item_ids.original_type) == ("int64", None)
