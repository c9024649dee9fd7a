from contextlib import ExitStack

import pandas as pd
import pytest

from tests.study.making import Site, make_study, ring

FINDS = {
    "Rolling Stones": ["the rolling stones", "stones", "rolling sto", "rolingstones"],
    "The Beatles": ["beatles, the", "Beatles", "the bea"],
    "Miles Davis": ["Davis, Miles", "davis miles"],
    "Mø": ["mo", "MØ"],
    "Łona": ["lona"],
    "AC/DC": ["acdc", "ac dc", "AC-DC"],
    "R.E.M.": ["rem", "r.e.m"],
    "Jay-Z": ["jayz", "jay z"],
    "Simon & Garfunkel": ["simon and garfunkel", "simon garfunkel", "simon an"],
    "Belle and Sebastian": ["belle & sebastian"],
    "Ke$ha": ["kesha", "ke$ha"],
    "Björk": ["bjork"],
    "Guns N' Roses": ["guns n roses"],
    "The The": ["the the"],
    "!!!": ["!!!"],
    "X": ["x"],
    "坂本龍一": ["龍一"],
    "Кино": ["кино"],
    "J. R. R. Tolkien": ["tolkein", "jrr tolkien"],
    "Ray Bradbury": ["bradberry"],
    "Frank Herbert": ["Herbert", "frnak herbert"],
}
TITLES = {
    "The Hobbit (J. R. R. Tolkien)": ["hobit", "the hobit by tolkein"],
    "Fahrenheit 451 (Ray Bradbury)": ["farenheit 451"],
    "Dune (Frank Herbert)": ["Dune", "dune by frank herbert"],
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    ids = [f"item{at:02}" for at in range(len(FINDS))]
    titles = [None] * (len(ids) - len(TITLES)) + [name.partition(" (")[0] for name in TITLES]
    cards = pd.DataFrame({"item": ids, "title": titles, "author": list(FINDS), "text": "A card"})
    arms = {"a": ring([1, 2, 3], ids), "b": ring([4, 5, 6], ids)}
    with ExitStack() as opened:
        yield Site(make_study(tmp_path_factory.mktemp("names"), arms, cards=cards), None, opened)


@pytest.fixture(scope="module")
def search(study):
    client = study.person().consent().client
    return lambda typed: [name for _, name in client.get("/search", params={"q": typed}).json()]


@pytest.mark.parametrize(("name", "spellings"), [*FINDS.items(), *TITLES.items()])
def test_the_search_forgives_how_a_name_is_typed(search, name, spellings):
    assert [search(typed)[:1] for typed in spellings] == [[name]] * len(spellings)


@pytest.mark.parametrize("typed", ["", " ", "..", "b", "tles", "miles stones", "fahrenheit 452"])
def test_the_search_finds_nothing_else(search, typed):
    assert search(typed) == []


def test_a_card_can_be_found_by_its_title_and_seeds_the_arms(study):
    study.person().join("Dune").finish()
    assert set(study.answers().item) == {f"item{at:02}" for at in range(6)}
