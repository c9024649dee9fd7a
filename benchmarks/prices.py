"""The cost of item prices: a sweep against the Bayes sweep, and one request against a sort."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import offchart as oc
from benchmarks.harness import print_heading, print_row, timed
from benchmarks.quotas import GROUPS, QUOTA, policy_of
from offchart._data.simulate import Shape, simulate
from offchart._fixes.chance import Chance
from offchart._ranking.ranker import Ranker

ALPHAS = [oc.Bayes(alpha=at / 10) for at in range(11)]
STRENGTHS = [oc.Prices(strength=at / 10) for at in range(1, 11)]
CANDIDATES, REQUESTS = 200, 1000


def sweeps(log: oc.Interactions) -> tuple[float, float]:
    """Return the CPU seconds of `sweep` over the alphas and the strengths, fitting included."""
    model = oc.item_knn(log, k=100)
    bayes = timed(lambda: oc.sweep(log, model, ALPHAS))
    return bayes.cpu, timed(lambda: oc.sweep(log, model, STRENGTHS)).cpu


def requests(log: oc.Interactions) -> tuple[float, dict[str, float]]:
    """Return the CPU seconds that one request takes to sort, and to re-rank in several ways."""
    ranker = Ranker(log, oc.item_knn(log, k=100))
    prices, chance = (
        policy_of(fix, ranker) for fix in (oc.Prices(strength=0.3), Chance(strength=0.3))
    )
    sellers = pd.DataFrame({"item": list(log.item_ids)}).eval(f"seller = index % {GROUPS}")
    policies = {
        "prices": prices,
        "chance": chance,
        "prices, live": prices.live(),
        "chance, live": chance.live(),
        f"chance, live, {GROUPS:,} quotas": chance.live(
            items=sellers, by="seller", quota=QUOTA, max_per_list=2
        ),
    }
    top = ranker.candidates(CANDIDATES, np.arange(REQUESTS))
    generator = np.random.default_rng(0)
    asked = []
    for items, scores in zip(*top, strict=True):
        if items[-1] >= 0:
            order = generator.permutation(CANDIDATES)
            asked.append((list(ranker.item_ids[items[order]]), scores[order]))

    def seconds(serve: Callable[..., object]) -> float:
        return timed(lambda: [serve(*each) for each in asked], runs=15).cpu / len(asked)

    sort = seconds(lambda _, scores: np.argsort(scores))
    return sort, {name: seconds(policy.rerank) for name, policy in policies.items()}


def main() -> None:
    sweeps(simulate(Shape(2000, 1000, 60_000)))  # Compiles the kernels.
    log = simulate("nf")
    print_heading("Task", "Time", "Against", "Its time", "Ratio", "Target")
    bayes, prices = sweeps(log)
    times = f"{prices:.2f} s", "11 alphas of Bayes", f"{bayes:.2f} s"
    print_row("10 strengths of prices", *times, f"{prices / bayes:.1f}", "")
    sort, reranks = requests(log)
    for name, rerank in reranks.items():
        times = f"{rerank * 1e6:.1f} µs", "NumPy argsort", f"{sort * 1e6:.1f} µs"
        ratio, target = f"{rerank / sort:.1f}", 25 if name in ("chance", "chance, live") else ""
        print_row(f"rerank of {CANDIDATES} candidates: {name}", *times, ratio, target)


if __name__ == "__main__":
    main()
