from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from offchart._trends.trendsetters import _arrival_percentiles

DAY, START = 86_400, 1_700_000_000
RISERS = [f"riser{number}" for number in range(8)]
SETTERS = [f"setter{number}" for number in range(10)]


def planted(seed):
    """A steady log with risers, trendsetters, and three kinds of user who only look like one."""
    random = np.random.default_rng(seed)
    weights = 1 / np.arange(5, 305)
    rows = []

    def play(user, count, last_day=100):
        items = random.choice(300, count, replace=False, p=weights / weights.sum())
        rows.extend((user, f"item{item}", random.uniform(0, last_day)) for item in items)

    crowd = [f"user{number}" for number in range(800)]
    for user in crowd + SETTERS:
        play(user, random.integers(5, 40))
    for number in range(5):
        play(f"busy{number}", 280)
        play(f"veteran{number}", 100, last_day=10)
    for riser, takeoff in zip(RISERS, random.uniform(40, 85, len(RISERS)), strict=True):
        followers = [*random.choice(crowd, 150, replace=False), "busy0", "busy1", "fan0", "fan1"]
        rows += [(user, riser, takeoff + random.uniform(0, 12)) for user in followers]
        rows += [(user, riser, takeoff - random.uniform(1, 25)) for user in SETTERS]
    frame = pd.DataFrame(rows, columns=["user", "item", "timestamp"])
    return frame.assign(timestamp=(START + frame.timestamp * DAY).astype(int))


@pytest.mark.parametrize("seed", range(3))
def test_finds_what_was_planted_and_nothing_else(seed):
    result = oc.trends(planted(seed))
    assert sorted(each.item for each in result.rising_items) == RISERS
    assert all(each.hype for each in result.rising_items)
    assert sorted(each.user for each in result.trendsetters) == SETTERS


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_finds_nothing_once_the_times_are_shuffled(seed):
    frame = planted(seed)
    frame["timestamp"] = np.random.default_rng(seed).permutation(frame.timestamp)
    result = oc.trends(frame)
    assert (result.rising_items, result.trendsetters) == ((), ())


def test_risers_alone_make_no_trendsetters():
    frame = planted(0)
    shuffle = np.random.default_rng(0).permutation
    frame = frame[~frame.user.isin(SETTERS)]
    result = oc.trends(frame.assign(timestamp=frame.groupby("item").timestamp.transform(shuffle)))
    assert (len(result.rising_items), result.trendsetters) == (len(RISERS), ())


def test_trendsetters_who_all_act_on_one_day_do_not_hide_each_other():
    frame = planted(0)
    frame.loc[frame.user.isin(SETTERS) & frame.item.isin(RISERS), "timestamp"] = START + DAY
    assert sorted(each.user for each in oc.trends(frame).trendsetters) == SETTERS


def test_a_growing_audience_lifts_no_item():
    frame = planted(0).query("item not in @RISERS")
    frame["timestamp"] = START + ((frame.timestamp - START) ** 0.3 * DAY).astype(int)
    assert oc.trends(frame).rising_items == ()


def test_counts_and_in_degrees_are_those_of_each_period():
    frame = planted(0)
    result = oc.trends(frame, periods=3, k=5)
    top = result.rising_items[0]
    for period, users, in_degree in zip(result.periods, top.users, top.in_degrees, strict=True):
        part = frame[frame.timestamp.between(period.start.timestamp(), period.end.timestamp())]
        assert len(part) == period.interactions == pytest.approx(len(frame) / 3, abs=2)
        assert users == (part.item == top.item).sum()
        assert in_degree == (oc.neighbors(part, k=5).to_pandas().target == top.item).sum()


def test_tied_times_share_their_place():
    places = _arrival_percentiles(np.array([3, 0, 3, 3, 3, 0]), np.array([5.0, 9, 1, 5, 7, 9]))
    assert places.tolist() == [0.625, 0.75, 0.25, 0.625, 1, 0.75]


def test_two_dates_give_two_periods_and_one_is_refused():
    frame = pd.DataFrame({"user": list("abcdef"), "item": "x", "timestamp": START})
    with pytest.raises(oc.InputError, match="same instant"):
        oc.trends(frame)
    frame.loc[5, "timestamp"] += DAY
    result = oc.trends(frame)
    assert [period.interactions for period in result.periods] == [5, 1]
    assert "there are 2 periods" in result.warnings[-1]


def test_the_reading_is_that_of_the_log():
    frame = planted(0).rename(columns={"timestamp": "when"}).assign(date="2024-01-01")
    assert len(oc.trends(frame, reading=oc.Reading(time_col="when")).rising_items) == len(RISERS)


def test_trendsetters_are_named_only_when_asked(cli):
    planted(0).to_csv("log.csv", index=False)
    for flags in [], ["--show-users"]:
        shown = [cli("trends", "log.csv", "-o", "t.html", *flags).output]
        shown += [cli("trends", "log.csv", "-o", "t.json", "--json", *flags).output]
        shown += [Path(name).read_text() for name in ("t.html", "t.json")]
        assert [SETTERS[0] in text for text in shown] == [bool(flags)] * 4
    result = oc.read_results("t.json")
    assert SETTERS[0] not in result.to_json() + result._repr_html_()
    assert sorted(result.to_pandas("trendsetters")["user"]) == SETTERS
