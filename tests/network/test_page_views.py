"""Precision and evenness for each page view, against literal counts."""

import json
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import offchart as oc
from offchart._evaluate.judge import Judge
from offchart._evaluate.page_views import links_array, page_views
from offchart._ranking.allowed import read_allowed


def lists_of(frame, key, value):
    found = defaultdict(list)
    for owner, entry in zip(frame[key].astype(str), frame[value].astype(str), strict=True):
        found[owner].append(entry)
    return found


def literal_views(train, test):
    """Yield each view's user, its page, and the items that would be hits."""
    if "time" in test:
        for visit, items in lists_of(
            test.sort_values("time", kind="stable"), "user", "item"
        ).items():
            yield from ((visit, page, {following}) for page, following in pairwise(items))
        return
    trained = lists_of(train.drop_duplicates(["user", "item"]), "user", "item")
    for user, items in lists_of(test, "user", "item").items():
        wanted = set(items)
        yield from ((user, page, wanted) for page in trained[user])


def assert_is_literal(network, graph, train, test, n):
    links, views, hits = lists_of(graph.to_pandas(), "source", "target"), Counter(), 0
    for _, page, wanted in literal_views(train, test):
        views[page] += 1
        hits += len(wanted.intersection(links[page][:n]))
    slots = Counter()
    for page, times in views.items():
        slots.update(dict.fromkeys(links[page][:n], times))
    shown = np.sort([slots[item] for item in set(train.item.astype(str))])
    gini = (2 * np.arange(len(shown)) - len(shown) + 1) @ shown / shown.sum() / (len(shown) - 1)
    assert (network.views, network.hits, network.slots) == (views.total(), hits, slots.total())
    assert network.precision == pytest.approx(hits / (views.total() * n), rel=1e-12)
    assert network.evenness == pytest.approx(1 - gini, rel=1e-9)


def simulated(seed, users=150, items=60, rows=2500):
    """A log of two tastes with a long tail, and a test set of other pairs."""
    random = np.random.default_rng(seed)
    user = random.integers(users, size=rows)
    item = 2 * (items / 2 * random.random(rows) ** 2).astype(int) + user % 2
    pairs = pd.DataFrame({"user": user, "item": item}).drop_duplicates()
    held = random.random(len(pairs)) < 0.25
    return pairs[~held], pairs[held]


def real(data, name):
    def read(path, columns=("user", "item"), **how):
        frame = pd.read_csv(data / name / path, sep="\t", **how)
        return frame.iloc[:, : len(columns)].set_axis(list(columns), axis=1)

    if name == "yoochoose":
        return [read(f"{part}.tsv.gz", ("user", "item", "time")) for part in ("train", "test")]
    if name != "online-retail":
        header = None if name == "elliot-runs" else 0
        return [read(f"{part}.tsv", header=header).astype(int) for part in ("train", "test")]
    rows = pd.read_csv(data / name / "invoices.csv.gz", dtype=str, nrows=120_000).dropna()
    pairs = rows[["CustomerID", "StockCode"]].set_axis(["user", "item"], axis=1).drop_duplicates()
    held = np.random.default_rng(0).random(len(pairs)) < 0.2
    return pairs[~held], pairs[held]


@pytest.mark.parametrize("name", ["lastfm-2k", "elliot-runs", "online-retail", "yoochoose"])
def test_real_logs_equal_a_literal_count(data, name):
    train, test = real(data, name)
    result = oc.audit_neighbors(train, test=test, k=10)
    (network,) = result.networks
    assert_is_literal(network, result.graph, train, test, 10)
    assert network.hit_is == ("next item" if name == "yoochoose" else "test item")
    assert network.precision_interval[0] < network.precision < network.precision_interval[1]


def test_visits_worked_by_hand(cli):
    Path("train.csv").write_text("visit,item\n1,a\n1,b\n2,b\n2,c\n3,d\n")
    Path("test.csv").write_text("visit,item\n7,a\n7,b\n7,b\n7,a\n8,c\n9,new\n9,a\n")
    Path("edges.csv").write_text("source,target,rank\na,b,1\na,c,2\nb,c,1\nb,a,2\n")
    flags = "--popularity", "train.csv", "--test", "test.csv", "--session-col", "visit", "--json"
    (network,) = json.loads(cli("network", "edges.csv", *flags).stdout)["networks"]
    # a to b and b to a are hits. The reload of b, and the page with no links, are views too.
    assert (network["views"], network["hits"], network["precision"]) == (4, 2, 0.25)
    (first,) = json.loads(cli("network", "edges.csv", "-k", 1, *flags).stdout)["networks"]
    assert (first["hits"], first["precision"]) == (1, 0.25)


@given(st.integers(0, 999), st.booleans(), st.sampled_from([1, 3, 40]))
def test_each_link_and_user_of_any_subset_equals_a_literal_count(seed, timed, depth):
    train, test = simulated(seed, users=12, rows=600)
    random = np.random.default_rng(seed)
    if timed:
        test = test.sample(80, replace=True, random_state=seed).assign(time=1.7e9 + np.arange(80))
    log, held_out = oc.read_split(train, test)
    ends = random.integers(65, size=(2, 900))
    graph = oc.read_network({"source": ends[0], "target": ends[1]})
    judge, links = Judge(log, held_out), links_array(graph, depth)
    chosen = random.random(len(judge.user_ids)) < 0.6
    views = page_views(judge, graph.ids).only(chosen)

    users = dict.fromkeys(judge.user_ids[chosen], (0, 0))
    of_pages, link_hits = np.zeros(len(links)), np.zeros(links.shape)
    for user, page, wanted in literal_views(train, test):
        if user not in users:
            continue
        hits = []
        if page in graph.ids:
            row = graph.ids.positions[page]
            hits = [link >= 0 and graph.ids[int(link)] in wanted for link in links[row]]
            of_pages[row] += 1
            link_hits[row] += hits
        users[user] = users[user][0] + 1, users[user][1] + sum(hits)
    outcome = views.outcome(links)
    assert np.array_equal(views.of_pages, of_pages)
    assert np.array_equal(views.link_hits(links), link_hits)
    assert list(zip(outcome.views, outcome.hits, strict=True)) == list(users.values())


def test_a_user_with_very_many_items():
    # Every view against every test item would be 900 million pairs.
    size = 30_000
    train = pd.DataFrame({"user": np.r_[np.zeros(size, int), np.ones(size, int)]})
    train["item"] = np.arange(2 * size)
    test = pd.DataFrame({"user": 0, "item": size + np.arange(size)})
    graph = oc.read_network({"source": np.arange(size), "target": size + np.arange(size) // 2})
    (network,) = oc.network(graph, popularity=train, test=test).networks
    assert (network.views, network.precision) == (size, 1)


def test_the_precision_interval_is_that_of_resampling_users():
    train, test = simulated(0)
    graph = oc.neighbors(train, k=5)
    links, views, hits = lists_of(graph.to_pandas(), "source", "target"), Counter(), Counter()
    for user, page, wanted in literal_views(train, test):
        views[user] += 1
        hits[user] += len(wanted.intersection(links[page]))
    sums = np.array([(hits[user], 5 * views[user]) for user in views])
    drawn = sums[np.random.default_rng(1).integers(len(sums), size=(4000, len(sums)))].sum(axis=1)
    ends = np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
    (network,) = oc.network(graph, popularity=train, test=test).networks
    assert network.precision_interval == pytest.approx(ends, abs=0.06 * np.ptp(ends))
    assert network.evenness_interval[0] < network.evenness < network.evenness_interval[1]


def test_times_with_one_test_row_a_user_fall_back_on_the_training_items():
    train, test = simulated(1)
    test = test.drop_duplicates("user")
    graph = oc.neighbors(train, k=5)
    timed = test.assign(time=1.7e9 + np.arange(len(test)))
    (network,) = oc.network(graph, popularity=train, test=timed).networks
    assert_is_literal(network, graph, train, test, 5)


def test_a_log_that_holds_the_test_set_is_refused():
    train, test = simulated(2)
    with pytest.raises(oc.InputError, match="offchart split"):
        oc.audit_neighbors(pd.concat([train, test]), test=test)


def test_later_repeats_are_no_leak_and_a_barred_item_stays_in_its_visit():
    rows = {"user": "u", "item": [*"abc"]}
    train, test = (pd.DataFrame(rows).assign(time=at + np.arange(3)) for at in (1.6e9, 1.7e9))
    graph = oc.read_network({"source": [*"aab"], "target": [*"bcc"]})
    assert oc.network(graph, popularity=train, test=test).networks[0].hits == 2
    log, held_out = oc.read_split(train, test)
    views = page_views(Judge(log, held_out, allowed=read_allowed(log, None, ["b"])), graph.ids)
    assert views.link_hits(links_array(graph, 2)).sum(axis=1).tolist() == [0, 1, 0]


def test_a_graph_that_has_seen_the_test_rows_gets_no_precision(data):
    train, test = real(data, "lastfm-2k")
    leaky = oc.neighbors(pd.concat([train, test]), k=10)
    result = oc.network(leaky, popularity=train, test=test, require="precision>=0")
    assert result.networks[0].precision is None
    assert any("has seen the test rows" in each for each in result.warnings)
    assert not result.requirements[0].met


def test_lists_of_different_lengths_are_not_compared():
    train, test = simulated(3)
    graphs = {"short": oc.neighbors(train, k=3), "long": oc.neighbors(train, k=9)}
    result = oc.network(graphs, popularity=train, test=test)
    assert [each.precision_change for each in result.networks] == [None, None]
    assert "Give -k" in result.summary().brief.cost
    cut = oc.network(graphs, popularity=train, test=test, k=3)
    assert cut.networks[0].precision_change.difference == 0


def test_rules_fail_a_build_and_leave_the_served_graph_alone(cli):
    for name, frame in zip(("train.csv", "test.csv"), simulated(4), strict=True):
        frame.to_csv(name, index=False)
    build = "neighbors", "train.csv", "--test", "test.csv", "-k", 5, "-o", "graph.csv"
    cli(*build, "--require", "precision>=0.01", "--report", "last.json")
    served = Path("graph.csv").read_bytes()
    rule = "--baseline", "last.json", "--require", "precision>=baseline-2%"
    assert "fails precision" in cli(*build, "--fix", "bayes:alpha=1", *rule, status=1).stderr
    assert Path("graph.csv").read_bytes() == served

    check = "network", "graph.csv", "--popularity", "train.csv", "--test", "test.csv", "--json"
    (built,) = oc.read_results("last.json").networks
    (found,) = json.loads(cli(*check, "--require", "evenness>0.1").stdout)["networks"]
    assert (found["precision"], found["evenness"]) == (built.precision, built.evenness)
    assert "graph fails" in cli(*check, "--require", "evenness>0.99", status=1).stderr
    assert "--popularity" in cli("network", "graph.csv", "--test", "test.csv", status=2).stderr
