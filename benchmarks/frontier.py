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
from offchart._data.records import provenance
from offchart._data.simulate import Shape, simulate
from offchart._evaluate.exposure import evenness
from offchart._evaluate.judge import Judge
from offchart._evaluate.outcome import evaluate_lists
from offchart._fixes.chance_model import TERMS, chance_model
from offchart._fixes.chance_weights import examples_of, learn_weights
from offchart._fixes.protocol import Top, families_of
from offchart._fixes.spec import FIXES
from offchart._models.api import as_scorer
from offchart._ranking.ranker import Ranker
from offchart._serve.api import as_policy, live_top
from offchart._tune.families import Family, line_up
from offchart._tune.pool import DEPTH, Bench
from offchart._tune.search import Budget
from offchart._tune.tuner import Tuner, fix_of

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

    def bench(self, rows: np.ndarray | None = None) -> Bench:
        """Return the test users among some users, or among all, as tune works on them."""
        export, test = self.of_users(np.arange(len(self._top.items)) if rows is None else rows)
        return Bench(Judge(self.train, test), Ranker(self.train, export))


class Served(NamedTuple):
    """What a policy did for users that tuning never saw."""

    evenness: float
    change: float


def policy_of(bench: Bench, fix: oc.Fix, confidence: float, *, live: bool) -> oc.Policy | None:
    """Return tune's choice within one family and one way of serving."""
    tuner = Tuner(bench, Budget(BUDGET, confidence), "precision", None, seed=0)
    tuner.line_up({"only": fix}, None, batch=False)
    if chosen := tuner.choice(live=live).chosen:
        frozen, for_live = (None, fix_of(chosen)) if live else (fix_of(chosen), None)
        return as_policy(frozen, bench.pool.ranker, provenance({}, seed=0), live=for_live)
    return None


def trial(case: Case, seed: int) -> dict[str, Served]:
    """Tune on a random half of the users, and serve the other half."""
    order = np.random.default_rng(seed).permutation(len(case.train.user_ids))
    first, rest = (np.sort(half) for half in np.array_split(order, 2))
    export, test = case.of_users(first)
    tuned = oc.tune(case.train, export, test=test, max_loss=BUDGET).policy
    bench = Bench(Judge(case.train, test), Ranker(case.train, export))
    export, test = case.of_users(rest)
    judge, ranker = Judge(case.train, test), Ranker(case.train, export)
    rows, positions = judge.rows_in(ranker.user_ids), judge.positions_of(ranker.item_ids)

    def outcome(top: Top) -> Any:
        return evaluate_lists(judge, positions, np.where(rows[:, None] < 0, -1, top.items[rows]))

    def served(policy: oc.Policy | None, *, live: bool) -> Served:
        after = outcome(live_top(policy, ranker) if policy and live else ranker.top(policy))
        return Served(evenness(after.slots), after.hits.sum() / plain.hits.sum() - 1)

    plain = outcome(ranker.top())
    return {
        "bayes": served(policy_of(bench, oc.Bayes(0), 0.5, live=False), live=False),
        "frozen": served(tuned, live=False),
        "live": served(tuned, live=True),
        "frank-wolfe": served(policy_of(bench, oc.Prices(0), 0.9, live=True), live=True),
    }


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


def reach(bench: Bench, family: Family) -> float:
    """Return a family's best evenness within the budget, on the users that it is fitted on."""
    plain = bench.outcome(bench.judged(bench.pool.top.items[:, : bench.judge.n]))
    best, start = evenness(plain.slots), 0.0
    for step in 0.1, 0.02, 0.004:
        for knob in (start + step * np.arange(1, 11 if step == 0.1 else 5)).round(3).tolist():
            if knob > 1:
                break
            after = bench.outcome(bench.judged(next(family.on_seen([knob]))))
            if after.hits.sum() < (1 - BUDGET) * plain.hits.sum():
                break
            best, start = max(best, evenness(after.slots)), knob
    return best


def reaches(bench: Bench) -> dict[str, float]:
    ranker = bench.pool.ranker
    fixes = {name: x for kind in FIXES.values() for name, x in families_of(kind, ranker).items()}
    # Each rival gets the better of its own number of candidates and all 400.
    deep = {f"{name}/deep": x for name, x in fixes.items() if getattr(x, "depth", DEPTH) != DEPTH}
    fixes |= {name: replace(fix, depth=DEPTH) for name, fix in deep.items()}
    folds = np.arange(len(bench.places))
    reached: dict[str, float] = {}
    for family in line_up(fixes, bench, None, folds, 0):
        name = family.name.removesuffix("/deep") + ", live" * family.live
        reached[name] = max(reached.get(name, 0), reach(bench, family))
    return reached


def rivals() -> None:
    rows: list[dict[str, float]] = []
    for kind, pairs in PAIRS.items():
        for name, spec in pairs:
            reached = reaches(Case(name, spec).bench())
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
    found, nothing = [], (0.0,) * len(TERMS)
    for pair in PAIRS["development"]:
        bench = Case(*pair).bench()
        tested = np.isin(np.arange(len(bench.pool.rows)), bench.places)
        model = chance_model(bench.pool.top, bench.pool.listeners, nothing)
        examples = examples_of(model, bench.pool.top, bench.hits(), tested, seed=0)
        found.append(learn_weights(examples, usual=nothing))
    print(tuple(np.mean(found, axis=0).round(3).tolist()))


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
