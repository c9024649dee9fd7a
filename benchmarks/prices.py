"""The cost of item prices: a sweep against the Bayes sweep, and one request against a sort."""

import numpy as np

import offchart as oc
from benchmarks.harness import print_heading, print_row, timed
from offchart._core.records import provenance
from offchart._core.simulate import Shape, simulate
from offchart._fix.policy.api import as_policy
from offchart._ranking.ranker import Ranker

ALPHAS = [oc.Bayes(alpha=at / 10) for at in range(11)]
STRENGTHS = [oc.Prices(strength=at / 10) for at in range(1, 11)]
CANDIDATES, REQUESTS = 200, 1000


def sweeps(log: oc.Interactions) -> tuple[float, float]:
    """Return the CPU seconds of `sweep` over the alphas and the strengths, fitting included."""
    model = oc.item_knn(log, k=100)
    bayes = timed(lambda: oc.sweep(log, model, ALPHAS))
    return bayes.cpu, timed(lambda: oc.sweep(log, model, STRENGTHS)).cpu


def requests(log: oc.Interactions) -> tuple[float, float]:
    """Return the CPU seconds that one request takes to sort, and to re-rank, with text ids."""
    ranker = Ranker(log, oc.item_knn(log, k=100))
    policy = as_policy(oc.Prices(strength=0.3), ranker, provenance({}, seed=None))
    top = ranker.candidates(CANDIDATES, np.arange(REQUESTS))
    generator = np.random.default_rng(0)
    asked = []
    for items, scores in zip(*top, strict=True):
        if items[-1] >= 0:
            order = generator.permutation(CANDIDATES)
            asked.append((list(ranker.item_ids[items[order]]), scores[order]))
    works = (
        lambda: [np.argsort(scores) for _, scores in asked],
        lambda: [policy.rerank(items, scores) for items, scores in asked],
    )
    sort, rerank = (timed(work, runs=15).cpu / len(asked) for work in works)
    return sort, rerank


def main() -> None:
    sweeps(simulate(Shape(2000, 1000, 60_000)))  # Compiles the kernels.
    log = simulate("nf")
    print_heading("Task", "Time", "Against", "Its time", "Ratio")
    bayes, prices = sweeps(log)
    times = f"{prices:.2f} s", "11 alphas of Bayes", f"{bayes:.2f} s"
    print_row("10 strengths of prices", *times, f"{prices / bayes:.1f}")
    sort, rerank = requests(log)
    times = f"{rerank * 1e6:.1f} µs", "NumPy argsort", f"{sort * 1e6:.1f} µs"
    print_row(f"rerank of {CANDIDATES} candidates", *times, f"{rerank / sort:.1f}")


if __name__ == "__main__":
    main()
