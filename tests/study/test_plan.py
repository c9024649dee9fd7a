import csv
import json
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import offchart as oc
from offchart._study.plan import balanced_orders
from tests.study.making import SIZE, ring, write_cards


def stored_items():
    return json.loads(Path("s/catalog.json").read_text())["items"]


def test_a_shared_item_is_played_once_credited_to_both_and_counted_once(site):
    study = site()
    study.person().join("Maker00").finish(steps=5)
    assert sorted(study.answers().groupby("item").arm.agg(list).items()) == [
        ("item01", ["near-arm"]),
        ("item02", ["near-arm"]),
        ("item03", ["near-arm", "far-arm"]),
        ("item10", ["far-arm"]),
        ("item11", ["far-arm"]),
    ]
    results = oc.study_results(study.folder)
    assert (results.answers, results.distinct_answers, results.overlap) == (6, 5, 1 / 3)
    assert "1 participant gave 5 answers." in results.summary().findings
    assert "The arms overlap: 33%" in results.verdict


@pytest.mark.slow
def test_arms_are_evenly_mixed(site):
    makers = [f"MAKER{at:02}" for at in range(SIZE)]
    study = site({"a": ring([1, 2, 3]), "b": ring([4, 5, 6], makers), "c": ring([7, 8, 9])})
    for _ in range(6):
        study.person().join("Maker00").finish()
    table = study.answers()
    rounds = table.groupby(["participant", (table.position - 1) // 3])
    assert list(rounds.arm.nunique()) == [3] * 18
    assert set(table.groupby(["position", "arm"]).size()) == {2}
    assert table.item[table.position == 1].nunique() > 3


@pytest.mark.parametrize("arms", range(2, 8))
def test_each_arm_takes_each_place_and_follows_each_other_equally_often(arms):
    orders = balanced_orders(arms)
    assert all(sorted(place) == list(range(arms)) for place in zip(*orders[:arms], strict=True))
    places = Counter(each for order in orders for each in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), len(set(places.values()))) == (arms**2, 1)
    assert (len(neighbours), len(set(neighbours.values()))) == (arms * (arms - 1), 1)


def test_favourites_are_summed_by_rank_and_never_played(site):
    study = site(per_arm=2, attention_checks=2)
    study.person().join("Maker00", "Maker01").finish()
    table = study.answers()
    assert set(table.item[table.arm == "near-arm"]) == {"item02", "item03"}
    assert study.sql("SELECT count(*) FROM offchart_trials WHERE item IS NULL") == [(2,)]
    assert table.position.min() == 1


def test_search_ignores_case_and_accents_and_lists_nothing(site):
    client = site().person().consent().client
    found = {q: client.get("/search", params={"q": q}).json() for q in (" mäker07", "", "m", "ma")}
    assert [name for _, name in found[" mäker07"]] == ["Maker07", "Title07 (Maker07)"]
    assert [len(found[q]) for q in ("", "m", "ma")] == [0, 0, 8]


def made_for_30_users(folder, *, alike=0, flip=False, **settings):
    """Make a study of two arms of lists, which are the same for `alike` of the users."""
    arms = {
        name: pd.DataFrame(
            [
                (f"u{user}", f"item{rank + shift * (user >= alike):02}", rank)
                for user in range(30)
                for rank in range(1, 7)
            ],
            columns=["user", "item", "rank"],
        )
        for name, shift in [("a", 0), ("b", 10)][:: -1 if flip else 1]
    }
    return oc.study_create(folder, cards=write_cards(folder.parent), recs=arms, **settings)


def test_create_says_how_far_the_arms_overlap_and_plans_for_it(tmp_path):
    apart, close, same = (made_for_30_users(tmp_path / f"{n}", alike=n) for n in (0, 20, 30))
    assert [each.overlap for each in (apart, close, same)] == pytest.approx([0, 2 / 3, 1])
    # A third of the people differ: a third of the gap, and a third of the variance.
    assert close.participants_needed / apart.participants_needed == pytest.approx(3.3, abs=0.3)
    assert "overlap" not in str(apart.notes)
    assert "share 67% of their items, and all of them for 67% of" in str(close.notes)
    assert "no number of participants can tell them apart" in str(same.notes)
    flipped = made_for_30_users(tmp_path / "flipped", alike=20, flip=True)
    assert flipped.participants_needed == close.participants_needed


def test_create_warns_of_too_few_invitations_with_advice_that_works(tmp_path):
    made = made_for_30_users(tmp_path / "s")
    [note] = [each for each in made.notes if each.startswith("Warning")]
    assert f"needs {made.participants_needed} participants, and the study has only 30" in note
    again = made_for_30_users(
        tmp_path / "t", effect=float(re.search(r"effect=([\d.]+)\.", note)[1])
    )
    assert 26 <= again.participants_needed <= 30
    assert not any(each.startswith("Warning") for each in again.notes)


@pytest.fixture
def create(cli, tmp_path):
    write_cards(tmp_path)
    ring([1, 2, 3]).to_csv("near.csv", index=False)
    ring([1], ["x", "y"]).to_csv("strange.csv", index=False)
    lists = [f"=ann,item{at},{at - 19}" for at in range(20, 25)] + ["bob,missing,1"]
    Path("lists.csv").write_text("\n".join(["user,item,rank", *lists]))
    Path("log.csv").write_text("user,item,plays\n=ann,item00,9\n=ann,item02,1\nbob,item05,2\n")
    start = "study", "create", "s", "--cards", "cards.csv", "--network", "near.csv"

    def run(*flags, status=0):
        return cli(*start, *("--per-arm", 2) * ("--per-arm" not in flags), *flags, status=status)

    return run


@pytest.mark.slow
def test_lists_and_a_network_serve_invited_users(create, serve):
    run = create(
        "--recs",
        "live=lists.csv",
        "--log",
        "log.csv",
        "--url",
        "https://x.test/a",
        "--min-seconds",
        0,
    )
    assert "participants must finish" in run.stdout
    assert "No link was made for 1 user" in run.stderr
    assert "The arms overlap in 0% of their items" in run.stdout
    [row] = csv.DictReader(Path("s/invitations.csv").read_text().splitlines())
    assert row["user"] == "'=ann"
    study = serve("s")
    study.person(row["link"].removeprefix("https://x.test/a")).consent().finish()
    assert set(study.answers().item) == {"item20", "item21", "item01", "item03"}
    assert "not empty" in create("--recs", "lists.csv", status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "this one has 1"),
        ("--network near.csv", "Two arms are named"),
        ("--network NEAR=near.csv", '"near" and "NEAR"'),
        ("--network b=near.csv --prolific --log log.csv", "have no invitations"),
        ("--network b=near.csv --failed-check-url https://x.test", "--attention-checks"),
        ("--network strange.csv", '"strange" proposes nothing'),
        ("--recs lists.csv", "--log"),
        ("--recs lists.csv --log log.csv --per-arm 12", "cannot all offer 6"),
        ("--network b=near.csv --completion-url javascript:x", "https://"),
        ("--network b=near.csv --effect nan", "--effect"),
    ],
)
def test_a_study_that_cannot_be_served_is_not_made(create, flags, message):
    assert message in create(*flags.split(), status=2).stderr
    assert not Path("s").exists()


def test_ids_that_fit_both_items_and_artists_are_refused_where_that_leaves_doubt(create):
    def write(artists):
        rows = [f"item{at:02},item{at % artists:02},Text" for at in range(SIZE)]
        Path("cards.csv").write_text("\n".join(["item,artist,text", *rows]))

    write(20)
    assert "could be either" in create("--network", "b=near.csv", status=2).stderr
    write(3)
    made = oc.study_create("s", cards="cards.csv", network={"a": "near.csv", "b": "near.csv"})
    assert "were read as items" in str(made.notes)


def test_cards_lose_their_names_and_a_broken_image_is_skipped(create):
    Image.new("RGB", (1800, 90)).save("a.jpg", comment=b"Secret")
    rows = [f"item{at:02},Secret,{'a' if at else 'gone'}.jpg,The secret is out" for at in range(6)]
    Path("cards.csv").write_text("\n".join(["item,title,image,text", *rows]))
    assert "gone.jpg" in create("--network", "b=near.csv").stderr
    item = stored_items()[1]
    assert item["text"] == "The […] is out"
    assert b"Secret" not in Path("s/media", item["file"]).read_bytes()
    assert Image.open(Path("s/media", item["file"])).size == (900, 45)


def test_lists_are_named_and_read_as_in_audit(create):
    lists = [f"{run},ann,item{at},{at - 19}" for run in ("knn", "als") for at in range(20, 25)]
    Path("runs.csv").write_text("\n".join(["algorithm,who,what,rank", *lists]))
    Path("log.csv").write_text("who,what\nann,item00\nann,item02\n")
    columns = "--user-col", "who", "--item-col", "what"
    create("--recs", "knn=runs.csv", "--log", "log.csv", *columns, "--threads", 1)
    assert [arm["name"] for arm in json.loads(Path("s/study.json").read_text())["arms"]] == [
        "knn",
        "near",
    ]


def test_python_makes_the_same_study_and_its_errors_name_keywords(create):
    create("--recs", "live=lists.csv", "--log", "log.csv")
    given = {"cards": "cards.csv", "recs": {"live": "lists.csv"}, "network": "near.csv"}
    made = oc.study_create("t", **given, log="log.csv", per_arm=2)
    assert (made.arms, made.invitations) == (("live", "near"), 1)
    by_command, by_function = (
        json.loads(Path(each, "study.json").read_text()) | {"id": ""} for each in "st"
    )
    assert by_command == by_function
    for wrong, message in (
        ({}, "with log="),
        ({"effect": 9}, "effect="),
        ({"per_arm": 0}, "per_arm"),
    ):
        with pytest.raises(oc.InputError, match=message):
            oc.study_create("u", **given, **wrong)
    with pytest.raises(oc.InputError, match="is a model"):
        oc.study_create("u", **given | {"recs": oc.popular("log.csv")})


def test_create_lists_the_cards_that_blanking_may_have_failed(create):
    rows = [
        'item00,It,Stephen King,"King\'s tale, in which it rains"',
        "item01,Dune Messiah,Frank Herbert,Back on Dune with the king",
        'item02,Emma,"Austen, Jane",AUSTEN wrote Emma',
        "item03,Ulysses,James Joyce,A day in Dublin",
    ]
    Path("cards.csv").write_text("\n".join(["item,title,author,text", *rows]))
    said = create("--network", "b=near.csv").stderr
    assert 'give away 1 card: "item01"' in said
    assert 'damaged 1 card: "item00"' in said
    assert [item["text"] for item in stored_items()] == [
        "[…]'s tale, in which […] rains",
        "Back on Dune with the king",
        "[…] wrote […]",
        "A day in Dublin",
    ]
    listed = csv.reader(Path("s/cards-to-check.csv").read_text().splitlines()[1:])
    assert [row[:3] for row in listed] == [["item00", "", "it"], ["item01", "Dune", ""]]


def test_an_empty_folder_becomes_a_study_that_only_its_owner_can_read(create):
    Path("s").mkdir()
    create("--network", "b=near.csv")
    assert Path("s").stat().st_mode & 0o777 == 0o700


def test_the_encoding_flag_reaches_the_cards(create):
    rows = [f"item{at:02},Кино {at},Text" for at in range(SIZE)]
    Path("cards.csv").write_text("\n".join(["item,title,text", *rows]), "cp1251")
    create("--network", "b=near.csv", "--encoding", "cp1251")
    assert stored_items()[1]["title"] == "Кино 1"
