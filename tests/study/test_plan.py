import csv
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from PIL import Image

import offchart as oc
from offchart._study.favorites import Favorites
from offchart._study.folder import read_study
from offchart._study.plan import balanced_orders, draw
from tests.study.making import SIZE, make_study, ring, write_cards


def plan_for(study, number, *names):
    return draw(study, number, number, favorites=Favorites(study).named(names))


def test_a_shared_item_is_played_once_and_credited_to_both(tmp_path):
    plan = plan_for(read_study(make_study(tmp_path)), 1, "Maker00")
    assert sorted((trial.item, *trial.arms) for trial in plan) == [
        ("item01", "near-arm"),
        ("item02", "near-arm"),
        ("item03", "near-arm", "far-arm"),
        ("item10", "far-arm"),
        ("item11", "far-arm"),
    ]


@pytest.mark.slow
def test_arms_are_evenly_mixed_in_a_seeded_order(tmp_path):
    makers = [f"MAKER{at:02}" for at in range(SIZE)]
    arms = {"a": ring([1, 2, 3]), "b": ring([4, 5, 6], makers), "c": ring([7, 8, 9])}
    study = read_study(make_study(tmp_path, arms))
    plans = [plan_for(study, number, "Maker00") for number in range(150)]
    assert plans[7] == plan_for(study, 7, "Maker00") != plans[8]
    for plan in plans:
        assert all(len({trial.arms for trial in plan[at : at + 3]}) == 3 for at in (0, 3, 6))
    assert set(Counter(plan[0].arms for plan in plans).values()) == {50}
    assert len({plan[0].item for plan in plans}) == 9


@pytest.mark.parametrize("arms", range(2, 8))
def test_each_arm_takes_each_place_and_follows_each_other_equally_often(arms):
    orders = balanced_orders(arms)
    assert all(sorted(place) == list(range(arms)) for place in zip(*orders[:arms], strict=True))
    places = Counter(each for order in orders for each in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), len(set(places.values()))) == (arms**2, 1)
    assert (len(neighbours), len(set(neighbours.values()))) == (arms * (arms - 1), 1)


@pytest.mark.slow
def test_favourites_are_summed_by_rank_and_never_played(tmp_path):
    study = read_study(make_study(tmp_path, per_arm=2, attention_checks=2))
    plan = plan_for(study, 1, "Maker00", "Maker01")
    assert {trial.item for trial in plan if "near-arm" in trial.arms} == {"item02", "item03"}
    assert sum(trial.asked_rating is not None for trial in plan) == 2
    assert plan[0].item


def test_search_ignores_case_and_accents_and_lists_nothing(tmp_path):
    favorites = Favorites(read_study(make_study(tmp_path)))
    found = [favorites.names[node] for node in favorites.search(" mäker07")]
    assert found == ["Maker07", "Title07 (Maker07)"]
    assert favorites.search("") == favorites.search("m") == []
    assert len(favorites.search("ma")) == 8


@pytest.fixture
def create(cli, tmp_path):
    write_cards(tmp_path)
    ring([1, 2, 3]).write("near.csv")
    ring([1], ["x", "y"]).write("strange.csv")
    lists = [f"=ann,item{at},{at - 19}" for at in range(20, 25)] + ["bob,missing,1"]
    Path("lists.csv").write_text("\n".join(["user,item,rank", *lists]))
    Path("log.csv").write_text("user,item,plays\n=ann,item00,9\n=ann,item02,1\nbob,item05,2\n")
    start = "study", "create", "s", "--cards", "cards.csv", "--network", "near.csv"
    return lambda *flags, status=0: cli(*start, "--per-arm", 2, *flags, status=status)


@pytest.mark.slow
def test_lists_and_a_network_serve_invited_users(create):
    run = create("--recs", "live=lists.csv", "--log", "log.csv", "--url", "https://x.test/a")
    assert "participants must finish" in run.stdout
    assert "No link was made for 1 user" in run.stderr
    study = read_study(Path("s"))
    [row] = csv.DictReader(Path("s/invitations.csv").read_text().splitlines())
    assert row == {"user": "'=ann", "link": f"https://x.test/a/?code={study.codes[0].decode()}"}
    items = {trial.item for trial in draw(study, 1, 0, invited=0)}
    assert items == {"item20", "item21", "item01", "item03"}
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


def test_ids_that_fit_both_items_and_artists_get_a_note(create):
    rows = [f"item{at:02},item{at % 3:02},Text" for at in range(SIZE)]
    Path("cards.csv").write_text("\n".join(["item,artist,text", *rows]))
    assert "were read as items" in create("--network", "b=near.csv").stderr


def test_cards_lose_their_names_and_a_broken_image_is_skipped(create):
    Image.new("RGB", (1800, 90)).save("a.jpg", comment=b"Secret")
    rows = [f"item{at:02},Secret,{'a' if at else 'gone'}.jpg,The secret is out" for at in range(6)]
    Path("cards.csv").write_text("\n".join(["item,title,image,text", *rows]))
    assert "gone.jpg" in create("--network", "b=near.csv").stderr
    item = read_study(Path("s")).catalog.items[1]
    assert item.text == "The […] is out"
    assert b"Secret" not in Path("s/media", item.file).read_bytes()
    assert Image.open(Path("s/media", item.file)).size == (900, 45)


def test_lists_are_named_and_read_as_in_audit(create):
    lists = [f"{run},ann,item{at},{at - 19}" for run in ("knn", "als") for at in range(20, 25)]
    Path("runs.csv").write_text("\n".join(["algorithm,who,what,rank", *lists]))
    Path("log.csv").write_text("who,what\nann,item00\nann,item02\n")
    columns = "--user-col", "who", "--item-col", "what"
    create("--recs", "knn=runs.csv", "--log", "log.csv", *columns, "--threads", 1)
    assert [arm.name for arm in read_study(Path("s")).manifest.arms] == ["knn", "near"]


def test_python_makes_the_same_study_and_its_errors_name_keywords(create):
    create("--recs", "live=lists.csv", "--log", "log.csv")
    given = {"cards": "cards.csv", "recs": {"live": "lists.csv"}, "network": "near.csv"}
    made = oc.study_create("t", **given, log="log.csv", per_arm=2)
    assert (made.arms, made.invitations) == (("live", "near"), 1)
    by_command, by_function = (draw(read_study(Path(each)), 1, 0, invited=0) for each in "st")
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
    assert [item.text for item in read_study(Path("s")).catalog.items] == [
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
    assert read_study(Path("s")).catalog.items[1].title == "Кино 1"
