import shutil
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import offchart as oc
from offchart._core.records import provenance
from offchart._fix.policy.api import as_policy
from offchart._ranking.ranker import Ranker
from offchart._rerankers.spec import parse_fix
from tests.logs import listed, log_from, skewed_log
from tests.scores import Dense, dense_for

SAMPLE = Path(__file__).parents[1] / "samples/policy-1"
LOG = skewed_log(60, 260, 0.2)
SPECS = [
    "prices:strength=0.4",
    "prices:strength=0.4,depth=30",
    "bayes:alpha=0.6",
    "bayes:alpha=0.6,transform=softmax",
    "bayes:alpha=0.6,transform=sigmoid",
    "exclusivity:strength=0.5",
]


def fitted(spec, scorer, log=LOG):
    return as_policy(parse_fix(spec), Ranker(log, scorer), provenance({}, seed=0))


@pytest.mark.parametrize("spec", SPECS)
def test_a_policy_gives_the_lists_of_its_fix(spec, tmp_path):
    scorer = dense_for(LOG)
    fitted(spec, scorer).write(tmp_path)
    policy = oc.read_policy(tmp_path)
    by_fix, by_policy = (oc.recommend(LOG, scorer, fix=fix).to_pandas() for fix in (spec, policy))
    pd.testing.assert_frame_equal(by_fix, by_policy, check_exact=True)
    assert str(policy) == spec


@pytest.mark.parametrize("levels", [None, 12])
@pytest.mark.parametrize("spec", SPECS)
def test_sql_rerank_and_recommend_agree_on_another_day_with_new_items(spec, levels, tmp_path):
    before = dense_for(LOG, levels=levels)
    policy = fitted(spec, Dense(before.user_ids, before.item_ids[20:], before.table[:, 20:]))
    policy.write(tmp_path)
    today = dense_for(LOG, seed=1, levels=levels, shift=-1)
    today.table[0, 5:], today.table[1] = np.nan, 1
    candidates = oc.recommend(LOG, today, n=300).to_pandas()
    lists = oc.recommend(LOG, oc.read_scores(candidates), fix=policy)
    assert any("does not know 20 items" in note for note in lists.notes)
    expected = {user: row for user, row in listed(lists).items() if row}

    database = duckdb.connect()
    database.register("candidates", candidates.sample(frac=1, random_state=0))
    database.read_csv(str(tmp_path / "policy.csv"), dtype={"item": "VARCHAR"}).create("policy")
    by_sql = database.sql((tmp_path / "policy.sql").read_text()).df()
    assert by_sql.groupby("user")["item"].agg(list).to_dict() == expected

    scores = lists.to_pandas().groupby("user")["score"].agg(list)
    for user, rows in candidates.groupby("user"):
        items, adjusted = policy.rerank(rows["item"], rows["score"], n=10)
        assert items == expected[user]
        assert adjusted == pytest.approx(scores[user])


def test_the_sample_of_version_1_opens_and_ranks_by_its_formula():
    policy = oc.read_policy(SAMPLE)
    # The gap is 4, so the scale is 2. 007 costs 1.5, 7 costs 0.25, and the new item nothing.
    items, scores = policy.rerank([7, "new", "007"], [3.0, 1.0, 5.0])
    assert (items, scores.tolist()) == ([7, "007", "new"], [2.5, 2.0, 1.0])
    assert policy.rerank([7, "new", "007"], [3.0, 1.0, 5.0], dial=0, n=2)[0] == ["007", 7]
    assert policy.rerank([], [])[0] == []


@pytest.mark.parametrize(
    ("items", "scores", "message"),
    [
        ("ab", [1], "2 items"),
        ("ab", [1, np.nan], "NaN"),
        ("ab", [np.inf, 1], "NaN"),
        ("a", "x", "numbers"),
    ],
)
def test_rerank_refuses_bad_scores(items, scores, message):
    with pytest.raises(oc.InputError, match=message):
        oc.read_policy(SAMPLE).rerank(items, scores)


@pytest.mark.parametrize("spell", [int, float, "{}.0".format, str.encode])
def test_rerank_knows_ids_of_any_type(spell):
    log = log_from(u1="1 2 3", u2="1 2", u3="1", u4="4")
    policy, ids = fitted("bayes:alpha=1", oc.user_knn(log), log), ["1", "2", "3"]
    items, scores = policy.rerank(ids, [1.02, 1.01, 1])
    spelled, same = policy.rerank(map(spell, ids), [1.02, 1.01, 1])
    assert items != ids
    assert (spelled, same.tolist()) == ([*map(spell, items)], scores.tolist())


def test_awkward_ids_survive_the_folder(tmp_path):
    ids = [
        "007",
        "7",
        "null",
        "NA",
        "a,b",
        'say "x"',
        "'; DROP TABLE policy; --",
        "é",
        "item",
        "=1+1",
    ]
    log = oc.read_interactions(pd.DataFrame({"user": range(len(ids)), "item": ids}))
    policy = fitted("prices:strength=0.5", dense_for(log), log)
    policy.write(tmp_path)
    again = oc.read_policy(tmp_path / "policy.json")
    assert again._by_label == policy._by_label
    assert set(again._by_label) == set(ids)
    assert "DROP" not in (tmp_path / "policy.sql").read_text()


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("policy.json", '"format_version": 1', '"format_version": 2', "newer offchart"),
        ("policy.json", '"least_gap": 0.01', '"least_gap": "0); --"', "least_gap"),
        ("policy.json", "{", "", "not JSON"),
        ("policy.csv", "1.5", "-1.5", "line 2.*0 or more"),
        ("policy.csv", "007,1.5\n", "", "expects 3"),
        ("policy.csv", "007,", "7,", "expects 3"),
    ],
)
def test_a_damaged_or_newer_policy_is_refused(name, old, new, message, tmp_path):
    folder = Path(shutil.copytree(SAMPLE, tmp_path / "policy"))
    (folder / name).write_text((folder / name).read_text().replace(old, new, 1))
    with pytest.raises(oc.InputError, match=message):
        oc.read_policy(folder)


def test_a_policy_for_another_catalogue_is_refused(tmp_path):
    with pytest.raises(oc.InputError, match="share no item"):
        oc.recommend(log_from(u1="x y", u2="y z"), "popular", fix=oc.read_policy(SAMPLE))
    with pytest.raises(oc.InputError, match="folder that offchart tune wrote"):
        oc.read_policy(tmp_path)
