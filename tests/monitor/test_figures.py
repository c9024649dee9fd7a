from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import offchart as oc
from tests.monitor.making import arm, in_one_table, literal_evenness, two_arms

SAMPLE = Path(__file__).parents[1] / "samples/monitor-v1.json"
LOG = pd.DataFrame(
    [(user, f"i{item}") for item in range(50) for user in range(1 + 60 // (item + 1))],
    columns=["user", "item"],
)


def test_every_figure_of_every_period_equals_a_plain_count():
    served = arm(0, users=40, days=3).assign(revenue=lambda rows: rows.click * rows.user * 0.5)
    genres = pd.DataFrame({"item": LOG.item.unique(), "genre": ["jazz", "rock"] * 25})
    result = oc.monitor(served, log=LOG, items=genres, by="genre")
    [found], items = result.arms, result.to_pandas("items").set_index("item")
    days = [rows for _, rows in served.groupby(served.time.dt.date)]
    for figures, rows in zip([found, *found.periods], [served, *days], strict=True):
        counts = rows.item.value_counts().reindex(items.index, fill_value=0)
        parts = rows.item.map(items.part.astype(str))
        expected = {
            "slots": len(rows),
            "evenness": literal_evenness(counts),
            "catalog_coverage": (counts > 0).mean(),
            **{f"{part}_share": (parts == part).mean() for part in ("head", "mid", "tail")},
            "unknown_share": parts.isna().mean(),
            "click_rate": rows.click.mean(),
            "tail_click_rate": rows.click[parts == "tail"].mean(),
            "value": rows.revenue.mean(),
            "tail_value": rows.revenue[parts == "tail"].mean(),
        }
        assert figures.model_dump(include=set(expected)) == pytest.approx(expected)
        jazz = rows.item.isin(genres.item[genres.genre == "jazz"]).mean()
        assert figures.group_shares["jazz"] == pytest.approx(jazz)
    assert found.unknown_share > 0
    assert found.users == 40
    assert len(result.to_pandas()) == 3


def test_new_items_are_those_that_no_earlier_period_showed():
    days = ["2024-01-03", "2024-01-01", "2024-01-02", "2024-01-02", "2024-01-02", "2024-01-03"]
    [found] = oc.monitor(pd.DataFrame({"date": days, "item": [*"baabbc"]})).arms
    assert [(each.new_items, each.new_share) for each in found.periods] == [
        (None, None),
        (1, pytest.approx(2 / 3)),
        (1, 0.5),
    ]


@pytest.mark.parametrize(
    ("settings", "starts"),
    [
        ({}, ["2024-03-31", "2024-04-01"]),
        ({"zone": "Asia/Tokyo"}, ["2024-04-01"]),
        ({"zone": "-05:00"}, ["2024-03-31"]),
        ({"every": "week"}, ["2024-03-25", "2024-04-01"]),
        ({"every": "month"}, ["2024-03-01", "2024-04-01"]),
    ],
)
def test_periods_are_cut_in_utc_or_the_given_zone(settings, starts):
    served = pd.DataFrame(
        {"time": ["2024-03-31T23:30:00Z", "2024-04-01T00:30:00Z"], "item": [*"ab"]}
    )
    [found] = oc.monitor(served, **settings).arms
    assert [str(each.start) for each in found.periods] == starts
    assert all(each.partial == ("every" in settings) for each in found.periods)


@pytest.mark.slow
def test_a_log_past_the_size_of_the_sample_gives_one_result_in_any_order_and_batches():
    rows = in_one_table(two_arms(days=1)).assign(impressions=400)
    whole = oc.monitor(rows, every="month")
    batches = pa.Table.from_pandas(rows.sample(frac=1, random_state=0)).to_batches(1700)
    pieces = oc.monitor(pa.Table.from_batches(batches), every="month")
    assert (pieces.arms, pieces.comparisons) == (whole.arms, whole.comparisons)
    assert whole.arms[0].slots == 4_800_000
    assert whole.comparisons[0].equal_slots == 166 * 12_000  # whole users, within 2 million slots


def test_periods_of_unequal_traffic_are_drawn_at_equal_slots_and_get_no_mark():
    quiet, busy = (
        arm(day, users=users, slots=5, items=30_000, days=1, first_day=day)
        for day, users in enumerate([2000, 5000])
    )
    [found] = oc.monitor(pd.concat([quiet, busy])).arms
    first, second = found.periods
    assert second.evenness > 1.4 * first.evenness
    assert second.equal_evenness == pytest.approx(first.equal_evenness, rel=0.03)
    assert found.changes == ()


def test_a_real_change_is_marked_once_where_it_began():
    before, after = arm(0, days=3), arm(1, days=3, first_day=3, skew=6, rate=0.1)
    result = oc.monitor(pd.concat([before, after]))
    marks = [(each.metric, each.start, each.after < each.before) for each in result.arms[0].changes]
    assert sorted(marks) == [
        (metric, date(2024, 1, 4), True) for metric in ("click_rate", "evenness", "tail_share")
    ]
    assert result.summary().brief.verdict == "What was served changed on 4 Jan 2024."


def test_a_baseline_of_more_slots_is_cut_down_before_it_is_compared():
    log = pd.DataFrame({"user": 0, "item": [f"i{each}" for each in range(3000)]})

    def run(seed, users, skew=3, **gates):
        return oc.monitor(arm(seed, users=users, items=3000, skew=skew, days=1), log=log, **gates)

    month = run(0, 1000)
    gates = {"baseline": month, "require": "evenness>=baseline-5%"}
    same, narrower = run(1, 150, **gates), run(1, 150, skew=4, **gates)
    assert same.arms[0].evenness < 0.8 * month.arms[0].evenness
    assert [each.requirements[0].met for each in (same, narrower)] == [True, False]


def test_with_no_log_a_collapse_to_a_few_items_fails_against_the_baseline():
    before = oc.monitor(arm(0, days=1))
    now = oc.monitor(
        arm(1, items=5, skew=1, days=1), baseline=before, require="evenness>=baseline-5%"
    )
    assert now.arms[0].evenness > before.arms[0].evenness
    assert now.requirements[0].value == pytest.approx(now.arms[0].evenness * 4 / 59)
    assert not now.requirements[0].met


@pytest.mark.parametrize(
    "columns",
    [
        {"item": ["a"]},
        {"item": [*"aa"], "arm": [*"xy"], "click": [0, 0]},
        {"item": [*"abab"], "arm": [*"xxyy"], "user": [1, 1, 1, 1], "click": [1, 1, 1, 1]},
        {"item": [*"abab"], "arm": [*"xxyy"], "user": [1, 2, 3, None], "value": [-1, 0, None, 2]},
        {
            "item": [*"abab"],
            "arm": [*"xxyy"],
            "click": [0] * 4,
            "date": ["2024-01-01", "2024-01-02"] * 2,
        },
    ],
)
def test_a_tiny_log_gives_nulls_and_no_verdict(columns):
    result = oc.monitor(pd.DataFrame(columns))
    assert [each.verdict.decision for each in result.comparisons] == ["not yet"] * (
        "arm" in columns
    )
    assert "NaN" not in result.to_json()
    assert result.summary().brief.verdict
    assert result.sections()


def test_an_arm_of_only_unknown_ids_has_no_evenness_and_fails_any_rule():
    arms = two_arms(days=2)
    arms["new"]["item"] = "x" + arms["new"]["item"]
    result = oc.monitor(arms, log=LOG, require="head_share<90%")
    assert (result.arms[1].unknown_share, result.arms[1].tail_share) == (1, 0)
    assert (result.arms[1].evenness, result.comparisons[0].evenness) == (None, None)
    assert [each.met for each in result.requirements] == [True, False]
    assert result.sections()


def test_a_note_says_how_to_name_a_column_that_was_not_found():
    result = oc.monitor(arm(1, days=1).rename(columns={"click": "got"}))
    assert "no click column was found. click_col=" in " ".join(result.notes)
    assert not result.warnings


def test_open_bandit(data):
    result = oc.monitor([data / f"open-bandit/{name}.csv.gz" for name in ("random", "bts")])
    assert [
        (each.name, each.slots, each.clicks, round(each.evenness, 6)) for each in result.arms
    ] == [
        ("random", 10_000, 46, 0.957970),
        ("bts", 10_000, 69, 0.328855),
    ]
    days = [round(each.evenness, 4) for each in result.arms[1].periods]
    assert days == [0.2833, 0.2889, 0.3105, 0.2734, 0.2344, 0.2839, 0.3192]
    [found] = result.comparisons
    clicks = found.click_rate.difference, found.click_rate.low, found.click_rate.high
    assert np.round(clicks, 4).tolist() == [0.0023, 0.0002, 0.0044]
    assert found.evenness.difference == pytest.approx(0.328855 - 0.957970, abs=1e-6)
    assert "too narrow" in " ".join(result.notes)


@pytest.mark.slow
def test_the_stored_sample_opens_whole_and_is_a_baseline():
    result = oc.read_results(SAMPLE)
    assert (result.schema_version, result.comparisons[0].sequential) == (2, False)
    assert {"evenness", "effect-click_rate-over-time", "groups"} <= set(result.charts())
    assert oc.monitor({"control": arm(0, days=1)}, baseline=SAMPLE).moves
