from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from tests.logs import listed, simulated_log
from tests.scores import histories

MODEL = "item-knn:k=30"


@cache
def logs():
    log = simulated_log(500, 300, 12_000)
    return log, *oc.split(log, by="random")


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
    assert tuning.winners[0].after > tuning.winners[0].before
    assert tuning.losers[0].after < tuning.losers[0].before
    assert len({each.family for each in tuning.tried}) == 9


def test_every_test_user_counts_in_the_choice_and_in_the_cost():
    tuning, users = tuned(), len(hits(None))
    cost = tuning.held_out
    assert tuning.choosing_users == cost.users == users
    assert cost.change.low < cost.change.difference < cost.change.high
    assert cost.after / cost.before - 1 == pytest.approx(cost.change.difference)
    for by in "taste", "history":
        assert sum(each.users for each in tuning.unseen.segments if each.by == by) == users
    assert [each.metric for each in tuning.unseen.costs][:3] == ["precision", "recall", "ndcg"]


SELLERS = pd.DataFrame({"item": list(logs()[0].item_ids)}).eval("seller = index % 7")
RULES = {
    "none": {},
    "excluded": {"exclude": list(SELLERS["item"][:30:3])},
    "capped": {
        "items": SELLERS,
        "cap_by": "seller",
        "max_per_list": 2,
        "quota": {"0": (0.2, None)},
    },
}


@cache
def export():
    return oc.read_scores(oc.recommend(logs()[1], MODEL, n=120).to_pandas())


@pytest.mark.parametrize(
    ("family", "rules"),
    [(family, "none") for family in ("chance", "prices", "bayes", "exclusivity")]
    + [("chance", "excluded"), ("chance", "capped"), ("bayes", "capped")],
)
def test_the_lists_that_are_judged_are_those_of_the_written_policy(family, rules, tmp_path):
    _, train, test = logs()
    tuning = oc.tune(train, export(), test=test, max_loss=0.3, families=family, **RULES[rules])
    tuning.policy.write(tmp_path)
    given = {"fix": oc.read_policy(tmp_path), "exclude": RULES[rules].get("exclude")}
    judged = {each.heading: each for each in tuning.details.users.lists}
    items, users = tuning.details.items.ids, tuning.details.users.ids
    slots = tuning.to_pandas("items").set_index("item")
    for label, live in ("after", False), ("live", True):
        served = listed(oc.recommend(train, export(), live=live, **given))
        shown = pd.Series([item for user in test.user_ids for item in served[user]])
        assert (
            slots[f"slots_{label}"].loc[lambda x: x > 0].to_dict() == shown.value_counts().to_dict()
        )
        rows, lists = judged[f"List: {label}"].rows, judged[f"List: {label}"].items
        assert [list(items[x[x >= 0]]) for x in lists] == [
            served[users[at]] for at in rows.tolist()
        ]
    assert tuning.chosen.evenness > tuning.plain.evenness < tuning.live.evenness


def test_test_items_that_are_noise_buy_no_accuracy():
    """A model that was judged on the hits that it learnt from would show a gain."""
    _, train, _ = logs()
    rows = oc.recommend(train, export(), n=120).to_pandas()
    noise = rows.sample(frac=0.02, random_state=0)[["user", "item"]]
    tuning = oc.tune(train, export(), test=noise, max_loss=0.5, families="chance", strict=False)
    assert abs(np.mean([each.change for each in tuning.tried])) < 0.15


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
    edge = oc.tune(
        train, MODEL, test=test, max_loss=0.05, confidence="50%", strict=False, families="prices"
    )
    careful = oc.tune(train, MODEL, test=test, max_loss=0.05, families="prices")
    assert edge.live.evenness > careful.live.evenness
    assert all(each.change >= -0.05 for each in edge.tried if each.best)


def test_no_rescaling_of_the_scores_changes_a_list():
    _, train, test = logs()
    table = oc.recommend(train, "ease", n=100).to_pandas()
    lists = []
    for export in table, table.assign(score=np.exp(table["score"].astype(float) / 100)):
        policy = oc.tune(train, export, test=test, max_loss=0.3, families="chance").policy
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
    assert by_hits.costs[-1].change.difference < by_value.costs[0].change.difference
    assert by_value.costs[0].change.difference > -0.05
    with pytest.raises(oc.InputError, match="value_col="):
        oc.tune(train, MODEL, test=table[["user", "item"]], metric="value")


def test_a_segment_is_bounded_and_a_small_one_is_named():
    _, train, test = logs()
    plans = ["trial"] * 3 + ["free", "paid"] * len(test.user_ids)
    users = pd.DataFrame({"user": list(test.user_ids), "plan": plans[: len(test.user_ids)]})
    options = {
        "test": test,
        "max_loss": 0.5,
        "families": "prices",
        "users": users,
        "segment": "plan",
    }
    loose, bound = (oc.tune(train, MODEL, max_segment_loss=x, **options) for x in (None, 0.15))

    def worst(tuning):
        judged = (each for each in tuning.live_unseen.segments if not each.too_small)
        return min(each.change.difference for each in judged)

    assert worst(loose) < worst(bound)
    assert worst(bound) > -0.15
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
    assert tuning.summary().brief.verdict.startswith("Too few test users")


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


def test_a_launch_counts_in_the_budget_and_is_shown_apart():
    _, train, test = logs()
    links = pd.DataFrame(
        {"source": np.repeat(["new-a", "new-b"], 20), "target": train.item_ids[:40]}
    )
    launch = {"launch": pd.DataFrame({"item": ["new-a", "new-b"]}), "launch_slots": 150}
    launch["second"] = oc.read_network(links)
    tuning = oc.tune(train, MODEL, test=test, max_loss=0.2, families="prices", **launch)
    assert tuning.launch_change == pytest.approx(hits(None, **launch).sum() / hits(None).sum() - 1)
    assert tuning.launch_change < 0
    assert tuning.chosen.precision == pytest.approx(hits(tuning.policy, **launch).mean() / 10)
    assert [(each.promised, each.slots) for each in tuning.launches] == [(150, 150)] * 2
    assert "Launches" in [each.title for each in tuning.sections()]


def test_it_agrees_with_audit_and_records_what_shaped_it():
    log, _, _ = logs()
    tags = np.resize(["A", "B", "A|B"], len(log.item_ids))
    items = pd.DataFrame({"item": list(log.item_ids), "tag": tags})
    tuning = oc.tune(log, MODEL, items=items, by=2, families="bayes")
    (audited,) = oc.audit(log, MODEL, items=items, by=2, experiments=False).recommenders
    shared = type(audited).model_fields.keys() & type(tuning.plain).model_fields.keys() - {"name"}
    assert {"precision", "evenness", "covered_items"} < shared
    assert tuning.plain.model_dump(include=shared) == audited.model_dump(include=shared)
    assert tuning.plain.group_evenness == audited.by.evenness
    assert "items" in tuning.provenance.inputs
    assert tuning.provenance.settings["families"] == ["bayes"]


def test_many_users_are_tuned_on_a_sample():
    random, users = np.random.default_rng(0), np.arange(31_000)
    items = (random.integers(40, size=len(users))[:, None] // 4 + np.arange(6)).ravel()
    rows = pd.DataFrame(
        {"user": users.repeat(6), "item": items, "score": np.tile(6.0 - np.arange(6), len(users))}
    )
    train = pd.DataFrame({"user": users, "item": 20 + users % 5})
    train = pd.concat([train, pd.DataFrame({"user": -5, "item": np.arange(20)})])
    test = rows.sample(frac=0.1, random_state=0)[["user", "item"]]
    test = pd.concat([test, pd.DataFrame({"user": users, "item": 30})])
    tuning = oc.tune(train, rows, test=test, n=2, max_loss=0.2, families="bayes", strict=False)
    assert tuning.plain.users == 30_000
    assert any("over 30,000 of the" in note for note in tuning.notes)


def test_a_batch_only_fix_is_chosen_only_when_allowed():
    _, train, test = logs()
    options = {"test": test, "families": ["novelty"], "max_loss": 0.1}
    refused = oc.tune(train, MODEL, **options)
    assert refused.chosen is refused.policy is None
    assert "--batch" in refused.summary().findings[-1]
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
    assert tuning.summary().brief.verdict.startswith("Nothing fits the budget")


def test_negative_scores_get_prices_and_transformed_bayes():
    _, train, test = logs()
    tuning = oc.tune(train, exported(train, shift=-9), test=test, families=["prices", "bayes"])
    assert {each.family for each in tuning.tried} == {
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
    assert "shallow" in oc.tune(train, exported(train, n=30), **options).warnings[0]
    with pytest.raises(oc.InputError, match="seen the test data"):
        oc.tune(train, exported(log), **options)
    learnt = oc.recommend(log, oc.ease(log, regularization=1), n=100).to_pandas()
    learnt = pd.concat([learnt, test.to_pandas().assign(score=9.0)])[["user", "item", "score"]]
    leaky = oc.tune(train, oc.read_scores(learnt), **options)
    assert "seems to have seen" in leaky.summary().brief.problem
    assert (leaky.verdict, leaky.policy, leaky.summary().highlights) == ("leak", None, [])
    assert oc.tune(train, oc.read_scores(learnt), strict=False, **options).policy
    with pytest.raises(oc.InputError, match="needs test="):
        oc.tune(train, exported(train))


def test_without_test_data_the_policy_is_fitted_on_the_whole_log():
    log, _, _ = logs()
    tuning = oc.tune(log, MODEL, families="prices")
    by_policy, by_fix = (
        oc.recommend(log, MODEL, fix=fix) for fix in (tuning.policy, tuning.chosen.fix)
    )
    # The policy leaves a stray request plain.
    expected = listed(by_fix)
    assert np.mean([items == expected[user] for user, items in listed(by_policy).items()]) > 0.99


def test_by_raises_the_evenness_of_artists():
    log, train, test = logs()
    items = pd.DataFrame(
        {"item": list(log.item_ids), "artist": np.sqrt(np.arange(len(log.item_ids))).astype(int)}
    )
    tuning = oc.tune(train, MODEL, test=test, items=items, by="artist", families="prices")
    assert tuning.chosen.fix.endswith("by=artist")
    assert tuning.chosen.group_evenness > tuning.plain.group_evenness != tuning.plain.evenness


def test_a_cap_on_one_column_leaves_the_aim_on_another():
    _, train, test = logs()
    options = {"test": test, "items": SELLERS, "families": "prices", "max_loss": 0.2}
    tuning = oc.tune(train, export(), cap_by="seller", max_per_list=2, **options)
    assert (tuning.by, tuning.chosen.group_evenness, "by=" in tuning.chosen.fix) == (
        None,
        None,
        False,
    )
    shown = oc.recommend(train, export(), fix=tuning.policy).to_pandas().merge(SELLERS)
    assert shown.groupby(["user", "seller"]).size().max() == 2


def test_reading_is_for_the_log_and_the_test_set(tmp_path):
    _, train, test = logs()
    for name, log in ("train", train), ("test", test):
        rows = log.to_pandas()[["user", "item"]].assign(quantity=1, revenue=7)
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    options = {
        "test": tmp_path / "test.csv",
        "metric": "value",
        "families": "bayes",
        "max_loss": "30%",
    }
    quantity, revenue = (
        oc.tune(
            tmp_path / "train.csv", export(), reading=oc.Reading(value_col=x), **options
        ).held_out
        for x in ("quantity", "revenue")
    )
    assert (revenue.metric, revenue.before) == ("value", pytest.approx(7 * quantity.before))


def test_one_large_customer_does_not_decide_a_budget_in_value():
    _, train, test = logs()
    rows = test.to_pandas().assign(value=1.0)
    options = {"metric": "value", "families": "prices", "max_loss": 0.05}
    usual = oc.tune(train, export(), test=rows, **options)
    plain, fixed = (
        oc.recommend(train, export(), fix=x).to_pandas() for x in (None, "prices:strength=1")
    )
    gained = fixed.merge(plain, how="left", on=["user", "item"], indicator=True).query(
        "_merge != 'both'"
    )
    whale = gained[["user", "item"]].head(1).assign(value=1e6)
    tuning = oc.tune(train, export(), test=pd.concat([rows, whale]), **options)
    assert tuning.value_cap < 0.02 * rows["value"].sum()
    assert "capped at" in tuning.summary().brief.cost
    assert tuning.chosen.knob == pytest.approx(usual.chosen.knob, abs=0.15)


def test_by_default_no_segment_is_shown_to_lose_five_budgets():
    """The picks of users on one plan are their first candidates, and the others' are deep down."""
    _, train, _ = logs()
    rows = oc.recommend(train, export(), n=60).to_pandas()
    users = pd.DataFrame({"user": list(train.user_ids)}).eval("plan = index % 8 == 0")
    rows = rows.merge(users)
    picked = np.where(rows["plan"], rows["rank"] <= 10, rows["rank"] > 8)
    test = rows[picked].sample(frac=0.25, random_state=0)[["user", "item"]]
    options = {
        "test": test,
        "users": users,
        "segment": "plan",
        "families": "prices",
        "strict": False,
    }

    def loss(**more):
        segments = oc.tune(train, export(), **options, **more).unseen.segments
        return next(each.change for each in segments if each.group.lower() == "true")

    assert loss(max_segment_loss=1).high < -0.1 <= loss().high


def test_a_choice_that_costs_other_users_too_much_is_not_shipped():
    _, train, test = logs()
    rows, found = test.to_pandas(), []
    for seed in range(3):
        some = rows[rows["user"].isin(pd.Series(test.user_ids).sample(100, random_state=seed))]
        found.append(
            oc.tune(
                train,
                export(),
                test=some,
                confidence=0.5,
                families="bayes",
                max_segment_loss=1,
            )
        )
    over = [x for x in found if x.held_out and x.held_out.change.difference < -0.02]
    assert over
    for tuning in over:
        summary = tuning.summary()
        assert (tuning.verdict, tuning.policy, summary.brief.tone) == ("over budget", None, "bad")
        assert not any("confidence" in each.label for each in summary.highlights)


def test_the_first_screen_names_one_way_to_serve_and_the_period(demo_files):
    files = [demo_files / name for name in ("train.csv", "top200.csv", "test.csv")]
    tuning = oc.tune(*files[:2], test=files[2], families="chance")
    summary = tuning.summary()
    assert (tuning.serving, {each.subject for each in summary.highlights}) == (
        "frozen",
        {"Frozen serving"},
    )
    assert "live" not in summary.brief.extent + summary.brief.remedy
    assert f"from {tuning.tested_from} to {tuning.tested_to}" in summary.brief.cost
    assert not tuning.warnings


def test_a_model_that_was_trained_on_the_test_data_too_is_a_leak(demo_files):
    log = demo_files / "plays.csv"
    export = oc.recommend(log, "item-knn", n=200, repeats=True).to_pandas()
    tuning = oc.tune(
        demo_files / "train.csv", export, test=demo_files / "test.csv", families="bayes"
    )
    assert (tuning.verdict, tuning.policy) == ("leak", None)


@pytest.mark.parametrize("name", ["tune-v1", "tune-v1-live", "tune-v2"])
def test_stored_tunings_render(name):
    """The first is from release 1.0, and has no verdict."""
    tuning = oc.read_results(Path(__file__).parents[1] / f"samples/{name}.json")
    assert tuning.chosen.fix in " ".join(tuning.summary().findings)
    assert {"frontier", "tuned-cost", "tuned-slots"} <= set(tuning.charts())


def test_a_leak_that_leaves_no_hit_is_withheld_too(demo_files):
    export = oc.recommend(demo_files / "plays.csv", "item-knn", n=50).to_pandas()
    with pytest.raises(oc.WithheldError, match="seems to have seen"):
        oc.tune(demo_files / "train.csv", export, test=demo_files / "test.csv", families="bayes")
