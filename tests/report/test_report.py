import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest

import offchart as oc
from offchart._base.words import percent
from offchart._report.charts import axis, line_chart
from offchart._report.document import Figure, Section
from tests.logs import skewed_log
from tests.report.pages import SAMPLES, InChromium, packed_tables, stored_tail, wait_for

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
    size, charts = len(log.item_ids), len(audit.charts())
    oc.report(audit).write(tmp_path / "report.html")
    with InChromium(tmp_path / "report.html").opened() as visit:
        visit.load()
        visit.run("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
        drawn = visit.page.locator(".chart svg:has(.role-mark path)")
        wait_for(lambda: drawn.count() == charts and visit.fits())
        visit.search("onerror i17")
        assert visit.texts(".lookup h3") == [f"By item: 1 of {size}", f"By artist: 1 of {size}"]
        assert f"Slots: {HOSTILE}" in visit.page.locator(".lookup th").all_text_contents()
        assert visit.run("document.images.length") == 0
    assert visit.trouble == []


@pytest.mark.slow
def test_charts_are_written_as_svg_and_png(log, tmp_path):
    result = oc.sweep(log, "item-knn", [None, "bayes:alpha=0.5", oc.Novelty(0.5)])
    paths = oc.report(result, oc.tail(log)).write_charts(tmp_path)
    assert len(paths) == 2 * (len(result.charts()) + len(oc.tail(log).charts())) > 4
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
        ('{"schema_version": 3, "kind": "tail"}', "newer offchart"),
        ('{"schema_version": 1, "kind": "os"}', 'result of "os"'),
        ('{"schema_version": 2, "kind": "tail"}', "damaged at notes"),
        ('{"schema_version": 1, "kind": "tune"}', "is damaged"),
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
    parts = [part for section in result.sections() for part in section.parts]
    titles = [part.title for part in parts if not isinstance(part, str)]
    assert [title for title in titles if title.startswith("Hubs: ")] == ["Hubs: standard"]


class ManyLines(oc.Tail):
    def sections(self):
        names = [f"model {number}" for number in range(20)]
        rows = [{"name": name, "x": x, "y": at} for at, name in enumerate(names) for x in (1, 2)]
        rows.append({"name": names[0], "x": 3, "y": float("inf")})
        chart = line_chart(rows, names, axis("x", "d"), axis("y", "d"))
        figure = Figure("lines-../My Model:k=0.5", "Lines of My Model", "", chart)
        return [Section("Lines", [figure, figure])]


def test_a_chart_file_says_what_it_shows_in_its_name_and_its_picture(tmp_path):
    paths = oc.report(stored_tail(ManyLines)).write_charts(tmp_path)
    names = "lines-my-model-k-0.5.svg", "lines-my-model-k-0.5-2.svg"
    assert paths[::2] == [tmp_path / name for name in names]
    assert "Lines of My Model" in "".join(ElementTree.parse(paths[0]).getroot().itertext())


def test_twenty_series_can_be_told_apart_and_an_infinity_is_null():
    spec = next(iter(stored_tail(ManyLines).charts().values())).to_dict()
    colors, shapes = (spec["encoding"][key]["scale"]["range"] for key in ("color", "shape"))
    assert len(set(colors)) == 20
    assert len({shapes[0], shapes[8], shapes[16]}) == 3
    assert "Infinity" not in json.dumps(spec)


@pytest.mark.parametrize("version", ["v5.22.0", "v99.1.0"])
def test_charts_are_drawn_under_an_altair_whose_version_the_renderer_lacks(
    version, tmp_path, monkeypatch
):
    monkeypatch.setattr("altair.SCHEMA_VERSION", version)
    assert "<svg" in oc.report(stored_tail()).write_charts(tmp_path)[0].read_text()


def test_no_page_notebook_or_json_holds_a_user_unless_asked(audit, tmp_path):
    def users_in(text):
        without_code = re.sub(r'(?s)<script( type="text/plain")?>.*?</script>', "", text)
        return re.findall(r"(?<![\\\w])u\d+\b", without_code)

    def page(**options):
        oc.report(audit, **options).write(tmp_path / "a.html")
        text = (tmp_path / "a.html").read_text()
        return json.dumps(packed_tables(text)) + text

    assert users_in(page() + audit.to_json() + audit._repr_html_()) == []
    assert len(users_in(page(users=True))) > 20


def test_the_terminal_loads_no_chart_library():
    program = (
        "import sys, offchart as oc\n"
        "for path in sys.argv[1:]: oc.read_results(path).summary()\n"
        "sys.exit('altair' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, *SAMPLES.glob("*-v1.json")], check=True)
