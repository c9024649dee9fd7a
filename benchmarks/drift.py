"""`policy check` on real data: its false alarms, and whether it catches what breaks a budget.

    OFFCHART_TEST_DATA=... python -m benchmarks.drift [development|fresh]

A policy is tuned on the top 200 of half of the users, and checked on the other half, with no log.
None of it is a timing.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import offchart as oc
from benchmarks.harness import print_heading, print_row
from benchmarks.real_data import split_of
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import evaluate
from offchart._ranking.ranker import Ranker

BUDGET, SAMPLES, MOST_USERS = 0.02, 20, 4000
FAMILIES = "chance", "prices", "bayes"
# The data, the model, and the other model.
PAIRS = {
    "development": [
        ("lastfm-2k", "user-knn:k=100", "item-knn:k=100"),
        ("elliot-runs", "ease", "als"),
    ],
    "fresh": [
        ("online-retail", "item-knn:k=100", "user-knn:k=100"),
        ("movietweetings", "user-knn:k=100", "user-knn:k=100,inverted=true"),
        ("gowalla", "item-knn:k=10", "user-knn:k=100"),
    ],
}


def changed(rows: pd.DataFrame, other: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {
        "Unchanged": rows,
        "Divided by 100": rows.assign(score=rows["score"] / 100),
        "Sigmoid": rows.assign(score=expit(rows["score"])),
        "Another model": other,
        "Top 50": rows[rows["rank"] <= 50],
    }


def loss(judge: Judge, scorer: oc.Scorer, policy: oc.Policy) -> float:
    """Return the change in precision that a policy makes to an export's own lists."""
    before, after = evaluate(judge, Ranker(judge.train, scorer), [None, policy])
    return after.hits.sum() / before.hits.sum() - 1


def trial(name: str, model: str, rival: str) -> None:
    train, test = split_of(name)
    generator = np.random.default_rng(0)
    users = generator.permutation(train.user_ids)[:MOST_USERS]
    tuned, fresh = users[::2], users[1::2]
    exports = (oc.recommend(train, each, n=200).to_pandas() for each in (model, rival))
    rows, other = (each[each["user"].isin(users)] for each in exports)
    today = changed(*(each[each["user"].isin(fresh)] for each in (rows, other)))
    scorers = [oc.read_scores(each) for each in today.values()]
    drawn = (generator.choice(fresh, len(fresh) // 2, replace=False) for _ in range(SAMPLES))
    samples = [oc.read_scores(rows[rows["user"].isin(each)]) for each in drawn]
    tests, judge = test.to_pandas(), Judge(train, test)
    given = {"test": tests[tests["user"].isin(tuned)], "max_loss": BUDGET}
    export = oc.read_scores(rows[rows["user"].isin(tuned)])
    for family in FAMILIES:
        policy = oc.tune(train, export, families=family, **given).policy
        if policy is None:
            print_row(name, model, f"{family}: none holds", *[""] * (1 + len(today)))
            continue
        passed = sum(not policy.check(each).drifted for each in samples)
        cells = (
            f"{loss(judge, each, policy):+.1%}, {'drift' if policy.check(each).drifted else 'pass'}"
            for each in scorers
        )
        print_row(name, model, policy, f"{passed} of {SAMPLES}", *cells)


def main(*groups: str) -> None:
    changes = changed(*[pd.DataFrame({"score": [], "rank": []})] * 2)
    for group in groups or PAIRS:
        print_heading("Data", "Model", "Policy", "Samples that pass", *changes)
        for pair in PAIRS[group]:
            trial(*pair)


if __name__ == "__main__":
    main(*sys.argv[1:])
