"""Replaying the scheduled job on a log's past."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from offchart._data.simulate import Shape, simulate
from offchart._run.result import BeforeAfter, LedgerEntry, total_of
from tests.weeks import N, Service, date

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


@pytest.mark.parametrize(
    ("last", "every", "expected"),
    [
        ("2024-05-20", "month", ("2024-05-01", "2024-06-01")),
        ("2024-05-03", "month", ("2024-04-01", "2024-05-01")),
        ("2024-03-03", "week", ("2024-02-26", "2024-03-04")),
    ],
)
def test_periods_follow_the_calendar_and_leave_out_a_last_one_that_barely_began(
    plays, last, every, expected
):
    found = oc.backtest(plays[plays.date <= last], "popular", every=every, folds=1, **SETTINGS)
    assert [(each.at, each.until) for each in found.folds] == [expected]
    assert found.verdict not in ("held", "broken")  # One period says nothing of how they differ.


@pytest.mark.slow
def test_a_fold_is_what_run_serves_under_the_same_rules(plays, tmp_path):
    items = {"item": plays.item.unique(), "seller": plays.item.unique().astype(int) % 9}
    rules = SETTINGS | {"items": items, "cap_by": "seller", "max_per_list": 3, "exclude": ["1"]}
    found = oc.backtest(plays, MODEL, folds=1, **rules)
    ledger = [oc.run(plays, MODEL, state=tmp_path, at=at, **rules) for at in DATES[1:]][-1]
    past, following = plays[plays.date < DATES[2]], plays[plays.date >= DATES[2]]
    lists = {"plain": MODEL, "run": ledger.lists.to_pandas().drop(columns="arm")}
    before, after = oc.audit(
        past, lists, test=following, exclude=["1"], experiments=False
    ).recommenders
    [fold] = found.folds
    assert (fold.status, fold.fix, fold.evenness) == (
        "serving",
        ledger.fix,
        ledger.periods[-1].evenness,
    )
    assert fold.change == pytest.approx(after.precision / before.precision - 1)


@pytest.mark.slow
def test_old_policies_are_left_in_place(result):
    assert [(each.age, each.policies) for each in result.ages] == [(0, 2), (1, 1)]
    ratios = [each.evenness.after / each.evenness.before for each in result.folds]
    assert result.ages[0].evenness_ratio == pytest.approx(np.sqrt(np.prod(ratios)))
    assert result.ages[1].evenness_ratio > 1


@pytest.mark.slow
def test_with_no_holdout_it_still_backs_off_a_week_after_tastes_change():
    service = Service(users=500)
    for week in range(6):
        if week == 3:
            service.turn_to_the_charts()
        service.live_a_week()
    recs = dict.fromkeys(map(date, range(6)), oc.read_scores(service.export()))
    found = oc.backtest(service.log, recs=recs, every="week", n=N, repeats=True, holdout=0)
    assert [each.status for each in found.folds] == ["serving"] * 3 + ["backed off"] * 2
    assert [each.change for each in found.folds[3:]] == [0, 0]
    assert (found.verdict, found.refit_every) == ("probably broken", None)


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
    for at in reversed(DATES):
        export_of(plays[plays.date < at]).to_csv(f"{at}.csv", index=False)
        flags += ["--recs", f"{at}={at}.csv"]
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


@pytest.mark.parametrize("periods", [3, 6, 12])
def test_a_true_loss_of_5_percent_is_seldom_called_held_though_periods_differ(periods):
    rng, same, held = np.random.default_rng(0), BeforeAfter(before=0.1, after=0.1), 0
    entry = LedgerEntry.model_construct(evenness=same, accuracy=same, returned=1000)
    for changes in rng.normal(-0.05, 0.1, (400, periods)):
        figures = ({"change": x, "low": x - 0.02, "high": x + 0.02} for x in changes)
        held += total_of([entry.model_copy(update=each) for each in figures]).low >= -0.02
    assert held <= 0.025 * 400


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
