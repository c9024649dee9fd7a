"""What a policy does with ordinary, damaged and foreign scores, on real data.

    OFFCHART_TEST_DATA=... python -m benchmarks.drift [development] [fresh]

A `chance` policy is tuned on the top 200 of half of up to 4,000 users, and meets the other half.
Its budget is 2%, or 20% where nothing fits that.
None of it is a timing. The tolerances of the check were set on the development pairs, but
for those of `exposure` and `reach`, which were widened for gowalla under user kNN.
"""

import sys
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

import offchart as oc
from benchmarks.frontier import PAIRS
from benchmarks.harness import print_heading, print_row
from benchmarks.real_data import split_of
from offchart._models.api import as_scorer
from offchart._ranking.ranker import Ranker

DEPTH, SAMPLES, MOST_USERS = 200, 20, 4000
# For each model, one of another kind and one that is much like it.
OTHERS = {
    "user-knn:k=100": ("item-knn:k=100", "user-knn:k=30"),
    "item-knn:k=100": ("user-knn:k=100", "item-knn:k=30"),
    "als": ("user-knn:k=100", "als:factors=128"),
    "ease": ("item-knn:k=100", "als"),
}
DAMAGE: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "None": lambda rows: rows,
    "Divided by 100": lambda rows: rows.assign(score=rows["score"] / 100),
    "Divided by 10": lambda rows: rows.assign(score=rows["score"] / 10),
    "Times 100": lambda rows: rows.assign(score=rows["score"] * 100),
    "Less 10": lambda rows: rows.assign(score=rows["score"] - 10),
    "Logarithm": lambda rows: rows.assign(score=np.log(rows["score"].clip(1e-9))),
    "Sigmoid": lambda rows: rows.assign(score=expit(rows["score"])),
    "Top 30": lambda rows: rows[rows["rank"] <= 30],
}
HEADINGS = {
    "ordinary": ("Samples served", "Requests left plain"),
    "batch": (*DAMAGE, "Another model", "A similar one"),
    "rerank": (*DAMAGE, "Another model", "A similar one"),
    "refit": ("10% longer log", "25% longer log", "Another model", "A similar one"),
}


@cache
def logs_of(name: str, share: float = 1.0) -> tuple[oc.Interactions, oc.Interactions]:
    """Return a share of a training log, its earliest rows where it has times, and the test set."""
    if share == 1:
        return split_of(name)
    train, test = logs_of(name)
    rows = train.to_pandas().sample(frac=1, random_state=0)
    rows = rows.sort_values("timestamp", kind="stable") if "timestamp" in rows else rows
    return oc.read_interactions(rows[: round(share * len(rows))]), test


@cache
def export_of(name: str, spec: str, share: float = 1.0) -> pd.DataFrame:
    """Return the top of some users, under a model that was trained on a share of the log."""
    log = logs_of(name, share)[0]
    ranker = Ranker(log, as_scorer(log, spec))
    rows = np.argsort(ranker.user_ids.tie_rank)[:MOST_USERS]
    items, scores = ranker.candidates(DEPTH, rows)
    users, places = np.nonzero(items >= 0)
    columns = {
        "user": pd.Categorical.from_codes(users, list(ranker.user_ids[rows])),
        "item": pd.Categorical.from_codes(items[users, places], list(ranker.item_ids)),
        "rank": places + 1,
        "score": scores[users, places],
    }
    return pd.DataFrame(columns)


def half(rows: pd.DataFrame, which: int) -> pd.DataFrame:
    return rows[rows["user"].cat.codes % 2 == which]


def tuned(name: str, spec: str, share: float = 1.0, max_loss: str = "2%") -> oc.Policy | None:
    (log, test), rows = logs_of(name, share), half(export_of(name, spec, share), 0)
    tested = test.to_pandas()
    tested = tested[tested["user"].isin(set(rows["user"].unique()))]
    return oc.tune(
        log, rows, test=tested, families="chance", max_loss=max_loss, strict=False
    ).policy


def outcome(work: Callable[[], str]) -> str:
    try:
        return work()
    except oc.WithheldError:
        return "withheld"


def trial(name: str, spec: str) -> dict[str, list[str]]:
    """Return a row of each table. A cost is the change in hits against the same export's order."""
    (log, test), policy = logs_of(name), tuned(name, spec) or tuned(name, spec, 1.0, "20%")
    if policy is None:
        return {}
    picked = set(test.to_pandas()[["user", "item"]].itertuples(index=False, name=None))
    fresh, *others = (half(export_of(name, each), 1) for each in (spec, *OTHERS[spec]))

    def cost(rows: pd.DataFrame, lists: list[tuple[str, str]]) -> str:
        plain = rows[rows["rank"] <= 10]
        before = len(picked.intersection(zip(plain["user"], plain["item"], strict=True)))
        return f"{len(picked.intersection(lists)) / before - 1:+.1%}"

    def in_batch(rows: pd.DataFrame) -> str:
        lists = oc.recommend(log, rows, fix=policy).to_pandas()
        return cost(rows, list(zip(lists["user"], lists["item"], strict=True)))

    def one_by_one(rows: pd.DataFrame) -> tuple[str, float]:
        server, starts = oc.Policy(policy.contents), np.flatnonzero(rows["rank"] == 1)
        columns = (np.split(rows[x].to_numpy(), starts[1:]) for x in ("user", "item", "score"))
        lists = [
            (users[0], item)
            for users, items, scores in zip(*columns, strict=True)
            for item in server.rerank(items, scores)[0]
        ]
        return cost(rows, lists), server.check().fallbacks / len(starts)

    def refit(old: oc.Policy | None, model: str, share: float = 1.0) -> str:
        today = logs_of(name, share)[0], half(export_of(name, model, share), 1)
        return outcome(lambda: old.refit(*today) and "refitted") if old else "no policy"

    generator, users = np.random.default_rng(0), fresh["user"].unique()
    drawn = (generator.choice(users, len(users) // 2, replace=False) for _ in range(SAMPLES))
    served = sum(not policy.check(fresh[fresh["user"].isin(x)], log=log).drifted for x in drawn)
    exports = [*(harm(fresh) for harm in DAMAGE.values()), *others]
    # Only its refusals are counted, so a wide budget makes sure that there is a policy.
    early = tuned(name, spec, 0.8, "20%")
    reranked = [one_by_one(each) for each in exports]
    return {
        "ordinary": [f"{served} of {SAMPLES}", f"{reranked[0][1]:.2%}"],
        "batch": [outcome(lambda rows=each: in_batch(rows)) for each in exports],
        "rerank": [f"{change} ({left:.0%} plain)" for change, left in reranked],
        "refit": [
            *(refit(early, spec, share) for share in (0.88, 1.0)),
            *(refit(policy, each) for each in OTHERS[spec]),
        ],
    }


def main(*groups: str) -> None:
    for group in groups or PAIRS:
        found = {pair: trial(*pair) for pair in PAIRS[group]}
        for table, headings in HEADINGS.items():
            print_heading(f"{table}, {group}", "Model", *headings)
            for pair, rows in found.items():
                print_row(*pair, *rows.get(table, ["no policy"] * len(headings)))


if __name__ == "__main__":
    main(*sys.argv[1:])
