import asyncio
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

import offchart as oc
from offchart._study.lastfm import LastFm
from tests.study.making import Person, make_study


@pytest.fixture
def lastfm(monkeypatch):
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
        monkeypatch.setenv("LASTFM_API_URL", url)
        yield LastFm("the-key", url, gap=0.01, backoff=0.02), replies, asked
        server.shutdown()


def chart(artists, pages):
    return 200, {"topartists": {"artist": artists, "@attr": {"totalPages": str(pages)}}}


def error(code, message="Its own words"):
    return 200, {"error": code, "message": message}


def test_lastfm_is_paged_and_retried(site, lastfm):
    client, replies, asked = lastfm
    strangers = [{"name": f"Stranger {at}"} for at in range(19)]
    replies += [(429, {"error": 29}), (502, "<html>"), chart(strangers, 9)]
    replies += [chart({"name": "maker04"}, 9)]
    service, browser = site(lastfm=client)
    person = Person(browser())
    person.post("/consent")
    assert person.post("/start", lastfm="a&b=c").status_code == 303
    assert [each["page"] for each in asked] == ["1", "1", "1", "2"]
    assert (asked[0]["user"], asked[0]["api_key"]) == ("a&b=c", "the-key")
    assert asked[2]["at"] - asked[1]["at"] >= 0.04
    person.finish()
    assert "item05" in service.storage.table()["item"]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((404, error(6, "User not found")[1]), "no user of that name"),
        (error(17), "private"),
        (chart([], 0), "None of that user"),
    ],
)
def test_what_a_participant_can_mend_is_told_and_not_logged(site, lastfm, caplog, reply, message):
    client, replies, _ = lastfm
    replies.append(reply)
    person = Person(site(lastfm=client)[1]())
    person.post("/consent")
    page = person.post("/start", lastfm="someone")
    assert (page.status_code, caplog.text) == (422, "")
    assert message in page.text


@pytest.mark.parametrize(
    ("codes", "tries", "told", "advice"),
    [
        ((2, 3, 5, 6, 7), 1, "cannot use Last.fm", "The request was wrong"),
        ((4, 9, 13), 1, "cannot use Last.fm", "should need no login"),
        ((10,), 1, "cannot use Last.fm", "The key is wrong"),
        ((26,), 1, "cannot use Last.fm", "The key is suspended"),
        ((8, 11, 16), 3, "not answering", "The fault is at Last.fm"),
        ((29,), 3, "not answering", "too many requests"),
    ],
)
def test_other_failures_are_logged_in_its_words_with_advice(
    lastfm, caplog, codes, tries, told, advice
):
    client, replies, _ = lastfm
    for code in codes:
        caplog.clear()
        replies += [error(code, "Its own words on the-key and Someone")] * tries
        with pytest.raises(oc.InputError, match=told):
            asyncio.run(client.top_artists("someone"))
        [logged] = caplog.messages
        assert f'error {code}, "Its own words on [key] and [name]"' in logged
        assert (advice in logged, "LASTFM_API_KEY" in logged, replies) == (True, code == 10, [])


def test_a_block_is_logged_with_its_status(lastfm, caplog):
    client, replies, _ = lastfm
    replies += [(403, "<html>")] * 3
    with pytest.raises(oc.InputError, match="not answering"):
        asyncio.run(client.top_artists("someone"))
    assert "HTTP status 403" in caplog.text


@pytest.mark.parametrize(
    ("reply", "warns"), [(error(10, "Invalid API key"), True), ((200, {"artists": {}}), False)]
)
def test_serving_tells_at_once_if_the_key_does_not_work(
    lastfm, tmp_path, monkeypatch, caplog, reply, warns
):
    _, replies, asked = lastfm
    replies.append(reply)
    monkeypatch.setenv("LASTFM_API_KEY", "the-key")
    oc.study_serve(make_study(tmp_path), port=0).stop()
    assert [each["api_key"] for each in asked] == ["the-key"]
    assert ('key did not work: error 10, "Invalid API key"' in caplog.text) == warns
