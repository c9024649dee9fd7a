import numpy as np
import pandas as pd
import pytest

import offchart as oc
from offchart._monitor.spread import Contrast
from offchart._report.kinds import summary_of
from tests.monitor.making import arm, two_arms


def judged(arms, **settings):
    return oc.monitor(arms, **{"every": "month", "max_loss": 0.1} | settings).comparisons[0]


def codes(comparison):
    return {check.code for check in comparison.checks}


@pytest.mark.parametrize(
    ("treatment", "decision", "words"),
    [
        ({"skew": 2}, "ship", "more evenly, and its click rate is no more than 10% worse"),
        ({"rate": 0.3}, "ship", "It earns more"),
        ({"skew": 2, "rate": 0.15}, "do not ship", "click rate is lower"),
        ({"skew": 5}, "do not ship", "less evenly"),
        ({"skew": 5, "rate": 0.3}, "do not ship", "though it earns more"),
        ({}, "do not ship", "no gain in evenness"),
        ({"skew": 2, "days": 3}, "not yet", "4 more days"),
        ({"skew": 2, "rate": 0}, "do not ship", "click rate is lower"),
    ],
)
def test_the_verdict(treatment, decision, words):
    verdict = judged(two_arms(**treatment)).verdict
    assert verdict.decision == decision
    assert words in f"{verdict.reason} {verdict.advice}"


def test_an_open_test_says_how_much_longer():
    found = judged(two_arms(skew=2), max_loss=0.02)
    verdict, clicks = found.verdict, found.click_rate
    error = (clicks.high - clicks.low) / 3.92 / clicks.before
    growth = ((1.96 + 0.8416) * error / (0.02 + clicks.change)) ** 2
    assert (verdict.decision, verdict.no_worse, codes(found)) == ("not yet", False, {"early look"})
    assert verdict.users_needed == pytest.approx(800 * growth, rel=0.01)
    assert verdict.more_days == pytest.approx(14 * (growth - 1), rel=0.01, abs=1)


def test_a_few_clicks_settle_nothing():
    arms = {"a": arm(1, rate=0.0005), "b": arm(2, rate=0.0005, skew=2, first_user=1000)}
    verdict = judged(arms, max_loss=0.99).verdict
    assert (verdict.decision, verdict.no_worse) == ("not yet", None)


def test_value_can_be_guarded_in_place_of_clicks():
    arms = two_arms(skew=2)
    arms = {
        name: rows.assign(revenue=rows.click * (5 if name == "new" else 9))
        for name, rows in arms.items()
    }
    assert judged(arms).verdict.decision == "ship"
    assert "value per slot is lower" in judged(arms, metric="value").verdict.reason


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
    result = oc.monitor(two_arms(skew=2, **treatment), every="month", max_loss=0.2)
    [found] = result.comparisons
    assert (codes(found), found.verdict.decision) == ({code}, "not yet")
    assert found.checks[0].text in result.notes


def test_a_planned_unequal_split_is_no_mismatch_and_evenness_is_compared_at_equal_slots():
    big, small = arm(1, users=900, items=5000), arm(2, users=100, items=5000, first_user=1000)
    result = oc.monitor({"big": big, "small": small}, every="month", split=(90, 10))
    [found] = result.comparisons
    assert result.arms[1].evenness < 0.7 * result.arms[0].evenness
    assert (found.equal_slots, "sample ratio" in codes(found)) == (3000, False)
    assert abs(found.evenness.change) < 0.05


def test_with_three_arms_the_report_opens_with_the_one_to_ship():
    arms = two_arms(skew=5) | {"wide": arm(3, skew=2, first_user=20_000)}
    result = oc.monitor(arms, every="month", max_loss=0.1)
    assert [each.verdict.decision for each in result.comparisons] == ["do not ship", "ship"]
    assert summary_of(result).brief.verdict == 'Ship "wide".'


def test_an_open_test_that_looks_bad_says_that_more_data_may_confirm_the_loss():
    bad, good = (judged(two_arms(rate=rate), max_loss=0.02) for rate in (0.193, 0.2))
    assert bad.click_rate.change < -0.02 < good.click_rate.change
    assert bad.verdict.decision == good.verdict.decision == "not yet"
    assert f"So far it is {-bad.click_rate.change:.1%} lower" in bad.verdict.reason
    assert "So far" not in good.verdict.reason


@pytest.mark.parametrize(("skew", "by_chance"), [(3, True), (2, False)])
def test_the_first_screen_says_when_a_gain_in_evenness_may_be_chance(skew, by_chance):
    brief = summary_of(oc.monitor(two_arms(skew=skew), every="month")).brief
    assert ("may be chance" in brief.extent) == by_chance


def test_no_relative_interval_falls_by_more_than_all():
    by_chance = np.linspace([-0.05] * 3, [0.05] * 3, 199)
    tail = Contrast(100, np.full(3, 0.02), np.full(3, 0.03), by_chance).difference("tail_share")
    assert tail.low < -tail.before
    assert (tail.change_low, tail.change_high) == (-1, pytest.approx(tail.high / 0.02))


def test_a_note_says_how_to_name_a_column_that_was_not_found():
    notes = " ".join(oc.monitor(arm(1).rename(columns={"click": "got"})).notes)
    assert "no click column was found" in notes
    assert "click_col" in notes
