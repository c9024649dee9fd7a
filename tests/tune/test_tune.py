import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from offchart._data.holdout import split_log
from offchart._data.records import provenance
from offchart._data.simulate import Shape, simulate
from offchart._evaluate.judge import Judge
from offchart._evaluate.records import METRICS
from offchart._ranking.ranker import Ranker
from offchart._serve.api import as_policy
from offchart._tune import pool
from offchart._tune.families import Chances, line_up
from offchart._tune.pool import Bench
from offchart._tune.summary import summary
from tests.logs import listed
from tests.scores import histories

MODEL = "item-knn:k=30"


@cache
def logs():
    log = simulate(Shape(500, 300, 12_000))
    return log, *split_log(log)


@cache
def tuned():
    _, train, test = logs()
    return oc.tune(train, MODEL, test=test, max_loss=0.05)


def hits(fix, **options):
    _, train, test = logs()
    lists = listed(oc.recommend(train, MODEL, fix=fix, **options))
    return np.array([len({*lists[user]} & {*items}) for user, items in histories(test).items()])


def exported(log, n=100, shift=0, **options):
    table = oc.recommend(log, "ease", n=n, **options).to_pandas()
    return oc.read_scores(table.assign(score=table["score"] + shift))


def test_the_chosen_metrics_are_those_of_the_policy():
    tuning = tuned()
    assert tuning.verdict == "ship"
    assert tuning.plain.precision == pytest.approx(hits(None).mean() / 10)
    assert tuning.chosen.precision == pytest.approx(hits(tuning.policy).mean() / 10)
    assert tuning.live.precision == pytest.approx(hits(tuning.policy, live=True).mean() / 10)
    assert tuning.chosen in tuning.frontier
    assert tuning.winners[0].after > tuning.winners[0].before
    assert tuning.losers[0].after < tuning.losers[0].before
    assert len({each.family for each in tuning.frontier}) == 9


def test_every_test_user_counts_in_the_choice_and_in_the_cost():
    tuning, users = tuned(), len(hits(None))
    cost = tuning.held_out
    assert tuning.choosing_users == cost.users == users
    assert cost.change.low < cost.change.difference < cost.change.high
    assert cost.after / cost.before - 1 == pytest.approx(cost.change.difference)
    assert sum(each.users for each in tuning.groups) == users
    for by in "taste", "history":
        assert sum(each.users for each in tuning.unseen.segments if each.by == by) == users
    assert [each.metric for each in tuning.unseen.costs][:3] == ["precision", "recall", "ndcg"]


@pytest.mark.parametrize("fix", [oc.Bayes(0.3), oc.Prices(0.3), oc.Exclusivity(0.3)])
def test_cross_fitting_serves_each_half_the_policy_of_the_other(fix):
    _, train, test = logs()
    table = oc.recommend(train, MODEL, n=60).to_pandas()
    ranker = Ranker(train, oc.read_scores(table))
    bench = Bench(Judge(train, test), ranker)
    family, *_ = line_up({"only": fix}, bench, None, np.zeros(len(bench.places), int), 0)
    found = dict(zip(bench.pool.user_ids, next(family.on_unseen([0.3])), strict=True))
    first, second = (
        oc.read_scores(table[table["user"].isin(list(half.user_ids))])
        for half in bench.pool.halves()
    )
    for fitted, served in (first, second), (second, first):
        policy = as_policy(fix, Ranker(train, fitted), provenance({}, seed=0))
        expected = listed(oc.recommend(train, served, fix=policy))
        same = [
            items == list(ranker.item_ids[found[user][: len(items)]])
            for user, items in expected.items()
        ]
        # The policy's median is over its own items alone, and prices move with unlisted ones.
        assert np.mean(same) > 0.97


def test_a_users_own_test_items_do_not_reach_their_own_chances():
    _, train, test = logs()
    ranker = Ranker(train, oc.item_knn(train, k=30))
    folds = np.arange(len(test.user_ids)) % 5
    table = test.to_pandas()
    changed = table["user"].isin(list(test.user_ids[folds == 0]))
    table.loc[changed, "item"] = np.roll(table.loc[changed, "item"].to_numpy(), 99)
    benches = [Bench(Judge(train, each), ranker) for each in (test, oc.read_interactions(table))]
    before, after = (Chances(oc.Chance(0), each, folds, 0).unseen.top.scores for each in benches)
    moved = np.abs(before - after).max(axis=1)[benches[0].places]
    assert moved[folds == 0].max() < 1e-3 < np.median(moved[folds != 0])


def test_larger_budgets_and_less_confidence_buy_more():
    _, train, test = logs()
    tuning = tuned()
    assert [each.max_loss for each in tuning.budgets] == [0.01, 0.02, 0.05, 0.1]
    for offers in tuning.budgets, [each.live for each in tuning.budgets]:
        spreads = [each.unseen.evenness for each in offers]
        assert spreads == sorted(spreads)
    # On this log frozen serving is at its most even before it loses anything, and live is not.
    assert tuning.budgets[0].live.unseen.evenness < tuning.budgets[-1].live.unseen.evenness
    asked = tuning.budgets[2]
    assert (asked.fix, asked.evenness) == (tuning.chosen.fix, tuning.chosen.evenness)
    assert asked.change == pytest.approx(tuning.held_out.change.difference)
    edge = oc.tune(train, MODEL, test=test, max_loss=0.05, confidence=0.5, families="prices")
    careful = oc.tune(train, MODEL, test=test, max_loss=0.05, families="prices")
    assert edge.live.evenness > careful.live.evenness
    assert edge.live.choosing_change >= -0.05


def test_the_unit_of_the_scores_changes_no_list():
    _, train, test = logs()
    table = oc.recommend(train, "ease", n=100).to_pandas()
    lists = []
    for export in table, table.assign(score=table["score"].astype(float) / 100):
        policy = oc.tune(train, export, test=test, max_loss=0.05, families="chance").policy
        lists.append(
            [listed(oc.recommend(train, export, fix=policy, live=x)) for x in (False, True)]
        )
    assert lists[0] == lists[1]


def test_a_budget_in_value_protects_the_value():
    _, train, test = logs()
    listeners = dict(zip(train.item_ids, train._listeners, strict=True))
    table = test.to_pandas()
    table["value"] = [listeners.get(item, 0) ** 2 for item in table["item"]]
    by_hits, by_value = (
        oc.tune(
            train, MODEL, test=table, max_loss=0.05, metric=metric, families="chance"
        ).live_unseen
        for metric in ("precision", "value")
    )
    assert by_value.costs[0].metric == by_hits.costs[-1].metric == "value"
    assert by_hits.costs[-1].change.difference < -0.05 < by_value.costs[0].change.difference
    with pytest.raises(oc.InputError, match="value_col="):
        oc.tune(train, MODEL, test=table[["user", "item"]], metric="value")


def test_a_segment_is_bounded_and_a_small_one_is_named():
    _, train, test = logs()
    plans = ["trial"] * 3 + ["free", "paid"] * len(test.user_ids)
    users = pd.DataFrame({"user": list(test.user_ids), "plan": plans[: len(test.user_ids)]})
    options = {
        "test": test,
        "max_loss": 0.3,
        "families": "prices",
        "users": users,
        "segment": "plan",
    }
    loose, bound = (oc.tune(train, MODEL, max_segment_loss=x, **options) for x in (None, 0.03))

    def worst(tuning):
        judged = (each for each in tuning.live_unseen.segments if not each.too_small)
        return min(each.change.difference for each in judged)

    assert worst(loose) < -0.03 < worst(bound)
    own = {each.group: each.too_small for each in bound.live_unseen.segments if each.by == "plan"}
    assert own == {"free": False, "paid": False, "trial": True}
    assert any('"plan: trial"' in note for note in bound.notes)


def test_too_few_users_are_said_to_be_too_few():
    _, train, test = logs()
    table = test.to_pandas()
    few = table[table["user"].isin(list(test.user_ids[:25]))]
    tuning = oc.tune(train, MODEL, test=few, families="prices")
    assert (tuning.verdict, tuning.policy) == ("too few users", None)
    assert tuning.users_needed > 25
    assert summary(tuning).brief.verdict.startswith("Too few test users")


def test_quotas_and_exclusions_count_in_the_budget():
    log, train, test = logs()
    top = list(log.item_ids[np.argsort(-log._listeners)[:10]])
    items = pd.DataFrame({"item": list(log.item_ids)})
    items["seller"] = np.where(items["item"].isin(top), "big", "small")
    rules = {"items": items, "by": "seller", "quota": {"big": (None, 0.02)}, "exclude": top[:1]}
    tuning = oc.tune(train, MODEL, test=test, families="prices", **rules)
    capped = hits(None, **rules).sum() / hits(None, exclude=top[:1]).sum() - 1
    assert tuning.quota_change == pytest.approx(capped)
    assert capped < -0.02
    assert tuning.policy is None


def test_it_agrees_with_audit_and_records_what_shaped_it():
    log, _, _ = logs()
    tags = np.resize(["A", "B", "A|B"], len(log.item_ids))
    items = pd.DataFrame({"item": list(log.item_ids), "tag": tags})
    tuning = oc.tune(log, MODEL, items=items, by=2, families="bayes")
    (audited,) = oc.audit(log, MODEL, items=items, by=2, experiments=False).recommenders
    assert {key: getattr(tuning.plain, key) for key in METRICS} == {
        key: getattr(audited, key) for key in METRICS
    }
    assert tuning.plain.group_evenness == audited.by.evenness
    assert "items" in tuning.provenance.inputs
    assert tuning.provenance.settings["families"] == ["bayes"]


def test_many_users_are_tuned_on_a_sample(monkeypatch):
    _, train, test = logs()
    monkeypatch.setattr(pool, "MOST_USERS", 200)
    tuning = oc.tune(train, MODEL, test=test, max_loss=0.2, families="bayes")
    assert tuning.plain.users == tuning.held_out.users == 200
    assert any("over 200 of the" in note for note in tuning.notes)


def test_a_batch_only_fix_is_chosen_only_when_allowed():
    _, train, test = logs()
    options = {"test": test, "families": ["novelty"], "max_loss": 0.1}
    refused = oc.tune(train, MODEL, **options)
    assert refused.chosen is refused.policy is None
    assert "--batch" in summary(refused).findings[-1]
    allowed = oc.tune(train, MODEL, batch=True, **options)
    assert allowed.chosen.batch_only
    assert allowed.policy is None


def test_it_says_when_nothing_fits():
    users = [f"u{at}" for at in range(20)]
    train = pd.DataFrame({"user": [*users, "x", "y"], "item": ["old"] * 20 + ["hit", "miss"]})
    rows = [(user, *pair) for user in users for pair in (("hit", 2.0), ("miss", 1.0))]
    scorer = oc.read_scores(pd.DataFrame(rows, columns=["user", "item", "score"]))
    tuning = oc.tune(train, scorer, test=pd.DataFrame({"user": users, "item": "hit"}), n=1)
    assert tuning.chosen is None
    assert summary(tuning).findings[0].startswith("Nothing fits the budget")


def test_negative_scores_get_prices_and_transformed_bayes():
    _, train, test = logs()
    tuning = oc.tune(train, exported(train, shift=-9), test=test, families=["prices", "bayes"])
    assert {each.family for each in tuning.frontier} == {
        "prices",
        "bayes, softmax",
        "bayes, sigmoid",
    }
    assert not any("test data" in note or "shallow" in note for note in tuning.notes)


def test_shallow_and_leaky_exports_are_called_out():
    log, train, test = logs()
    options = {"test": test, "families": ["bayes"]}
    with pytest.raises(oc.InputError, match=r"too shallow.*top 200"):
        oc.tune(train, exported(train, n=10), **options)
    assert "shallow" in oc.tune(train, exported(train, n=30), **options).notes[0]
    with pytest.raises(oc.InputError, match="seen the test data and left"):
        oc.tune(train, exported(log), **options)
    learnt = oc.recommend(log, oc.ease(log, regularization=1), n=100).to_pandas()
    learnt = pd.concat([learnt, test.to_pandas().assign(score=9.0)])[["user", "item", "score"]]
    leaky = oc.tune(train, oc.read_scores(learnt), **options)
    assert "seems to have seen" in leaky.notes[0]
    assert leaky.verdict == "leak"
    assert leaky.policy
    assert oc.tune(train, oc.read_scores(learnt), strict=True, **options).policy is None
    with pytest.raises(oc.InputError, match="needs test="):
        oc.tune(train, exported(train))


def test_without_test_data_the_policy_is_fitted_on_the_whole_log():
    log, _, _ = logs()
    tuning = oc.tune(log, MODEL, families="prices")
    by_policy, by_fix = (
        oc.recommend(log, MODEL, fix=fix) for fix in (tuning.policy, tuning.chosen.fix)
    )
    assert listed(by_policy) == listed(by_fix)


def test_by_raises_the_evenness_of_artists():
    log, train, test = logs()
    items = pd.DataFrame(
        {"item": list(log.item_ids), "artist": np.sqrt(np.arange(len(log.item_ids))).astype(int)}
    )
    tuning = oc.tune(train, MODEL, test=test, items=items, by="artist", families="prices")
    assert tuning.chosen.fix.endswith("by=artist")
    assert tuning.chosen.group_evenness > tuning.plain.group_evenness != tuning.plain.evenness


@pytest.mark.parametrize("name", ["tune-v1", "tune-v1-live"])
def test_stored_tunings_open_whole_and_render(name):
    """The first is from release 1.0, and has no verdict."""
    path = Path(__file__).parents[1] / f"samples/{name}.json"
    tuning = oc.read_results(path)
    assert json.loads(tuning.model_dump_json(exclude_unset=True)) == json.loads(path.read_text())
    assert tuning.chosen.fix in " ".join(summary(tuning).findings)
    assert {"frontier", "tuned-cost", "tuned-slots"} <= set(tuning.charts())
