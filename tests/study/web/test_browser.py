import csv
import re
from pathlib import Path

import httpx
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

import offchart as oc
from offchart._study.folder import read_study
from tests.browsers import PHONE, chromium
from tests.study.making import SIZE, Person, make_study
from tests.study.web.serving import serving

pytestmark = pytest.mark.slow

PLAYED = "seconds => document.querySelector('audio').currentTime > seconds"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=PHONE) as context:
        yield context.new_page()


def record(page, received):
    """Keep every address, header and byte on its way to the browser."""

    def relay(route):
        response = route.fetch(max_redirects=0)
        received.append(f"{response.url} {response.headers}".encode() + response.body())
        route.fulfill(response=response)

    page.route("**/*", relay)
    # The target of a redirect does not pass through the relay.
    page.on("response", lambda response: received.append(f"{response.headers}".encode()))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def listen(page, seconds):
    expect(page.locator("#play")).to_be_focused()
    press(page, "Space")
    page.wait_for_function(PLAYED, arg=seconds)
    assert page.evaluate("document.querySelector('audio').webkitAudioDecodedByteCount") > 0


def check_clip(page, url):
    cookies = {each["name"]: each["value"] for each in page.context.cookies()}
    clip = f"{url}/{page.locator('audio').get_attribute('src')}"
    part = httpx.get(clip, headers={"Range": "bytes=0-1"}, cookies=cookies, trust_env=False)
    assert (part.status_code, part.content) == (206, b"\xff\xfb")
    assert part.headers["etag"].strip('"') in clip
    assert "1970" in part.headers["last-modified"]
    assert httpx.get(clip, trust_env=False).status_code == 403


def test_a_participant_goes_blind_from_consent_to_the_end(page, tunes, tmp_path, cli):
    received, errors = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    record(page, received)
    with serving("serve", tunes) as url:
        page.goto(url)
        press(page, "Tab", "Enter")
        page.locator("#query").press_sequentially("amber")
        page.locator("#found button").wait_for()
        received.append(page.content().encode())
        press(page, "Enter", "Tab", "Tab", "Enter")
        for position in range(1, 8):
            expect(page.locator("h1")).to_have_text(f"{position} of 7", timeout=30_000)
            page.wait_for_load_state()
            rating = 4
            if page.locator("#asked").count():
                rating = int(page.locator("#asked").inner_text())
            else:
                expect(page.locator("#next")).to_be_disabled()
                listen(page, 0.7)
                expect(page.locator("#next")).to_be_enabled()
                if position == 1:
                    check_clip(page, url)
                    press(page, "Tab", "Enter")
            if position in (1, 4):
                page.reload()
                expect(page.locator("h1")).to_have_text(f"{position} of 7")
                expect(page.locator("#next")).to_be_enabled()
            page.locator("[name=familiarity]").first.focus()
            press(page, "Space", "Tab", "Space", *["ArrowRight"] * (rating - 1))
            blind = b"\n".join(received).lower()
            press(page, "Enter")
        expect(page.locator(".heard li")).to_have_count(6, timeout=30_000)
        end = page.locator(".heard").inner_text()

    study = read_study(tunes)
    items = [item for item in study.catalog.items if item.artist != "Amber Synth"]
    names = [name for item in items for name in (item.id, item.title, item.artist, item.file)]
    names += ["like-tempo", ".flac", ".mp3"]
    assert blind.count(b"audio/mpeg") >= 6
    assert b"amber synth" in blind
    assert [name for name in names if name.lower().encode() in blind] == []
    assert sum(item.artist in end for item in items) == 6
    assert errors == []

    cli("study", "export", tunes, "-o", "answers.csv")
    rows = list(csv.DictReader((tmp_path / "answers.csv").read_text().splitlines()))
    assert [row["replays"] for row in rows] == ["1", "0", "0", "0", "0", "0"]
    assert {(row["rating"], row["attentive"]) for row in rows} == {("4", "true")}
    assert all(float(row["seconds_listened"]) >= 0.6 for row in rows)


def fits_the_phone(page):
    return page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return Path(started.value.path()).read_text()


def test_an_organiser_goes_from_sign_in_to_a_closed_study_and_its_report(page, tmp_path):
    log = pd.DataFrame({"user": [f"user{at}" for at in range(4)], "item": "item04"})
    folder = make_study(tmp_path, log=log, invite_only=True)
    errors = []
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    with oc.study_serve(folder, port=0) as server:
        page.goto(f"{server.url}admin")
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.get_by_label("The token").fill((folder / "admin-token.txt").read_text())
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator("#next-step")).to_contain_text("Send the invitations")

        page.get_by_role("link", name="Invitations").click()
        for at, steps in enumerate((5, 5, 1)):
            page.locator(".link button").nth(at).click()
            expect(page.locator(".link button").nth(at)).to_have_text("Copied")
            with httpx.Client(
                base_url=server.url, follow_redirects=True, trust_env=False
            ) as client:
                person = Person(client, page.evaluate("navigator.clipboard.readText()"))
                person.post("/consent")
                person.finish(steps=steps, rating=at + 2)
        page.reload()
        states = page.locator(".rows li > :nth-child(2)")
        expect(states).to_have_text(["Finished", "Finished", "Started", "Not used"])
        assert fits_the_phone(page)
        page.get_by_role("link", name="Participants").click()
        expect(page.get_by_text("Answered 1 of 5")).to_be_visible()
        assert fits_the_phone(page)

        page.get_by_role("link", name="Overview").click()
        page.get_by_role("button", name="Close the study").click()
        expect(page.get_by_role("heading", name="The study is closed")).to_be_visible()
        assert "is closed" in httpx.get(server.url, trust_env=False).text
        page.wait_for_load_state()
        assert page.evaluate("[...document.images].filter(each => each.naturalWidth).length") == 3
        assert fits_the_phone(page)
        assert page.locator("#verdict").inner_text() in download(page, "Download the report")
        assert download(page, "Download the answers").startswith("participant,arm,item,")

        page.emulate_media(media="print")
        expect(page.locator("[action$=reopen] button")).to_be_hidden()
        expect(page.locator("#verdict")).to_be_visible()
        page.emulate_media(media="screen")
        assert errors == []
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("h1")).to_have_text("For the organiser")


def test_enter_picks_what_is_typed_now_and_an_answer_waits_for_its_picture(page, tmp_path):
    Image.new("RGB", (60, 40)).save(tmp_path / "a.png")
    ids = [f"item{at:02}" for at in range(SIZE)]
    cards = pd.DataFrame({"item": ids, "title": ids, "image": str(tmp_path / "a.png")})
    with oc.study_serve(make_study(tmp_path, cards=cards), port=0) as server:
        page.goto(server.url)
        page.get_by_role("button", name="I agree").click()
        page.locator("#query").fill("item01")
        expect(page.locator("#found button")).to_have_text("item01")
        page.locator("#query").fill("item02")
        press(page, "Enter")
        expect(page.locator("#picked button")).to_have_text("item02")

        page.route(re.compile("/clip/"), lambda route: route.abort())
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_text("The picture did not load")).to_be_visible()
        expect(page.locator("#next")).to_be_disabled()
        page.get_by_label("No", exact=True).check()
        page.get_by_label("3", exact=True).check()
        press(page, "Enter")
        page.unroute_all()
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("#picture")).to_be_visible()
        assert oc.study_export(tmp_path / "study", tmp_path / "answers.csv") == 0
        page.locator("#next").click()
        expect(page.locator("h1")).to_have_text("2 of 5")
