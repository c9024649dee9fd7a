import tracemalloc

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from tests.logs import links, listed, log_from, skewed_log
from tests.scores import candidates, dense_for, histories

LOG = skewed_log(50, 40, 0.15)
SMALL = log_from(u1="a", u2="a b", u3="a b c", u4="d")


LOOSE = {"families": ["prices"], "max_loss": 0.5, "confidence": 0.5, "strict": False}


def picks(scorer):
    lists = candidates(LOG, scorer, 20).items()
    pairs = [(user, item) for user, row in lists for item, _ in row[::4]]
    return pd.DataFrame(pairs, columns=["user", "item"])


def export(**lists):
    rows = [(user, item, -at) for user, row in lists.items() for at, item in enumerate(row.split())]
    return oc.read_scores(pd.DataFrame(rows, columns=["user", "item", "score"]))


@pytest.mark.parametrize("kind", [oc.Bayes, oc.Novelty, oc.XQuad])
def test_a_dial_turns_the_knob_for_each_user(kind):
    scorer = dense_for(LOG)
    dial = {user: at % 3 / 2 for at, user in enumerate(LOG.user_ids[1:])}
    lists = oc.recommend(LOG, scorer, fix=kind(0.8), dial=dial)
    at = {share: listed(oc.recommend(LOG, scorer, fix=kind(0.8 * share))) for share in (0, 0.5, 1)}
    assert listed(lists) == {user: at[dial.get(user, 1)][user] for user in LOG.user_ids}
    assert "No dial for 1 user" in lists.notes[0]


def test_a_dial_scales_prices_as_rerank_does():
    scorer = dense_for(LOG)
    policy = oc.tune(LOG, scorer, test=picks(scorer), **LOOSE).policy
    table = pd.DataFrame({"user": list(LOG.user_ids), "age": 30})
    table["Open"] = np.arange(len(table)) % 5 / 4
    lists = listed(oc.recommend(LOG, scorer, fix=policy, dial=table, dial_col="open"))
    for (user, row), share in zip(candidates(LOG, scorer, 400).items(), table["Open"], strict=True):
        assert (
            lists[user]
            == policy.rerank([i for i, _ in row], [s for _, s in row], n=10, dial=share)[0]
        )
    with pytest.raises(oc.InputError, match="dial_col="):
        oc.recommend(LOG, scorer, fix=policy, dial=table)
    with pytest.raises(oc.InputError, match="from 0 to 1"):
        oc.recommend(LOG, scorer, fix=policy, dial=table, dial_col="age")


def test_the_taste_dial_spares_the_most_mainstream_user():
    scorer, seen = dense_for(LOG), histories(LOG)
    counts = dict(zip(LOG.item_ids, LOG._listeners, strict=True))
    niche, *_, mainstream = sorted(seen, key=lambda user: np.mean([counts[i] for i in seen[user]]))
    plain, full, by_taste = (
        listed(oc.recommend(LOG, scorer, **options))
        for options in ({}, {"fix": oc.Bayes(1)}, {"fix": oc.Bayes(1), "dial": "taste"})
    )
    assert by_taste[mainstream] == plain[mainstream] != full[mainstream]
    assert by_taste[niche] == full[niche] != plain[niche]


def test_short_lists_are_counted_and_filled_only_when_asked():
    first = export(u1="c", stranger="d")
    assert (
        "3 users got no list and 2 users got a short list"
        in oc.recommend(SMALL, first, n=2).notes[-1]
    )
    filled = oc.recommend(SMALL, first, n=2, fill=True)
    assert listed(filled)["u1"] == ["c", "b"]
    assert listed(filled)["stranger"] == ["d", "a"]
    assert listed(filled)["u4"] == ["a", "b"]
    assert listed(filled)["u3"] == ["d"]
    assert list(filled.to_pandas().query("user == 'u1'")["source"]) == ["first", "popular"]


def test_a_second_source_continues_lists_without_repeating_an_item():
    lists = oc.recommend(
        SMALL, export(u1="c", u2="c d"), second=export(u1="c x d", u2="x", u9="a"), n=2
    )
    assert listed(lists) == {"u1": ["c", "x"], "u2": ["c", "d"], "u9": ["a"]}


def test_ids_spelled_as_floats_match_across_sources():
    log = oc.read_interactions(pd.DataFrame({"user": [1, 2, 2, 3], "item": [5, 5, 6, 7]}))
    lists = listed(oc.recommend(log, export(**{"1.0": "6.0"}), fill=True, n=2))
    assert lists["1"] == ["6", "7"]
    assert lists["3"] == ["5", "6"]


def test_a_network_serves_items_that_nobody_has_played():
    edges = [("new", "a", 0.9), ("a", "b", 0.95), ("d", "c", 0.5)]
    network = oc.read_network(pd.DataFrame(edges, columns=["source", "target", "similarity"]))
    options = {"second": network, "n": 2, "explain": True}
    assert listed(oc.recommend(SMALL, "item-knn", **options))["u1"] == ["b", "c"]
    table = oc.recommend(SMALL, "item-knn", cold_slots=1, **options).to_pandas()
    rows = table.query("user in ('u1', 'u4')")[["item", "source", "because"]]
    assert rows.to_numpy().tolist() == [
        ["b", "first", "a"],
        ["new", "second", "a"],
        ["c", "second", "d"],
    ]


@pytest.mark.slow
@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("of", ["items", "users"])
def test_the_reason_is_the_own_item_that_adds_most_to_the_score(of, inverted):
    model = (oc.item_knn if of == "items" else oc.user_knn)(LOG, k=3, inverted=inverted)
    seen = {user: set(items) for user, items in histories(LOG).items()}
    standard = {(x, y): weight for x, row in links(model.knn.graph).items() for y, weight in row}

    def terms(user, item, weights):
        if of == "items":
            return {own: weights.get((own, item), 0) for own in seen[user]}
        votes = [
            (weight, seen[v] & seen[user])
            for (u, v), weight in weights.items()
            if u == user and item in seen[v]
        ]
        return {own: sum(w / len(both) for w, both in votes if own in both) for own in seen[user]}

    weights = {(y, x): w for (x, y), w in standard.items()} if inverted else standard
    table = oc.recommend(LOG, model, explain=True, n=4).to_pandas()
    assert len(table) > 100
    for row in table.itertuples():
        shares = terms(row.user, row.item, weights)
        if not any(shares.values()):
            shares = terms(row.user, row.item, standard)
        assert sum(shares.values()) == pytest.approx(row.score, rel=1e-5)
        assert shares[row.because] == pytest.approx(max(shares.values()), rel=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"explain": True}, "can be explained"),
        ({"dial": "taste"}, "fix="),
        ({"cold_slots": 1}, "second source"),
        ({"fix": 0.3}, "not a fix"),
        ({"fix": oc.Bayes(0.3), "dial": {"u1": 2}}, "from 0 to 1"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(oc.InputError, match=message):
        oc.recommend(SMALL, "popular", **options)


def test_a_fix_on_an_export_with_nothing_to_spare_is_noted():
    lists = oc.recommend(SMALL, export(u1="b c", u4="a b"), fix=oc.Prices(0.5), n=2)
    assert any("too shallow" in note and "top 40" in note for note in lists.notes)


def test_a_network_gets_a_list_for_each_item_and_no_option_for_users():
    edges = [("a", "b", 0.9), ("a", "c", 0.5), ("a", "d", 0.1), ("d", "c", 0.5)]
    table = pd.DataFrame(edges, columns=["source", "target", "similarity"])
    lists = oc.recommend(SMALL, network=table, n=2, exclude=["b"])
    assert list(lists.to_pandas()) == ["source", "target", "rank", "score"]
    assert listed(lists) == {"a": ["c", "d"], "d": ["c"]}
    with pytest.raises(oc.InputError, match="fill= is for users' lists"):
        oc.recommend(SMALL, oc.read_network(table), fill=True)


def test_memory_follows_the_rows_of_an_export_and_not_the_length_that_is_asked_for():
    users = np.repeat(np.arange(300), 5)
    log = {"user": users, "item": np.arange(1500) % 50}
    export = {"user": users, "item": (np.arange(1500) + 5) % 50, "score": 1 / np.arange(1, 1501)}
    usual = oc.recommend(log, export).to_pandas()
    tracemalloc.start()
    lists = oc.recommend(log, export, n=100_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # a slot for each would take 360 MB
    assert lists.to_pandas().equals(usual)
    assert "fewer than 100000 items" in " ".join(lists.notes)
