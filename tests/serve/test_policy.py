import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from tests.logs import listed, log_from
from tests.scores import Dense, dense_for
from tests.serve.policies import LOG, SAMPLE, SPECS, files, fitted

POLICY_FILES = "policy.json", "policy.sql", "policy.csv"


@pytest.mark.parametrize("spec", SPECS)
def test_a_policy_gives_the_lists_of_its_fix(spec, tmp_path):
    scorer = dense_for(LOG)
    fitted(spec, scorer).write(tmp_path)
    policy = oc.read_policy(tmp_path)
    by_fix, by_policy = (oc.recommend(LOG, scorer, fix=fix).to_pandas() for fix in (spec, policy))
    pd.testing.assert_frame_equal(by_fix, by_policy, check_exact=True)
    assert str(policy) == spec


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
    policy, ids = fitted("bayes:alpha=1", oc.user_knn(log), log, guard=False), ["1", "2", "3"]
    items, scores = policy.rerank(ids, [1.02, 1.01, 1])
    spelled, same = policy.rerank(map(spell, ids), [1.02, 1.01, 1])
    assert items != ids
    assert (spelled, same.tolist()) == ([*map(spell, items)], scores.tolist())


def test_awkward_ids_survive_the_folder(tmp_path):
    ids = [
        "two\r\nlines",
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
    assert set(again.contents.ids) == set(ids)
    assert identity(again) == identity(policy)
    assert "DROP" not in (tmp_path / "policy.sql").read_text()


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("policy.json", '"format_version": 1', '"format_version": 4', "newer offchart"),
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


@pytest.mark.parametrize("spec", SPECS)
def test_rerank_gives_an_item_once_and_its_best_score_counts(spec):
    policy, (a, b) = fitted(spec, dense_for(LOG), guard=False), LOG.item_ids[:2]
    items, scores = policy.rerank([a, b, a], [0.8, 0.1, 0.9], n=2)
    once, same = policy.rerank([b, a], [0.1, 0.9], n=2)
    assert (items, scores.tolist()) == (once, same.tolist())


@pytest.mark.parametrize("kind", [set, list, np.array, dict.fromkeys])
@pytest.mark.parametrize("spell", [int, str, float])
def test_rerank_leaves_out_what_may_not_be_shown(kind, spell):
    policy, request = oc.read_policy(SAMPLE), ([1, 2, 3, 4], [4, 3, 2, 1])
    assert policy.rerank(*request, n=2, exclude=kind([spell(1), spell(3)]))[0] == [2, 4]
    assert policy.rerank(*request, catalog=kind([spell(3), spell(9)]))[0] == [3]
    assert policy.rerank(*request, catalog=kind([]))[0] == []
    with pytest.raises(oc.InputError, match="set or a list"):
        policy.rerank(*request, exclude="out.csv")


@pytest.mark.parametrize("others", [0, 100])
@pytest.mark.parametrize(
    "ids", [[101, 102], ["101", "102"], [101.0, "102.0"], np.array([101, 102]), [b"101", b"102"]]
)
def test_exclusions_are_compared_as_text(ids, others):
    policy, more = oc.read_policy(SAMPLE), list(range(others))
    for server in policy, policy.live():

        def left(exclude, server=server):
            return len(server.rerank(ids, [2, 1], exclude=exclude)[0])

        assert left(pd.Series([101, None, *more])) == 1
        assert left({101, "102", *more}) == left({101.0, "102.0", *more}) == 0
        assert left({"0101", 103, *more}) == 2
        with pytest.raises(oc.InputError, match="no pairs"):
            left({("u1", each) for each in (101, *more)})


def test_exclusions_of_other_types_and_names_that_end_like_a_float():
    policy, gone = oc.read_policy(SAMPLE), {UUID(int=at) for at in range(100)}
    assert policy.rerank([str(UUID(int=1)), "a"], [2, 1], exclude=gone)[0] == ["a"]
    assert policy.rerank(["v2", "v2.0"], [2, 1], exclude={"v2.0"})[0] == ["v2"]


@pytest.mark.parametrize("spec", ["prices:strength=0.6", "bayes:alpha=1", "chance:strength=0.6"])
def test_the_price_of_new_items_is_a_choice(spec):
    scorer = dense_for(LOG)
    policy = fitted(spec, Dense(scorer.user_ids, scorer.item_ids[40:], scorer.table[:, 40:]))

    def new_slots(price):
        lists = oc.recommend(LOG, scorer, fix=policy.with_new_price(price), force=True).to_pandas()
        return lists["item"].isin(scorer.item_ids[:40]).sum()

    assert new_slots("lowest") > new_slots("median") > new_slots("highest")


def identity(policy):
    return (
        str(policy),
        list(policy.contents.ids),
        policy.contents.manifest.rule.table["price"].tolist(),
    )


@pytest.fixture(scope="module")
def two():
    return [fitted(f"prices:strength={strength}", dense_for(LOG)) for strength in (0.3, 0.7)]


def test_a_table_that_is_cut_short_or_from_another_policy_is_refused(two, tmp_path):
    for name, policy in zip("ab", two, strict=True):
        policy.write(tmp_path / name)
    table = tmp_path / "a/policy.csv"
    for content in table.read_bytes()[:-5], (tmp_path / "b/policy.csv").read_bytes():
        table.write_bytes(content)
        with pytest.raises(oc.InputError, match="does not belong"):
            oc.read_policy(tmp_path / "a")


@pytest.mark.slow
def test_a_reader_gets_the_old_policy_or_the_new_one(two, tmp_path):
    two[0].write(tmp_path)
    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(lambda p=p: [p.write(tmp_path) for _ in range(6)]) for p in two]
        while not all(each.done() for each in writers):
            assert identity(oc.read_policy(tmp_path)) in map(identity, two)
    assert [len(each.result()) for each in writers] == [6, 6]
    assert sorted(files(tmp_path)) == sorted(POLICY_FILES)


@pytest.mark.parametrize("name", POLICY_FILES)
def test_a_write_that_fails_or_is_killed_leaves_the_old_policy(name, two, tmp_path, monkeypatch):
    folder, killed, replace = tmp_path / "policy", tmp_path / "killed", Path.replace
    shutil.copytree(SAMPLE, folder)
    (folder / "mine.txt").write_text("mine")
    before = files(folder)

    def fail_once(draft, target):
        if Path(target) == folder / name and not killed.exists():
            shutil.copytree(folder, killed)
            raise OSError(28, os.strerror(28))
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", fail_once)
    with pytest.raises(oc.InputError, match="No space"):
        two[1].write(folder)
    assert files(folder) == before
    assert identity(oc.read_policy(killed)) == identity(oc.read_policy(SAMPLE))
    two[1].write(killed)
    assert identity(oc.read_policy(killed)) == identity(two[1])
    assert (killed / "mine.txt").read_text() == "mine"


@pytest.mark.slow
@pytest.mark.parametrize("spec", SPECS)
def test_refit_is_the_same_fix_on_other_scores(spec, tmp_path):
    fitted(spec, dense_for(LOG), live="prices:strength=0.5").write(tmp_path)
    today = dense_for(LOG, seed=1)
    again = oc.read_policy(tmp_path).refit(LOG, today)
    fresh = fitted(spec, today, live="prices:strength=0.5")
    for live in False, True:
        lists = (listed(oc.recommend(LOG, today, fix=each, live=live)) for each in (again, fresh))
        assert next(lists) == next(lists)


ONE_REQUEST = """
import sys
import offchart as oc

policy = oc.read_policy(sys.argv[1])
ids = list(policy.contents.ids)
print(policy.rerank(ids, range(len(ids), 0, -1), exclude={ids[0]})[0] != ids[1:11])
print(*{"numba", "llvmlite", "duckdb", "altair", "pyarrow", "pandas"} & set(sys.modules))
"""


def test_loading_a_policy_and_ranking_a_request_import_nothing_heavy(tmp_path):
    fitted("chance:strength=0.6", dense_for(LOG), live="prices:strength=0.5", guard=False).write(
        tmp_path
    )
    run = subprocess.run([sys.executable, "-c", ONE_REQUEST, tmp_path], capture_output=True)
    assert (run.stdout.split(), run.stderr) == ([b"True"], b"")
