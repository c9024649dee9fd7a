import io
import re
from dataclasses import replace

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import offchart as oc
from offchart._study.web import admin
from offchart._study.web.app import create_app
from tests.study.making import Person, field, ring, sign_in

ARMS = {"A": ring([1, 2]), "B": ring([3, 4])}
PLAN_FOR_8 = {"per_arm": 2, "effect": 2, "attention_checks": 1}


def download(client, name):
    response = client.get(f"/admin/{name}")
    assert response.headers["content-disposition"].startswith("attachment")
    return pd.read_csv(io.StringIO(response.text))


def words(page):
    """Return the text that a page shows."""
    return re.sub(r"(?s)<(style|script)\b.*?</\1>|<[^>]*>", " ", page)


def test_every_route_of_the_organiser_is_closed_to_participants(site):
    service, browser = site()
    person = Person(browser()).join("Maker00").finish()
    assert person.client.post("/admin", data={"token": "wrong é"}).status_code == 403
    routes = {(method, each.path) for each in admin.router.routes for method in each.methods}
    assert len(routes) == 10
    for method, path in routes:
        for client in (person.client, browser()):
            response = client.request(method, path, data={"csrf": person.csrf})
            assert (response.status_code, "For the organiser" in response.text) == (403, True)
    assert "I agree" in browser().get("/").text
    assert len(service.storage.standings()) == 1


def test_signing_out_ends_that_sign_in_on_the_server_and_a_new_token_ends_all(site):
    service, browser = site()
    leaving, staying = (sign_in(browser(), service.token) for _ in range(2))
    copy = browser(cookies=dict(leaving.cookies))
    assert "too few answers" in copy.get("/admin").text
    leaving.post("/admin", data={"sign_out": "true"})
    assert [each.get("/admin").status_code for each in (leaving, copy, staying)] == [403, 403, 200]
    for token, status in (service.token, 200), ("n" * 20, 403):
        restarted = TestClient(create_app(replace(service, token=token)), cookies=staying.cookies)
        assert restarted.get("/admin").status_code == status


def test_the_organiser_closes_and_reopens(site):
    service, browser = site(title="<script>x</script>")
    client = sign_in(browser(), service.token)
    page = client.get("/admin")
    assert "<script>x" not in page.text
    assert client.post("/admin/close").status_code == 403
    form = {"csrf": field(page, "csrf")}
    assert "Reopen the study, or" in client.post("/admin/close", data=form).text
    assert "closed" in browser().get("/").text
    assert "Share this link" in client.post("/admin/reopen", data=form).text
    assert "I agree" in browser().get("/").text
    assert client.get("/admin/report.html").status_code == 409


@pytest.mark.slow
def test_progress_counts_those_whom_the_main_test_can_use(site, cli, tmp_path):
    service, browser = site(ARMS, **PLAN_FOR_8)
    for form in ({}, {"rating": 4}, {"check": {"rating": 3}}, {"familiarity": "song"}):
        Person(browser()).join("Maker00").finish(**form)
    Person(browser()).join("Maker00").finish(steps=1)
    Person(browser()).post("/consent")
    client = sign_in(browser(), service.token)
    page = client.get("/admin").text
    assert "2 of 8 usable participants" in page
    assert re.findall(r"<dd>(\d+)", page) == ["6", "4", "1", "1"]
    assert "From one position to the next" in page
    assert page.count("data:image/svg+xml") == 4

    people = download(client, "participants.csv")
    assert sorted(zip(people.reached, people.usable, strict=True)) == [
        ("Answered 1 of 5", "Not usable yet"),
        ("Consented only", "Not usable yet"),
        ("Finished", "Failed 1 check"),
        ("Finished", "Knew every item of an arm"),
        ("Finished", "Usable"),
        ("Finished", "Usable"),
    ]
    listed = client.get("/admin/participants").text
    assert re.findall(r"<strong>(\w+)", listed) == sorted(people.participant)
    cli("study", "export", service.folder, "-o", "answers.csv")
    assert download(client, "answers.csv").equals(pd.read_csv("answers.csv"))

    said = cli("study", "results", service.folder, "-o", "report.html")
    reports = (tmp_path / "report.html").read_text(), client.get("/admin/report.html").text
    for text in (page, *reports):
        assert "read early: the main test has 2 of the 8 planned" in words(text)
    everything = [page, listed, *reports, browser().get("/").text, said.output]
    everything.append(
        oc.study_results("answers.csv").verdict + str(oc.study_results("answers.csv").notes)
    )
    for text in everything:
        assert re.findall(r"(?i)song|listen|clip|artist", words(text)) == []


@pytest.mark.slow
def test_the_warning_ends_with_the_planned_number(site):
    service, browser = site(ARMS, **PLAN_FOR_8)
    for _ in range(8):
        Person(browser()).join("Maker00").finish()
    assert oc.study_results(service.folder).warnings == ()
    assert "planned number is reached" in sign_in(browser(), service.token).get("/admin").text


@pytest.mark.slow
def test_invitations_have_their_state_and_link_and_no_pseudonym(site):
    users = ["<b>", *(f"user{at:02}" for at in range(59))]
    log = pd.DataFrame({"user": users, "item": "item04"})
    service, browser = site(log=log, invite_only=True, url="https://x.test/a")
    sent = pd.read_csv(service.folder / "invitations.csv").set_index("user").link
    for user, steps in ("user07", 1), ("user08", 9):
        person = Person(browser(), "/" + sent[user].removeprefix("https://x.test/a/"))
        person.post("/consent")
        person.finish(steps=steps)
    client = sign_in(browser(), service.token)
    table = download(client, "invitations.csv").set_index("user")
    assert table.link.equals(sent)
    assert dict(table.state[table.state != "Not used"]) == {
        "user07": "Started",
        "user08": "Finished",
    }

    def shown(**query):
        page = client.get("/admin/invitations", params=query).text
        assert "<b>" not in page
        assert not any(each.pseudonym in page for each in service.storage.standings())
        return re.findall(r'value="(https://x.test[^"]*)"', page)

    assert (len(shown()), shown() + shown(page=2)) == (50, list(sent))
    assert shown(state="Started") == shown(q="USER07") == [sent["user07"]]


def test_invitations_are_listed_when_their_file_is_gone(site):
    service, browser = site(log=pd.DataFrame({"user": ["u"], "item": ["item04"]}))
    (service.folder / "invitations.csv").unlink()
    page = sign_in(browser(), service.token).get("/admin/invitations").text
    assert f"http://testserver/?code={service.study.codes[0].decode()}" in page
