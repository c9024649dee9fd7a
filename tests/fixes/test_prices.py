from collections import Counter
from math import fsum, sqrt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import offchart as oc
from offchart._evaluate.exposure import evenness
from offchart._fixes import prices, settling
from offchart._ranking.ranker import Ranker
from tests.logs import listed, logs, skewed_log, tie
from tests.scores import Dense, candidates, dense_for

LOG = skewed_log(150, 80, 0.1)


def literal_prices(log, scorer, strength, depth, n, owner=str, fitted=None):
    offers = candidates(log, scorer, depth)
    fitted = fitted or list(offers)
    gaps = {user: row[0][1] - row[:100][-1][1] if row else 0 for user, row in offers.items()}
    typical = fsum(gaps[user] for user in fitted) / len(fitted) or 1
    listeners = Counter()
    for item, count in zip(log.item_ids, log._listeners, strict=True):
        listeners[owner(item)] += count
    demand = dict(zip(listeners, np.array(list(listeners.values()), float) ** 0.75, strict=True))
    total = fsum(demand.values())
    price, last = dict.fromkeys(demand, 0.0), dict.fromkeys(demand, 0.0)
    step = dict.fromkeys(demand, 0.25)

    def top(user):
        scale = sqrt(max(gaps[user], typical / 100))
        ranked = sorted(offers[user], key=lambda pair: -(pair[1] - price[owner(pair[0])] * scale))
        return [item for item, _ in ranked[:n]]

    for largest in np.geomspace(0.3, 0.01, 30) * sqrt(typical):
        slots = Counter(owner(item) for user in fitted for item in top(user))
        for each in demand:
            fewer = sum(slots[other] < slots[each] for other in demand) / len(demand)
            earned = demand[each] / total * max(slots.total(), 1)
            target = 2 * fewer + np.log1p(slots[each] / earned)
            error = 1.2 * strength**2 * sqrt(typical) * target - price[each]
            step[each] = min(step[each] * (0.5 if error * last[each] < 0 else 1.2), 0.5)
            price[each] += max(-largest, min(step[each] * error, largest))
            last[each] = error
    return {user: top(user) for user in offers}


def spread(lists, owner=str):
    slots = Counter(owner(item) for row in listed(lists).values() for item in row)
    return evenness(np.array([slots[each] for each in {owner(item) for item in LOG.item_ids}]))


@pytest.mark.slow
@given(logs, st.sampled_from([0.1, 0.5, 1]), st.sampled_from([4, 400]), st.sampled_from([None, 6]))
def test_prices_equal_their_literal_twin(log, strength, depth, levels):
    scorer = dense_for(log, levels=levels, shift=-3)
    found = oc.recommend(log, scorer, fix=oc.Prices(strength, depth=depth), n=3)
    assert listed(found) == literal_prices(log, scorer, strength, depth, 3)


def test_the_gap_ends_at_the_hundredth_candidate():
    log = skewed_log(30, 260, 0.3)
    scorer = dense_for(log, absent=0)
    assert listed(oc.recommend(log, scorer, fix=oc.Prices(0.3))) == literal_prices(
        log, scorer, 0.3, 400, 10
    )


def test_many_users_are_fitted_on_a_sample_by_hash(monkeypatch):
    monkeypatch.setattr(prices, "MOST_FITTED_USERS", 40)
    scorer = dense_for(LOG)
    found = oc.recommend(LOG, scorer, fix=oc.Prices(0.4), n=3)
    sample = sorted(LOG.user_ids, key=tie)[:40]
    assert listed(found) == literal_prices(LOG, scorer, 0.4, 400, 3, fitted=sample)


def test_stronger_prices_are_more_even():
    model = oc.user_knn(LOG, k=30)
    spreads = [
        spread(oc.recommend(LOG, model, fix=oc.Prices(s), n=5)) for s in (0, 0.2, 0.4, 0.7, 1)
    ]
    assert spreads == sorted(set(spreads))


def test_the_unit_and_the_origin_of_scores_do_not_matter():
    plain = dense_for(LOG, levels=4096)
    moved = Dense(plain.user_ids, plain.item_ids, plain.table * 4 - 2**20)
    first, second = (listed(oc.recommend(LOG, each, fix=oc.Prices(0.4))) for each in (plain, moved))
    assert first == second


def test_lists_do_not_depend_on_the_sweep_the_threads_or_the_order_of_users(monkeypatch):
    scorer, fix = dense_for(LOG), oc.Prices(0.3)
    alone = oc.recommend(LOG, scorer, fix=fix)
    monkeypatch.setattr(settling, "_USERS_PER_BLOCK", 16)
    with oc.workers(threads=3):
        blocks = Ranker(LOG, scorer).blocks([oc.Prices(0.9), oc.Novelty(0.5), fix])
        assert np.array_equal(np.vstack([tops[2].items for _, tops in blocks]), alone._top.items)
    backwards = Dense(scorer.user_ids[::-1], scorer.item_ids[::-1], scorer.table[::-1, ::-1])
    assert listed(oc.recommend(LOG, backwards, fix=fix)) == listed(alone)


def test_prices_by_artist_even_out_artists():
    def artist(item):
        return "big" if int(item[1:]) < 40 else f"a{int(item[1:]) % 9}"

    table = pd.DataFrame({"item": list(LOG.item_ids), "artist": map(artist, LOG.item_ids)})
    scorer = dense_for(LOG)
    found = oc.recommend(LOG, scorer, fix="prices:strength=0.5,by=artist", items=table, n=3)
    assert listed(found) == literal_prices(LOG, scorer, 0.5, 400, 3, artist)
    by_item = oc.recommend(LOG, scorer, fix=oc.Prices(0.5), n=3)
    assert spread(found, artist) > spread(by_item, artist)
    assert str(oc.Prices(0.5, by="artist", items=table)) == "prices:strength=0.5,by=artist"
    with pytest.raises(oc.InputError, match="items="):
        oc.recommend(LOG, scorer, fix=oc.Prices(0.5, by="artist"))


def test_prices_beat_bayes_on_lastfm(data):
    train, test = (data / f"lastfm-2k/{name}.tsv" for name in ("train", "test"))
    by_prices, by_bayes = (
        oc.tune(train, "item-knn:k=100", test=test, families=family, strict=False).chosen.evenness
        for family in ("prices", "bayes")
    )
    assert by_prices > 1.5 * by_bayes
