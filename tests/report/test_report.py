from xml.etree import ElementTree

import pandas as pd
import pytest

import offchart as oc
from offchart._base.numerals import percent
from offchart._report.kinds import figures_of, sections_of
from tests.logs import skewed_log
from tests.report.pages import InChromium, wait_for

HOSTILE = "</script><img src=x onerror=alert(1)>'\"\x01"


@pytest.fixture(scope="module")
def log():
    return skewed_log(60, 45, 0.2)


@pytest.fixture(scope="module")
def audit(log):
    names = [f"{HOSTILE}{item}" for item in log.item_ids]
    items = pd.DataFrame({"item": list(log.item_ids), "name": names, "artist": names})
    models = {HOSTILE: "item-knn", "constructor": "popular"}
    return oc.audit(log, models, items=items, by="artist", k_range=True, require="epc>0")


@pytest.mark.slow
def test_an_audit_draws_offline_fits_a_phone_and_keeps_names_as_text(log, audit, tmp_path):
    size = len(log.item_ids)
    oc.report(audit).write(tmp_path / "report.html")
    with InChromium(tmp_path / "report.html").opened() as visit:
        visit.load()
        visit.run("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
        drawn = visit.page.locator(".chart svg:has(.role-mark path)")
        wait_for(lambda: drawn.count() == len(figures_of(audit)) and visit.fits())
        visit.search("onerror i17")
        assert visit.texts(".lookup h3") == [f"By item: 1 of {size}", f"By artist: 1 of {size}"]
        assert f"Slots: {HOSTILE}" in visit.page.locator(".lookup th").all_text_contents()
        assert visit.run("document.images.length") == 0
    assert visit.trouble == []


@pytest.mark.slow
def test_charts_are_written_as_svg_and_png(log, tmp_path):
    result = oc.sweep(log, "item-knn", [None, "bayes:alpha=0.5", oc.Novelty(0.5)])
    paths = oc.report(result, oc.tail(log)).write_charts(tmp_path)
    assert len(paths) == 2 * len(figures_of(result) + figures_of(oc.tail(log))) > 4
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in paths[1::2])
    assert "bayes" in "".join(ElementTree.parse(paths[0]).getroot().itertext())


def test_a_notebook_gets_the_page_in_a_frame(log):
    shown = oc.report(oc.tail(log))._repr_html_()
    assert shown.startswith("<iframe")
    assert "<script" not in shown


def test_results_come_back_from_json(audit, tmp_path):
    audit.write(tmp_path / "audit.json")
    assert oc.read_results(tmp_path / "audit.json") == audit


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
