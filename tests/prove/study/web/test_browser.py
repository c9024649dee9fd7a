import csv
import json
import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from offchart._prove.study.folder import read_study, read_token
from tests.prove.study.web.serving import serving

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
QUIET += ["--no-first-run", "--disable-quic"]
PLAYED = "seconds => document.querySelector('audio').currentTime > seconds"


@pytest.fixture
def page():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield browser.new_page(viewport={"width": 375, "height": 667})
        browser.close()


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


@pytest.fixture
def demo(cli, tmp_path, monkeypatch):
    """The folder that `study demo` would serve, with a shorter wait on each clip."""
    monkeypatch.setattr(
        "offchart._prove.study.web.app.serve", lambda folder, ready, **_: ready("URL/")
    )
    said = cli("study", "demo", "-o", "study").stderr
    assert f"URL/admin#{read_token(tmp_path / 'study')}" in said
    manifest = tmp_path / "study" / "study.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"min_seconds": 0.6}))
    return manifest.parent


def test_a_participant_goes_blind_from_consent_to_the_end(page, demo, tmp_path, cli):
    received, errors = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    record(page, received)
    with serving("serve", demo) as url:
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

    study = read_study(demo)
    items = [item for item in study.catalog.items if item.artist != "Amber Synth"]
    names = [name for item in items for name in (item.id, item.title, item.artist, item.file)]
    names += ["like-tempo", ".flac", ".mp3"]
    assert blind.count(b"audio/mpeg") >= 6
    assert b"amber synth" in blind
    assert [name for name in names if name.lower().encode() in blind] == []
    assert sum(item.artist in end for item in items) == 6
    assert errors == []

    cli("study", "export", "study", "-o", "answers.csv")
    rows = list(csv.DictReader((tmp_path / "answers.csv").read_text().splitlines()))
    assert [row["replays"] for row in rows] == ["1", "0", "0", "0", "0", "0"]
    assert {(row["rating"], row["attentive"]) for row in rows} == {("4", "true")}
    assert all(float(row["seconds_listened"]) >= 0.6 for row in rows)
