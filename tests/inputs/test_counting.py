"""What counts as an interaction, a hit and a user."""

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from tests.inputs.test_log import pairs

LOG = {"user": ["u1", "u2"], "item": ["a", "a"]}


def warnings(found):
    return " ".join(note for note in found.notes if note.startswith("Warning"))


def plays(users=30, items=40, each=8):
    random = np.random.default_rng(0)
    rows = [
        (str(user), str(item))
        for user in range(1, users + 1)
        for item in 1 + random.choice(items, each, replace=False)
    ]
    return pd.DataFrame(rows, columns=["user", "item"])


def forms(path):
    """Return a file as a path and as a log that is already read."""
    return path, oc.read_interactions(path)


@pytest.mark.parametrize(
    "content",
    [
        "user,item,click,position\nu1,b,0,1\nu2,c,1,1\nu2,c,0,2\n",
        "user,item,rating,clicked\nu1,b,5,false\nu2,c,5,true\n",
        "user,item,is_click\nu1,b,no\nu2,c,yes\n",
        "user,item,clicks\nu1,b,\nu2,c,3\n",
        "user,item,label\nu1,b,0\nu2,c,1\n",
        "user,item,label\nu1,b,-1\nu2,c,1\n",
        "user,item,rating\nu1,b,-1\nu2,c,1\n",
        "user,item,plays\nu1,b,0\nu2,c,7\n",
        "user,item,quantity\nu1,b,-2\nu1,b,-1\nu2,c,2\nu2,c,-2\n",
        "user,item,event_type\nu1,b,Impression\nu2,c,Impression\nu2,c,Click\n",
        "user,item,event\nu1,b,dislike\nu1,c,thumbs_down\nu2,c,like\n",
        "user,item,action\nu1,b,remove_from_cart\nu1,c,RemoveFromCart\nu2,c,add_to_cart\n",
        "user,item,type\nu1,b,dislike\nu2,c,like\n",
        "u1,b,dislike\nu2,c,like\n",
        "u1,b,0\nu2,c,1\n",
        '{"u1": {"b": 0}, "u2": {"c": 1}}',
    ],
)
def test_a_row_that_shows_no_interest_counts_in_neither_log_nor_test_set(put, content):
    for given in forms(put(content)):
        for side in oc.read_split(given, given):
            assert set(pairs(side)) == {("u2", "c")}
            assert "left out" in warnings(side)


@pytest.mark.parametrize("heading", ["click", "click,position", "plays"])
def test_min_value_brings_back_the_zeros(put, heading):
    more = ",1" * heading.count(",")
    path = put(f"user,item,{heading}\nu1,b,0{more}\nu2,c,1{more}\n")
    assert oc.read_interactions(path, min_value=0).matrix.nnz == 2


def test_a_log_with_no_click_is_refused(put):
    with pytest.raises(oc.InputError, match=r"left out 1 row with no click.*min_value="):
        oc.read_interactions(put("user,item,click\nu1,b,0\n"))


@pytest.mark.parametrize(
    ("heading", "marks", "hits"),
    [
        ("rating", [1, 2, 3, 4, 5], [4, 5]),
        ("Stars", [0.5, 3, 3.5, 5], [3.5, 5]),
        ("Book-Rating", [0, 5, 7, 10], [7, 10]),
        ("score", [1, 2, 3, 4, 5] * 12, [4, 5]),
        ("rating", [2, "", 5], [4, 5]),
        ("rating", [1, 1], [1]),
        ("rating", [1, 2, 3, 900], [1, 2, 3, 900]),
        ("plays", [1, 2, 3, 4, 5] * 12, [1, 2, 3, 4, 5]),
        ("score", [1] * 50 + [2] * 9 + [5], [1, 2, 5]),
    ],
)
def test_only_the_upper_part_of_a_scale_is_a_hit(put, heading, marks, hits):
    path = put(f"user,item,{heading}\n" + "".join(f"u,i{at},{m}\n" for at, m in enumerate(marks)))
    for given in forms(path):
        log, test = oc.read_split(given, given)
        assert (log.matrix.nnz, sorted({*test.matrix.data})) == (len(marks), hits)
        assert ("count as hits" in warnings(test)) == (test.matrix.nnz < len(marks))
    assert oc.read_split(path, path, reading=oc.Reading(min_value=0))[1].matrix.nnz == len(marks)


def test_the_log_gives_the_scale_and_a_pairs_last_rating_counts(put):
    log = put("user,item,rating\nu,a,10\nu,b,2\n", "log.csv")
    rows = (
        "u,c,5,2024-01-01\nu,d,4,2024-01-01\nu,d,4,2024-01-02\nu,e,8,2024-01-02\nu,e,1,2024-01-01"
    )
    for test in forms(put(f"user,item,rating,date\n{rows}\n")):
        assert list(oc.read_split(log, test)[1].item_ids) == ["e"]


def test_poor_ratings_are_no_hits_in_an_audits_own_split():
    rated = plays().assign(rating=[1, 5] * 120)
    _, test = oc.split(rated)
    result = oc.audit(rated, "popular")
    assert f"{(test.matrix.data == 5).sum()} of {test.matrix.nnz} test pairs" in warnings(result)


@pytest.mark.parametrize("heading", ["rating", "click,position"])
def test_min_value_applies_to_whichever_file_has_values(put, heading):
    more = ",1" * heading.count(",")
    valued = put(f"user,item,{heading}\nu1,b,0{more}\nu2,c,4{more}\n", "valued.csv")
    plain, reading = put("user,item\nu1,a\nu2,b\n"), oc.Reading(min_value=1)
    for files, sizes in ((plain, valued), [2, 1]), ((valued, plain), [1, 2]):
        read = oc.read_split(*files, reading=reading)
        assert [log.matrix.nnz for log in oc.read_split(*read, reading=reading)] == sizes
    with pytest.raises(oc.InputError, match="min_value= needs a value column"):
        oc.read_split(plain, plain, reading=reading)


def test_a_test_set_is_counted_as_a_log_that_was_read_before(put):
    path = put("user,item,plays\nu,a,1\nu,b,5\n")
    assert oc.read_split(oc.read_interactions(path, min_value=2), path)[1].matrix.nnz == 1
    with pytest.raises(oc.InputError, match=r"already read.*min_value="):
        oc.read_split(oc.read_interactions(path), path, reading=oc.Reading(min_value=2))


SHOP = "user,item,kind\nu1,a,view\nu1,a,Purchase\nu1,b,view\nu2,b,cart\nu2,c,refund\n"


def test_events_are_counted_by_kind_and_can_be_chosen(put):
    def read(**options):
        return oc.read_interactions(put(SHOP), reading=oc.Reading(event_col="kind", **options))

    assert 'counted 2 "view", 1 "Purchase", 1 "cart"; left out 1 "refund"' in warnings(read())
    chosen = read(events="purchase, cart")
    assert (pairs(chosen), warnings(chosen)) == ({("u1", "a"): 1, ("u2", "b"): 1}, "")
    assert set(pairs(read(events=["refund"]))) == {("u2", "c")}
    with pytest.raises(oc.InputError, match=r'no row has "buy".*from "view", "Purchase"'):
        read(events="buy,cart")
    with pytest.raises(oc.InputError, match="events= needs a column of events"):
        oc.read_interactions(LOG, reading=oc.Reading(events="cart"))
    reading = oc.Reading(event_col="kind", events="cart")
    assert [log.matrix.nnz for log in oc.read_split("t.csv", LOG, reading=reading)] == [1, 2]


def test_a_price_multiplies_the_value_after_the_bound(put):
    path = put("user,item,quantity,price\nu,a,3,0.5\nu,a,-1,0.5\nu,b,1,0\nu,c,-1,0\nu,d,-1,-4\n")
    for least, revenue in (None, 1), (1, 1.5):
        log = oc.read_interactions(path, reading=oc.Reading(price_col="price", min_value=least))
        assert pairs(log) == {("u", "a"): revenue, ("u", "b"): 0}
    with pytest.raises(oc.InputError, match='no single column "price"'):
        oc.read_split(path, LOG, reading=oc.Reading(price_col="price"))


@pytest.mark.parametrize("nobody", ["NA", "None", "null", "0", "-1", "guest", "Total"])
def test_a_placeholder_is_no_user(nobody):
    real = plays()
    log = oc.read_interactions(both := pd.concat([real, real.assign(user=nobody)]))
    assert pairs(log) == pairs(oc.read_interactions(real))
    assert f'240 rows whose user is "{nobody}"' in warnings(log)
    assert nobody in oc.read_interactions(both, reading=oc.Reading(missing="")).user_ids


def test_ids_that_only_look_like_placeholders_stay():
    rows = plays().replace({"user": {"1": "0"}, "item": {"1": "NA", "2": "Total", "3": "Blur"}})
    log = oc.read_interactions(rows)
    assert (log.matrix.nnz, warnings(log)) == (240, "")


def test_a_shared_id_is_suspected_unnamed_and_can_be_given_as_missing():
    rows = pd.concat(
        [plays(), pd.DataFrame({"user": "7777", "item": range(7700, 7800)}).astype(str)]
    )
    said = warnings(oc.read_interactions(rows))
    assert ("one user has 29% of the pairs" in said, "7777" in said) == (True, False)
    assert oc.read_interactions(rows, reading=oc.Reading(missing="7777")).matrix.nnz == 240


def test_rows_that_sum_the_others_are_skipped():
    real = plays().assign(plays=2, item=lambda rows: "song " + rows.item)
    totals = real.groupby("user", as_index=False).plays.sum().assign(item="Total")
    sums = real.groupby("item", as_index=False).plays.sum().assign(user="All")
    for extra in totals, sums:
        assert oc.read_interactions(pd.concat([real, extra])).matrix.nnz == 240


@pytest.mark.parametrize("other", ["user_pseudo_id", "session_id"])
@pytest.mark.parametrize("known", [0, 20])
def test_the_full_column_is_the_user(other, known):
    rows = plays().rename(columns={"user": other})
    rows.insert(0, "user_id", ["7"] * known + [None] * (240 - known))
    assert oc.read_interactions(rows).matrix.shape[0] == 30
    assert oc.tail(rows).long_tail.total == 240


def visits(first):
    rows = plays().assign(user=lambda rows: rows.user.astype(int) + first)
    return rows.assign(time=1_700_000_000 + rows.user * 1000 + rows.index % 8)


@pytest.mark.parametrize("heading", ["session_id", "user"])
def test_visits_are_named_as_such_and_can_be_audited_alone(heading):
    log, test = (visits(first).rename(columns={"user": heading}) for first in (0, 100))
    with pytest.raises(oc.InputError, match="look like visits"):
        oc.audit(log, "popular", test=test)
    assert "latest 20% of each" in warnings(oc.audit(log, "popular"))


def test_a_visit_is_the_user_when_its_column_is_named():
    rows = plays().assign(basket=np.arange(240) // 4)
    log = oc.read_interactions(rows, reading=oc.Reading(session_col="basket"))
    assert len(log.user_ids) == 60


def test_a_release_date_is_not_the_time_of_a_play():
    rows = plays().assign(release_date=lambda rows: "19" + rows.item.str.zfill(2) + "-01-01")
    assert "timestamp" not in oc.read_interactions(rows).to_pandas()


def test_a_test_set_that_is_in_the_log_is_refused():
    rows = plays().assign(time=1_700_000_000 + np.arange(240))
    for repeats in False, True:
        with pytest.raises(oc.InputError, match="The log holds the test set"):
            oc.audit(rows, "popular", test=rows[::5], repeats=repeats)
    again = rows[::5].assign(time=1_700_001_000)
    assert "later repeats" in warnings(oc.audit(rows, "popular", test=again, repeats=True))


@pytest.mark.parametrize(("date", "rows"), [("2100-01-01", 239), ("2031-05-05", 239), ("", 240)])
def test_a_row_with_a_stray_date_is_named_and_never_tested(put, date, rows):
    dates = pd.date_range("2024-01-01", periods=240).astype(str).to_numpy()
    dates[99] = date
    train, test = oc.split(put(plays().assign(date=dates).to_csv(index=False)))
    assert (train.matrix.nnz + test.matrix.nnz, "t.csv, line 101" in warnings(train)) == (
        rows,
        True,
    )
    assert test.to_pandas().timestamp.max() == pd.Timestamp(dates[-1]).timestamp()


@pytest.mark.parametrize(("users", "items"), [(12, None), (None, 14), (12, 14), (99, 99)])
def test_caps_count_the_distinct_pairs_of_the_rows_that_are_kept(users, items):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        random.integers([30, 25, 4], size=(700, 3)), columns=["user", "item", "plays"]
    )
    reading = oc.Reading(min_value=1, max_user_items=users, max_item_users=items)
    log = oc.read_interactions(rows, reading=reading)
    kept = rows[rows.plays >= 1].drop_duplicates(["user", "item"])
    within = kept.groupby("user").item.transform("size") <= (users or np.inf)
    within &= kept.groupby("item").user.transform("size") <= (items or np.inf)
    found = log.to_pandas()[["user", "item"]].astype(int)
    assert sorted(found.to_numpy().tolist()) == sorted(kept[within].to_numpy()[:, :2].tolist())
    assert any("with more than" in note for note in log.notes) == (not within.all())


def test_a_cap_that_is_no_count_or_leaves_nothing_is_refused():
    with pytest.raises(oc.InputError, match="max_item_users must be a whole number"):
        oc.Reading(max_item_users=0)
    with pytest.raises(oc.InputError, match=r"No row is left.*more than 1 user"):
        oc.read_interactions(LOG, reading=oc.Reading(max_item_users=1))


@pytest.mark.parametrize("heading", ["position", "Hour", "weekday", "is_premium", "skipped"])
@pytest.mark.parametrize("kinds", [2, 11])
def test_numbers_on_the_setting_of_a_row_neither_drop_it_nor_rate_it(heading, kinds):
    rows = plays().assign(**{heading: lambda rows: rows.index % kinds})
    log, test = oc.read_split(rows, rows)
    assert log.matrix.nnz == test.matrix.nnz == len(rows)


@pytest.mark.parametrize(
    ("heading", "good", "bad"),
    [
        ("vote", 1, -1),
        ("thumbs", "up", "down"),
        ("rating", "like", "dislike"),
        ("clicked", "t", "f"),
    ],
)
def test_an_opinion_counts_among_other_columns(heading, good, bad):
    rows = plays().assign(age=30, shop="north", **{heading: [good, bad, bad] * 80})
    assert oc.read_interactions(rows).matrix.nnz == 80


@pytest.mark.parametrize(("top", "least"), [(6, 5), (7, 5), (20, 14)])
def test_the_upper_part_of_a_rarer_scale_counts(top, least):
    rows = plays().assign(rating=lambda rows: 1 + rows.index % top)
    assert oc.read_split(rows, rows)[1].matrix.nnz == (rows.rating >= least).sum()


def test_counts_that_are_headed_rating_are_all_hits():
    rows = plays().assign(rating=np.repeat([1, 2, 3, 4, 8], [170, 45, 16, 7, 2]))
    assert oc.read_split(rows, rows)[1].matrix.nnz == len(rows)


@pytest.mark.parametrize(("filler", "kept"), [("-999", 0), ("99999999", 0), ("999", 1)])
def test_a_row_of_nines_with_most_of_the_rows_is_no_user(filler, kept):
    rows = pd.concat([plays(), plays().assign(user=filler)])
    assert len(oc.read_interactions(rows).user_ids) == 30 + kept


def test_numbered_features_beside_the_item_are_not_a_users_list():
    rows = plays().rename(columns={"item": "item_id"})
    rows = rows.assign(**{f"user_feature_{at}": f"kind{at}" for at in range(9)})
    assert oc.read_interactions(rows).matrix.nnz == len(rows)


@pytest.mark.parametrize(
    ("real", "damaged", "cause"),
    [
        (lambda i: 10**18 + 33_391 * i, lambda i: (10**18 + 33_391 * i) // 10**4 * 10**4, "15th"),
        (lambda i: 10 * i, lambda i: i - 1, "internal ids"),
    ],
)
def test_an_export_of_which_a_few_ids_match_by_chance_is_refused(real, damaged, cause):
    rows = plays().astype(int)
    rows.loc[0, "item"] = 0
    export = rows.assign(item=rows.item.map(damaged), rank=1 + rows.index % 8)
    with pytest.raises(oc.InputError, match=cause):
        oc.audit(rows.assign(item=rows.item.map(real)), export, experiments=False)


def test_a_split_by_time_warns_of_many_users_with_no_history():
    rows = plays().assign(time=lambda rows: 1.7e9 + 1e5 * (rows.index % 8))
    rows.loc[rows.user.astype(int) > 26, "time"] = 1.7e9 + 1e6
    assert "4 cold users of 30" in warnings(oc.audit(rows, "popular", experiments=False))


@pytest.mark.parametrize("repeats", [False, True])
def test_periods_that_overlap_are_refused_and_later_repeats_are_not(repeats):
    rows = plays(60).sample(frac=1, random_state=0).assign(time=1.7e9 + 600 * np.arange(480))
    options = {"repeats": repeats, "experiments": False}
    with pytest.raises(oc.InputError, match="100 of them have the same time"):
        oc.audit(rows[:400], "popular", test=rows[300:], **options)
    later = rows[300:].assign(time=rows.time + 1e6)
    assert oc.audit(rows[:400], "popular", test=later, **options).recommenders[0].precision > 0
