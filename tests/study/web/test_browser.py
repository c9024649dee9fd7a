import csv
import json
import re
from pathlib import Path

import httpx
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

import offchart as oc
from tests.browsers import PHONE, chromium
from tests.study.making import SIZE, Person, make_study
from tests.study.web.serving import serving
from tests.study.web.stand_ins import proxy, self_signed

pytestmark = pytest.mark.slow

PLAYED = "seconds => document.querySelector('audio').currentTime > seconds"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=PHONE, ignore_https_errors=True) as context:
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

    items = json.loads((tunes / "catalog.json").read_text())["items"]
    items = [item for item in items if item["artist"] != "Amber Synth"]
    names = [item[key] for item in items for key in ("id", "title", "artist", "file")]
    names += ["like-tempo", ".flac", ".mp3"]
    assert blind.count(b"audio/mpeg") >= 6
    assert b"amber synth" in blind
    assert [name for name in names if name.lower().encode() in blind] == []
    assert sum(item["artist"] in end for item in items) == 6
    assert errors == []

    cli("study", "export", tunes, "-o", "answers.csv")
    rows = list(csv.DictReader((tmp_path / "answers.csv").read_text().splitlines()))
    assert [row["replays"] for row in rows] == ["1", "0", "0", "0", "0", "0"]
    assert {(row["rating"], row["attentive"]) for row in rows} == {("4", "true")}
    assert all(float(row["seconds_listened"]) >= 0.6 for row in rows)


def fits_the_phone(page):
    """Return whether nothing is off the screen, in the usual text and in text twice as large."""
    widest = """size => {
        document.documentElement.style.fontSize = size;
        const parts = [...document.querySelectorAll("td, .tabs a, button, dd, select")];
        const rights = parts.map(each => each.getBoundingClientRect().right);
        return Math.max(document.documentElement.scrollWidth, ...rights);
    }"""
    return max(page.evaluate(widest, size) for size in ("200%", "")) <= PHONE["width"]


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


def start(page, url, favorite="Maker00"):
    page.goto(url)
    page.get_by_role("button", name="I agree").click()
    pick(page, favorite)
    page.get_by_role("button", name="Start", exact=True).click()


def pick(page, name):
    page.locator("#query").fill(name)
    page.locator("#found button").first.click()


def rate(page, rating):
    page.get_by_label("No", exact=True).check()
    page.get_by_label(str(rating), exact=True).check()
    page.locator("#next").click()


def test_the_token_leaves_the_address_and_the_history_on_every_page(page, site):
    study = site()
    heading, link = page.locator("h1"), study.server.organiser_url
    page.goto(f"{study.url}admin")
    page.evaluate("link => { location.href = link }", link)  # pasted into the open page
    expect(heading).to_contain_text("usable participants")
    for path in "admin", "admin/participants?q=a", "", "nowhere", "admin":
        page.goto(f"{study.url}{path}#{study.token}")
        expect(page).to_have_url(f"{study.url}{path}")
    page.get_by_role("button", name="Sign out").click()
    expect(heading).to_have_text("For the organiser")
    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
    assert len(history) > 5
    assert [each["url"] for each in history if study.token in each["url"]] == []
    for _ in history[2:]:
        page.evaluate("history.back()")
        page.wait_for_timeout(150)
        page.wait_for_load_state()
    page.goto(f"{study.url}admin")
    expect(heading).to_have_text("For the organiser")


def test_offline_the_screen_and_the_store_agree_and_a_reload_loses_nothing(page, site):
    study = site()
    start(page, study.url)
    expect(page.locator("h1")).to_have_text("1 of 5")
    page.wait_for_load_state()
    page.route("**/answer", lambda route: route.abort())
    rate(page, 5)
    for _ in range(2):
        expect(page.locator("#status")).to_contain_text("not saved yet")
        page.get_by_label("1", exact=True).click(force=True)
        expect(page.get_by_label("5", exact=True)).to_be_checked()
        page.reload()
    assert study.answers().empty
    page.unroute_all()
    expect(page.locator("h1")).to_have_text("2 of 5", timeout=30_000)
    assert set(study.answers().rating) == {5}

    page.get_by_role("link", name="Withdraw from the study").click()
    page.get_by_role("button", name="Withdraw and erase").click()
    expect(page.locator("h1")).to_have_text("You have withdrawn")
    page.reload()
    expect(page.locator("h1")).to_have_text("You have withdrawn")


def test_a_failed_lastfm_look_up_keeps_the_picks(page, site, lastfm):
    lastfm[0].append((404, {"error": 6, "message": "User not found"}))
    page.goto(site().url)
    page.get_by_role("button", name="I agree").click()
    pick(page, "Maker03")
    page.locator("#lastfm").fill("nobody")
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("no user of that name")
    expect(page.locator("#picked button")).to_have_text(["Maker03"])


def test_behind_an_https_proxy_with_a_path_everything_stays_on_its_address(page, site, tmp_path):
    study = site(log=pd.DataFrame({"user": ["u"], "item": ["item04"]}))
    asked, certificate = [], self_signed(tmp_path / "proxy.pem")
    page.on("request", lambda request: asked.append(request.url))
    with proxy(study.url, prefix="/lab/one", certificate=certificate) as url:
        page.goto(f"{url}admin#{study.token}")
        page.get_by_role("link", name="Invitations").click()
        link = page.get_by_label("The link of u").input_value()
        assert link.startswith(f"{url}?code=")
        assert link in download(page, "Download all")

        page.goto(link)
        page.get_by_role("button", name="I agree").click()
        for position in range(1, 6):
            expect(page.locator("h1")).to_have_text(f"{position} of 5")
            rate(page, 4)
        expect(page.get_by_label("Your private link")).to_have_value(link)
        cookies = page.context.cookies()
        assert {(each["secure"], each["path"]) for each in cookies} == {(True, "/lab/one")}
        page.get_by_role("link", name="Forget me").click()
        assert fits_the_phone(page)
        page.get_by_role("button", name="Yes, forget me").click()
        expect(page.locator("#message")).to_contain_text("has forgotten you")
    assert [each for each in asked if not each.startswith((url, "data:"))] == []
    assert list(study.answers().rating) == [4] * 6


def test_a_clip_that_stalls_says_so_counts_no_time_and_carries_on(page, tunes, serve):
    manifest = tunes / "study.json"
    changes = {"min_seconds": 11, "attention_checks": 0}
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))
    half = min(each.stat().st_size for each in (tunes / "media").iterdir()) // 2

    def cut(path):
        return half if "/clip/" in path and "try=" not in path else None

    with proxy(serve(tunes).url, cut=cut) as url:
        start(page, url, "amber")
        page.locator("audio").evaluate(
            "audio => audio.defaultPlaybackRate = audio.playbackRate = 4"
        )
        page.locator("#play").click()
        expect(page.locator("#clock")).to_contain_text("The sound has stalled", timeout=30_000)
        listened = page.locator("[name=listened]")
        stalled_at = page.locator("audio").evaluate("audio => audio.currentTime")
        assert 0 < float(listened.input_value()) <= stalled_at + 0.01 < 7
        expect(page.locator("#next")).to_be_disabled()
        page.get_by_role("button", name="Play").click()
        page.wait_for_function("() => document.querySelector('audio').ended")
        expect(page.locator("#next")).to_be_enabled()
        assert float(listened.input_value()) == pytest.approx(12, abs=0.5)
        assert page.locator("[name=replays]").input_value() == "0"
