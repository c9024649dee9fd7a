"""How often tune's choice is truly over its budget, in a simulated world where that is known.

    python -m benchmarks.confidence [RUNS [CONFIDENCE]]

Each simulated user has a true chance of picking each item, and the recommender sees a noisy copy of
it. Each run tunes on 1,000 new users with test items drawn by those chances. The true loss is that
of the expected hits of 20,000 other users.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import offchart as oc
from benchmarks.harness import print_heading, print_row

ITEMS, DEPTH, TASTES = 600, 100, 8
TUNED_USERS, OTHER_USERS = 1000, 20_000
BUDGET = 0.02
_WORLD = np.random.default_rng(0)
_APPEAL, _TRAITS = _WORLD.normal(-5, 1, ITEMS), _WORLD.normal(0, 0.4, (TASTES, ITEMS))


class Users:
    """Simulated users: their true chances, an export for them, and their past and future picks."""

    def __init__(self, count: int, seed: int) -> None:
        random = np.random.default_rng([1, seed])
        taste = random.normal(size=(count, TASTES)) @ _TRAITS
        self.chances = expit(_APPEAL + taste + random.normal(0, 0.5, (count, 1)))
        scores = np.exp(1.2 * _APPEAL + taste + random.normal(0, 0.6, taste.shape))
        items = np.argsort(-scores, axis=1)[:, :DEPTH].ravel()
        users = np.repeat(np.arange(count), DEPTH)
        export = pd.DataFrame({"user": users, "item": items, "score": scores[users, items]})
        self.export = oc.read_scores(export)
        self.train, self.test = self._picks(random), self._picks(random)

    def _picks(self, random: np.random.Generator) -> oc.Interactions:
        users, items = np.nonzero(random.random(self.chances.shape) < self.chances)
        return oc.read_interactions(pd.DataFrame({"user": users, "item": items}))

    def expected_hits(self, policy: oc.Policy | None, *, live: bool = False) -> float:
        lists = oc.recommend(
            self.train, self.export, fix=policy, repeats=True, live=live
        ).to_pandas()
        return self.chances[lists["user"].astype(int), lists["item"].astype(int)].sum()


def main(runs: int = 100, confidence: float = 0.9) -> None:
    others = Users(OTHER_USERS, seed=0)
    before = others.expected_hits(None)
    changes: dict[bool, list[float]] = {False: [], True: []}
    for seed in range(1, runs + 1):
        some = Users(TUNED_USERS, seed)
        options = {"max_loss": BUDGET, "confidence": confidence, "repeats": True}
        policy = oc.tune(some.train, some.export, test=some.test, **options).policy
        for live, found in changes.items():
            found.append(others.expected_hits(policy, live=live) / before - 1 if policy else 0)
    print_heading("Confidence", "Serving", "Truly over the budget", "Mean true change")
    for live, found in changes.items():
        over = f"{sum(each < -BUDGET for each in found)} of {runs}"
        print_row(f"{confidence:.0%}", "live" if live else "frozen", over, f"{np.mean(found):+.1%}")


if __name__ == "__main__":
    main(*(kind(text) for kind, text in zip((int, float), sys.argv[1:], strict=False)))
