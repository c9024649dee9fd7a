"""Small studies of text cards, which need no encoding, and a simulated participant."""

import io
import re
import sqlite3
from contextlib import closing
from functools import cached_property
from pathlib import Path

import httpx
import pandas as pd
import psycopg

import offchart as oc

SIZE = 30


def ring(steps, labels=None):
    """A network in which node i links to i + step, for each step in order."""
    ids = labels or [f"item{at:02}" for at in range(SIZE)]
    links = [
        (label, ids[(at + step) % len(ids)], rank)
        for at, label in enumerate(ids)
        for rank, step in enumerate(steps, 1)
    ]
    return pd.DataFrame(links, columns=["source", "target", "rank"])


def write_cards(folder):
    rows = [f"item{at:02},Title{at:02},Maker{at:02},Card number {at}" for at in range(SIZE)]
    Path(folder, "cards.csv").write_text("\n".join(["item,title,artist,text", *rows]))
    return str(Path(folder, "cards.csv"))


def make_study(folder, arms=None, **settings):
    arms = arms or {"near-arm": ring([1, 2, 3]), "far-arm": ring([3, 10, 11])}
    usual = {"cards": write_cards(folder), "per_arm": 3, "min_seconds": 0, "effect": 1}
    oc.study_create(folder / "study", network=arms, **usual | settings)
    return folder / "study"


class Site:
    """A study that is being served, as its participants and its organiser reach it."""

    def __init__(self, folder, database, opened):
        self.folder, self.database, self._opened = folder, database, opened
        self.server = opened.enter_context(oc.study_serve(folder, port=0, database=database))
        self.url, self.token = self.server.url, self.server.organiser_url.partition("#")[2]

    def browser(self, **options):
        usual = {"follow_redirects": True, "trust_env": False, "verify": False, "timeout": 60}
        return self._opened.enter_context(httpx.Client(base_url=self.url, **usual | options))

    def person(self, link="/"):
        return Person(self.browser(), link)

    def sign_in(self):
        client = self.browser()
        response = client.post("/admin", data={"token": self.token}, follow_redirects=False)
        assert response.status_code == 303
        return client

    organiser = cached_property(sign_in)

    def sql(self, statement):
        """Run a statement on the study's database, and return its rows."""
        file = self.folder / "answers.sqlite"
        connection = psycopg.connect(self.database) if self.database else sqlite3.connect(file)
        with closing(connection), connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def download(self, name):
        response = self.organiser.get(f"/admin/{name}.csv")
        assert response.headers["content-disposition"].startswith("attachment")
        return pd.read_csv(io.StringIO(response.text))

    def answers(self):
        return self.download("answers")

    def people(self):
        return self.download("participants")

    def invitations(self):
        return self.download("invitations").set_index("user")


def words(page):
    """Return the text that a page shows."""
    return " ".join(re.sub(r"(?s)<(style|script)\b.*?</\1>|<[^>]*>", " ", page).split())


def field(page, name):
    found = re.search(rf'name="{name}" value="([^"]*)"', page.text)
    return found and found[1]


class Person:
    """A simulated participant, on anything that speaks like an httpx client."""

    def __init__(self, client, link="/"):
        self.client = client
        self.csrf = field(client.get(link), "csrf") or field(client.get("/leave"), "csrf")

    def post(self, path, **form):
        return self.client.post(path, data={"csrf": self.csrf} | form, follow_redirects=False)

    def consent(self):
        assert self.post("/consent").status_code == 303
        return self

    def join(self, *names):
        self.consent()
        nodes = [self.client.get("/search", params={"q": name}).json()[0][0] for name in names]
        assert self.post("/start", favorite=nodes).status_code == 303
        return self

    def leave(self, choice):
        """Decline, erase or forget, and return the page that follows."""
        return self.client.get(self.post("/leave", choice=choice).headers["location"])

    def private_link(self):
        return re.search(r'"Your private link" value="([^"]*)"', self.client.get("/").text)[1]

    def key(self):
        return field(self.client.get("/"), "key")

    def answer(self, key=None, **form):
        given = {"familiarity": "unknown", "rating": 3, "listened": 0} | form
        return self.post("/answer", key=key or self.key(), **given)

    def finish(self, *, steps=100, check=None, **form):
        """Answer up to `steps` pages. Checks get what they ask for, changed by `check`."""
        for _ in range(steps):
            page = self.client.get("/")
            if not (key := field(page, "key")):
                break
            asked = re.search(r'id="asked">(\d)', page.text)
            given = {"rating": asked[1]} | (check or {}) if asked else form
            assert self.answer(key, **given).status_code == 303
        return self
