"""Small studies of text cards, which need no encoding, and a simulated participant."""

import re
from pathlib import Path

import numpy as np

import offchart as oc
from offchart._data.ids import Ids
from offchart._data.neighbors import from_edges

SIZE = 30


def ring(steps, labels=None):
    """A network in which node i links to i + step, for each step in order."""
    ids = Ids(labels or [f"item{at:02}" for at in range(SIZE)])
    sources = np.repeat(np.arange(len(ids)), len(steps))
    targets = (sources + np.tile(steps, len(ids))) % len(ids)
    return from_edges(ids, sources, targets, np.tile(1 / np.arange(1, len(steps) + 1), len(ids)))


def write_cards(folder):
    rows = [f"item{at:02},Title{at:02},Maker{at:02},Card number {at}" for at in range(SIZE)]
    Path(folder, "cards.csv").write_text("\n".join(["item,title,artist,text", *rows]))
    return str(Path(folder, "cards.csv"))


def make_study(folder, arms=None, **settings):
    arms = arms or {"near-arm": ring([1, 2, 3]), "far-arm": ring([3, 10, 11])}
    usual = {"cards": write_cards(folder), "per_arm": 3, "min_seconds": 0, "effect": 1}
    oc.study_create(folder / "study", network=arms, **usual | settings)
    return folder / "study"


def sign_in(client, token):
    assert client.post("/admin", data={"token": token}).status_code == 200
    return client


def field(page, name):
    found = re.search(rf'name="{name}" value="([^"]*)"', page.text)
    return found and found[1]


class Person:
    """A simulated participant, on anything that speaks like an httpx client."""

    def __init__(self, client, link="/"):
        self.client = client
        self.csrf = field(client.get(link), "csrf")

    def post(self, path, **form):
        return self.client.post(path, data={"csrf": self.csrf} | form, follow_redirects=False)

    def join(self, *names):
        assert self.post("/consent").status_code == 303
        nodes = [self.client.get("/search", params={"q": name}).json()[0][0] for name in names]
        assert self.post("/start", favorite=nodes).status_code == 303
        return self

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
