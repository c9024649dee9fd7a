import logging
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.study.web.stand_ins import DRIP, HANG


def chart(artists, pages):
    return 200, {"topartists": {"artist": artists, "@attr": {"totalPages": str(pages)}}}


def error(code, message="Its own words"):
    return 200, {"error": code, "message": message}


def test_lastfm_is_paged_and_retried_and_no_key_or_name_is_logged(site, lastfm, caplog):
    replies, asked = lastfm
    caplog.set_level(logging.DEBUG)
    strangers = [{"name": f"Stranger {at}"} for at in range(19)]
    replies += [(502, "<html>"), chart(strangers, 9), chart({"name": "the maker04"}, 9)]
    study = site()
    person = study.person().consent()
    assert person.post("/start", lastfm="some&one=c").status_code == 303
    assert [each["page"] for each in asked[1:]] == ["1", "1", "2"]
    assert (asked[1]["user"], asked[1]["api_key"]) == ("some&one=c", "the-key")
    person.finish()
    assert "item05" in set(study.answers().item)
    assert "HTTP Request: POST" in caplog.text  # of this test's own client
    assert re.findall("the-key|some.{1,3}one|" + study.token, caplog.text) == []


def test_what_a_participant_can_mend_is_told_and_not_logged_and_their_picks_stay(
    site, lastfm, caplog
):
    person = site().person().consent()
    for reply, message in [
        ((404, error(6, "User not found")[1]), "no user of that name"),
        (error(17), "private"),
        (chart([{"name": "Maker"}], 1), "None of that user"),
    ]:
        lastfm[0].append(reply)
        page = person.post("/start", lastfm="someone", favorite=[33, 37])
        assert (page.status_code, caplog.text) == (422, "")
        assert message in page.text
        assert re.findall(r'"Remove (Maker\d+)', page.text) == ["Maker03", "Maker07"]


def test_other_failures_are_logged_in_its_words_with_advice(site, lastfm, caplog):
    replies, _ = lastfm
    person = site().person().consent()
    for code, tries, told, advice in [
        (6, 1, "cannot use Last.fm", "The request was wrong"),
        (9, 1, "cannot use Last.fm", "should need no login"),
        (10, 1, "cannot use Last.fm", "The key is wrong"),
        (26, 1, "cannot use Last.fm", "The key is suspended"),
        (29, 3, "not answering", "too many requests"),
    ]:
        caplog.clear()
        replies += [error(code, "Its own words on the-key and Someone")] * tries
        assert told in person.post("/start", lastfm="someone").text
        [logged] = caplog.messages
        assert f'error {code}, "Its own words on [key] and [name]"' in logged
        assert (advice in logged, "LASTFM_API_KEY" in logged, replies) == (True, code == 10, [])


@pytest.mark.slow
def test_a_lastfm_that_hangs_or_drips_holds_up_nobody_for_good(site, lastfm, caplog):
    replies, asked = lastfm
    replies += [HANG, DRIP]
    study = site()
    stuck = [study.person().consent() for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        pages = [pool.submit(each.post, "/start", lastfm="someone", favorite=33) for each in stuck]
        while len(asked) < 3 and not any(each.done() for each in pages):
            time.sleep(0.01)
        assert study.person().join("Maker00").answer().status_code == 303
        assert not any(each.done() for each in pages)
    for page in pages:
        assert "Last.fm is not answering" in page.result().text
        assert "Remove Maker03" in page.result().text
    assert stuck[0].post("/start", favorite=33).status_code == 303
    assert "no answer" in caplog.text
    assert re.findall("the-key|someone", caplog.text) == []


@pytest.mark.parametrize(
    ("reply", "warning"),
    [
        (error(10, "Invalid API key"), 'error 10, "Invalid API key"'),
        ((403, "<html>"), "HTTP status 403"),
    ],
)
def test_serving_tells_at_once_if_the_key_does_not_work(site, lastfm, caplog, reply, warning):
    replies, asked = lastfm
    replies[0] = reply
    site()
    assert [each["api_key"] for each in asked] == ["the-key"]
    assert f"key did not work: {warning}" in caplog.text
