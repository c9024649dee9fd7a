import json
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest
from fastapi import HTTPException
from fastapi.testclient import TestClient

import offchart as oc
from offchart._prove.study.lastfm import LastFm
from offchart._prove.study.web.app import create_app, open_service
from tests.prove.study.making import Person, make_study


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Open a study, and return its service and a maker of browsers."""
    monkeypatch.delenv("LASTFM_API_KEY", raising=False)

    def open_site(lastfm=None, **settings):
        service = replace(open_service(make_study(tmp_path, **settings), None), lastfm=lastfm)
        app = create_app(service)
        return service, lambda **options: TestClient(app, **options)

    return open_site


def test_the_first_answer_stands_and_bad_ones_are_refused(site):
    service, browser = site()
    person = Person(browser()).join("Maker00")
    key = person.key()
    for bad in ({"rating": 6}, {"familiarity": "yes"}, {"listened": "nan"}, {"replays": 10**30}):
        assert person.answer(**bad).status_code == 400
    assert [person.answer(key, rating=rating).status_code for rating in (5, 1)] == [303, 303]
    assert set(service.storage.table()["rating"]) == {5}
    assert person.key() != key


def test_the_servers_clock_holds_the_minimum_time(site):
    _, browser = site(min_seconds=20)
    assert Person(browser()).join("Maker00").answer(listened=25).status_code == 409


def test_others_and_later_trials_are_out_of_reach(site):
    service, browser = site()
    one, other = Person(browser()).join("Maker00"), Person(browser()).join("Maker00")
    assert other.answer(one.key()).status_code == 404
    [code] = one.client.cookies.values()
    assert one.answer(service.storage.find(code).trials[1].key).status_code == 404
    assert one.client.get("/search?q=maker").status_code == 403
    assert [one.client.get(path).status_code for path in ("/docs", "/openapi.json")] == [404, 404]


def test_declining_stores_nothing_and_withdrawing_erases(site):
    service, browser = site()
    assert "Nothing about you" in Person(browser()).post("/leave", choice="decline").text
    assert service.storage.progress().consented == 0
    person = Person(browser()).join("Maker00")
    person.finish()
    [code] = person.client.cookies.values()
    person.post("/leave", choice="forget")
    elsewhere = browser()
    assert "Title01" in elsewhere.get(f"/?code={code}").text
    Person(elsewhere).post("/leave", choice="erase")
    assert service.storage.progress().consented == 0
    assert elsewhere.get(f"/?code={code}").status_code == 404


def test_an_invitation_seeds_from_the_log(site):
    log = oc.read_interactions(pd.DataFrame({"user": ["u"], "item": ["item04"]}))
    service, browser = site(log=log, invite_only=True)
    assert "By invitation" in browser().get("/").text
    client = browser()
    assert not client.get(f"/?code={service.study.codes[0].decode()}").url.query
    person = Person(client)
    person.post("/consent")
    person.finish()
    assert set(service.storage.table()["item"]) == {f"item{at:02}" for at in (5, 6, 7, 14, 15)}


def test_the_organisers_page_takes_the_token(site):
    service, browser = site(arms=None, title="<script>x</script>")
    client = browser()
    assert client.post("/admin", data={"token": "wrong é"}).status_code == 403
    assert "too few answers" in client.post("/admin", data={"token": service.token}).text
    person = Person(browser()).join("Maker00")
    person.finish()
    assert person.client.get("/admin").status_code == 403
    page = client.get("/admin").text
    assert "near-arm" in page
    assert "<script>x" not in page


def test_forged_large_and_frequent_requests_are_refused(site):
    service, browser = site()
    person = Person(browser(base_url="https://testserver"))
    assert "Secure" in person.client.get("/").headers["set-cookie"]
    assert person.post("/consent", csrf=Person(browser()).csrf).status_code == 403
    foreign = {"Sec-Fetch-Site": "same-site"}
    assert (
        person.client.post("/consent", data={"csrf": person.csrf}, headers=foreign).status_code
        == 403
    )
    large = person.post("/consent", padding="x" * 20_000)
    assert large.status_code == 413
    assert "default-src 'none'" in large.headers["content-security-policy"]
    assert service.storage.progress().consented == 0
    [code] = person.client.cookies.values()
    with pytest.raises(HTTPException):
        [service.limits.per_browser.spend(code) for _ in range(1000)]
    assert any(person.client.get("/").status_code == 429 for _ in range(200))
    assert browser().get("/").status_code == 200


@pytest.fixture
def lastfm():
    """A mock of the API that gives the replies in its list, and notes what it was asked."""
    replies, asked = [], []

    class Mock(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(dict(parse_qsl(urlsplit(self.path).query), at=time.monotonic()))
            status, body = replies.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    with HTTPServer(("127.0.0.1", 0), Mock) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}/2.0/"
        yield LastFm("the-key", url, gap=0.01, backoff=0.05), replies, asked
        server.shutdown()


def chart(artists, pages):
    return 200, {"topartists": {"artist": artists, "@attr": {"totalPages": str(pages)}}}


def test_lastfm_is_paged_and_retried(site, lastfm):
    client, replies, asked = lastfm
    strangers = [{"name": f"Stranger {at}"} for at in range(19)]
    replies += [(429, {"error": 29}), (502, "<html>"), chart(strangers, 9)]
    replies += [chart({"name": "maker04"}, 9)]
    service, browser = site(client)
    person = Person(browser())
    person.post("/consent")
    assert person.post("/start", lastfm="a&b=c").status_code == 303
    assert [each["page"] for each in asked] == ["1", "1", "1", "2"]
    assert (asked[0]["user"], asked[0]["api_key"]) == ("a&b=c", "the-key")
    assert asked[2]["at"] - asked[1]["at"] >= 0.1
    person.finish()
    assert "item05" in service.storage.table()["item"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([(404, {"error": 6})], "no user of that name"),
        ([(403, {"error": 17})], "private"),
        ([(200, {"error": 10})], "cannot use Last.fm"),
        ([(200, {"error": 11})] * 3, "not answering"),
        ([chart([], 0)], "None of that user"),
    ],
)
def test_lastfm_errors_are_explained(site, lastfm, caplog, given, message):
    client, replies, _ = lastfm
    replies += given
    person = Person(site(client)[1]())
    person.post("/consent")
    page = person.post("/start", lastfm="someone")
    assert (page.status_code, replies) == (422, [])
    assert message in page.text
    assert "the-key" not in page.text + caplog.text
