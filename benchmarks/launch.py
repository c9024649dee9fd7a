"""Launches: whether they find real listeners, what they cost, and how long they take.

    python -m benchmarks.launch listeners     # on lastfm-2k
    python -m benchmarks.launch speed 1000    # thousands of simulated users, 10 new items for each

The target for speed is at most twice the time of a plain `recommend --policy`.
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

import offchart as oc
from benchmarks.harness import DATA, isolated, print_heading, print_row, run_offchart
from benchmarks.real_data import path_of

LINKS = 20


@cache
def tag_network() -> oc.Neighbors:
    """Link each artist to the nearest by the cosine of their tags, rare tags weighing more."""
    tags = pd.read_csv(path_of("lastfm-2k", "user_tagged*"), sep="\t")
    artists, rows = np.unique(tags["artistID"], return_inverse=True)
    counts = csr_array((np.ones(len(tags), np.float32), (rows, tags["tagID"]))).log1p()
    vectors = counts @ diags_array(np.log(len(artists) / np.maximum((counts > 0).sum(axis=0), 1)))
    vectors = (diags_array(1 / np.sqrt((vectors**2).sum(axis=1))) @ vectors).astype(np.float32)
    edges = []
    for block in np.array_split(np.arange(len(artists)), 25):
        cosines = vectors @ vectors[block].toarray().T
        cosines[block, np.arange(len(block))] = 0
        nearest = np.argpartition(-cosines.T, LINKS)[:, :LINKS]
        weights = np.take_along_axis(cosines.T, nearest, axis=1).ravel()
        ends = {"source": artists[block].repeat(LINKS), "target": artists[nearest.ravel()]}
        edges.append(pd.DataFrame(ends | {"similarity": weights})[weights > 0])
    return oc.read_network(pd.concat(edges))


def on_lastfm(least_listeners: int, seed: int, slots: int = 5) -> dict[str, float]:
    """Take 300 artists out of the log, and launch them from their tags."""
    train, test = (
        pd.read_csv(path_of("lastfm-2k", name), sep="\t")
        .iloc[:, :2]
        .set_axis(["user", "item"], axis=1)
        for name in ("train.tsv", "test.tsv")
    )
    everything = pd.concat([train, test])
    listeners = everything["item"].value_counts().sort_index()
    enough = listeners.index[listeners >= least_listeners]
    new = np.random.default_rng(seed).choice(enough, 300, replace=False)
    log = train[~train["item"].isin(new)]
    model = oc.item_knn(log, k=50)
    plain = oc.recommend(log, model).to_pandas()
    network = tag_network()
    lists = oc.recommend(log, model, second=network, launch=new, launch_slots=slots)
    rows = lists.to_pandas()
    given = rows[rows["source"] == "second"].astype({"user": int, "item": int})

    activity = log["user"].value_counts()
    fans = everything[everything["item"].isin(new) & everything["user"].isin(activity.index)]
    chosen = len(given.merge(fans)) / len(given)
    anyone = given["item"].map(fans["item"].value_counts()).fillna(0).mean() / len(activity)
    tenth = pd.qcut(activity.rank(method="first"), 10, labels=False)
    given, fans = (each.assign(tenth=each["user"].map(tenth)) for each in (given, fans))
    rates = fans.groupby(["item", "tenth"]).size().div(tenth.value_counts(), level="tenth")
    equals = given.join(rates.rename("rate"), on=["item", "tenth"])["rate"].fillna(0).mean()
    before, after = (len(x.astype({"user": int, "item": int}).merge(test)) for x in (plain, rows))
    return {
        "linked": sum(str(item) in network.ids for item in new),
        "kept": sum(each.slots == slots for each in lists.launches),
        "most in a list": given["user"].value_counts().max(),
        "listeners": chosen,
        "against any user": chosen / anyone,
        "against equal activity": chosen / equals,
        "share of slots": len(given) / len(rows),
        "precision": after / before - 1,
    }


def listeners() -> None:
    runs = {(least, seed): on_lastfm(least, seed) for least in (1, 5, 20) for seed in (0, 1)}
    print_heading("Least listeners", "Seed", *(name.capitalize() for name in runs[1, 0]))
    for settings, figures in runs.items():
        print_row(*settings, *(f"{figure:.3g}" for figure in figures.values()))


def prepare(thousands: int) -> Path:
    """Simulate a log of 30 plays a user, an export of 100, and a network with the new items."""
    folder = DATA / f"launch-{thousands}"
    if (folder / "policy").exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    users, items, new = 1000 * thousands, max(100 * thousands, 2000), 10 * thousands
    generator = np.random.default_rng(0)

    def skewed(size: int, power: float) -> np.ndarray:
        return (items * generator.random(size) ** power).astype(np.int32)

    def write(name: str, **columns: np.ndarray) -> None:
        pd.DataFrame(columns).to_parquet(folder / f"{name}.parquet")

    everyone = np.arange(users, dtype=np.int32)
    write("log", user=everyone.repeat(30), item=skewed(30 * users, 3))
    # Rising steps keep a user's candidates distinct.
    steps = generator.integers(1, items // 100, (users, 100), np.int32).cumsum(1, np.int32)
    scores = generator.random(100 * users, np.float32) / np.sqrt(steps.ravel(), dtype=np.float32)
    write("recs", user=everyone.repeat(100), item=steps.ravel(), score=scores)
    sources = np.arange(items + new).repeat(LINKS)
    weights = generator.random(len(sources), np.float32)
    # Links lean toward hits, as those of a tag network do.
    write("network", source=sources, target=skewed(len(sources), 1.5), similarity=weights)
    write("new", item=np.arange(items, items + new))
    some = pd.read_parquet(folder / "recs.parquet", filters=[("user", "<", 5000)])
    picks = some[generator.random(len(some)) < some["score"]][["user", "item"]]
    log = oc.read_interactions(folder / "log.parquet")
    tuning = oc.tune(
        log, folder / "recs.parquet", test=picks, max_loss=0.2, families=["prices"], strict=False
    )
    tuning.policy.write(folder / "policy")
    return folder


def speed(thousands: int = 100) -> None:
    folder, _ = isolated(prepare, thousands)
    plain = "recommend log.parquet --recs recs.parquet --policy policy -o lists.parquet"
    launch = f"{plain} --second-network network.parquet --launch new.parquet --launch-slots"
    run_offchart(f"{launch} 100".split(), folder)  # compiles the kernels
    runs = {"none": plain, "half": f"{launch} 50", "all": f"{launch} 100"}
    usages = {name: run_offchart(command.split(), folder) for name, command in runs.items()}
    print_heading("Users", "New items", "Lists with one", "Clock s", "Peak GB", "Against plain")
    for name, (_, wall, peak) in usages.items():
        figures = f"{wall:.1f}", f"{peak / 1e9:.2f}", f"{wall / usages['none'].wall:.2f}"
        print_row(f"{1000 * thousands:,}", f"{10 * thousands:,}", name, *figures)


if __name__ == "__main__":
    job, *sizes = sys.argv[1:] or ["speed"]
    {"listeners": listeners, "speed": speed}[job](*map(int, sizes))
