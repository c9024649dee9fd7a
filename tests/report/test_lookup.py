import numpy as np
import pytest

import offchart as oc
from offchart._data.ids import Ids
from offchart._report.details import Details, Field, ItemLists, Listing
from offchart._report.lookup import pack
from offchart._report.outcomes import _every_cosine
from offchart._report.terms import Glossary
from tests.logs import skewed_log
from tests.report.pages import SAMPLES, packed_tables, write_page


def unpacked(data):
    return packed_tables(f'<script type="text/plain">{data}<')


def tables_in(path):
    return packed_tables(path.read_text())


def catalogue(size, *, named):
    random = np.random.default_rng(0)
    names = [random.bytes(8).hex() for _ in range(size)] if named else None
    popularity = Field("popularity", "Popularity", random.zipf(1.8, size))
    similar = ItemLists("Similar", np.arange(size), random.integers(size, size=(size, 10)))
    return Listing("item", Ids(range(size)), [popularity], names, [similar])


def test_a_page_holds_only_the_sample_of_users_or_none(tmp_path):
    path = write_page(tmp_path / "a.html")
    assert tables_in(path)[2]["ids"] == ["user-17"]
    assert "About user-17" in path.read_text()
    write_page(path, users=False)
    assert [table["noun"] for table in tables_in(path)] == ["item", "seller"]
    assert "user-17" not in path.read_text()


def test_the_brief_comes_first_and_folded_sections_last(tmp_path):
    text = write_page(tmp_path / "a.html").read_text()
    marks = "What is wrong", "What it costs", "<h2>Open", "<h2>Look up", "<summary><h2>Method"
    places = [text.index(mark) for mark in marks]
    assert places == sorted(places)
    assert "How bad" not in text


def test_a_cut_keeps_the_most_popular_items_with_their_own_neighbours():
    items = catalogue(6000, named=True)
    assert pack(Details(items), most_bytes=10**6).cuts == []
    lookup = pack(Details(items), most_bytes=40_000)
    (table,) = unpacked(lookup.data)
    kept = np.array(table["ids"], int)
    assert len(lookup.data) <= 40_000
    assert f"{len(kept):,} of the 6,000 items" in lookup.cuts[0]
    assert table["names"] == [items.names[item] for item in kept]
    assert set(np.argsort(-items.fields[0].values, kind="stable")[:300]) <= set(kept)
    (similar,) = table["lists"]
    assert len(similar["rows"]) > 10
    assert (kept[similar["items"]] == items.lists[0].items[kept[similar["rows"]]]).all()


@pytest.mark.slow
@pytest.mark.parametrize("named", [False, True])
def test_a_page_of_400_000_items_is_under_5_mb_and_says_what_is_cut(named, tmp_path):
    result = oc.read_results(SAMPLES / "audit-v1.json")
    path = tmp_path / "a.html"
    oc.report(
        result.model_copy(update={"details": Details(catalogue(400_000, named=named))})
    ).write(path)
    assert path.stat().st_size < 5_000_000
    rows = len(tables_in(path)[0]["ids"])
    assert rows > 100_000 if named else rows == 400_000
    assert (f"it holds {rows:,} of the 400,000 items" in path.read_text()) == named


def test_a_term_is_explained_once_a_section_and_never_in_a_name():
    glossary = Glossary({"hub": "A much-linked item."})

    def explained(text):
        pieces = glossary.split(text)
        assert "".join(words for words, _ in pieces) == text
        return [words for words, meaning in pieces if meaning]

    assert explained("Hubs get slots. Talking Heads and Radiohead get a slot.") == ["Hubs", "slots"]
    assert explained("A hub in the head.") == ["head"]
    glossary.start_section()
    assert explained("A hub.") == ["hub"]
    assert [term for term, _ in glossary.used()] == ["Head", "Hub", "Slot"]


def test_a_tiny_log_gets_the_neighbours_that_the_search_finds():
    log = skewed_log(200, 80, 0.12)
    found, searched = _every_cosine(log).top(10).matrix, oc.neighbors(log, k=10).matrix
    np.testing.assert_allclose(found.toarray(), searched.toarray(), rtol=1e-6)
