import pandas as pd
import pytest

from offchart._study.favorites import Favorites
from offchart._study.folder import read_study
from offchart._study.plan import draw
from tests.study.making import make_study, ring

FINDS = {
    "Rolling Stones": ["the rolling stones", "stones", "rolling sto"],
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
    "Frank Herbert": ["Herbert"],
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    ids = [f"item{at:02}" for at in range(len(FINDS))]
    titles = [None] * (len(ids) - 1) + ["Dune"]
    cards = pd.DataFrame({"item": ids, "title": titles, "author": list(FINDS), "text": "A card"})
    arms = {"a": ring([1, 2, 3], ids), "b": ring([4, 5, 6], ids)}
    return read_study(make_study(tmp_path_factory.mktemp("names"), arms, cards=cards))


@pytest.mark.parametrize("name", FINDS)
def test_the_search_forgives_how_a_name_is_typed(study, name):
    favorites = Favorites(study)
    firsts = [favorites.names[favorites.search(typed)[0]] for typed in FINDS[name]]
    assert set(firsts) == {name}


@pytest.mark.parametrize("typed", ["", " ", "..", "b", "eatles", "miles stones"])
def test_the_search_finds_nothing_else(study, typed):
    assert Favorites(study).search(typed) == []


def test_names_from_lastfm_match_as_loosely_but_in_whole(study):
    favorites = Favorites(study)
    found = favorites.named(["The Rolling Stones", "Beatles", "beatles", "Miles", "ACDC", "???"])
    assert [favorites.names[node] for node in found] == ["Rolling Stones", "The Beatles", "AC/DC"]


def test_a_card_can_be_found_by_its_title_and_seeds_the_arms(study):
    favorites = Favorites(study)
    [dune] = favorites.search("Dune")
    assert favorites.names[dune] == "Dune (Frank Herbert)"
    played = {trial.item for trial in draw(study, 1, 0, favorites=[dune])}
    assert played == {f"item{at:02}" for at in range(6)}
