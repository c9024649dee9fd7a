import re

import httpx
import pandas as pd
import pytest
from fastapi import HTTPException

import offchart as oc
from tests.study.making import Person, field, make_study, ring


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
    assert service.storage.standings() == []
    person = Person(browser()).join("Maker00")
    person.finish()
    [code] = person.client.cookies.values()
    person.post("/leave", choice="forget")
    elsewhere = browser()
    assert "Title01" in elsewhere.get(f"/?code={code}").text
    Person(elsewhere).post("/leave", choice="erase")
    assert service.storage.standings() == []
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
    assert service.storage.standings() == []
    [code] = person.client.cookies.values()
    with pytest.raises(HTTPException):
        [service.limits.per_browser.spend(code) for _ in range(1000)]
    assert any(person.client.get("/").status_code == 429 for _ in range(200))
    assert browser().get("/").status_code == 200


def test_declining_after_consent_leads_to_withdrawal_and_erases_nothing(site):
    service, browser = site()
    person = Person(browser()).join("Maker00").finish()
    before = service.storage.table()
    assert person.post("/leave", choice="decline").headers["location"] == "leave"
    assert service.storage.table() == before
    assert "Withdraw from the study?" in person.client.get("/leave").text


def test_a_second_go_from_one_browser_is_admitted_marked_and_counted(site, tmp_path):
    service, browser = site()
    shared = browser()
    Person(shared).join("Maker00").finish().post("/leave", choice="forget")
    Person(shared).join("Maker00").finish()
    Person(browser()).join("Maker00").finish()
    oc.study_export(service.folder, tmp_path / "answers.csv")
    table = pd.read_csv(tmp_path / "answers.csv")
    assert sorted(table.groupby("participant").second_go.all()) == [False, False, True]
    for source in (service.folder, table):
        notes = " ".join(oc.study_results(source).notes)
        assert "Kept 6 rows of 1 participant on a second go" in notes


@pytest.mark.parametrize("steps", [None, 0, 1, 5])
def test_at_every_step_a_participant_can_leave_a_device_and_go_on_from_another(site, steps):
    service, browser = site()
    person = Person(browser())
    if steps is None:
        person.post("/consent")
    else:
        person.join("Maker00").finish(steps=steps)
    page = person.client.get("/").text
    assert 'value="forget"' in page
    link = re.search(r'"Your private link" value="(http://testserver/\?code=\w+)"', page)[1]
    person.post("/leave", choice="forget")
    assert "I agree" in person.client.get("/").text
    assert browser().get(link).text == page
    assert [each.answered for each in service.storage.standings()] == [steps or 0]


def test_a_closed_study_admits_nobody_new_and_lets_people_finish_and_withdraw(site, cli):
    service, browser = site()
    halfway, leaving = (Person(browser()).join("Maker00").finish(steps=2) for _ in range(2))
    consented, reading = Person(browser()), Person(browser())
    consented.post("/consent")
    cli("study", "close", service.folder)
    assert "This study is closed" in browser().get("/").text
    assert reading.post("/consent").status_code == 403
    halfway.finish()
    consented.join("Maker01").finish()
    leaving.post("/leave", choice="erase")
    assert [each.finished for each in service.storage.standings()] == [True, True]
    cli("study", "reopen", service.folder)
    assert reading.post("/consent").status_code == 303
    assert "not a study" in cli("study", "close", ".", status=2).stderr


def test_the_first_arm_rotates_whoever_drops_out_before_starting(site):
    service, browser = site({"A": ring([1, 2]), "B": ring([3, 4])}, per_arm=2, seed=1)
    firsts = []
    for _ in range(8):
        Person(browser()).post("/consent")
        [code] = Person(browser()).join("Maker00").client.cookies.values()
        firsts += service.storage.find(code).trials[0].arms
    assert firsts == ["A", "B"] * 4


@pytest.mark.parametrize(
    ("check", "link"),
    [({}, "passed"), ({"rating": 3}, "failed"), ({"familiarity": "song"}, "failed")],
)
def test_both_answers_of_a_check_count_and_a_failure_has_its_own_link(site, check, link):
    links = {"completion_url": "https://x.test/passed", "failed_check_url": "https://x.test/failed"}
    service, browser = site(attention_checks=1, **links)
    page = Person(browser()).join("Maker00").finish(check=check).client.get("/").text
    assert re.findall(r"https://x.test/(\w+)", page) == [link]
    assert set(service.storage.table()["attentive"]) == {link == "passed"}


FROM_PROLIFIC = "/?PROLIFIC_PID={}&STUDY_ID=s&SESSION_ID=x"


def test_a_prolific_id_is_kept_and_gets_one_go(site, tmp_path):
    service, browser = site(prolific=True)
    assert "come through Prolific" in browser().get("/").text
    assert browser().get(FROM_PROLIFIC.format("{{%PROLIFIC_PID%}}")).status_code == 400
    first, second = (Person(browser(), FROM_PROLIFIC.format("abc")) for _ in range(2))
    assert "We keep your Prolific id" in first.client.get("/").text
    assert not service.storage.has_had_a_go("abc")
    first.join("Maker00").finish(steps=1)
    assert second.post("/consent").status_code == 403
    assert "already taken part" in browser().get(FROM_PROLIFIC.format("ABC")).text
    assert field(first.client.get(FROM_PROLIFIC.format("abc")), "key") == first.key()
    oc.study_export(service.folder, tmp_path / "answers.csv")
    assert set(pd.read_csv(tmp_path / "answers.csv").prolific_id) == {"abc"}


def test_withdrawal_erases_a_prolific_id_but_gives_no_second_go(site):
    service, browser = site(prolific=True)
    link = FROM_PROLIFIC.format("5f0c1d2e3a4b5c6d7e8f9a0b")
    Person(browser(), link).join("Maker00").post("/leave", choice="erase")
    assert b"5f0c1d2e3a4b" not in (service.folder / "answers.sqlite").read_bytes()
    assert "already taken part" in browser().get(link).text


def test_two_prolific_ids_can_share_a_browser(site):
    service, browser = site(prolific=True)
    shared = browser()
    for prolific_id in ("abc", "def"):
        Person(shared, FROM_PROLIFIC.format(prolific_id)).join("Maker00").finish()
    goes = {each.prolific_id: each.second_go for each in service.storage.standings()}
    assert goes == {"abc": False, "def": True}


def test_without_the_option_no_prolific_id_is_kept(site):
    service, browser = site()
    person = Person(browser(), FROM_PROLIFIC.format("abc"))
    assert "Prolific" not in person.client.get("/").text
    person.join("Maker00")
    assert [each.prolific_id for each in service.storage.standings()] == [None]


@pytest.mark.slow
def test_the_demo_prints_an_address_that_signs_the_organiser_in(cli, tmp_path, monkeypatch):
    def interrupted(server):
        monkeypatch.setattr(oc.StudyServer, "wait", wait)
        assert "I agree" in httpx.get(server.url, trust_env=False).text
        raise KeyboardInterrupt

    wait = oc.StudyServer.wait
    monkeypatch.setattr(oc.StudyServer, "wait", interrupted)
    said = cli("study", "demo", "-o", "study", "--port", 0).stderr
    assert f"/admin#{(tmp_path / 'study' / 'admin-token.txt').read_text()}" in said


def test_a_port_is_refused_while_it_is_served_and_free_after_a_stop(tmp_path):
    folder = make_study(tmp_path)
    with oc.study_serve(folder, port=0) as server:
        port = httpx.URL(server.url).port
        with pytest.raises(oc.InputError, match="Choose another host= or port="):
            oc.study_serve(folder, port=port)
    with oc.study_serve(folder, port=port) as again:
        assert httpx.get(again.url, trust_env=False).status_code == 200
