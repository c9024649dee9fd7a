import numpy as np
import pandas as pd
import pytest

import offchart as oc
from tests.monitor.making import START, arm, in_one_table, two_arms

WIDE = {"every": "month", "max_loss": 0.15}


def run(arms, **settings):
    return oc.monitor(arms, **WIDE | settings)


def judged(arms, **settings):
    return run(arms, **settings).comparisons[0]


def codes(comparison):
    return {check.code for check in comparison.checks}


@pytest.mark.parametrize(
    ("treatment", "decision", "words"),
    [
        ({"skew": 2}, "ship", "and loses no more than 15% in clicks per user"),
        ({"rate": 0.3}, "ship", "earns more clicks per user"),
        ({"skew": 2, "rate": 0.15}, "do not ship", "In clicks per user"),
        ({"skew": 5}, "do not ship", "less evenly"),
        ({"skew": 5, "rate": 0.3}, "do not ship", "though it earns more"),
        ({"skew": 2, "days": 3}, "not yet", "4 more days"),
        ({"skew": 2, "rate": 0}, "do not ship", "100.0% lower"),
        ({"slots": 12, "rate": 0.3}, "do not ship", "In clicks per user"),
    ],
)
def test_the_verdict_names_its_arms(treatment, decision, words):
    verdict = judged(two_arms(**treatment)).verdict
    assert verdict.decision == decision
    assert words in f"{verdict.reason} {verdict.advice}"
    assert '"new"' in verdict.reason
    assert '"control"' in verdict.reason


def test_an_arm_that_brings_nothing_is_dropped_once_a_gain_is_ruled_out():
    arms = {"control": arm(1, users=2500), "new": arm(2, users=2500, first_user=10_000)}
    verdict = judged(arms).verdict
    assert (verdict.decision, "no gain in evenness" in verdict.reason) == ("do not ship", True)


def test_an_open_test_says_how_much_longer_and_when_the_service_is_too_small():
    found = judged(two_arms(skew=2), max_loss="2%")
    verdict, [clicks] = found.verdict, found.per_user
    error = (clicks.high - clicks.low) / 2 / found.critical_value / clicks.before
    growth = ((3.4 + 0.84) * error / (0.02 + clicks.change)) ** 2
    assert (verdict.decision, verdict.no_worse) == ("not yet", False)
    assert verdict.users_needed == pytest.approx(800 * growth, rel=0.1)
    assert verdict.more_days == pytest.approx(14 * (verdict.times_the_data - 1), abs=1)
    assert ("too small" in verdict.advice) == (verdict.more_days > 365)


def test_intervals_widen_with_the_arms_and_are_tightest_at_the_planned_size():
    arms = two_arms(days=1)
    more = arms | {f"other {n}": arm(n, days=1, first_user=10_000 * n) for n in (3, 4)}
    planned, usual, many = judged(arms, planned_users=400), judged(arms), judged(more)
    assert 3 < planned.critical_value < usual.critical_value < many.critical_value
    assert planned.click_rate.high < usual.click_rate.high < many.click_rate.high


def test_a_few_clicks_settle_nothing():
    arms = {"a": arm(1, rate=0.0005), "b": arm(2, rate=0.0005, skew=2, first_user=1000)}
    verdict = judged(arms, max_loss=0.99).verdict
    assert (verdict.decision, verdict.no_worse) == ("not yet", None)


@pytest.mark.parametrize("column", ["revenue", "minutes", "purchased"])
@pytest.mark.parametrize("metric", [None, "click_rate"])
def test_every_logged_outcome_is_guarded(column, metric):
    arms = {name: rows.assign(value=rows.click) for name, rows in two_arms(skew=2).items()}
    assert judged(arms, metric=metric).verdict.decision == "ship"
    arms["control"][column] = arms["control"].click
    arms["new"][column] = arms["new"].click * (arms["new"].index % 2)
    verdict = judged(arms, metric=metric).verdict
    assert verdict.decision == "do not ship"
    assert verdict.reason.startswith(f"In {column.replace('purchased', 'purchases')} per user")


def test_a_chosen_metric_spares_a_rare_outcome_from_proof():
    arms = {
        n: rows.assign(revenue=1 * (rows.index % 400 == 0)) for n, rows in two_arms(skew=2).items()
    }
    assert judged(arms).verdict.decision == "not yet"
    assert judged(arms, metric="click_rate").verdict.decision == "ship"


@pytest.mark.parametrize(("cost", "decision"), [(-15, "do not ship"), (-5, "ship")])
def test_negative_values_are_judged(cost, decision):
    arms = two_arms()
    for rows, mean in zip(arms.values(), (-10, cost), strict=True):
        rows["value"] = mean + rows.pop("click") - 0.2
    found = judged(arms)
    assert found.verdict.decision == decision
    assert found.value.change_low < (cost + 10) / 10 < found.value.change_high


def ramp(rate, visits):
    """Return 80/20, then 20/80 as the rates double. The new arm gets `rate` times the clicks."""
    parts = {"control": [], "new": []}
    for week, sizes in enumerate([(1600, 400), (400, 1600)]):
        for at, (name, users) in enumerate(zip(parts, sizes, strict=True)):
            seed = 2 * week + at
            rows = arm(seed, users=users, slots=20, days=7, first_day=7 * week, skew=3 - week)
            rows["click"] = (
                np.random.default_rng([seed, 1]).random(len(rows)) < 0.2 * (1 + week) * rate**at
            )
            parts[name].append(rows.assign(user=rows.user + visits(week, at)))
    return {name: pd.concat(each) for name, each in parts.items()}


@pytest.mark.parametrize(
    "visits",
    [lambda week, at: 10_000 * (2 * week + at), lambda week, at: 10_000 * at],
    ids=["once", "again"],
)
def test_a_changed_split_is_compared_within_each_stretch(visits):
    result = run(ramp(0.9, visits), max_loss=0.02)
    [found] = result.comparisons
    assert result.arms[1].click_rate > 1.3 * result.arms[0].click_rate
    assert found.click_rate.change == pytest.approx(-0.1, abs=0.03)
    assert found.per_user[0].change == pytest.approx(-0.1, abs=0.03)
    assert found.evenness.low < 0 < found.evenness.high
    assert found.verdict.decision == "do not ship"
    assert "2024-01-08" in map(str, result.split_changes)


def test_a_ramp_in_which_users_keep_their_arm_compares_those_who_joined_together():
    generator = np.random.default_rng(0)
    rows = arm(0, users=8000, slots=generator.choice([1, 2, 30], 8000), rate=0.3)
    is_late = rows.groupby("user").time.min() >= START + pd.Timedelta(days=7)
    is_new = generator.random(8000) < np.where(is_late, 0.5, 0.1)
    found = judged(rows.assign(arm=np.where(is_new[rows.user], "new", "control")))
    assert found.per_user[0].change_low < 0 < found.per_user[0].change_high < 0.3
    assert not codes(found)


@pytest.mark.parametrize(("slots", "rate"), [(60, 0.9), (3000, 0.2)])
def test_a_few_extreme_users_are_counted_and_left_out(slots, rate):
    arms = two_arms(rate=0.16)
    clean = judged(arms)
    robots = arm(3, users=12, slots=slots, rate=rate, skew=1, first_user=90_000)
    result = run(arms | {"new": pd.concat([arms["new"], robots])})
    [found] = result.comparisons
    assert (found.per_user, found.click_rate) == (clean.per_user, clean.click_rate)
    assert found.periods[0].click_rate.change == pytest.approx(clean.click_rate.change, abs=0.01)
    assert (found.verdict.decision, result.extreme_users) == ("do not ship", 12)
    assert "12 extreme users" in result.warnings[0]


def test_the_cap_on_a_users_items_applies_to_the_served_log():
    rows = pd.concat([arm(0, users=5, slots=3), arm(1, users=2, skew=1, first_user=9)])
    result = oc.monitor(rows, reading=oc.Reading(max_user_items=10))
    assert (result.arms[0].users, result.arms[0].slots) == (5, 15)
    assert "2 users" in result.warnings[0]


@pytest.mark.parametrize(
    "names",
    [
        (0, 1), (False, True), ("ctrl", "test"), ("holdout", "treatment"), ("old", "new"),
        ("default", "bayes"), ("Control group", "Bayes group"), ("plain", "fix"),
        ("variant_A", "variant_B"), ("zeta", "candidate"), ("holdout", "no_holdout"),
    ],
    ids=str,
)  # fmt: skip
def test_a_known_name_settles_the_control_whatever_the_order_of_rows(names):
    rows = in_one_table(
        dict(
            zip(
                names, (arm(0, users=3, days=1), arm(1, users=3, days=1, first_user=9)), strict=True
            )
        )
    )
    for each in rows, rows[::-1]:
        found = judged(each)
        assert (found.control.lower(), codes(found)) == (str(names[0]).lower(), set())


def test_an_unknown_control_gives_figures_and_no_verdict():
    rows = in_one_table(dict(zip(("red", "blue"), two_arms(rate=0.3).values(), strict=True)))
    for each in rows, rows[::-1]:
        result = run(each)
        assert (result.comparisons[0].verdict.decision, result.best) == ("not yet", None)
        assert "control=" in result.warnings[0]
    assert run(rows, control="red").best == "blue"


def test_stray_dates_make_no_week_and_no_times_no_ship():
    arms = two_arms(skew=2, days=2)
    for rows in arms.values():
        rows.loc[:4, "time"] += pd.to_timedelta([8, 11, 15, 20, 26], "D")
    found = judged(arms, every="day")
    assert (found.verdict.decision, found.days, found.verdict.more_days) == ("not yet", 2, 5)
    verdict = judged({name: rows.drop(columns="time") for name, rows in arms.items()}).verdict
    assert (verdict.decision, "time_col=" in verdict.advice) == ("not yet", True)


def test_with_no_users_there_are_figures_and_no_verdict():
    found = judged({name: rows.drop(columns="user") for name, rows in two_arms(rate=0.1).items()})
    assert found.click_rate.high < 0
    assert (found.verdict.decision, codes(found), found.sequential) == (
        "not yet",
        {"no users"},
        False,
    )


def test_an_early_lift_that_wears_off_does_not_ship():
    settings = {"skew": 2, "days": 7, "first_user": 1000}
    new = pd.concat([arm(2, rate=0.35, **settings), arm(3, rate=0.15, first_day=7, **settings)])
    found = judged({"control": arm(1, slots=60), "new": new}, every="week")
    assert found.click_rate.low > 0 > found.later_half.high
    assert [each.click_rate.low > 0 for each in found.periods] == [True, False]
    assert ("wears off" in codes(found), found.verdict.decision) == (True, "do not ship")


@pytest.mark.parametrize(
    ("treatment", "code"),
    [
        ({"users": 250}, "sample ratio"),
        ({"first_user": 350}, "shared users"),
        ({"first_day": 14}, "different days"),
    ],
)
def test_a_faulty_test_gets_a_warning_and_no_decision(treatment, code):
    result = run(two_arms(skew=2, **treatment))
    [found] = result.comparisons
    assert (codes(found), found.verdict.decision) == ({code}, "not yet")
    assert found.checks[0].text in result.warnings


def test_a_planned_unequal_split_is_no_mismatch_and_evenness_is_compared_at_equal_slots():
    big, small = arm(1, users=900, items=5000), arm(2, users=100, items=5000, first_user=1000)
    result = run({"big": big, "small": small}, split=(90, 10))
    [found] = result.comparisons
    assert result.arms[1].evenness < 0.7 * result.arms[0].evenness
    assert (found.equal_slots, "sample ratio" in codes(found)) == (3000, False)
    assert abs(found.evenness.change) < 0.05


def test_of_two_arms_that_pass_the_best_is_named_and_the_other_mentioned():
    weak, strong = arm(2, skew=2.3, first_user=10_000), arm(3, skew=1.5, first_user=20_000)
    for arms in {"weak": weak, "strong": strong}, {"strong": strong, "weak": weak}:
        result = run({"control": arm(1)} | arms)
        brief = result.summary().brief
        assert [each.verdict.decision for each in result.comparisons] == ["ship", "ship"]
        assert brief.verdict == 'Ship "strong" in place of "control".'
        assert [(each.subject, "also beats" in each.text) for each in brief.assessments] == [
            ("weak", True)
        ]


def test_earlier_activity_narrows_the_interval_unless_the_log_holds_the_test():
    slots = np.random.default_rng(0).lognormal(2.5, 0.8, (2, 400)).astype(int) + 1
    arms = {
        name: arm(at, slots=slots[at], first_user=400 * at, items=2000, skew=1)
        for at, name in enumerate(["control", "new"])
    }
    past = arm(9, users=800, slots=slots.ravel(), items=2000, skew=1, first_day=-14).drop(
        columns="click"
    )
    during = in_one_table(arms).query("click == 1")[["time", "user", "item"]]

    def width(log):
        [found] = judged(arms, log=log).per_user
        return found.high - found.low

    assert width(past) < 0.6 * width(None)
    assert width(pd.concat([past, during])) == pytest.approx(width(past), rel=0.02)
    assert width(during) == width(during.drop(columns="time")) == width(None)


def test_the_first_screen_puts_no_benefit_under_how_bad_and_no_gain_under_cost():
    bad, good = (run(two_arms(skew=2, rate=rate)).summary().brief for rate in (0.1, 0.3))
    assert (bad.tone, "evenness" in bad.extent, "clicks per user" in bad.extent) == (
        "bad",
        False,
        True,
    )
    assert (good.cost, "clicks per user" in good.extent) == ("", True)


@pytest.mark.parametrize(("skew", "by_chance"), [(3, True), (2, False)])
def test_the_first_screen_says_when_a_gain_in_evenness_may_be_chance(skew, by_chance):
    brief = run(two_arms(skew=skew), max_loss=0.02).summary().brief
    assert ("may be chance" in brief.extent) == by_chance


def test_no_interval_or_band_falls_by_more_than_all():
    arms = {"a": arm(1, users=90, rate=0.1), "b": arm(2, users=90, rate=0.002, first_user=99)}
    result = oc.monitor(arms)
    assert result.comparisons[0].click_rate.change_low == -1
    chart = result.charts()["effect-click_rate-over-time"].to_dict()
    datasets = [
        *chart.get("datasets", {}).values(),
        *(e.get("data", {}).get("values", []) for e in chart["layer"]),
    ]
    assert min(row["low"] for rows in datasets for row in rows if "low" in row) == -1


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_rows_and_of_arms_changes_no_figure(seed):
    generator = np.random.default_rng(seed)
    arms = {
        name: arm(
            at + seed,
            users=80,
            slots=generator.integers(1, 30, 80),
            days=3,
            first_user=100 * at,
            skew=3 - at,
        )
        for at, name in enumerate(["control", "x", "y"])
    }
    rows = in_one_table(arms).assign(revenue=lambda rows: rows.click * 2.25)
    rows = [
        rows,
        rows.drop(columns="user"),
        rows.assign(user=rows.user.where(rows.index % 7 > 0)),
        rows.assign(event_id=rows.index // 2),
    ][seed]
    first, shuffled = oc.monitor(rows), oc.monitor(rows.sample(frac=1, random_state=seed))
    assert (first.arms, first.comparisons) == (shuffled.arms, shuffled.comparisons)
    files = oc.monitor({name: rows[rows.arm == name] for name in ("y", "x", "control")})
    assert files.comparisons[::-1] == first.comparisons
