"""A page with every kind of part, in which all names are hostile, and one way to drive browsers."""

import base64
import csv
import gzip
import json
import re
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import offchart as oc
from offchart._data.ids import Ids
from offchart._report.details import Details, Field, ItemLists, Listing
from offchart._report.document import Brief, Column, Figure, Section, Summary, Table
from offchart._report.intervals import Estimate, Spot, interval_chart, interval_scatter
from tests import browsers

SAMPLES = Path(__file__).parents[1] / "samples"
MARKUP = "</script><img src=x onerror=alert(1)>'\""
LONG = "The Original Motion Picture Soundtrack Orchestra and Chorus of Somewhere Far Away"
NAMES = [MARKUP, "=HYPERLINK(1)", "Beyoncé", "__proto__", "@SUM(A1)", "a;=1+1", LONG, "Beyond\n-x"]
POPULARITY = [5, 1200, 30, 9, 70, 2, 1, 100]
SEVERAL_NUMBERS = {
    "Difference": "-1 to +2",
    "Change": "+18.6% (-2.0% to +39.1%)",
    "Neighbourhoods": "1,200 → 3",
    "Entropy": "\N{EN DASH}",
}


def details():
    fields = [
        Field("popularity", "Popularity", np.array(POPULARITY)),
        Field("share", MARKUP, np.array([0.5, np.nan, 0.25, 0, 0, 0, 0, -0.125]), "share"),
    ]
    similar = ItemLists("Similar items", np.array([2]), np.array([[0, 4, -2]]))
    lists = [
        ItemLists("List: before", np.array([1]), np.array([[1, 2]])),
        ItemLists("List: after", np.array([1]), np.array([[2, 3]])),
    ]
    history = [Field("history", "History", np.array([3, 4]))]
    return Details(
        Listing("item", Ids(f"i{at}" for at in range(8)), fields, NAMES, [similar]),
        Listing("seller", Ids(["+seller"]), [Field("slots", "Slots", np.array([77]))]),
        Listing("user", Ids(["not-sampled", "user-17"]), history, lists=lists),
    )


def _sections():
    columns = [Column("Name", numeric=False), *map(Column, ["Count", "Share", *SEVERAL_NUMBERS])]
    rows = [
        [
            name,
            f"{count:,}",
            "\N{EN DASH}" if count == 9 else f"{count - 50:+}%",
            *SEVERAL_NUMBERS.values(),
        ]
        for name, count in zip(NAMES, POPULARITY, strict=True)
    ]
    estimates = [(name, Estimate(at, at - 1, at + 1)) for at, name in enumerate(NAMES)]
    spots = [Spot(name, estimate, estimate) for name, estimate in estimates]
    rows_chart = Figure("rows", "Rows", "", interval_chart(estimates, "Change", ".1f"))
    scatter = Figure("spots", "Spots", "", interval_scatter(spots, ("x", "y"), (".1f", ".1f")))
    return [
        Section("Method", ["Folded words.", scatter], folded=True),
        Section("Open", [Table(MARKUP, columns, rows), rows_chart]),
        Section("People", ["About user-17."], names_users=True),
    ]


class Hostile(oc.Tail):
    def summary(self):
        brief = Brief(MARKUP, "bad", "Precision is low.", cost="Nothing.")
        return Summary(["Exact."], brief=brief, title="Hostile")

    def sections(self):
        return _sections()


def stored_tail(kind=oc.Tail, **changes):
    return kind(**dict(oc.read_results(SAMPLES / "tail-v1.json")) | changes)


def write_page(path, users=True):
    oc.report(stored_tail(Hostile, details=details()), users=users).write(path)
    return path


def packed_tables(page):
    """Return the tables of a page's look-up, which a search of its text does not find."""
    found = re.search(r'<script type="text/plain">(.*?)<', page)
    return json.loads(gzip.decompress(base64.b64decode(found[1]))) if found else []


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


class Visit:
    """A page that is open at a phone's width. `trouble` collects its requests and errors."""

    def __init__(self, path):
        self.path, self.downloads, self.trouble = path, path.parent / type(self).__name__, []
        self.downloads.mkdir()

    def requested(self, url):
        if url != self.path.as_uri() and not url.startswith(("blob:", "data:")):
            self.trouble.append(url)

    def texts(self, selector):
        shown = f"[...document.querySelectorAll({selector!r})].filter((e) => e.checkVisibility())"
        return self.run(f"{shown}.map((e) => e.textContent)")

    def load(self):
        self.go(self.path.as_uri())
        waiting = "'.chart:not([data-drawn]), .lookup:not([data-query])'"
        wait_for(lambda: self.run(f"!document.querySelector({waiting})"))

    def fits(self):
        boxes = "[...document.querySelectorAll('html, .frame')]"
        return self.run(f"{boxes}.every((box) => box.scrollWidth <= box.clientWidth)")

    def search(self, query):
        self.type("input[type=search]", query)
        wait_for(lambda: self.run("document.querySelector('.lookup').dataset.query") == query)

    def save(self, selector):
        self.download(selector)
        (path,) = wait_for(self.finished_downloads)
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.reader(file))
        path.unlink()
        return rows

    def finished_downloads(self):
        return [path for path in self.downloads.glob("*.csv") if path.stat().st_size]


class InChromium(Visit):
    @contextmanager
    def opened(self):
        with browsers.chromium() as browser:
            self.page = page = browser.new_page(viewport=browsers.PHONE, has_touch=True)
            page.on("request", lambda sent: self.requested(sent.url))
            page.on("console", lambda line: line.type == "error" and self.trouble.append(line.text))
            page.on("pageerror", self.trouble.append)
            self.go, self.run, self.type = page.goto, page.evaluate, page.fill
            yield self

    def click(self, selector):
        self.page.click(selector)

    def download(self, selector):
        with self.page.expect_download() as download:
            self.click(selector)
        download.value.save_as(self.downloads / download.value.suggested_filename)


class InFirefox(Visit):
    @contextmanager
    def opened(self):
        with browsers.firefox() as driver:
            self.driver, self.go = driver, driver.get
            window = driver.current_window_handle
            driver.browsing_context.set_viewport(context=window, viewport=browsers.PHONE)
            driver.browser.set_download_behavior(True, str(self.downloads))
            driver.script.add_javascript_error_handler(self.trouble.append)
            driver.network.add_event_handler("before_request_sent", self._sent)
            yield self

    def _sent(self, event):
        request = event["request"] if isinstance(event, dict) else event.request
        self.requested(request["url"])

    def run(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    download = click

    def type(self, selector, text):
        box = self.driver.find_element("css selector", selector)
        box.clear()
        box.send_keys(text)
