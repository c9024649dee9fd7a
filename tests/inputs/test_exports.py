"""What counts as an export, and which of its ids count."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import offchart as oc
from tests.inputs.test_ranked import lists_of
from tests.logs import listed, log_from


@pytest.mark.parametrize(
    "content",
    [
        "source,target\n1,2\n2,1\n",
        "source,target,rank,similarity\n1,2,1,0.5\n",
        "item_id,similar_item_id,score\n1,2,0.5\n",
        'item,similar_items\n1,"[2, 3]"\n',
        "source,neighbor_1,neighbor_2\n1,2,3\n",
        '{"input": {"itemId": "1"}, "output": {"recommendedItems": ["2", "3"]}}',
    ],
)
def test_a_network_is_refused_as_an_export(put, content):
    with pytest.raises(oc.InputError, match=r"links items to items.*network"):
        oc.read_scores(put(content))


def test_the_refusal_names_the_flag_and_a_named_user_settles_it(cli, put):
    put("user,item\n1,1\n2,2\n", "log.csv")
    flags = "--recs", put("source,target\n1,2\n2,1\n"), "-o", "out.csv"
    assert "--network" in cli("recommend", "log.csv", *flags, status=2).stderr
    named = oc.read_scores("t.csv", reading=oc.Reading(user_col="source"))
    assert lists_of(named) == {"1": ["2"], "2": ["1"]}


def test_csv_parts_that_differ_in_a_point_and_a_zero_have_the_same_ids(put):
    put("user,item,score\n1,10,0.9\n2,20,0.9\n", "d/0.csv")
    put("user,item,score\n2.0,10.0,0.5\n3.0,20.0,0.5\n", "d/1.csv")
    assert lists_of(oc.read_scores("d")) == {"1": ["10"], "2": ["20", "10"], "3": ["20"]}


@pytest.mark.parametrize("ids", [["2", "2.0", "Abba", "Blur", "Cure"], ["1", "1.0", "1.1"]])
def test_a_point_and_a_zero_stay_among_names_and_decimals(ids):
    assert lists_of(oc.read_scores({"user": ["u"] * len(ids), "item": ids})) == {"u": ids}


@pytest.mark.parametrize("nothing", ["NA", "None", "nan", "null"])
def test_a_word_for_nothing_is_no_id_among_numbers_but_is_one_among_names(put, nothing):
    numbers = put(f"user,item\n1,10\n1,{nothing}\n{nothing},10\n2,20\n3,30\n")
    assert lists_of(oc.read_scores(numbers)) == {"1": ["10"], "2": ["20"], "3": ["30"]}
    names = put(f"user,item\nann,Abba\nann,{nothing}\n")
    assert lists_of(oc.read_scores(names)) == {"ann": ["Abba", nothing]}


@pytest.mark.parametrize(
    "content",
    [
        "user,item\nu1,5\nu1,pad\nguest,5\nu1,7\n",
        "user,rec_1,rec_2,rec_3,rec_4\nu1,5,7,pad,pad\nguest,5,pad,pad,pad\n",
        "u1 5 7 pad pad\nguest 5 pad pad pad\n",
        'user,items\nu1,"[5, 7, pad]"\nguest,[5]\n',
    ],
)
def test_ids_that_are_said_to_be_missing_are_skipped(put, content):
    export = oc.read_scores(put(content), reading=oc.Reading(missing="pad,guest"))
    assert lists_of(export) == {"u1": ["5", "7"]}


def test_barcodes_that_a_spreadsheet_rounded_are_refused(put):
    with pytest.raises(oc.InputError, match=r"exponent.*4\.00638E\+12"):
        oc.read_scores(put("user,item,score\nu1,4.00638E+12,2\nu1,4.00639E+12,1\n"))


def test_a_number_that_is_said_to_be_missing_is_a_user_and_no_item(put):
    export = oc.read_scores(put("user,item\n0,5\n1,0\n1,5\n"), reading=oc.Reading(missing="0"))
    assert lists_of(export) == {"1": ["0", "5"]}


@pytest.mark.parametrize("last", ["Total,,3", "```"])
def test_a_last_line_of_totals_or_marks_is_no_user(put, last):
    export = oc.read_scores(put(f"user,item,score\nu1,a,2\nu1,b,1\n{last}\n"))
    assert lists_of(export) == {"u1": ["a", "b"]}


class Foreign:
    user_factors = item_factors = np.ones((2, 2))


@pytest.mark.parametrize("model", [Foreign(), len, np.ones((2, 2)), csr_array(np.ones((2, 2)))])
@pytest.mark.parametrize("function", ["audit", "recommend"])
def test_another_librarys_model_is_told_how_to_become_a_scorer(function, model):
    with pytest.raises(oc.InputError, match=r"oc\.factors.*Scorer protocol"):
        getattr(oc, function)(log_from(u1="ab", u2="bc"), model)


@pytest.mark.parametrize("form", [list, np.array, pd.Index])
def test_factors_give_ids_back_in_the_type_that_came_in(form):
    log = pd.DataFrame({"user": [1, 2], "item": [10, 20]})
    model = oc.factors(form([1, 2]), form([10, 20]), np.eye(2), np.ones((2, 2)))
    lists = oc.recommend(log, model)
    assert listed(lists) == {"1": ["20"], "2": ["10"]}
    frame = lists.to_pandas(original_ids=True)
    assert frame[["user", "item"]].to_numpy().tolist() == [[1, 20], [2, 10]]
