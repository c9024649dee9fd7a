import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import offchart as oc
from tests.logs import listed, log_from, skewed_log
from tests.scores import Dense, dense_for, histories

LOG = skewed_log(120, 60, 0.12)
MODEL, USERS = dense_for(LOG), len(LOG.user_ids)
NEW = [f"n{at}" for at in range(8)]
SMALL = log_from(u1="a", u2="a b", u3="a b c", u4="d", u5="d e")
SELLERS = pd.DataFrame(
    {"item": [*LOG.item_ids, *NEW], "seller": [f"s{at % 5}" for at in range(len(LOG.item_ids) + 8)]}
)


def network(*edges):
    return oc.read_network(pd.DataFrame(edges, columns=["source", "target", "similarity"]))


def content(seed=0):
    generator = np.random.default_rng(seed)
    targets = {item: generator.choice(LOG.item_ids, 6, replace=False) for item in NEW}
    return [(item, old, generator.uniform(0.1, 1)) for item in NEW for old in targets[item]]


CONTENT = network(*content())


def launched(second=CONTENT, launch=NEW, **options):
    return oc.recommend(LOG, MODEL, second=second, launch=launch, **options)


def users_of(lists, item):
    return {user for user, items in listed(lists).items() if item in items}


def warnings(lists):
    return " ".join(note for note in lists.notes if note.startswith("Warning"))


def test_an_item_goes_to_its_likeliest_users_in_place_of_their_last_item():
    links = {old: weight for item, old, weight in content() if item == "n0"}
    want = {user: sum(links.get(x, 0) for x in own) for user, own in histories(LOG).items()}
    lists, plain = launched(launch={"n0": 7}), listed(oc.recommend(LOG, MODEL))
    rows = lists.to_pandas().query("item == 'n0'")
    best = np.sort([*want.values()])[-7:]
    assert sorted(rows["user"].map(want)) == pytest.approx(best)
    assert sorted(rows["score"]) == pytest.approx(best / sum(want.values()), rel=1e-5)
    chosen = set(rows["user"])
    assert listed(lists) == {u: [*x[:9], "n0"] if u in chosen else x for u, x in plain.items()}
    assert [(x.item, x.promised, x.slots) for x in lists.launches] == [("n0", 7, 7)]
    assert not warnings(lists)


def test_a_short_list_gives_up_nothing_and_a_launch_is_explained():
    lists = oc.recommend(
        SMALL, "item-knn", second=network(("x", "e", 1)), launch={"x": 1}, explain=True
    )
    assert lists.to_pandas().query("item == 'x'")[["user", "because"]].to_numpy().tolist() == [
        ["u5", "e"]
    ]
    lists = oc.recommend(SMALL, "item-knn", second=network(("x", "d", 1)), launch={"x": 2})
    assert listed(lists)["u4"] == ["e", "x"]


@pytest.mark.parametrize("seed", range(24))
def test_every_promise_is_kept_and_no_rule_broken(seed):
    generator = np.random.default_rng(seed)
    per_list = 1 + seed % 2
    # In every third case the new items need every place that is theirs.
    total = per_list * USERS if seed % 3 == 0 else 60
    slots = dict(zip(NEW, generator.multinomial(total, np.ones(8) / 8).tolist(), strict=True))
    barred = [(user, NEW[generator.integers(8)]) for user in LOG.user_ids[::2]]
    fix = [
        {},
        {"fix": "prices:strength=0.4"},
        {"fix": "bayes:alpha=0.5", "dial": "taste"},
        {"fix": "xquad:weight=0.5"},
    ][seed // 6]
    rules = {"items": SELLERS, "cap_by": "seller", "max_per_list": 4, "exclude": [*barred, "i3"]}
    quota = {"s0": (0.3, None), "s1": (None, 0.1)}
    second = network(*content(seed))
    lists = launched(second, slots, cold_slots=per_list, quota=quota, **rules, **fix)
    rows = lists.to_pandas().merge(SELLERS)
    new = rows[rows["item"].isin(NEW)]
    assert new["item"].value_counts().to_dict() == slots
    assert {each.item: each.slots for each in lists.launches} == slots
    assert new["user"].value_counts().max() <= per_list
    assert not rows.duplicated(["user", "item"]).any()
    assert not set(barred) & set(zip(rows["user"], rows["item"], strict=True))
    assert "i3" not in set(rows["item"])
    assert rows.groupby(["user", "seller"]).size().max() <= 4
    shares = rows["seller"].value_counts(normalize=True)
    assert shares["s0"] >= 0.3
    assert shares["s1"] <= 0.1


@pytest.mark.parametrize("live", [False, True])
def test_new_items_of_one_seller_never_crowd_a_list(live):
    rules = {"items": SELLERS, "cap_by": "seller", "max_per_list": 1, "n": 4}
    lists = launched(launch_slots=25, cold_slots=2, fix="prices:strength=0.3", live=live, **rules)
    rows = lists.to_pandas().merge(SELLERS)
    assert rows.groupby(["user", "seller"]).size().max() == 1
    assert len(rows) == 4 * USERS
    assert {each.slots for each in lists.launches} == {25}


def test_launch_slots_count_toward_a_quota_for_new_items():
    ages = SELLERS.assign(age=np.where(SELLERS["item"].isin(NEW), "new", "old"))
    rules = {"items": ages, "cap_by": "age", "launch_slots": 10}
    assert {x.slots for x in launched(quota={"new": (0.05, None)}, **rules).launches} == {10}
    with pytest.raises(oc.InputError, match=r'leave no room for .* "n\d"'):
        launched(quota={"new": (None, 0.05)}, **rules)


def test_items_that_cannot_be_launched_are_named_and_the_others_are_served():
    second = network(*content(), ("isle", "islet", 1), ("far", "n0", 0.5))
    dates = [None, "2020-01-01", "2200-01-01", None, None, None, None]
    table = pd.DataFrame({"item": [*NEW[:4], "far", "isle", "nowhere"], "release_date": dates})
    lists = launched(second, table, launch_slots=5, exclude=["n3"])
    assert {x.item: (x.slots, x.status) for x in lists.launches} == {
        "n0": (5, "placed"),
        "n1": (5, "placed"),
        "n2": (0, "not released"),
        "n3": (0, "held up"),
        "far": (5, "placed"),
        "isle": (5, "placed"),
        "nowhere": (0, "held up"),
    }
    assert 'cannot place: "nowhere"' in warnings(lists)
    assert 'links "isle" only to items that nobody has' in warnings(lists)
    assert 'may not be shown: "n3"' in warnings(lists)
    assert not users_of(lists, "n2") | users_of(lists, "n3") | users_of(lists, "n4")


def test_an_item_with_few_linked_users_goes_next_to_the_listeners_of_its_neighbours():
    second = network(("x", "e", 1), ("e", "d", 1))
    lists = oc.recommend(SMALL, "popular", second=second, launch={"x": 2})
    assert users_of(lists, "x") == {"u4", "u5"}
    assert "1 of the 2 launch slots went to less likely users" in warnings(lists)


def test_an_item_with_a_history_gets_its_slots_and_no_others():
    hit = pd.Series(oc.recommend(LOG, MODEL).to_pandas()["item"]).mode()[0]
    lists = launched(network((hit, "i1", 1), (hit, "i2", 1)), {hit: 3}, fill=True)
    assert len(users_of(lists, hit)) == 3
    assert not any(hit in histories(LOG)[user] for user in users_of(lists, hit))
    assert "gets its slots and no others" in warnings(lists)


@pytest.mark.parametrize("shift", [0, -50])
@pytest.mark.parametrize("as_export", [False, True])
def test_a_second_recommender_that_scores_only_new_items_places_them(shift, as_export):
    table = np.random.default_rng(0).random((USERS, 2)) + shift
    second = Dense(list(LOG.user_ids), NEW[:2], table)
    if as_export:
        scores = pd.DataFrame(table, pd.Index(second.user_ids, name="user"), NEW[:2])
        second = scores.reset_index().melt("user", var_name="item", value_name="score")
    lists = launched(second, NEW[:2], launch_slots=6, cold_slots=2)
    for item, column in zip(NEW, table.T, strict=False):
        assert users_of(lists, item) == set(LOG.user_ids[np.argsort(column)[-6:]])
    cold = oc.recommend(LOG, MODEL, second=second, cold_slots=1).to_pandas()
    assert cold["item"].isin(NEW).sum() == USERS


def test_an_export_with_too_few_users_is_widened_to_users_like_them():
    second = pd.DataFrame({"user": ["u5"], "item": ["x"], "score": [0.4]})
    lists = oc.recommend(SMALL, "popular", second=second, launch={"x": 2})
    assert users_of(lists, "x") == {"u4", "u5"}


def test_vectors_place_an_item_with_the_listeners_of_the_nearest(cli):
    ids, vectors = [*"abcdexy"], [[1, 0], [1, 0], [1, 0], [0, 1], [0, 1], [0, 3], [2, -1]]
    lists = oc.recommend(SMALL, "popular", second=(ids, vectors), launch={"x": 2, "y": 2})
    assert (users_of(lists, "x"), users_of(lists, "y")) == ({"u4", "u5"}, {"u2", "u3"})
    SMALL.write("log.csv")
    np.savez("vectors.npz", ids=ids, vectors=vectors)
    run = (
        "recommend log.csv --model popular --second-embeddings vectors.npz --cold-slots 1 -o a.csv"
    )
    cli(*run.split())
    assert set(pd.read_csv("a.csv").query("item == 'x'")["user"]) == {"u4", "u5"}


def test_cold_slots_go_to_items_with_no_history_and_spread_over_them():
    unscored = Dense(MODEL.user_ids, MODEL.item_ids, MODEL.table.copy())
    unscored.table[:, 0] = np.nan
    hubs = [(hub, old, 50) for hub in ("n0", "i0") for old in LOG.item_ids[1:]]
    lists = oc.recommend(LOG, unscored, second=network(*hubs, *content()[6:]), cold_slots=1)
    slots = lists.to_pandas().query("source == 'second'")["item"].value_counts()
    assert set(slots.index) == set(NEW)
    assert slots.max() == np.ceil(USERS / len(NEW))
    assert slots.sum() > 0.9 * USERS
    assert lists.launches == ()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"launch_slots": 40}, f"promised 320 slots, and {USERS} lists hold .* cold_slots= 3"),
        ({"launch": {"n1": 500}, "cold_slots": 9}, '"n1" is promised 500 slots'),
        ({"launch": ["N-1", "N-2"]}, 'can place no item .* "N-1", "N-2"'),
        ({"second": None}, "needs a second source"),
        ({"launch": None, "launch_slots": 3}, "Give that too"),
        ({"cold_slots": 11}, "a list has 10 slots"),
    ],
)
def test_what_cannot_be_held_is_refused(options, message):
    with pytest.raises(oc.InputError, match=message):
        launched(**options)


@pytest.mark.parametrize(
    ("text", "promised"),
    [
        ("n0\nn1\nn0\n", {"n0": 4, "n1": 4}),
        ("n0,n1\n", {"n0": 4, "n1": 4}),
        ("n0,2\n", {"n0": 2}),
        ("n0,2020-01-05,2\nn1,2020-01-06,3\n", {"n0": 2, "n1": 3}),
        ("item,release_date,slots\nn0,,\nn1,2020-01-05,3\n", {"n0": 4, "n1": 3}),
        ("\ufeffSlots;Title;Track ID;Release date\r\n2;Hey;n0;25.01.2020\r\n", {"n0": 2}),
        ("item,release,price\nn0,2020-01-05,9\n", {"n0": 4}),
        ("item,release_date,slots\n", {}),
        ("", {}),
    ],
)
def test_a_launch_file_as_people_write_it(text, promised, tmp_path):
    (tmp_path / "new.csv").write_text(text, encoding="utf-8")
    lists = launched(launch=tmp_path / "new.csv", launch_slots=4)
    assert {each.item: each.slots for each in lists.launches} == promised


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,slots\nn0,2\nn1,2.5\n", "line 3.*whole number"),
        ("item,slots\nn0,-1\n", "line 2.*whole number"),
        ("item,slots\nn0,2\nn0,3\n", "line 3.*two rows"),
        ("item,slots\nn0,2\n,3\n", "line 3.*no item"),
        ("item,release_date\nn0,2020-01-01\nn1,soon\n", "line 3.*not a date"),
    ],
)
def test_a_faulty_launch_file_is_refused_at_its_line(text, message, tmp_path):
    (tmp_path / "new.csv").write_text(text)
    with pytest.raises(oc.InputError, match=message):
        launched(launch=tmp_path / "new.csv")


def test_the_command_reports_launches_and_a_refusal_keeps_the_old_lists(cli, tmp_path):
    LOG.write("log.csv")
    CONTENT.write("content.csv")
    (tmp_path / "new.txt").write_text("n0\nn1\nnowhere\n")
    run = "recommend log.csv --model popular --second-network content.csv --launch new.txt"
    run += " --json -o lists.csv --launch-slots"
    result = cli(*run.split(), 5)
    printed, before = json.loads(result.stdout), (tmp_path / "lists.csv").read_bytes()
    got = [(each["item"], each["promised"], each["slots"]) for each in printed["launches"]]
    assert got == [("n0", 5, 5), ("n1", 5, 5), ("nowhere", 5, 0)]
    assert set(printed["provenance"]["inputs"]) == {"log", "launch", "second"}
    assert result.stderr.index('"nowhere"') < result.stderr.index("Wrote")
    assert "--cold-slots 2" in " ".join(cli(*run.split(), 100, status=2).stderr.split())
    assert (tmp_path / "lists.csv").read_bytes() == before


def test_artists_taken_out_of_lastfm_find_their_real_listeners(data):
    from benchmarks.launch import on_lastfm

    found = on_lastfm(least_listeners=5, seed=0)
    assert found["kept"] == found["linked"]
    assert found["most in a list"] == 1
    assert found["against any user"] > 3


def test_the_manuals_example_launches_a_track_from_its_sound_alone(data, cli, tmp_path):
    tracks = pd.read_csv(data / "music-clips/tracks.csv")
    tracks = tracks[tracks["artist"].isin(tracks["artist"].value_counts().index[:4])]
    tracks = tracks.groupby("artist").head(6)
    tracks.assign(path=f"{data}/music-clips/" + tracks["path"]).to_csv("tracks.csv", index=False)
    new, played = tracks.iloc[0], tracks.iloc[1:]
    # Simulated: ten fans of each artist, who have each played three of that artist's tracks.
    plays = [
        played.groupby("artist").sample(3, random_state=fan).assign(fan=fan) for fan in range(10)
    ]
    plays = pd.concat(plays).assign(user=lambda x: x["artist"] + x["fan"].astype(str))
    plays[["user", "track"]].to_csv("plays.csv", index=False)
    (tmp_path / "new.csv").write_text(f"item,slots\n{new['track']},5\n")
    manual = (Path(__file__).parents[2] / "docs/launch.md").read_text(encoding="utf-8")
    similar, recommend = re.findall(r"^offchart (.*sound\.csv.*)", manual, re.M)
    cli(*similar.split(), "--cache", "cache")
    cli(*recommend.split())
    users = pd.read_csv("lists.csv").query("item == @new.track")["user"]
    assert len(users) == 5
    assert users.str.startswith(new["artist"]).mean() > 0.5


def test_a_policys_own_rules_hold_around_a_launch():
    picks = oc.recommend(LOG, MODEL, n=20).to_pandas()[["user", "item"]][::4]
    rules = {"items": SELLERS, "cap_by": "seller", "max_per_list": 2, "quota": {"s0": (0.25, None)}}
    budget = {"max_loss": 0.5, "confidence": 0.5, "strict": False}
    policy = oc.tune(LOG, MODEL, test=picks, families=["prices"], n=6, **rules, **budget).policy
    lists = launched(fix=policy, launch_slots=12)
    rows = lists.to_pandas().merge(SELLERS)
    assert {each.slots for each in lists.launches} == {12}
    assert rows["item"].isin(NEW).sum() == 96
    assert len(rows) == 6 * USERS
    assert rows.groupby(["user", "seller"]).size().max() == 2
    assert (rows["seller"] == "s0").mean() >= 0.25
