"""What each fix buys for 2% of precision on real data, and how well a policy travels.

    OFFCHART_TEST_DATA=... python -m benchmarks.frontier [rivals] [fresh] [users] [time] [audience]

None of it is a timing: the figures are the same on any machine.
"""

import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.sparse import csr_array, vstack

import offchart as oc
from benchmarks.harness import print_heading, print_row
from offchart._core.holdout import split_log
from offchart._core.simulate import Shape, simulate
from offchart._evaluate.intervals import relative_interval
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import evaluate
from offchart._evaluate.records import measure
from offchart._fix.tune.frontier import Frontier, best_of, families_for
from offchart._ranking.ranker import Ranker
from offchart._rerankers.spec import parse_fix
from offchart._scorers.api import as_scorer

BUDGET = 0.02
RETAIL = {
    "user_col": "CustomerID",
    "item_col": "StockCode",
    "value_col": "Quantity",
    "min_value": 1,
}
DEVELOPMENT = [
    ("lastfm-2k", "user-knn:k=100"),
    ("lastfm-2k", "item-knn:k=100"),
    ("elliot-runs", "user-knn:k=100"),
    ("elliot-runs", "item-knn:k=100"),
    ("gowalla", "user-knn:k=100"),
    ("gowalla", "item-knn:k=10"),
]
FRESH = [
    ("online-retail", "user-knn:k=100"),
    ("online-retail", "item-knn:k=100"),
    ("online-retail", "ease"),
    ("movietweetings", "user-knn:k=100"),
    ("movietweetings", "item-knn:k=100"),
    ("elliot-runs", "als"),
    ("lastfm-2k", "user-knn:k=100,inverted=true"),
    ("lastfm-2k", "item-knn:k=100,inverted=true"),
]


def path_of(name: str, pattern: str) -> Path:
    if "OFFCHART_TEST_DATA" not in os.environ:
        sys.exit("Set OFFCHART_TEST_DATA to the folder of real data: see docs/development.md.")
    return next(Path(os.environ["OFFCHART_TEST_DATA"], name).glob(pattern))


def split_of(name: str) -> tuple[oc.Interactions, oc.Interactions]:
    """Return a data set's own split, or a random 80/20 one."""
    if name == "online-retail":
        return split_log(oc.read_interactions(path_of(name, "invoices.*"), **RETAIL))
    if name == "movietweetings":
        return split_log(oc.read_interactions(path_of(name, "ratings.*")))
    return oc.read_interactions(path_of(name, "train.*")), oc.read_interactions(
        path_of(name, "test.*")
    )


def reach(name: str, model: str) -> dict[str, float]:
    """Return each family's best evenness within the budget, over all test users."""
    train, test = split_of(name)
    ranker = Ranker(train, as_scorer(train, model))
    families = families_for(ranker)
    # Prices see 400 candidates, so each rival gets the better of that depth and its own.
    families |= {
        f"{family}/deep": replace(fix, depth=400)
        for family, fix in families.items()
        if getattr(fix, "depth", 400) != 400
    }
    frontier = Frontier(Judge(train, test), ranker, np.ones(len(test.user_ids), bool))
    frontier.sweep(families, BUDGET)
    plain = frontier.points[0]
    reached = {"no fix": plain.evenness}
    for family in dict.fromkeys(each.removesuffix("/deep") for each in families):
        tried = [each for each in frontier.points if each.family.removesuffix("/deep") == family]
        reached[family] = best_of([plain, *tried], BUDGET).evenness
    return reached


def compare(rows: list[tuple[str, str]]) -> None:
    ratios = []
    for name, model in rows:
        reached = reach(name, model)
        if not ratios:
            print_heading("Data", "Model", *reached, "prices / bayes")
        ratios.append(reached["prices"] / reached["bayes"])
        best = max(reached.values())
        cells = (f"**{each:.3f}**" if each == best else f"{each:.3f}" for each in reached.values())
        print_row(name, model, *cells, f"{ratios[-1]:.2f}")
    print(f"\nGeometric mean of prices / bayes: {geometric_mean(ratios):.2f}")


@dataclass
class SomeUsers:
    """A model that serves only some of its users."""

    model: Any
    rows: np.ndarray

    def __post_init__(self) -> None:
        self.user_ids, self.item_ids = self.model.user_ids[self.rows], self.model.item_ids

    def scores(self, rows: np.ndarray) -> Any:
        return self.model.scores(self.rows[rows])


def of_users(log: oc.Interactions, users: Any) -> oc.Interactions:
    table = log.to_pandas()
    return oc.read_interactions(table[table["user"].isin(set(users))])


def carry(label: list[str], tuning: Any, train: Any, scorer: Any, test: Any) -> None:
    """Print what a policy does where it was not fitted, beside its fix fitted there."""
    judge = Judge(train, test)
    fixes = [None, tuning.policy, parse_fix(tuning.chosen.fix)]
    plain, *fixed = evaluate(judge, Ranker(train, scorer), fixes)
    cells = [f"{measure('', plain).evenness:.3f}"]
    for outcome in fixed:
        cost = relative_interval(plain.hits, outcome.hits, seed=0)
        cells.append(f"{measure('', outcome).evenness:.3f}")
        cells.append(f"{cost.difference:+.1%} ({cost.low:+.1%} to {cost.high:+.1%})")
    print_row(*label, tuning.chosen.fix, f"{len(test.user_ids):,}", *cells)


CARRIED = "Chosen", "Users", "No fix", "Policy", "Its precision", "Refitted", "Its precision"


def other_users() -> None:
    print_heading("Data", "Model", *CARRIED)
    for name, spec in DEVELOPMENT:
        train, test = split_of(name)
        model = as_scorer(train, spec)
        order = np.random.default_rng(0).permutation(len(train.user_ids))
        first, rest = (SomeUsers(model, np.sort(half)) for half in np.array_split(order, 2))
        tuning = oc.tune(train, first, test=of_users(test, first.user_ids), families=["prices"])
        carry([name, spec], tuning, train, rest, of_users(test, rest.user_ids))


def later_days() -> None:
    """Tune with data up to 1 October; then train again on it all, and serve the weeks after."""
    rows = pd.read_csv(path_of("online-retail", "invoices.*"), dtype=str).dropna(
        subset="CustomerID"
    )
    rows = rows[rows["Quantity"].astype(int) >= 1]
    days = pd.to_datetime(rows["InvoiceDate"])
    pairs = rows[["CustomerID", "StockCode"]].set_axis(["user", "item"], axis=1)

    def around(cut: str, end: str) -> tuple[oc.Interactions, oc.Interactions]:
        before, after = pairs[days < cut], pairs[(days >= cut) & (days < end)]
        known = after[after["user"].isin(before["user"])]
        return oc.read_interactions(before), oc.read_interactions(known)

    past, held_out = around("2011-08-01", "2011-10-01")
    present, future = around("2011-10-01", "2012-01-01")
    print_heading("Model", *CARRIED)
    for spec in ("user-knn:k=100", "item-knn:k=100", "ease"):
        for family in ("prices", "bayes"):
            tuning = oc.tune(past, spec, test=held_out, families=[family])
            if tuning.chosen:
                carry([spec], tuning, present, as_scorer(present, spec), future)
            else:
                print_row(spec, f"{family}: none fits", *[""] * (len(CARRIED) - 1))


def audiences() -> None:
    """Compare the total p(u|i) of capped audiences with the optimum of the linear program."""
    log = simulate(Shape(400, 120, 6000))
    print_heading("Model", "Per item", "Per user", "Share of the optimum")
    for spec in ("item-knn:k=20", "user-knn:k=50", "ease"):
        pairs = oc.audience(log, spec, per_item=len(log.user_ids)).to_pandas()
        sides = [pd.factorize(pairs[side])[0] for side in ("item", "user")]
        every = np.arange(len(pairs))
        limits = vstack([csr_array((np.ones(len(pairs)), (side, every))) for side in sides])
        for caps in ((3, 1), (5, 2), (10, 2), (20, 10)):
            room = np.repeat(caps, [side.max() + 1 for side in sides])
            best = -linprog(-pairs["score"], A_ub=limits, b_ub=room, bounds=(0, 1)).fun
            found = oc.audience(log, spec, per_item=caps[0], max_per_user=caps[1])
            print_row(spec, *caps, f"{found.to_pandas()['score'].sum() / best:.1%}")


if __name__ == "__main__":
    parts = {
        "rivals": lambda: compare(DEVELOPMENT),
        "fresh": lambda: compare(FRESH),
        "users": other_users,
        "time": later_days,
        "audience": audiences,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
