from itertools import pairwise

import pytest

from offchart._report.style import DARK, INK
from tests.report.pages import (
    LONG,
    MARKUP,
    NAMES,
    POPULARITY,
    InChromium,
    InFirefox,
    wait_for,
    write_page,
)

pytestmark = pytest.mark.slow
ITEMS = ".listings .table:first-child"
FIRST_CELLS = "tbody tr:not(.opened) td:first-child"
BY_POPULARITY = [name for _, name in sorted(zip(POPULARITY, NAMES, strict=True), reverse=True)]
SAFE_NAMES = [MARKUP, "'=HYPERLINK(1)", "Beyoncé", "__proto__", "'@SUM(A1)", "a;'=1+1", LONG]
SAFE_NAMES += ["Beyond\n'-x"]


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
    assert [row[1:4] for row in rows[1:3]] == [
        ["5", "-45%", "'-1 to +2"],
        ["1200", "1150%", "'-1 to +2"],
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
