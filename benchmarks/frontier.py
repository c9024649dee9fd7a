"""What each fix buys for 2% of precision on real data, and whether the budget holds.

    OFFCHART_TEST_DATA=... python -m benchmarks.frontier [users] [rivals] [weights] [audience]

None of it is a timing: the figures are the same on any machine. Every model is used as an export
of each user's top 400.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from statistics import geometric_mean, mean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.optimize import linprog
from scipy.sparse import csr_array, vstack

import offchart as oc
from benchmarks.harness import print_heading, print_row
from benchmarks.real_data import split_of
from offchart._data.simulate import Shape, simulate
from offchart._evaluate.budget import Budget
from offchart._evaluate.exposure import evenness
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import Outcome, evaluate_lists
from offchart._fixes.candidates import Top
from offchart._fixes.chance_fitting import (
    USUAL_WEIGHTS,
    examples_of,
    learn_weights,
    unweighted_model,
)
from offchart._fixes.protocol import Fix
from offchart._fixes.rule import LiveRule, Rule
from offchart._models.api import as_scorer
from offchart._ranking.live import serve_in_turn
from offchart._ranking.ranker import Ranker
from offchart._tune.evaluator import DEPTH, Evaluator
from offchart._tune.tuner import Tuner, fixes_for

BUDGET, SEEDS = 0.02, 5
# Every constant of the chance fix and of tune was chosen on the first six pairs alone.
PAIRS = {
    "development": [
        ("lastfm-2k", "user-knn:k=100"),
        ("lastfm-2k", "als"),
        ("elliot-runs", "ease"),
        ("gowalla", "item-knn:k=100"),
        ("online-retail", "als"),
        ("movietweetings", "user-knn:k=100"),
    ],
    "fresh": [
        ("lastfm-2k", "item-knn:k=100"),
        ("elliot-runs", "user-knn:k=100"),
        ("elliot-runs", "als"),
        ("gowalla", "user-knn:k=100"),
        ("online-retail", "ease"),
        ("movietweetings", "item-knn:k=100"),
    ],
}


class Case:
    """A split log, and the top 400 of a model that was trained on its first part."""

    def __init__(self, name: str, spec: str) -> None:
        self.train, self.test = split_of(name)
        self._model = as_scorer(self.train, spec)
        self._top = Ranker(self.train, self._model).candidates(DEPTH)
        self._tested = self.test.to_pandas()

    def of_users(self, rows: np.ndarray) -> tuple[Any, oc.Interactions]:
        """Return the export and the test log of some users."""
        users, places = np.nonzero(self._top.items[rows] >= 0)
        ids = self._model.user_ids, self._model.item_ids
        codes = rows[users], self._top.items[rows[users], places]
        user, item = (
            pa.DictionaryArray.from_arrays(x, list(y)) for x, y in zip(codes, ids, strict=True)
        )
        scores = self._top.scores[rows[users], places]
        export = pa.table({"user": user, "item": item, "rank": places + 1, "score": scores})
        tested = self._tested[self._tested["user"].isin(set(ids[0][rows]))]
        return oc.read_scores(export), oc.read_interactions(tested)

    def evaluator(self, rows: np.ndarray | None = None) -> Evaluator:
        """Return the test users among some users, or among all, as tune works on them."""
        export, test = self.of_users(np.arange(len(self._top.items)) if rows is None else rows)
        return Evaluator(Judge(self.train, test), Ranker(self.train, export), seed=0)


class Served(NamedTuple):
    """What a policy did for users that tuning never saw."""

    evenness: float
    change: float


class Others:
    """Users that a tuning never saw."""

    def __init__(self, case: Case, rows: np.ndarray) -> None:
        self.export, test = case.of_users(rows)
        self._judge, self._ranker = Judge(case.train, test), Ranker(case.train, self.export)
        self._plain = self._outcome(self._ranker.top())

    def served(self, rule: Rule | LiveRule | None, tuned_on: Ranker) -> Served:
        """Return what a rule does for them."""
        rule = rule and rule.for_items(tuned_on.item_ids.find(self._ranker.item_ids))
        is_live = isinstance(rule, LiveRule)
        after = self._outcome(
            serve_in_turn(rule, self._ranker, None) if is_live else self._ranker.top(rule)
        )
        return Served(evenness(after.slots), after.hits.sum() / self._plain.hits.sum() - 1)

    def _outcome(self, top: Top) -> Outcome:
        judge, ranker = self._judge, self._ranker
        rows, positions = judge.rows_in(ranker.user_ids), judge.positions_of(ranker.item_ids)
        return evaluate_lists(judge, positions, np.where(rows[:, None] < 0, -1, top.items[rows]))


def rule_of(
    evaluator: Evaluator, fix: Fix, confidence: float, *, live: bool
) -> Rule | LiveRule | None:
    """Return the choice within one family and one way of serving, with no bound on segments."""
    tuner = Tuner(evaluator, {fix.name: fix}, Budget(max_loss=BUDGET, confidence=confidence), ())
    chosen = tuner.decision(live=live).chosen
    return chosen and tuner.rule(chosen)


def halves_of(case: Case, seed: int) -> list[np.ndarray]:
    order = np.random.default_rng(seed).permutation(len(case.train.user_ids))
    return [np.sort(half) for half in np.array_split(order, 2)]


def trial(case: Case, seed: int) -> dict[str, Served]:
    """Tune on a random half of the users, and serve the other half."""
    first, rest = halves_of(case, seed)
    export, test = case.of_users(first)
    tuning = oc.tune(case.train, export, test=test, max_loss=BUDGET)
    assert not tuning.leaks, "An honest export was called a leak."
    evaluator = Evaluator(Judge(case.train, test), Ranker(case.train, export), seed=0)
    tuned = tuning.policy and tuning.policy.contents.manifest
    rules = {
        "bayes": rule_of(evaluator, oc.Bayes(0), 0.5, live=False),
        "frozen": tuned.rule if tuned and tuning.chosen else None,
        "live": tuned and (tuned.live or tuned.rule),
        "frank-wolfe": rule_of(evaluator, oc.Prices(0), 0.9, live=True),
    }
    others = Others(case, rest)
    return {name: others.served(rule, evaluator.pool.ranker) for name, rule in rules.items()}


def figures(trials: list[dict[str, Served]]) -> Iterator[str]:
    """Yield each method's evenness against Bayes's, its mean change, and its overruns."""
    for method in trials[0]:
        ratio = geometric_mean(each[method].evenness / each["bayes"].evenness for each in trials)
        changes = [each[method].change for each in trials]
        over = sum(change < -BUDGET for change in changes)
        yield f"{ratio:.2f}, {mean(changes):+.1%}, {over} of {len(trials)}"


def other_users(kinds: tuple[str, ...] = tuple(PAIRS)) -> None:
    print_heading("Data", "Model", "Bayes at the edge", "tune, frozen", "tune, live", "Frank-Wolfe")
    everything = []
    for kind in kinds:
        of_kind = []
        for name, spec in PAIRS[kind]:
            case = Case(name, spec)
            trials = [trial(case, seed) for seed in range(SEEDS)]
            print_row(name, spec, *figures(trials))
            of_kind += trials
        print_row(f"**{kind}**", "", *figures(of_kind))
        everything += of_kind
    print_row("**all**", "", *figures(everything))


def reach(evaluator: Evaluator, fix: Fix, *, live: bool) -> float:
    """Return a fix's best evenness within the budget, on the users that it is fitted on."""
    pool = evaluator.pool
    plain = evaluator.measured(*pool.lists([None], None)).outcome
    best, start = evenness(plain.slots), 0.0
    for step in 0.1, 0.02, 0.004:
        for knob in (start + step * np.arange(1, 11 if step == 0.1 else 5)).round(3).tolist():
            if knob > 1:
                break
            turned = fix.with_knob(knob)
            lists = (
                pool.live_lists(turned.fit_live(pool), None)
                if live
                else pool.lists([turned.fit(pool)], None)[0]
            )
            after = evaluator.measured(lists).outcome
            if after.hits.sum() < (1 - BUDGET) * plain.hits.sum():
                break
            best, start = max(best, evenness(after.slots)), knob
    return best


def reaches(evaluator: Evaluator) -> dict[str, float]:
    reached: dict[str, float] = {}
    for name, fix in fixes_for(evaluator.pool.ranker).items():
        # Each rival gets the better of its own number of candidates and all 400.
        deeper = [replace(fix, depth=DEPTH)] if getattr(fix, "depth", DEPTH) != DEPTH else []
        forms = [
            each.learn(evaluator.pool, evaluator.whole.feedback._replace(histories=None))
            for each in (fix, *deeper)
        ]
        reached[name] = max(reach(evaluator, each, live=False) for each in forms)
        if fix.with_knob(0.1).fit_live(evaluator.pool):
            reached[f"{name}, live"] = reach(evaluator, forms[0], live=True)
    return reached


def rivals() -> None:
    rows: list[dict[str, float]] = []
    for kind, pairs in PAIRS.items():
        for name, spec in pairs:
            reached = reaches(Case(name, spec).evaluator())
            if not rows:
                print_heading("Data", "Model", "Bayes's evenness", *reached)
            rows.append({family: each / reached["bayes"] for family, each in reached.items()})
            print_row(
                name, spec, f"{reached['bayes']:.3f}", *(f"{x:.2f}" for x in rows[-1].values())
            )
        print_row(f"**{kind}**", "", "", *_means(rows[-len(pairs) :]))
    print_row("**all**", "", "", *_means(rows))


def _means(rows: list[dict[str, float]]) -> list[str]:
    return [f"{geometric_mean(row[key] for row in rows):.2f}" for key in rows[0]]


def usual_weights() -> None:
    """Print the mean of the chance model's weights over the development pairs."""
    found = []
    for pair in PAIRS["development"]:
        evaluator = Case(*pair).evaluator()
        model = unweighted_model(evaluator.pool, DEPTH, days=None)
        found.append(
            learn_weights(
                examples_of(
                    model,
                    evaluator.pool.candidates,
                    evaluator.whole.feedback._replace(histories=None),
                ),
                {},
            )
        )
    print({term: round(mean(each[term] for each in found), 3) for term in USUAL_WEIGHTS})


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
        "users": other_users,
        "rivals": rivals,
        "weights": usual_weights,
        "audience": audiences,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
