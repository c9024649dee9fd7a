import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import offchart as oc
from offchart._base.numerals import percent
from offchart._report.document import Figure
from offchart._report.kinds import sections_of
from tests.logs import skewed_log

SAMPLES = Path(__file__).parents[1] / "samples"
HOSTILE = "</script><img src=x onerror=alert(1)>'\"\x01"
QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def log():
    return skewed_log(60, 45, 0.2)


@pytest.fixture(scope="module")
def audit(log):
    names = [f"{HOSTILE}{item}" for item in log.item_ids]
    items = pd.DataFrame({"item": list(log.item_ids), "name": names, "artist": names})
    models = {HOSTILE: "item-knn", "constructor": "popular"}
    return oc.audit(log, models, items=items, by="artist", k_range=True, require="epc>0")


def figures(result):
    parts = [part for section in sections_of(result) for part in section.parts]
    return [part for part in parts if isinstance(part, Figure)]


def test_the_page_draws_offline_and_keeps_names_as_text(audit, tmp_path):
    chromium = shutil.which("chromium") or pytest.skip("needs chromium")
    playwright = pytest.importorskip("playwright.sync_api")
    path, trouble = tmp_path / "report.html", []
    oc.report(audit).write(path)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)
        page = browser.new_page(viewport={"width": 390, "height": 800}, offline=True)
        page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent.url))
        page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
        page.on("pageerror", trouble.append)
        page.goto(path.as_uri())
        page.wait_for_selector(".chart:not([data-drawn])", state="detached", timeout=60_000)
        assert page.locator(".chart svg:has(.role-mark path)").count() == len(figures(audit))
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.locator(
            "figure:has-text('over-exposed items') .role-mark.mark-symbol path"
        ).first.hover()
        assert HOSTILE[:-1] in page.inner_text("#vg-tooltip-element")
        assert HOSTILE[:-1] in page.inner_text("h1")
        assert page.locator("img").count() == 0
    assert trouble == []


def test_charts_are_written_as_svg_and_png(log, tmp_path):
    result = oc.sweep(log, "item-knn", [None, "bayes:alpha=0.5", oc.Novelty(0.5)])
    paths = oc.report(result, oc.tail(log)).write_charts(tmp_path)
    assert len(paths) == 8
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in paths[1::2])
    assert "bayes" in "".join(ElementTree.parse(paths[0]).getroot().itertext())


def test_a_notebook_gets_the_page_in_a_frame(log):
    shown = oc.report(oc.tail(log))._repr_html_()
    assert shown.startswith("<iframe")
    assert "<script" not in shown


def test_results_come_back_from_json(audit, tmp_path):
    audit.write(tmp_path / "audit.json")
    assert oc.read_results(tmp_path / "audit.json") == audit


@pytest.mark.parametrize("kind", ["audit", "sweep", "tail"])
def test_stored_samples_open_whole(kind):
    path = SAMPLES / f"{kind}-v1.json"
    result = oc.read_results(path)
    assert json.loads(result.model_dump_json(exclude_unset=True)) == json.loads(path.read_text())
    assert figures(result)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"schema_version": 2, "kind": "tail"}', "newer offchart"),
        ('{"schema_version": 1, "kind": "os"}', 'kind "os"'),
        ('{"schema_version": 1, "kind": "tail"}', "damaged at notes"),
        ("[1]", "did not write it"),
        ("user,item", "is not JSON"),
    ],
)
def test_other_files_are_refused(tmp_path, text, message):
    (tmp_path / "x.json").write_text(text)
    with pytest.raises(oc.InputError, match=message):
        oc.read_results(tmp_path / "x.json")


def test_rounding_never_hides_a_remainder():
    shown = [percent(share) for share in (0, 1e-5, 0.314, 0.99999, 1)]
    assert shown == ["0.0%", "<0.1%", "31.4%", ">99.9%", "100.0%"]


def test_a_network_with_no_hubs_gets_no_table_of_them(log):
    graph = oc.neighbors(log, k=3)
    result = oc.network({"standard": graph, "inverted": graph.inverted()}, popularity=log)
    parts = [part for section in sections_of(result) for part in section.parts]
    titles = [part.title for part in parts if not isinstance(part, str)]
    assert [title for title in titles if title.startswith("Hubs: ")] == ["Hubs: standard"]
