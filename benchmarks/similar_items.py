"""What `tune --network` buys for 2% of precision on real data, and whether the budget holds.

    OFFCHART_TEST_DATA=... python -m benchmarks.similar_items [SEEDS]

Each graph is the cosine top 200 of the training log. A policy is tuned on the views of a random
half of the users, and the top 10 that it gives is judged on the views of the others. None of it is
a timing.
"""

import sys
from statistics import geometric_mean, mean

import numpy as np

import offchart as oc
from benchmarks.harness import print_heading, print_row
from benchmarks.real_data import split_of

BUDGET = 0.02
LOGS = "lastfm-2k", "elliot-runs", "online-retail"
# Bayes gets the whole budget, with no allowance for chance or for any segment of users.
AT_THE_EDGE = {"families": "bayes", "confidence": 0.5, "max_segment_loss": 1, "strict": False}


def trial(train: oc.Interactions, test: oc.Interactions, graph: oc.Neighbors, seed: int) -> tuple:
    """Return the plain, Bayes's and tune's networks, as measured on users that neither saw."""
    rows = test.to_pandas()[["user", "item"]]
    users = np.random.default_rng(seed).permutation(test.user_ids)
    is_tuned = rows["user"].isin(users[::2])
    graphs = {"plain": graph.top(10)}
    for name, options in ("bayes", AT_THE_EDGE), ("tuned", {}):
        policy = oc.tune(
            train, network=graph, test=rows[is_tuned], max_loss=BUDGET, **options
        ).policy
        graphs[name] = oc.recommend(train, network=graph, fix=policy).to_pandas()
    return oc.network(graphs, popularity=train, test=rows[~is_tuned], k=10).networks


def main(seeds: int = 5) -> None:
    columns = "Evenness, plain", "Bayes", "tune", "Over Bayes's", "Precision", "Over budget"
    print_heading("Data", *columns, "Clicks to the tail, plain and tuned")
    ratios, overruns = [], 0
    for name in LOGS:
        train, test = split_of(name)
        graph = oc.neighbors(train, k=200)
        found = [{x.name: x for x in trial(train, test, graph, seed)} for seed in range(seeds)]
        own = [each["tuned"].evenness / each["bayes"].evenness for each in found]
        changes = [each["tuned"].precision / each["plain"].precision - 1 for each in found]
        over = sum(change < -BUDGET for change in changes)
        levels = (f"{mean(each[x].evenness for each in found):.3f}" for x in found[0])
        clicks = ", ".join(str(found[0][x].clicks_to_tail_on_graph) for x in ("plain", "tuned"))
        cost = f"{mean(changes):+.1%}", f"{over} of {seeds}"
        print_row(name, *levels, f"{geometric_mean(own):.2f}", *cost, clicks)
        ratios, overruns = ratios + own, overruns + over
    print_row(
        "**all**",
        "",
        "",
        "",
        f"{geometric_mean(ratios):.2f}",
        "",
        f"{overruns} of {len(ratios)}",
        "",
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
