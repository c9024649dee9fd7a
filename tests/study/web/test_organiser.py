import re

import pandas as pd
import pytest

import offchart as oc
from tests.study.making import field, ring, words

ARMS = {"A": ring([1, 2]), "B": ring([3, 4])}
ROUTES = {
    "GET": ["", "/participants", "/invitations", "/report.html"],
    "POST": ["", "/close", "/reopen", "/link"],
}
ROUTES["GET"] += ["/answers.csv", "/participants.csv", "/invitations.csv"]


def test_every_route_of_the_organiser_is_closed_to_participants(site):
    study = site()
    person = study.person().join("Maker00").finish()
    assert person.client.post("/admin", data={"token": "wrong é"}).status_code == 403
    for method, paths in ROUTES.items():
        for path in paths:
            for client in (person.client, study.browser()):
                response = client.request(method, f"/admin{path}", data={"csrf": person.csrf})
                assert (response.status_code, "admin-token.txt" in response.text) == (403, True)
    assert "I agree" in study.browser().get("/").text
    assert len(study.people()) == 1


def test_a_sign_in_ends_with_signing_out_with_a_new_token_and_with_time(site, serve):
    study = site()
    leaving, staying = study.sign_in(), study.sign_in()
    copy = study.browser(cookies=dict(leaving.cookies))
    assert "too few answers" in copy.get("/admin").text
    leaving.post("/admin", data={"sign_out": "true"})
    assert [each.get("/admin").status_code for each in (leaving, copy, staying)] == [403, 403, 200]
    for token, status in (study.token, 200), ("n" * 20, 403):
        (study.folder / "admin-token.txt").write_text(token)
        restarted = serve(study.folder).browser(cookies=dict(staying.cookies))
        assert restarted.get("/admin").status_code == status
    study.sql("UPDATE offchart_sign_ins SET expires_at = expires_at - 7 * 24 * 3600")
    assert staying.get("/admin").status_code == 403


def test_the_organiser_closes_and_reopens(site):
    study = site(title="<script>x</script>")
    client = study.organiser
    page = client.get("/admin")
    assert "<script>x" not in page.text
    assert client.post("/admin/close").status_code == 403
    form = {"csrf": field(page, "csrf")}
    closed = words(client.post("/admin/close", data=form).text)
    assert "too few answers for a report. Reopen" in closed
    assert "download the report" not in closed.lower()
    assert "closed" in study.browser().get("/").text
    assert "Share this link" in client.post("/admin/reopen", data=form).text
    assert "I agree" in study.browser().get("/").text
    assert client.get("/admin/report.html").status_code == 409


@pytest.mark.slow
def test_progress_counts_those_whom_the_main_test_can_use(site, cli, tmp_path):
    study = site(ARMS, per_arm=2, effect=2, attention_checks=1)
    for form in ({}, {"rating": 4}, {"check": {"rating": 3}}, {"familiarity": "song"}):
        study.person().join("Maker00").finish(**form)
    study.person().join("Maker00").finish(steps=1)
    study.person().consent()
    client, planned = study.organiser, oc.study_results(study.folder).planned
    page = client.get("/admin").text
    assert f"2 of {planned} usable participants" in page
    assert re.findall(r"<dd>(\d+)", page) == ["6", "4", "1", "1"]
    assert "From one position to the next" in page
    assert page.count("data:image/svg+xml") == 4

    people = study.people()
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
    cli("study", "export", study.folder, "-o", "answers.csv")
    assert study.answers().equals(pd.read_csv("answers.csv"))

    said = cli("study", "results", study.folder, "-o", "report.html")
    reports = (tmp_path / "report.html").read_text(), client.get("/admin/report.html").text
    for text in (page, *reports, said.output):
        assert f"read early: the answers are worth 2 of the {planned} planned" in words(text)
    exported = oc.study_results("answers.csv")
    everything = [page, listed, *reports, study.browser().get("/").text, said.output]
    for text in (*everything, exported.verdict, str(exported.notes)):
        assert re.findall(r"(?i)song|listen|clip|artist", words(text)) == []


@pytest.mark.slow
def test_people_who_stop_early_count_for_what_their_answers_are_worth(site):
    study = site({"A": ring(range(1, 7)), "B": ring(range(7, 13))}, per_arm=6, effect=1.5)
    for steps in [12] * 4 + [2] * 10:
        study.person().join("Maker00").finish(steps=steps)
    results = oc.study_results(study.folder)
    assert results.planned <= results.tests.unknown_rating.participants == 14
    # The plan expects a mean of 0.24 for 1 / ratings, and these have (4 / 6 + 10) / 14.
    assert results.worth == 4
    page = words(study.organiser.get("/admin").text)
    assert f"4 of {results.planned} usable participants" in page
    assert "14 have, but with fewer ratings than planned" in page
    assert "planned number is reached" not in page


@pytest.mark.slow
def test_the_warning_ends_with_the_planned_number(site):
    study = site(ARMS, per_arm=2, effect=4)
    study.person().join("Maker00").finish()
    for _ in range(oc.study_results(study.folder).planned - 1):
        assert "read early" in oc.study_results(study.folder).warnings[0]
        study.person().join("Maker00").finish()
    assert oc.study_results(study.folder).warnings == ()
    assert "planned number is reached. Close" in study.organiser.get("/admin").text


def test_with_too_few_invitations_each_next_step_can_be_taken(site):
    study = site(log=pd.DataFrame({"user": ["u"], "item": ["item04"]}), invite_only=True)

    def step():
        return re.search(r'id="next-step">([^<]*)', study.organiser.get("/admin").text)[1]

    assert "not used yet: 1. Even then the study will fall short" in step()
    person = study.person(study.invitations().link["u"]).consent()
    assert "Send" not in step()
    assert "Remind those who have started and not finished: 1." in step()
    person.finish().leave("erase")
    assert "No invitation is left. Close the study" in step()


@pytest.mark.slow
def test_invitations_have_their_state_and_link_and_no_pseudonym(site):
    users = ["<b>", *(f"user{at:02}" for at in range(59))]
    log = pd.DataFrame({"user": users, "item": "item04"})
    study = site(log=log, invite_only=True, url="https://x.test/a")
    sent = pd.read_csv(study.folder / "invitations.csv").set_index("user").link
    for user, steps in ("user07", 1), ("user08", 9):
        link = "/" + sent[user].removeprefix("https://x.test/a/")
        study.person(link).consent().finish(steps=steps)
    table, pseudonyms = study.invitations(), study.people().participant
    assert table.link.equals(sent)
    used = table.state[table.state != "Not used"]
    assert dict(used) == {"user07": "Started", "user08": "Finished"}

    def shown(**query):
        page = study.organiser.get("/admin/invitations", params=query).text
        assert "<b>" not in page
        assert not any(each in page for each in pseudonyms)
        return re.findall(r'value="(https://x.test[^"]*)"', page)

    assert (len(shown()), shown() + shown(page=2)) == (50, list(sent))
    assert shown(state="Started") == shown(q="USER07") == [sent["user07"]]


@pytest.mark.parametrize("has_file", [True, False])
def test_with_no_url_the_page_and_the_download_have_the_servers_links(site, caplog, has_file):
    study = site(log=pd.DataFrame({"user": ["u"], "item": ["item04"]}))
    assert f"lead to http://127.0.0.1:8000/, and this is {study.url}" in caplog.text
    if not has_file:
        (study.folder / "invitations.csv").unlink()
    [link] = study.invitations().link
    assert link.startswith(f"{study.url}?code=")
    assert f'value="{link}"' in study.organiser.get("/admin/invitations").text
    foreign = {"params": {"root": "https://x.test/"}, "headers": {"Sec-Fetch-Site": "cross-site"}}
    assert link in study.organiser.get("/admin/invitations.csv", **foreign).text
