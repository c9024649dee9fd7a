import csv
import os
import sqlite3

import duckdb
import pandas as pd
import pytest
import sqlglot
from numpy import nan

import offchart as oc
from tests.logs import listed
from tests.scores import Dense, dense_for
from tests.serve.policies import LOG, SPECS, fitted


def connect(engine):
    if engine != "postgres":
        return {"duckdb": duckdb, "sqlite": sqlite3}[engine].connect(":memory:")
    address = os.environ.get("OFFCHART_TEST_POSTGRES")
    if not address:
        pytest.skip("needs PostgreSQL: set OFFCHART_TEST_POSTGRES (see docs/development.md)")
    import psycopg

    return psycopg.connect(address.replace("+psycopg", ""))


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
        database.execute(f"INSERT INTO {name} VALUES {', '.join(map(repr, values))}")
    found = database.execute((folder / "policy.sql").read_text()).fetchall()
    database.close()
    return pd.DataFrame(found, columns=["user", "item", "rank", "score"])


def another_day(spec, levels):
    """Return a policy, and candidates with new items, short lists, ties and negative scores."""
    before = dense_for(LOG, levels=levels)
    policy = fitted(spec, Dense(before.user_ids, before.item_ids[20:], before.table[:, 20:]))
    today = dense_for(LOG, seed=1, levels=levels, shift=-1)
    today.table[0, 5:], today.table[1], today.table[12:] = nan, 1, nan
    return policy, oc.recommend(LOG, today, n=300).to_pandas()


@pytest.mark.slow
@pytest.mark.parametrize(
    "engine", ["duckdb", "sqlite", pytest.param("postgres", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("levels", [None, 12])
@pytest.mark.parametrize("spec", SPECS)
def test_the_query_gives_the_lists_of_recommend(spec, levels, engine, tmp_path):
    policy, candidates = another_day(spec, levels)
    policy.write(tmp_path)
    expected = oc.recommend(LOG, candidates, fix=policy).to_pandas()
    repeats = candidates[::9].eval("rank = rank + 1000").eval("score = score - 1")
    found = run(engine, tmp_path, pd.concat([candidates, repeats]).sample(frac=1, random_state=0))
    found, expected = (each.sort_values(["user", "rank"]) for each in (found, expected))
    assert found.iloc[:, :3].to_numpy().tolist() == expected.iloc[:, :3].to_numpy().tolist()
    if "softmax" not in spec:
        assert found["score"].tolist() == pytest.approx(expected["score"].tolist())


@pytest.mark.parametrize("levels", [None, 12])
@pytest.mark.parametrize("spec", SPECS)
def test_rerank_gives_the_lists_of_recommend(spec, levels):
    policy, candidates = another_day(spec, levels)
    lists = oc.recommend(LOG, candidates, fix=policy)
    assert any("The policy does not know" in note for note in lists.notes)
    scores = lists.to_pandas().groupby("user")["score"].agg(list)
    for user, rows in candidates.groupby("user"):
        items, adjusted = policy.rerank(rows["item"], rows["score"], n=10)
        assert items == listed(lists)[user]
        assert adjusted == pytest.approx(scores[user])


@pytest.mark.slow
@pytest.mark.parametrize("spec", SPECS[3:5])
def test_extreme_scores_raise_no_error_on_postgres(spec, tmp_path):
    fitted(spec, dense_for(LOG)).write(tmp_path)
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
