"""Tuning on the past and serving what follows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from offchart._backtest.findings import Trial, ages_of, shelf_life, verdict_of

import offchart as oc
from offchart._backtest.periods import Period, calendar_periods, export_periods
from offchart._backtest.result import Age
from offchart._data.inputs.dated import read_dated, seconds_of
from offchart._data.inputs.timestamps import spell_date
from offchart._data.simulate import Shape, simulate

SAMPLE = Path(__file__).parents[1] / "samples/backtest-v1.json"
DATES = "2024-03-01", "2024-04-01", "2024-05-01"
SETTINGS = {"families": "bayes", "max_loss": 0.3, "confidence": 0.5}
MODEL = "user-knn:k=30"


@pytest.fixture(scope="module")
def plays():
    """Five months of plays, in which some pairs repeat."""
    pairs = simulate(Shape(250, 150, 6000, fewest=8, clusters=5, top_share=0.05)).to_pandas()
    rows = pd.concat([pairs, pairs[::7]], ignore_index=True)[["user", "item"]]
    days = np.random.default_rng(0).integers(152, size=len(rows))
    return rows.assign(
        plays=1 + days % 5, date=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    )


@pytest.fixture(scope="module")
def result(plays):
    return oc.backtest(plays, MODEL, folds=2, **SETTINGS)


def export_of(rows):
    return oc.recommend(rows, MODEL, n=100).to_pandas()


def log_between(first, last):
    return read_dated({"user": ["u", "u"], "item": ["a", "b"], "date": [first, last]}, None)


def spelled(periods):
    return [(str(each), spell_date(each.end)) for each in periods]


@pytest.mark.parametrize(
    ("last", "every", "expected"),
    [
        ("2024-03-20", "month", [("2024-02-01", "2024-03-01"), ("2024-03-01", "2024-04-01")]),
        ("2024-03-03", "month", [("2024-01-01", "2024-02-01"), ("2024-02-01", "2024-03-01")]),
        ("2024-03-03", "week", [("2024-02-19", "2024-02-26"), ("2024-02-26", "2024-03-04")]),
    ],
)
def test_periods_follow_the_calendar_and_leave_out_a_last_one_that_barely_began(
    last, every, expected
):
    assert spelled(calendar_periods(log_between("2023-01-10", last), every, 2)) == expected


def test_the_period_of_an_export_ends_at_the_next_export():
    dates = [seconds_of(each, "") for each in ("2024-01-15", "2024-02-01", "2024-04-10")]
    periods = export_periods(log_between("2024-01-01", "2024-06-01"), "month", dates)
    assert [end for _, end in spelled(periods)] == ["2024-02-01", "2024-03-01", "2024-05-10"]


@pytest.mark.slow
def test_a_fold_is_what_a_user_gets_by_hand(plays, result):
    def rows(start, end):
        return plays[(plays.date >= start) & (plays.date < end)]

    tuning = oc.tune(rows("2024", DATES[1]), MODEL, test=rows(*DATES[1:]), **SETTINGS)
    past, following = rows("2024", DATES[2]), rows(DATES[2], "2024-06-01")
    lists = {
        "before": oc.recommend(past, MODEL),
        "after": oc.recommend(past, MODEL, fix=tuning.policy.refit(past, MODEL)),
    }
    before, after = oc.audit(past, lists, test=following, experiments=False).recommenders
    fold = result.folds[-1]
    assert (fold.at, fold.fix) == (DATES[2], tuning.chosen.fix)
    assert (fold.evenness.before, fold.evenness.after) == (before.evenness, after.evenness)
    assert fold.change == pytest.approx(after.precision / before.precision - 1)
    assert [(each.age, each.policies) for each in result.ages] == [(0, 2), (1, 1)]


@pytest.mark.slow
def test_no_later_row_changes_a_choice_or_reaches_the_model(plays, result):
    changed, seen = plays.copy(), []
    later = changed.date >= DATES[2]
    changed.loc[later, "item"] = changed.item[later].to_numpy()[::-1]

    def model(log):
        seen.append(log.matrix.sum())
        return oc.user_knn(log, k=30)

    other = oc.backtest(changed, model, folds=2, **SETTINGS)
    assert seen == [plays.plays[plays.date < date].sum() for date in DATES]
    assert other.folds[0] == result.folds[0]
    assert other.folds[1].fix == result.folds[1].fix
    assert other.folds[1].accuracy != result.folds[1].accuracy


@pytest.mark.slow
def test_the_command_takes_an_export_for_each_date(cli, plays, result):
    plays.to_csv("plays.csv", index=False)
    flags = ["--family", "prices", "--max-loss", "30%", "--confidence", "50%", "--live"]
    for date in reversed(DATES):
        export_of(plays[plays.date < date]).to_csv(f"{date}.csv", index=False)
        flags += ["--recs", f"{date}={date}.csv"]
    printed = json.loads(cli("backtest", "plays.csv", *flags, "--json", "-o", "b.html").stdout)
    assert (printed["leak"], [fold["at"] for fold in printed["folds"]]) == (False, [*DATES[1:]])
    for fold, of_model in zip(printed["folds"], result.folds, strict=True):
        assert fold["accuracy"]["before"] == pytest.approx(of_model.accuracy.before)
        assert fold["evenness"]["after"] > fold["evenness"]["before"]
    assert "How fast a policy goes stale" in Path("b.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trained_until", "only_returning", "sign"),
    [("2025", False, "already"), (DATES[1], True, "Nearly all of its users came back")],
)
def test_a_last_export_that_saw_the_future_is_named(plays, trained_until, only_returning, sign):
    log = plays[(plays.date < DATES[1]) | (plays.user.astype(int) % 3 == 0)]
    late = export_of(log[log.date < trained_until])
    late = late[late.user.isin(log.user[log.date >= DATES[1]])] if only_returning else late
    recs = {DATES[0]: export_of(log[log.date < DATES[0]]), DATES[1]: late}
    found = oc.backtest(log, recs=recs, **SETTINGS)
    assert found.leak
    assert any(sign in note and DATES[1] in note for note in found.notes)


@pytest.mark.slow
def test_an_export_with_an_item_from_after_its_date_is_named(plays):
    new = pd.DataFrame(
        {"user": "1", "item": ["new"], "plays": 1, "date": pd.Timestamp("2024-05-20")}
    )
    recs = {date: export_of(plays[plays.date < date]) for date in DATES[:2]}
    recs[DATES[1]].loc[0, "item"] = "new"
    found = oc.backtest(pd.concat([plays, new]), recs=recs, **SETTINGS)
    assert found.leak
    assert any('1 item ("new") with no row in the log before 2024-04-01' in n for n in found.notes)


def test_an_age_pools_each_users_periods_and_compares_policies_with_their_own_start():
    first, second = Period(0, 1), Period(1, 2)
    users, ones = np.array([0, 1]), np.ones(2)
    trials = [
        Trial(first, 0, users, ones, np.array([0.0, 2]), np.log(4)),
        Trial(second, 0, users, ones, np.array([2.0, 0]), np.log(9)),
        Trial(first, 1, users, ones, ones / 2, np.log(2)),
    ]
    fresh, old = ages_of(trials, 0)
    # Each user's two periods cancel, so no resample of users shows any change.
    assert (fresh.change, fresh.low, fresh.high) == (0, 0, 0)
    assert (fresh.evenness_ratio, old.change, old.gain_kept) == pytest.approx((6, -0.5, 0.5))


@pytest.mark.parametrize(
    ("changes", "kept", "verdict", "life"),
    [
        ([0.0, 0.0, -0.03], [1, 0.9, 0.9], "held", (2, True)),
        ([-0.015, 0.0, 0.0], [1, 0.7, 0.9], "probably held", (1, True)),
        ([0.0, 0.0], [1, 0.9], "held", (2, False)),
        ([-0.025, 0.0], [1, 1], "probably broken", (None, False)),
        ([-0.05], [1], "broken", (None, False)),
        ([], [], "no policy", (None, False)),
    ],
)
def test_the_verdict_and_the_advice(changes, kept, verdict, life):
    ages = [
        Age(
            age=age,
            policies=3,
            change=c,
            low=c - 0.01,
            high=c + 0.01,
            evenness_ratio=2,
            gain_kept=k,
        )
        for age, (c, k) in enumerate(zip(changes, kept, strict=True))
    ]
    assert (verdict_of(ages, 0.02), shelf_life(ages, 0.02)) == (verdict, life)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("log.csv", "Give either --model"),
        ("log.csv --model popular", "needs three months"),
        ("log.csv --model popular --metric value", "--value-col"),
        ("r.csv --model popular", "--time-col"),
        ("log.csv --recs r.csv", "Give DATE=FILE"),
        ("log.csv --recs soon=r.csv", "not a date"),
        ("log.csv --recs 2024-01-05=r.csv", "at least two dates"),
        ("log.csv --recs 2024-01-05=r.csv --recs 20240105=r.csv", "Two exports are dated"),
        ("log.csv --recs 2024-01-05=r.csv --recs 2025-01-01=r.csv", "no row from 2025-01-01"),
        ("log.csv --model popular --every week", "No week could be served"),
    ],
)
def test_bad_input_is_refused(cli, flags, message):
    Path("log.csv").write_text("user,item,date\nu,a,2024-01-01\nv,b,2024-02-20\n")
    Path("r.csv").write_text("user,item\nu,b\n")
    assert message in cli("backtest", *flags.split(), status=2).stderr


def test_the_stored_sample_opens_whole():
    stored = oc.read_results(SAMPLE)
    assert json.loads(stored.model_dump_json(exclude_unset=True)) == json.loads(SAMPLE.read_text())
    assert stored.to_pandas().evenness_after.tolist() == [f.evenness.after for f in stored.folds]
