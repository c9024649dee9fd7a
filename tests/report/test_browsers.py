import shutil
import subprocess
from itertools import pairwise

import pandas as pd
import pytest

import offchart as oc
from offchart._report.document import Column, Section, Table
from offchart._report.style import DARK, INK
from tests.report.pages import (
    LONG,
    MARKUP,
    NAMES,
    POPULARITY,
    Hostile,
    InChromium,
    InFirefox,
    stored_tail,
    wait_for,
    write_page,
)

pytestmark = pytest.mark.slow
ITEMS = ".listings .table:first-child"
FIRST_CELLS = "tbody tr:not(.opened) td:first-child"
BY_POPULARITY = [name for _, name in sorted(zip(POPULARITY, NAMES, strict=True), reverse=True)]
SAFE_NAMES = [MARKUP, "'=HYPERLINK(1)", "Beyoncé", "__proto__", "'@SUM(A1)", "a;'=1+1", LONG]
SAFE_NAMES += ["Beyond\n'-x"]
SPELLINGS = {
    "Trentemøller": ["trentemoller"],
    "AC/DC": ["acdc", "ac dc", "AC-DC"],
    "Guns N' Roses": ["Guns N\N{RIGHT SINGLE QUOTATION MARK} Roses", "guns n roses"],
    "Rolling Stones": ["the rolling stones", "stones, rolling"],
    "Łona": ["lona"],
    "R.E.M.": ["rem"],
    "The Supremes": ["supremes"],
    "Simon & Garfunkel": ["simon and garfunkel", "simon an"],
    "Belle and Sebastian": ["belle & sebastian"],
    "Ke$ha": ["kesha", "ke$ha"],
    "The The": ["the the"],
    "!!!": ["!!!"],
    "坂本龍一": ["龍一"],
    "Кино": ["кино"],
}


@pytest.fixture(scope="module", params=[InChromium, InFirefox])
def browser(request, tmp_path_factory):
    with request.param(write_page(tmp_path_factory.mktemp("page") / "a.html")).opened() as visit:
        yield visit


@pytest.fixture
def visit(browser):
    browser.trouble.clear()
    browser.load()
    yield browser
    assert browser.run("document.images.length") == 0
    assert browser.trouble == []


@pytest.fixture
def page(browser, request):
    """Playwright's page, for what only it can imitate: touch, a dark theme and a printer."""
    if not isinstance(browser, InChromium):
        pytest.skip("needs Playwright")
    return request.getfixturevalue("visit").page


def test_search_finds_items_groups_and_users(visit):
    assert visit.texts("h1") == [MARKUP]
    assert visit.texts(f"{ITEMS} {FIRST_CELLS}") == BY_POPULARITY[:5]
    visit.click(f"{ITEMS} .more")
    assert visit.texts(f"{ITEMS} {FIRST_CELLS}") == BY_POPULARITY
    for query, found in [
        ("BEYON", ["Beyond\n-x", "Beyoncé"]),
        (MARKUP, [MARKUP]),
        ("__proto__", ["__proto__"]),
        ("i4", ["@SUM(A1)"]),
        ("away original", [LONG]),
        ("+sel", ["+seller"]),
        (".*", []),
        ("not-sampled", []),
    ]:
        visit.search(query)
        assert visit.texts(f".lookup {FIRST_CELLS}") == found
    assert visit.texts(".lookup [role=status]") == ["Nothing matches."]


def test_a_match_shows_its_neighbours_or_its_lists_by_name(visit):
    visit.search("beyonce")
    assert visit.texts(".lookup tr:not(.opened) td") == ["Beyoncé", "i2", "30", "25%"]
    assert visit.texts(".lists li") == [MARKUP, "@SUM(A1)"]
    visit.click(".lists li button")
    assert visit.texts(f".lookup {FIRST_CELLS}") == [MARKUP]
    visit.search("user-17")
    assert visit.texts(".lists li") == ["=HYPERLINK(1)", "Beyoncé", "Beyoncé", "__proto__"]
    assert visit.texts(".lists .new") == ["__proto__"]


def test_tables_sort_by_value(visit):
    def press(table, column):
        visit.click(f"{table} th:nth-child({column}) button")
        return visit.texts(f"{table} {FIRST_CELLS}")

    assert press("[data-title]", 2) == BY_POPULARITY
    assert press("[data-title]", 2) == BY_POPULARITY[::-1]
    assert press("[data-title]", 2) == NAMES
    defined = [name for name in BY_POPULARITY if name != "__proto__"]
    assert press("[data-title]", 3) == [*defined, "__proto__"]
    assert press("[data-title]", 3) == [*defined[::-1], "__proto__"]
    # The look-up sorts all of its rows, and not only those that it shows.
    press(ITEMS, 3)
    assert press(ITEMS, 3) == BY_POPULARITY[:-6:-1]


def test_tables_are_saved_whole_with_no_formula(visit):
    rows = visit.save("[data-title] .save")
    assert [row[0] for row in rows] == ["Name", *SAFE_NAMES]
    assert [",".join(row[1:]) for row in rows[:3]] == [
        "Count,Share,Difference low,Difference high,Change,Change low,Change high,"
        "Neighbourhoods before,Neighbourhoods after,Entropy",
        "5,-0.45,-1,2,0.186,-0.02,0.391,1200,3,",
        "1200,11.5,-1,2,0.186,-0.02,0.391,1200,3,",
    ]
    visit.search("beyonce")
    headings, *rows = visit.save(f"{ITEMS} .save")
    assert headings == ["Item", "Id", "Popularity", MARKUP, "Similar items"]
    assert [row[0] for row in rows] == SAFE_NAMES
    assert [row[3] for row in rows] == ["0.5", "", "0.25", "0", "0", "0", "0", "-0.125"]
    assert rows[2][4] == f"{MARKUP} | @SUM(A1)"


def test_nothing_is_cut_off_or_overlaps_on_a_phone(visit):
    visit.click(".fold:has(.chart) summary")
    wait_for(visit.fits)
    for labels in ".role-axis-label", ".role-legend-label":
        boxes = visit.run(
            f"[...document.querySelectorAll('{labels} text')]"
            ".filter((e) => /[a-z]/i.test(e.textContent))"
            ".map((e) => [e.textContent, e.getBoundingClientRect().toJSON()])"
        )
        assert len(boxes) == len(NAMES)
        assert any(LONG.replace(" ", "") in text.replace(" ", "") for text, _ in boxes)
        assert all(box["left"] >= 0 and box["right"] <= 375 for _, box in boxes)
        assert all(a["bottom"] <= b["top"] + 1 for (_, a), (_, b) in pairwise(boxes))


def test_a_tap_or_a_key_shows_values_and_terms(page):
    page.locator(".chart .mark-symbol.role-mark path").first.tap()
    assert MARKUP in page.inner_text("#tip")
    page.locator("dfn").first.tap()
    assert page.inner_text("#tip").startswith("The share of")
    page.keyboard.press("Escape")
    assert page.is_hidden("#tip")
    page.locator(".chart").first.focus()
    for name in NAMES[:2]:
        page.keyboard.press("ArrowRight")
        assert name in page.inner_text("#tip")


def test_charts_follow_a_dark_theme_and_print_light_and_unfolded(page):
    def ink():
        color = page.evaluate(f"getComputedStyle(document.querySelector('[fill=\"{INK}\"]')).fill")
        return "#" + bytes(map(int, color[4:-1].split(","))).hex()

    page.emulate_media(color_scheme="dark")
    assert ink() == DARK[INK]
    page.emulate_media(media="print")
    assert ink() == INK
    assert page.is_visible(".fold .chart svg")
    page.emulate_media(media="null", color_scheme="light")
    assert page.is_hidden(".fold .chart svg")


def test_the_look_up_forgives_spellings_goes_by_id_and_finds_items_with_no_interactions(
    visit, page, tmp_path, monkeypatch
):
    names = [*SPELLINGS, "múm", "MUM", "Never Played"]
    items = pd.DataFrame({"item": [f"i{at}" for at in range(len(names))], "name": names})
    mum, other_mum, unplayed = items.item[-3:]
    rows = [(f"u{item}", item) for item in items.item[:-1]]
    rows += [("a", mum), ("b", mum), ("c", "i0"), ("c", other_mum)]
    log = pd.DataFrame(rows, columns=["user", "item"])
    result = oc.audit(log, "popular", test={"user": ["a"], "item": ["i0"]}, items=items)
    oc.report(result).write(tmp_path / "a.html")
    monkeypatch.setattr(visit, "path", tmp_path / "a.html")
    visit.load()
    for name, spellings in SPELLINGS.items():
        for typed in spellings:
            visit.search(typed)
            assert visit.texts(f".lookup {FIRST_CELLS}")[:1] == [name], typed
    visit.search("never played")
    assert visit.texts(".lookup td")[:3] == ["Never Played", unplayed, "0"]
    visit.search("i0")
    visit.click(".lists li button:text-is('MUM')")
    assert visit.texts(".lookup tr:not(.opened) td:nth-child(2)") == [other_mum]


def printed_pages(page, folder):
    page.pdf(path=folder / "printed.pdf", format="A4", prefer_css_page_size=True)
    program = shutil.which("pdftotext") or pytest.skip("needs pdftotext on the PATH")
    command = [program, "-layout", folder / "printed.pdf", "-"]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode().split("\f")


def test_print_keeps_the_rows_that_were_looked_up(visit, page):
    visit.search("beyonce")
    page.emulate_media(media="print")
    assert visit.texts(f".lookup {FIRST_CELLS}") == ["Beyoncé"]
    assert visit.texts(".lists li") == [MARKUP, "@SUM(A1)"]
    page.emulate_media(media="null")


class Wide(Hostile):
    def sections(self):
        columns = [Column("Name", numeric=False), *map(Column, ["Entropy", *["Precision"] * 15])]
        rows = [[f"row{at}", *["0.1234"] * 16] for at in range(90)]
        return [*super().sections(), Section("Wide", [Table("Wide", columns, rows)])]


def test_print_draws_the_charts_first_and_heads_each_page_with_whole_words(page, tmp_path):
    oc.report(stored_tail(Wide)).write(tmp_path / "wide.html")
    slow = page.context.browser.new_page()
    slow.add_init_script("setTimeout = () => {}")  # so that it stops after its first chart
    slow.goto((tmp_path / "wide.html").as_uri())
    waiting = "getComputedStyle(document.querySelector('.chart:not([data-drawn])'), '::before')"
    assert "still being drawn" in slow.evaluate(f"{waiting}.content")
    pages = printed_pages(slow, tmp_path)
    slow.close()
    assert "still being drawn" not in "".join(pages)
    assert "3. Beyoncé" in "".join(pages)  # the legend of the last chart
    with_rows = [text for text in pages if "0.1234" in text]
    assert len(with_rows) > 1
    assert all("Entropy" in text and text.count("Precision") >= 15 for text in with_rows)
