from functools import cache

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from offchart._core.holdout import split_log
from offchart._core.simulate import Shape, simulate
from offchart._fix.tune.summary import summary
from offchart._fix.tune.tradeoff import halves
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


def hits(fix):
    _, train, test = logs()
    lists = listed(oc.recommend(train, MODEL, fix=fix))
    return np.array([len({*lists[user]} & {*items}) for user, items in histories(test).items()])


def exported(log, n=100, shift=0, **options):
    table = oc.recommend(log, "ease", n=n, **options).to_pandas()
    return oc.read_scores(table.assign(score=table["score"] + shift))


def test_one_half_chooses_and_the_other_reports():
    tuning = tuned()
    before, after = hits(None), hits(tuning.policy)
    choosing = halves(len(before), 0)
    assert tuning.chosen.choosing_change == pytest.approx(
        after[choosing].sum() / before[choosing].sum() - 1
    )
    cost = tuning.held_out
    assert cost.change.difference == pytest.approx(
        after[~choosing].sum() / before[~choosing].sum() - 1
    )
    assert cost.change.low < cost.change.difference < cost.change.high
    assert cost.users == sum(each.users for each in tuning.groups) == (~choosing).sum()
    assert tuning.chosen.precision == pytest.approx(after.mean() / 10)
    assert np.array_equal(hits(tuning.chosen.fix), after)


def test_the_test_data_of_the_checking_half_cannot_change_the_choice():
    _, train, test = logs()
    table = test.to_pandas()
    checking = table["user"].isin(list(test.user_ids[~halves(len(test.user_ids), 0)]))
    table.loc[checking, "item"] = np.roll(table.loc[checking, "item"].to_numpy(), 99)
    again = oc.tune(train, MODEL, test=table, max_loss=0.05)
    assert [each.fix for each in again.frontier] == [each.fix for each in tuned().frontier]
    assert again.chosen.fix == tuned().chosen.fix
    assert again.held_out != tuned().held_out


def test_the_choice_is_the_most_even_policy_within_the_budget():
    tuning = tuned()
    allowed = [
        each for each in tuning.frontier if each.choosing_change >= -0.05 and not each.batch_only
    ]
    assert tuning.chosen == max(allowed, key=lambda each: each.evenness)
    assert len({each.family for each in tuning.frontier}) == 8
    assert any(round(each.knob, 1) != each.knob for each in tuning.frontier)
    assert tuning.winners[0].after > tuning.winners[0].before
    assert tuning.losers[0].after < tuning.losers[0].before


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
    assert "seems to have seen" in oc.tune(train, oc.read_scores(learnt), **options).notes[0]
    with pytest.raises(oc.InputError, match="needs --test"):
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
