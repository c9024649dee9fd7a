"""Served logs as services write them."""

import json

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from tests.monitor.making import arm, in_one_table, literal_evenness

ROWS = in_one_table(
    {
        "control": arm(1, users=30, slots=5, days=3),
        "new": arm(2, users=30, slots=5, days=3, first_user=50, rate=0.1),
    }
).assign(request_id=lambda rows: rows.index)
CLICKS = (
    ROWS[ROWS.click == 1]
    .drop(columns="click")
    .assign(time=lambda rows: rows.time + pd.Timedelta(seconds=1))
)
SHOWN = ROWS.drop(columns="click")


def counts(served, **settings):
    return [
        (e.slots, e.users, e.covered_items, e.clicks) for e in oc.monitor(served, **settings).arms
    ]


def same_as_rows(served, **settings):
    found, plain = oc.monitor(served, **settings), oc.monitor(ROWS)
    assert found.arms == plain.arms
    assert found.comparisons[0].per_user == plain.comparisons[0].per_user


@pytest.fixture
def put(tmp_path):
    def write(name, content):
        text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("shown", "clicked", "settings"),
    [
        ("impression", "click", {}),
        ("view", "click", {}),
        ("Recommendation Shown", "Recommendation Clicked", {}),
        ("s", "c", {"reading": oc.Reading(events="s,c")}),
    ],
)
@pytest.mark.parametrize("lacking", [[], ["arm", "request_id"]])
def test_impressions_and_clicks_as_rows_of_events(shown, clicked, settings, lacking):
    other = SHOWN[:9].assign(event="scroll")
    events = pd.concat(
        [CLICKS.drop(columns=lacking).assign(event=clicked), SHOWN.assign(event=shown), other]
    )
    same_as_rows(events, **settings)


@pytest.mark.parametrize(
    "columns", [["request_id"], ["request_id", "item"], ["user", "item", "time"]]
)
def test_clicks_in_a_file_of_their_own(columns):
    same_as_rows(SHOWN, clicks=CLICKS[columns])


def test_a_purchase_counts_only_within_the_stated_time_after_its_slot():
    shown = pd.DataFrame({"time": "2024-01-02 10:00", "user": ["u", "v"], "item": "a"})
    times = ["2024-01-02 12:00", "2024-01-04 12:00", "2024-01-01 12:00", "2024-01-02 12:00"]
    bought = pd.DataFrame(
        {"time": times, "user": "u", "item": [*"aaab"], "revenue": [1, 10, 100, 1000]}
    )
    day, week = (oc.monitor(shown, purchases=bought, within=each) for each in ("24h", "7 days"))
    assert (day.arms[0].value, week.arms[0].value) == (0.5, 5.5)
    assert "Skipped 3 of 4 rows" in day.warnings[0]
    with pytest.raises(oc.InputError, match="No click or purchase matches"):
        oc.monitor(shown, purchases=bought[2:])
    with pytest.raises(oc.InputError, match="as 30m, 24h or 7d"):
        oc.monitor(shown, purchases=bought, within="soon")


def test_rows_with_one_event_id_are_one_slot_and_are_counted():
    rows = ROWS.rename(columns={"request_id": "event_id"})
    again = rows[(rows.arm == "new") & (rows.click == 1)]
    same_as_rows(pd.concat([rows, again]))
    assert f"Skipped {len(again)} rows" in oc.monitor(pd.concat([rows, again])).warnings[0]
    assert counts(ROWS.assign(event_id=ROWS.user, position=ROWS.index)) == counts(ROWS)


def test_counts_by_item_and_day():
    rows = pd.DataFrame(
        {
            "date": "2024-01-01",
            "item": [*"abcd"],
            "impressions": [9700, 100, 100, 100],
            "clicks": [97, 1, 1, 1],
        }
    )
    for served, settings in (
        (rows, {}),
        (rows.rename(columns={"impressions": "n"}), {"count_col": "n"}),
    ):
        [found] = oc.monitor(served, **settings).arms
        assert (found.slots, found.click_rate) == (10_000, 0.01)
        assert (
            found.evenness
            == pytest.approx(literal_evenness(rows.impressions))
            == pytest.approx(0.04)
        )
    with pytest.raises(oc.InputError, match=r"row 2.*whole number"):
        oc.monitor(rows.assign(impressions=[1, 0.5, 1, 1]))


@pytest.mark.parametrize("users", [["user"], []])
def test_summed_rows_give_the_comparison_of_their_slots(users):
    rows = ROWS.assign(time=ROWS.time.dt.floor("D"))[["time", "arm", "item", "click", *users]]
    summed = rows.groupby(["time", "arm", "item", *users]).click.agg(
        impressions="size", clicks="sum"
    )
    found, plain = (oc.monitor(each).comparisons[0] for each in (summed.reset_index(), rows))
    assert dict(found.click_rate) == pytest.approx(dict(plain.click_rate))
    assert found.evenness.difference == pytest.approx(plain.evenness.difference)


@pytest.mark.parametrize("reading", [None, oc.Reading(layout="lists", item_col=5)])
def test_labels_inside_cells(put, reading):
    lines = [
        "1\tU1\t11/13/2019 9:05:58 AM\tN1 N2\tN7-1 N8-0 N9-0",
        "2\tU2\t11/13/2019 1:15:00 PM\tN1\tN7-0 N8-0 N6-1",
        "3\tU3\t11/14/2019 2:00:10 PM\t\tN7-1 N9-0",
        "4\tU1\t11/14/2019 8:30:00 AM\tN1 N2\tN8-1 N6-0",
    ]
    assert counts(put("behaviors.tsv", "\n".join(lines)), reading=reading) == [(10, 3, 4, 4)]


REQUESTS = pd.DataFrame(
    {
        "impression_id": [1, 2, 3],
        "user_id": [7, 7, 8],
        "article_id": [90, 91, None],
        "article_ids_inview": [[11, 12, 13], [11, 14], [12, 13, 15]],
        "article_ids_clicked": [[12], [], [12, 15]],
        "revenue": [3.0, 0, 5],
    }
)


@pytest.mark.parametrize("form", ["frame", "csv", "bars", "named"])
def test_a_row_for_each_request_with_shown_and_clicked_ids(put, form):
    served, settings = REQUESTS, {}
    if form == "bars":
        served = served.map(
            lambda cell: "|".join(map(str, cell)) if isinstance(cell, list) else cell
        )
    if form == "named":
        served = served.rename(columns={"article_ids_inview": "x", "article_ids_clicked": "y"})
        settings = {"click_col": "y", "reading": oc.Reading(item_col="x")}
    result = oc.monitor(
        put("r.csv", served.to_csv(index=False)) if form == "csv" else served, **settings
    )
    [found], items = result.arms, result.to_pandas("items")
    assert (found.slots, found.users, found.clicks, found.value) == (8, 2, 3, 1)
    assert dict(zip(items.item.astype(str), items.iloc[:, 2], strict=True)) == {
        "11": 0,
        "12": 2,
        "13": 0,
        "14": 0,
        "15": 1,
    }


def test_a_name_with_spaces_or_a_list_beside_each_slot_makes_no_more_slots():
    rows = pd.DataFrame({"user": 1, "thing": ["A1 B2", "C3 D4"], "click": [1, 0]})
    assert counts(rows, reading=oc.Reading(item_col="thing")) == [(2, 1, 2, 1)]
    rows = rows.rename(columns={"thing": "item"})
    assert counts(rows.assign(slate=[[*rows.item]] * 2, recommender="k50 v2")) == [(2, 1, 2, 1)]


def test_padding_is_no_item_and_a_click_may_be_an_id(put):
    padded = [
        {"user": 1, "items": [11, 12, -1, -1], "click": 12},
        {"user": 2, "items": [13, -1, -1, -1], "click": -1},
    ]
    assert counts(put("a.jsonl", padded)) == [(3, 2, 3, 1)]
    slates = [([1, 11, 12, 0, 0], 11), ([1, 13, 11, 0, 0], 1), ([1, 14, 12, 13, 0], 13)]
    path = put(
        "b.jsonl", [{"user": at, "slate": s, "click": c} for at, (s, c) in enumerate(slates)]
    )
    assert counts(path, reading=oc.Reading(missing="0,1")) == [(7, 3, 4, 2)]
    assert counts(path) == [(10, 3, 5, 3)]
    assert '"0" pads' in oc.monitor(path).warnings[0]


def test_nested_analytics_events(put):
    events = [
        ("view_item_list", 1, "ab"), ("select_item", 1, "a"), ("view_item_list", 2, "ac"),
        ("page_view", 2, ""), ("view_item_list", 3, "bc"), ("select_item", 3, "c"),
        ("purchase", 3, "c"),
    ]  # fmt: skip
    records = [
        {
            "event_date": "20250303",
            "event_timestamp": str(1741 * 10**12 + at),
            "event_name": name,
            "user_id": None,
            "user_pseudo_id": f"{user}.{user}",
            "device": {"category": "mobile"},
            "items": [
                {"item_id": each, "item_name": "x", "price": 6.0, "quantity": 2} for each in items
            ],
        }
        for at, (name, user, items) in enumerate(events)
    ]
    [found] = oc.monitor(put("events.jsonl", records)).arms
    assert (found.users, found.slots, found.clicks, found.value) == (3, 6, 2, 2)


def test_ids_that_passed_through_floats_match(put):
    old, new = (
        put("old.csv", "user,item\n1,10\n2,20\n"),
        put("new.csv", "user,item\n1.0,10.0\n2.0,20.0\n"),
    )
    result = oc.monitor([new, old])
    assert [(each.name, each.catalog_coverage) for each in result.arms] == [("old", 1), ("new", 1)]
    assert [each.code for each in result.comparisons[0].checks] == ["shared users"]


def test_nan_and_na_are_empty_cells(put):
    [found] = oc.monitor(put("s.csv", "item,click,revenue\na,1,4\nb,NaN,NaN\nc,NA,\nd,0,\n")).arms
    assert (found.click_rate, found.value) == (0.25, 1)


def test_with_a_catalogue_items_with_no_history_are_new_and_in_the_tail():
    log = pd.DataFrame(
        [(u, f"i{i}") for i in range(30) for u in range(1 + 40 // (i + 1))],
        columns=["user", "item"],
    )
    lists = pd.DataFrame(
        {"user": [38, 38, 39, 39], "item": ["i1", "n1", "i29", "n2"], "rank": [1, 2] * 2}
    )
    items = pd.DataFrame(
        {"item": [*log.item.unique(), "n1", "n2"], "genre": ["old"] * 30 + ["new"] * 2}
    )
    [without], [found] = (
        oc.monitor(lists, log=log, items=items, by="genre", catalog=each).arms
        for each in (None, items)
    )
    assert (without.unknown_share, found.unknown_share, found.cold_share) == (0.5, 0, 0.5)
    assert found.group_shares == {"old": 0.5, "new": 0.5}
    [audited] = oc.audit(log, lists, catalog=items, n=2, experiments=False).recommenders
    assert (found.tail_share, found.evenness) == pytest.approx(
        (audited.tail_share, audited.evenness)
    )


def test_launches_get_their_slots_and_clicks_and_the_good_ones_a_mark():
    new = pd.DataFrame({"item": np.repeat(["hit", "dud", "lucky"], [40, 40, 1]), "user": range(81)})
    new["click"] = np.r_[np.arange(40) < 25, np.arange(40) < 5, True].astype(int)
    launch = pd.DataFrame({"item": ["hit", "dud", "lucky", "unseen"], "slots": [40, 50, None, 9]})
    served = pd.concat([ROWS[["item", "user", "click"]], new])
    result = oc.monitor(served, log=ROWS[["user", "item"]], launch=launch)
    assert [(e.item, e.promised, e.slots, e.clicks, e.doing_well) for e in result.launches] == [
        ("hit", 40, 40, 25, True),
        ("dud", 50, 40, 5, False),
        ("lucky", None, 1, 1, False),
        ("unseen", 9, 0, 0, False),
    ]
    assert (result.arms[0].unknown_share, result.arms[0].cold_share) == (0, 81 / 381)
    assert "Launches" in [each.title for each in result.sections()]


def test_the_network_that_people_were_shown():
    generator = np.random.default_rng(0)
    rows = ROWS.assign(page=[f"i{each}" for each in generator.integers(0, 20, len(ROWS))])
    rows = rows[rows.page != rows.item]
    log = arm(5, users=100).drop(columns="click")
    result = oc.monitor(rows, log=log, source_col="page")
    for found, (name, own) in zip(result.networks, rows.groupby("arm"), strict=True):
        links = (
            own.groupby(["page", "item"])
            .size()
            .reset_index()
            .set_axis(["source", "target", "weight"], axis=1)
        )
        assert found == oc.network({name: links}, popularity=log).networks[0]
        assert found.edges == len(links)
    assert any("tail" in each for each in result.summary().findings)
    assert len(result.sections()) > len(oc.monitor(rows, log=log).sections())
