import json

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from tests.logs import skewed_log
from tests.scores import dense_for

LOG = skewed_log(60, 260, 0.2)
SELLERS = pd.DataFrame(
    {"item": list(LOG.item_ids), "seller": [f"s{at % 7}" for at in range(len(LOG.item_ids))]}
)
GONE = list(LOG.item_ids[::3])


def with_sellers(lists):
    return lists.to_pandas().merge(SELLERS)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"fix": "prices:strength=0.5"},
        {"fix": "bayes:alpha=0.5", "dial": "taste"},
        {"fix": "chance:strength=0.4", "dial": "taste"},
        {"fix": "xquad:weight=0.5"},
    ],
)
def test_all_rules_hold_together_with_a_fix_or_without(settings):
    rules = {"items": SELLERS, "by": "seller", "exclude": GONE, "max_per_list": 4}
    quota = {"s0": (0.3, None), "s1": (None, 0.05)}
    rows = with_sellers(oc.recommend(LOG, dense_for(LOG), quota=quota, **rules, **settings))
    slots = rows["seller"].value_counts()
    assert slots["s0"] == np.ceil(0.3 * len(rows))
    assert slots["s1"] == np.floor(0.05 * len(rows))
    assert rows.groupby(["user", "seller"]).size().max() == 4
    assert not rows["item"].isin(GONE).any()


def test_no_other_source_brings_back_an_excluded_item():
    sources = {"second": "random", "cold_slots": 1, "fill": True}
    rows = oc.recommend(LOG, "item-knn:k=1", n=40, exclude=GONE, **sources).to_pandas()
    assert rows["source"].nunique() > 1
    assert not rows["item"].isin(GONE).any()


def test_filling_keeps_the_note_on_a_shallow_export():
    export = oc.recommend(LOG, dense_for(LOG)).to_pandas()
    notes = oc.recommend(LOG, export, fix="prices:strength=0.3", fill=True).notes
    assert any("too shallow to re-rank" in note for note in notes)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dial": "taste"}, "Give fix= too"),
        ({"live": True, "fix": "xquad:weight=0.5"}, "live= serves a policy"),
        ({"max_per_list": 2}, "items=.*by="),
        ({"max_per_list": 2, "fill": True, "items": SELLERS, "by": "seller"}, "would break them"),
    ],
)
def test_errors_name_keywords(settings, message):
    with pytest.raises(oc.InputError, match=message):
        oc.recommend(LOG, "popular", **settings)


def test_the_command_takes_the_rules_as_files(cli, tmp_path):
    LOG.write("log.csv")
    SELLERS.to_csv("items.csv", index=False)
    (tmp_path / "gone.txt").write_text("\n".join(GONE))
    (tmp_path / "quota.csv").write_text("seller,min_share,max_share\ns0,,0\n")
    run = "recommend log.csv --model popular --exclude gone.txt --items items.csv --by seller"
    run += " --quota quota.csv --fix prices:strength=0.3 --json -o"
    printed = json.loads(cli(*run.split(), "lists.csv").stdout)
    assert set(printed["provenance"]["inputs"]) == {"log", "exclude", "items", "quota"}
    rows = pd.read_csv("lists.csv").merge(SELLERS)
    assert not (rows["item"].isin(GONE) | (rows["seller"] == "s0")).any()
    cli(*run.split(), "live.csv", "--live")
    assert not (pd.read_csv("live.csv").merge(SELLERS)["seller"] == "s0").any()


def test_rules_on_a_real_shop(data):
    (path,) = (data / "online-retail").glob("*.gz")
    log = oc.read_interactions(path)
    gone = log.item_ids[::5]
    ranges = pd.DataFrame({"item": list(log.item_ids), "range": [x[:2] for x in log.item_ids]})
    quota = {"22": (None, 0.25), "23": (0.1, 0.2), "21": (0.25, 0.25), "90": (0.005, None)}
    rules = {"exclude": gone, "items": ranges, "by": "range", "quota": quota}
    rows = oc.recommend(log, "user-knn:k=100", fix="prices:strength=0.4", **rules).to_pandas()
    assert not rows["item"].isin(gone).any()
    slots = rows["item"].str[:2].value_counts()
    for name, (floor, cap) in quota.items():
        assert (floor or 0) * len(rows) - 1 < slots[name] < (cap or 1) * len(rows) + 1


def test_plain_lists_keep_each_items_own_score_where_ranks_overrule_scores():
    rows = {"user": "u0", "item": ["i3", "i1", "i2"], "rank": [1, 2, 3], "score": [0.2, 0.9, 0.5]}
    lists = oc.recommend(LOG, pd.DataFrame(rows), repeats=True, exclude=["i1"]).to_pandas()
    assert lists[["item", "score"]].to_numpy().tolist() == [["i3", 0.2], ["i2", 0.5]]


def test_a_live_batch_names_the_quota_that_it_missed():
    rules = {"items": SELLERS, "by": "seller", "quota": {"s0": (0.5, None)}, "max_per_list": 2}
    notes = oc.recommend(LOG, "popular", fix="prices:strength=0.3", live=True, **rules).notes
    assert any('"s0", with' in note and "bound is 50.00%" in note for note in notes)
