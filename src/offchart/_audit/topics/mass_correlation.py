"""How far scores merely echo popularity: Vargas & Castells (2014), Table 6."""

from offchart._audit.run import Run
from offchart._evaluate.exposure import correlation


def measure(run: Run) -> float | None:
    """Return Pearson's r of each item's summed scores and its number of users."""
    if "bayes" not in run.rescored:
        return None
    known = run.ranker.train_items >= 0
    found = correlation(run.ranker.mass()[known], run.ranker.listeners[known])
    if found is None:
        run.remarks.append(
            "The mass correlation is undefined, since mass or popularity does not vary."
        )
    return found
