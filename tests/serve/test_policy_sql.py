import csv
import os
import sqlite3
from math import isfinite

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot
from numpy import nan

import offchart as oc
from tests.logs import listed
from tests.scores import Dense, dense_for
from tests.serve.policies import LOG, SPECS, fitted

each_engine = pytest.mark.parametrize("engine", ["duckdb", "sqlite", "postgres"])


def connect(engine):
    if engine != "postgres":
        return {"duckdb": duckdb, "sqlite": sqlite3}[engine].connect(":memory:")
    address = os.environ.get("OFFCHART_TEST_POSTGRES")
    if not address:
        pytest.skip("needs PostgreSQL: set OFFCHART_TEST_POSTGRES (see docs/development.md)")
    import psycopg

    return psycopg.connect(address.replace("+psycopg", ""))


def cell(value, engine):
    if value is None or (engine == "sqlite" and pd.isna(value)):  # SQLite stores NaN as NULL.
        return "NULL"
    if isinstance(value, float) and not isfinite(value):
        return (
            str(value).replace("inf", "9e999")
            if engine == "sqlite"
            else f"CAST('{value}' AS FLOAT)"
        )
    return f"{value:.17e}" if isinstance(value, float) else repr(value)


def run(engine, folder, candidates):
    """Load policy.csv and the candidates, and run policy.sql as it was written."""
    with (folder / "policy.csv").open(newline="") as file:
        (_, *columns), *rows = csv.reader(file)
    numbers = "".join(f", {each} DOUBLE PRECISION" for each in columns)
    tables = {
        "policy": (f"item TEXT{numbers}", [(item, *map(float, rest)) for item, *rest in rows]),
        "candidates": (
            '"user" TEXT, item TEXT, rank INTEGER, score DOUBLE PRECISION',
            candidates.itertuples(index=False, name=None),
        ),
    }
    database = connect(engine)
    for name, (types, values) in tables.items():
        database.execute(f"CREATE TEMPORARY TABLE {name} ({types})")
        rows = (f"({', '.join(cell(each, engine) for each in row)})" for row in values)
        database.execute(f"INSERT INTO {name} VALUES {', '.join(rows)}")
    found = database.execute((folder / "policy.sql").read_text()).fetchall()
    database.close()
    return pd.DataFrame(found, columns=["user", "item", "rank", "score"])


def another_day(spec, levels):
    """Return a policy, and candidates with new items, ties, and short or rescaled lists."""
    before = dense_for(LOG, levels=levels)
    policy = fitted(spec, Dense(before.user_ids, before.item_ids[20:], before.table[:, 20:]))
    today = dense_for(LOG, seed=1, levels=levels, shift=-0.1)
    today.table[0, 5:], today.table[1], today.table[12:] = nan, 1, nan
    today.table[2], today.table[3] = today.table[2] / 100, today.table[3] - 2
    return policy, oc.recommend(LOG, today, n=300).to_pandas()


@pytest.mark.slow
@each_engine
@pytest.mark.parametrize("levels", [None, 12])
@pytest.mark.parametrize("spec", SPECS)
def test_the_query_gives_the_lists_of_recommend(spec, levels, engine, tmp_path):
    policy, candidates = another_day(spec, levels)
    policy.write(tmp_path)
    expected = oc.recommend(LOG, candidates, fix=policy, force=True).to_pandas()
    repeats = candidates[::9].eval("rank = rank + 1000").eval("score = score - 1")
    found = run(engine, tmp_path, pd.concat([candidates, repeats]).sample(frac=1, random_state=0))
    found, expected = (each.sort_values(["user", "rank"]) for each in (found, expected))
    assert found.iloc[:, :3].to_numpy().tolist() == expected.iloc[:, :3].to_numpy().tolist()
    plain = listed(oc.recommend(LOG, candidates))
    kept = [list(rows["item"]) == plain[user] for user, rows in found.groupby("user")]
    assert 0 < sum(kept) < len(kept)
    if "softmax" not in spec:
        assert found["score"].tolist() == pytest.approx(expected["score"].tolist())


@pytest.mark.parametrize("levels", [None, 12])
@pytest.mark.parametrize("spec", SPECS)
def test_rerank_gives_the_lists_of_recommend(spec, levels):
    policy, candidates = another_day(spec, levels)
    lists = oc.recommend(LOG, candidates, fix=policy, force=True)
    assert any("The policy does not know" in note for note in lists.notes)
    scores = lists.to_pandas().groupby("user")["score"].agg(list)
    for user, rows in candidates.groupby("user"):
        items, adjusted = policy.rerank(rows["item"], rows["score"], n=10)
        assert items == listed(lists)[user]
        assert adjusted == pytest.approx(scores[user])


@pytest.mark.slow
@pytest.mark.parametrize("spec", SPECS[3:5])
def test_extreme_scores_raise_no_error_on_postgres(spec, tmp_path):
    fitted(spec, dense_for(LOG), guard=False).write(tmp_path)
    rows = [("u", "a", 1, 5e3), ("u", "b", 2, 0.0), ("u", "c", 3, -5e3)]
    assert run("postgres", tmp_path, pd.DataFrame(rows))["item"].tolist() == ["a", "b", "c"]


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["spark", "bigquery", "snowflake", "trino"])
@pytest.mark.parametrize("spec", SPECS[::3])
def test_other_dialects_mean_the_same_when_translated_back(spec, dialect, tmp_path):
    policy, candidates = another_day(spec, None)
    policy.write(tmp_path)
    expected, query = run("duckdb", tmp_path, candidates), policy.sql(dialect)
    assert ("`user`" in query) == (dialect in ("spark", "bigquery"))
    (tmp_path / "policy.sql").write_text(sqlglot.transpile(query, dialect, "duckdb")[0])
    pd.testing.assert_frame_equal(run("duckdb", tmp_path, candidates), expected)


def lists_of(rows):
    return rows.sort_values(["user", "rank"]).groupby("user")["item"].agg(list).to_dict()


def untidy(rows, ranks):
    """Return an export with missing, infinite and tied scores, and with padding."""
    draw = np.random.default_rng(0).random(len(rows))
    rows = rows.assign(score=rows["score"].round(1)).astype(object)
    rows["rank"] = {
        "own": rows["rank"],
        "tied": rows.astype({"score": float}).groupby("user")["score"].rank("min", ascending=False),
        "none": None,
    }[ranks]
    for at, value in enumerate([None, nan, -np.inf, -3.4e38]):
        rows.loc[(draw // 0.02 == at) & (ranks != "tied" or at > 1), "score"] = value
    rows.loc[draw > 0.99, ["item", "score"]] = "-1", -3.4e38
    # A table has no order of rows, so ties go by the item. A batch takes them as they come.
    return rows.sort_values(["user", "item"])


@pytest.mark.slow
@each_engine
@pytest.mark.parametrize("ranks", ["own", "tied", "none"])
@pytest.mark.parametrize("spec", [SPECS[0], SPECS[2], SPECS[6]])
def test_untidy_candidates_give_the_lists_of_recommend(spec, ranks, engine, tmp_path):
    policy, candidates = another_day(spec, None)
    policy.write(tmp_path)
    rows = untidy(candidates, ranks)
    export = rows.astype({"rank": float, "score": float}).dropna(axis=1, how="all")
    expected = oc.recommend(LOG, export, fix=policy, force=True).to_pandas()
    found = run(engine, tmp_path, rows.sample(frac=1, random_state=0))
    assert lists_of(found) == lists_of(expected)


@pytest.mark.slow
@each_engine
def test_a_score_of_infinity_counts_as_missing(engine, tmp_path):
    policy, candidates = another_day(SPECS[6], None)
    policy.write(tmp_path)
    spoilt = (candidates["score"].mask(candidates["rank"] == 2, each) for each in (np.inf, nan))
    first, second = (run(engine, tmp_path, candidates.assign(score=each)) for each in spoilt)
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.slow
@each_engine
def test_the_query_holds_the_business_rules_of_its_policy(engine, shop, ruled, tmp_path):
    rows = shop.rows[shop.rows["user"].isin(shop.log.user_ids[:25])]
    rows = rows.assign(score=rows["score"] * np.where(rows["user"] == shop.log.user_ids[0], 100, 1))
    ruled.write(tmp_path)
    expected = oc.recommend(shop.log, rows, fix=ruled, force=True).to_pandas()
    assert lists_of(run(engine, tmp_path, rows)) == lists_of(expected)
