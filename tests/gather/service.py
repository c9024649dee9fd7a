"""A mock "similar items" service on this machine, which can also pose as Last.fm."""

import json
import random
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, unquote_plus, urlsplit

KEY = "s3cr3t/k+ey"
AWKWARD = ["AC/DC", "a b&c=d?e#f", "007", "7", "..", ".", "100%", "%2F", "Björk", 'x,"y"', "{item}"]
HANG_UP = "hang up"


def random_network(size, links=3, seed=0, names=()):
    """Return each item's similar items. A ring among the links makes all of them reachable."""
    chance, items = random.Random(seed), [*names, *(f"i{at}" for at in range(size - len(names)))]
    network = {}
    for item, following in zip(items, [*items[1:], items[0]], strict=True):
        others = [each for each in items if each not in (item, following)]
        network[item] = chance.sample([following, *chance.sample(others, links - 1)], links)
    return network


def edges_of(network):
    return sorted((a, b, rank) for a in network for rank, b in enumerate(network[a], 1))


def plays_of(item):
    return sum(map(ord, item))


class Service(ThreadingHTTPServer):
    """`faults[item]` lists what to send first: HANG_UP, or (status, headers, body)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.network, self.faults = {}, defaultdict(list)
        self.asked, self.times, self.requests = [], [], []
        self.before_reply = lambda: None
        self.home = f"http://127.0.0.1:{self.server_port}"
        self.url = self.home + "/similar/{item}"

    def reply(self, item):
        if item not in self.network:
            return 404, {}, "Not found"
        similar = [
            {"id": each, "score": 1 / rank, "plays": plays_of(each)}
            for rank, each in enumerate(self.network[item], 1)
        ]
        return 200, {}, {"plays": plays_of(item), "similar": similar}

    def lastfm_reply(self, query):
        name = {each.lower(): each for each in self.network}.get(query["artist"].lower())
        if query["api_key"] != KEY or query["format"] != "json":
            return 403, {}, {"error": 10, "message": f"Invalid API key {query['api_key']}"}
        if name is None:
            return 200, {}, {"error": 6, "message": "No such artist"}
        if query["method"] == "artist.getinfo":
            return 200, {}, {"artist": {"stats": {"playcount": str(plays_of(name))}}}
        assert query["method"] == "artist.getsimilar"
        names = self.network[name][: int(query["limit"])]
        artists = [{"name": each, "match": str(1 / at)} for at, each in enumerate(names, 1)]
        listed = artists[0] if len(artists) == 1 else artists
        return 200, {}, {"similarartists": {"artist": listed, "@attr": {"artist": name}}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service, address = self.server, urlsplit(self.path)
        query = {name: values[0] for name, values in parse_qs(address.query).items()}
        if "artist" in query:
            query["artist"] = unquote_plus(query["artist"])  # Last.fm decodes it twice.
        item = query.get("artist") or query.get("id") or unquote(address.path.split("/")[-1])
        service.asked.append(item)
        service.times.append(time.monotonic())
        service.requests.append((query, self.headers))
        service.before_reply()
        if service.faults[item]:
            reply = service.faults[item].pop(0)
        else:
            reply = service.lastfm_reply(query) if "method" in query else service.reply(item)
        if reply == HANG_UP:
            return
        status, headers, body = reply
        with suppress(ConnectionError):
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())


@contextmanager
def running():
    with Service() as service:
        threading.Thread(target=service.serve_forever, args=[0.01], daemon=True).start()
        yield service
        service.shutdown()
