"""`run`, period after period on real logs, against Bayes at the edge of the last period's budget.

python -m benchmarks.months                  # every pair of log and model, every user served
python -m benchmarks.months --users 4000     # a sample of each export's users
python -m benchmarks.months --lift 10        # a log that the lists themselves shape
python -m benchmarks.months --lift 10 --uneven
python -m benchmarks.months --weights        # fit FIRST_WEIGHTS

Constants were fixed on movietweetings and online-retail. amazon-grocery had no part in them.

Under a lift, a real next pick is logged always if it was shown, and otherwise 1 time in `lift`.
With --uneven, a shown pick is logged less often the lower it is on the list, and each item has its
own lift, which is highest for the most popular: the case that flatters a fix most. Only the rows
that `run` judges by are thinned. The recommender is trained on the real log.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

import offchart as oc
from benchmarks.harness import DATA, print_heading, print_row
from benchmarks.real_data import RETAIL, path_of
from offchart._data.dataset import read_data
from offchart._data.inputs.dated import DatedLog, read_dated
from offchart._data.inputs.export import Export
from offchart._data.interactions import popularity, times_of
from offchart._data.sparse import row_pointers
from offchart._evaluate.budget import Budget
from offchart._evaluate.exposure import evenness
from offchart._fixes.chance_fitting import learn_weights
from offchart._models.api import as_scorer
from offchart._models.fitted import FittedModel, exported
from offchart._ranking.business import BusinessRules
from offchart._ranking.ranker import Ranker
from offchart._run.judging import examples_in
from offchart._run.lift import lift_of
from offchart._run.settings import RunSettings
from offchart._run.state import State
from offchart._run.step import advance, first_state

N, DEPTH, DAY, BUDGET = 10, 200, 86_400, Budget()
# The first date, the days of a period, the number of periods, and the models.
LOGS = {
    "movietweetings": ("2013-03-28", 7, 16, ("user-knn", "recent user-knn", "item-knn")),
    "online-retail": ("2011-01-26", 14, 22, ("item-knn", "ease", "recent user-knn")),
    "amazon-grocery": ("2013-07-01", 30, 12, ("user-knn", "recent user-knn", "item-knn")),
}
FOR_CONSTANTS = "movietweetings", "online-retail"
# Bayes needs one period before it can be served, and `run` as a rule two.
WARM_UP = 2


class Candidates(NamedTuple):
    """An export, in the positions of the log before its date, with -1 for none."""

    users: NDArray[np.intp]
    items: NDArray[np.int32]
    scores: NDArray[np.float32]


class Figures(NamedTuple):
    """One period: the hits and the evenness of the plain lists, of `run`'s and of Bayes's."""

    hits: NDArray[np.float64]
    evenness: NDArray[np.float64]
    state: State


@cache
def log_of(name: str) -> DatedLog:
    """Return each pair's first row. As in the papers, a rating of any height is a hit."""
    pattern, options = {
        "movietweetings": ("ratings.*", {"min_value": 0}),
        "online-retail": ("invoices.*", RETAIL),
        "amazon-grocery": ("reviews.*", {}),
    }[name]
    pairs = oc.read_interactions(path_of(name, pattern), **options).to_pandas()
    return read_dated(pairs[["user", "item", "timestamp"]], None)


def candidates_of(name: str, model: str, at: float, past: oc.Interactions) -> Candidates:
    file = DATA / "months" / f"{name} {model} {at:.0f}.npz"
    if not file.exists():
        log, spec = past, {"ease": "ease:regularization=300"}.get(model, f"{model}:k=100")
        if model.startswith("recent"):
            matrix, half_life = past.matrix.copy(), 2 * LOGS[name][1] * DAY
            matrix.data[:] = np.exp2((times_of(past) - at) / half_life) + 1e-3
            log, spec = replace(past, matrix=matrix), "user-knn:k=100,values=true"
        items, scores = Ranker(past, as_scorer(log, spec), n=N).candidates(DEPTH)
        users = np.flatnonzero(items[:, N - 1] >= 0)
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(file, users, items[users].astype(np.int16), scores[users].astype(np.float32))
    with np.load(file) as arrays:
        users, items, scores = arrays.values()
    return Candidates(users, items.astype(np.int32), scores)


def export_of(found: Candidates, past: oc.Interactions) -> FittedModel:
    listed = found.items >= 0
    used, items = np.unique(found.items[listed], return_inverse=True)
    sizes, ids = listed.sum(axis=1), (past.user_ids[found.users], past.item_ids[used])
    entries = found.scores[listed].astype(np.float64), items.astype(np.int32), row_pointers(sizes)
    lists = csr_array(entries, shape=(len(sizes), len(used)))
    return exported(Export("export", *ids, lists, sizes, True, False, (), oc.Source("export")))


def bayes_lists(found: Candidates, alpha: float, rows: NDArray | slice) -> NDArray[np.int32]:
    listed = found.items >= 0
    mass = np.bincount(found.items[listed], np.maximum(found.scores[listed], 0))
    items = found.items[rows]
    values = np.where(items < 0, -1, found.scores[rows] * ((mass + 1e-12) ** -alpha)[items])
    return np.take_along_axis(items, np.argsort(-values, axis=1, kind="stable")[:, :N], axis=1)


def play(
    name: str,
    model: str,
    *,
    users: int | None = None,
    lift: float = 1,
    uneven: bool = False,
    live: bool = False,
    families: tuple[str, ...] = ("chance", "bayes"),
) -> Iterator[Figures]:
    """Yield the figures of each period. Hits are those that the lists would get if shown."""
    log, (first, days, periods, _) = log_of(name), LOGS[name]
    data, state, alpha = read_data(log.whole()), first_state(0), 0.0
    settings = RunSettings(data, BUDGET, BusinessRules(), families, 0.1, None, None, None, live, 0)
    rows, ids, seen, rng = log.read.rows, log.read, log, np.random.default_rng(0)
    for at in pd.Timestamp(first).timestamp() + days * DAY * np.arange(periods):
        past = log.between(end=at)
        found = candidates_of(name, model, at, past)
        if users:
            sampled = ids.user_ids.tie_rank[ids.user_ids.find(past.user_ids)[found.users]] < users
            found = Candidates._make(each[sampled] for each in found)
        served = advance(state, settings, seen, past, export_of(found, past), at)
        state, size = served.state, len(past.item_ids)
        written = np.append(past.item_ids.find(served.batch.item_ids), -1)[served.top.items]

        owners = past.user_ids[found.users].find(ids.user_ids)[rows.users]
        items = past.item_ids.find(ids.item_ids)[rows.items]
        is_next = (log.times >= at) & (log.times < at + days * DAY)
        picks = np.flatnonzero(is_next & (owners >= 0) & (items >= 0))
        noticed = 1 / np.log2(np.arange(N) + 2) if uneven else np.ones(N)

        def chances(lists: NDArray, picked: NDArray = items[picks], by_place=noticed) -> NDArray:
            return (lists == picked[:, None]) @ by_place

        sets = found.items[:, :N], written, bayes_lists(found, alpha, slice(None))
        hits = np.array([chances(each[owners[picks]]).sum() for each in sets])
        slots = (np.bincount(each[each >= 0], minlength=size) for each in sets)
        yield Figures(hits, np.array([*map(evenness, slots)]), state)

        came, of_pick = np.unique(owners[picks], return_inverse=True)
        alpha, least = 0.0, (1 - BUDGET.max_loss) * hits[0]
        while alpha < 1 and chances(bayes_lists(found, alpha + 0.02, came)[of_pick]).sum() >= least:
            alpha += 0.02
        if lift > 1:
            logged = np.where(is_next, 1 / lift, 1.0)
            if uneven:
                below = popularity(past).argsort(kind="stable").argsort() / size
                logged[picks] /= 2 ** (2 * below**8 - 1 + rng.normal(0, 0.4, size))[items[picks]]
            shown = chances(written[owners[picks]])
            logged[picks] = np.where(shown > 0, shown, logged[picks])
            kept = log.read.only(rng.random(len(logged)) < logged)
            seen = DatedLog(kept, kept.rows.times)


def compare(names: list[str], **options: object) -> None:
    print_heading(
        "Log", "Model", "Serving", "Precision", "Bayes's", "Evenness over plain", "over Bayes's",
        "with the warm-up", "Lift found",
    )  # fmt: skip
    ratios = {}
    for name in names:
        for model in LOGS[name][3]:
            played = list(play(name, model, **options))
            counted, state = played[WARM_UP:], played[-1].state
            hits = sum(each.hits for each in counted)
            even, whole = (
                np.exp(np.log([x.evenness for x in y]).mean(0)) for y in (counted, played)
            )
            ratios[name, model] = even[1] / even[2]
            print_row(
                name,
                model,
                f"{sum(bool(x.fix) for x in state.ledger[WARM_UP:])} of {len(counted)}",
                *(f"{each / hits[0] - 1:+.1%}" for each in hits[1:]),
                *(f"{x:.2f}" for x in (even[1] / even[0], even[1] / even[2], whole[1] / whole[2])),
                lift_of(state.exposures, 0.9).estimate,
            )
    for name in *names, None:
        mean = geometric_mean(x for (log, _), x in ratios.items() if name in (log, None))
        print(f"Geometric mean of {name or 'all'}: {mean:.2f}")


def fit_weights(users: int | None) -> None:
    periods = [
        period
        for name in FOR_CONSTANTS
        for model in LOGS[name][3]
        for each in list(play(name, model, users=users, families=("bayes",)))[2::4]
        for period in each.state.judged[-1:]
    ]
    examples = examples_in(periods, 1)
    # Each period keeps its own share of hits, which says nothing of the other terms.
    own = [x.arrays for x in periods]
    rates = [np.full(len(x.hits), x.hits.sum() / (x.tries @ np.exp(x.offsets))) for x in own]
    shifts = np.log(np.hstack(rates))
    weights = learn_weights(examples._replace(offsets=examples.offsets + shifts - shifts.mean()))
    # Nearly all users of these exports have every candidate, so they say little of fewer.
    print({name: round(each, 3) for name, each in weights.items() if "choice" not in name})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", default=list(LOGS))
    parser.add_argument("--users", type=int)
    parser.add_argument("--lift", type=float, default=1)
    for flag in "--uneven", "--live", "--weights":
        parser.add_argument(flag, action="store_true")
    options = vars(parser.parse_args())
    if options.pop("weights"):
        fit_weights(options["users"])
    else:
        compare(options.pop("logs"), **options)


if __name__ == "__main__":
    main()
