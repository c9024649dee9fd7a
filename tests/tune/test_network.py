import itertools
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from tests.logs import simulated_log


@cache
def world():
    train, test = oc.split(simulated_log(700, 300, 16_000), by="random")
    return train, test, oc.neighbors(train, k=60)


@cache
def tuned(family="chance"):
    train, test, graph = world()
    return oc.tune(train, network=graph, test=test, max_loss=0.1, families=family)


def fixed(policy, **rules):
    train, _, graph = world()
    return oc.recommend(train, network=graph, fix=policy, **rules).to_pandas()


@pytest.mark.parametrize("family", ["chance", "bayes"])
def test_the_figures_are_those_of_the_graph_that_is_written(family, tmp_path):
    (train, test, graph), tuning = world(), tuned(family)
    tuning.policy.write(tmp_path)
    links = fixed(oc.read_policy(tmp_path))
    assert list(links) == ["source", "target", "rank", "score"]
    graphs = {"plain": graph.top(10), "chosen": links}
    for network in oc.network(graphs, popularity=train, test=test).networks:
        point = getattr(tuning, network.name)
        assert (point.precision, point.evenness) == pytest.approx(
            (network.precision, network.evenness)
        )
    assert tuning.held_out.before == pytest.approx(tuning.plain.precision)
    assert tuning.unseen.evenness > tuning.plain_unseen.evenness


def test_no_page_has_fewer_links_than_it_could():
    graph = world()[2].to_pandas()
    gone = list(world()[0].item_ids[::3])
    possible = graph[~graph["target"].isin(gone)].groupby("source").size().clip(upper=10)
    links = fixed(tuned().policy, exclude=gone)
    assert not links["target"].isin(gone).any()
    assert links.groupby("source").size().to_dict() == possible.to_dict()


def test_the_policy_holds_a_cap_on_links_to_one_artist():
    train, test, graph = world()
    items = pd.DataFrame({"item": list(train.item_ids)}).eval("artist = index % 9")
    rules = {"items": items, "cap_by": "artist", "max_per_list": 2}
    tuning = oc.tune(train, network=graph, test=test, max_loss=0.2, families="chance", **rules)
    links = fixed(tuning.policy).merge(items, left_on="target", right_on="item")
    assert links.groupby(["source", "artist"]).size().max() == 2


def test_ranks_alone_are_enough():
    train, test, graph = world()
    ranks = graph.to_pandas()[["source", "target", "rank"]]
    tuning = oc.tune(train, network=ranks, test=test, max_loss=0.1, families="chance")
    assert tuning.chosen.evenness > 1.05 * tuning.plain.evenness


def test_a_log_of_visits_is_tuned_on_the_next_item():
    random = np.random.default_rng(0)
    steps = np.cumsum(random.geometric(0.2, (3000, 5)), axis=1) + random.zipf(1.3, (3000, 1))
    rows = pd.DataFrame({"visit": np.repeat(np.arange(3000), 5), "item": steps.ravel() % 150})
    reading, (train, test) = oc.Reading(session_col="visit"), (rows[:10_000], rows[10_000:])
    graph = oc.neighbors(train, k=40, reading=reading)
    tuning = oc.tune(
        train, network=graph, test=test, max_loss=0.2, families="chance", reading=reading
    )
    links = set(
        graph.top(10)
        .to_pandas()[["source", "target"]]
        .astype(int)
        .itertuples(index=False, name=None)
    )
    moves = [
        pair
        for visit in steps[2000:] % 150
        for pair in itertools.pairwise(visit)
        if pair[0] != pair[1]
    ]
    assert tuning.plain.precision == pytest.approx(np.mean([x in links for x in moves]) / 10)
    assert tuning.verdict == "ship"


def test_a_policy_serves_only_its_own_surface():
    train, test, graph = world()
    with pytest.raises(oc.InputError, match="is for a network"):
        oc.recommend(train, "item-knn", fix=tuned().policy)
    for_users = oc.tune(train, "item-knn", test=test, max_loss=0.2, families="bayes").policy
    with pytest.raises(oc.InputError, match="is for users"):
        fixed(for_users)
    with pytest.raises(oc.InputError, match="needs test="):
        oc.tune(train, network=graph)


def test_the_commands_take_a_graph_to_its_fixed_form(cli):
    train, test, graph = world()
    for name, table in ("train", train), ("test", test), ("links", graph):
        table.write(f"{name}.csv")
    flags = "train.csv", "--network", "links.csv"
    said = cli("tune", *flags, "--test", "test.csv", "--max-loss", "10%", "--family", "chance")
    assert "lead to the tail" in " ".join(said.stdout.split())
    assert "From the hits to the tail" in Path("policy/report.html").read_text(encoding="utf-8")
    assert [each.name for each in oc.read_results("policy/tuning.json").networks] == [
        "before",
        "after",
    ]
    cli("recommend", *flags, "--policy", "policy", "-o", "fixed.csv")
    assert pd.read_csv("fixed.csv").groupby("source").size().max() == 10
