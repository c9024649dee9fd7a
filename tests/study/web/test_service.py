import re

import httpx
import pandas as pd
import pytest

import offchart as oc
from tests.study.making import Person, field, make_study, ring, words

FROM_PROLIFIC = "/?PROLIFIC_PID={}&STUDY_ID=s&SESSION_ID=x"
LOG = pd.DataFrame({"user": ["ann", "bob", "cy"], "item": "item04"})


def test_the_first_answer_stands_and_bad_ones_are_refused(site):
    study = site()
    person = study.person().join("Maker00")
    key = person.key()
    for bad in ({"rating": 6}, {"familiarity": "yes"}, {"listened": "nan"}, {"replays": 10**30}):
        assert person.answer(**bad).status_code == 400
    assert [person.answer(key, rating=rating).status_code for rating in (5, 1)] == [303, 303]
    assert set(study.answers().rating) == {5}
    assert person.key() != key


def test_the_servers_clock_holds_the_minimum_time(site):
    assert site(min_seconds=20).person().join("Maker00").answer(listened=25).status_code == 409


def test_others_and_later_trials_are_out_of_reach(site):
    study = site()
    one, other = study.person().join("Maker00"), study.person().join("Maker00")
    assert other.answer(one.key()).status_code == 404
    [(later,)] = study.sql("SELECT key FROM offchart_trials WHERE participant = 1 AND position = 2")
    assert one.answer(later).status_code == 404
    assert one.client.get("/search?q=maker").status_code == 403
    assert [one.client.get(path).status_code for path in ("/docs", "/openapi.json")] == [404, 404]


def test_declining_stores_nothing_and_withdrawing_erases(site):
    study = site()
    assert "Nothing about you" in study.person().leave("decline").text
    assert study.people().empty
    person = study.person().join("Maker00").finish()
    link = person.private_link()
    person.leave("forget")
    elsewhere = study.browser()
    assert "Title01" in elsewhere.get(link).text
    Person(elsewhere).leave("erase")
    assert study.people().empty
    assert elsewhere.get(link).status_code == 404


def test_the_page_after_leaving_can_be_reloaded_and_is_shown_to_nobody_who_stays(site):
    study = site()
    for choice, heading in ("erase", "You have withdrawn"), ("forget", "has forgotten you"):
        person = study.person().join("Maker00")
        page = person.leave(choice)
        assert heading in page.text
        assert person.client.get(page.url).text == page.text
        assert heading not in study.person().join("Maker00").client.get(page.url).text


def test_an_invitation_seeds_from_the_log(site):
    study = site(log=LOG, invite_only=True)
    assert "By invitation" in study.browser().get("/").text
    client = study.browser()
    assert not client.get(study.invitations().link["ann"]).url.query
    Person(client).consent().finish()
    assert set(study.answers().item) == {f"item{at:02}" for at in (5, 6, 7, 14, 15)}


def test_an_invitee_who_opts_out_is_not_offered_again_and_nothing_else_is_kept(site, url):
    study = site(log=LOG, invite_only=True, database=url)
    links = study.invitations().link
    for _ in range(2):
        study.person(links["ann"]).leave("decline")
    person = study.person(links["bob"]).consent().finish()
    assert "you cannot start again" in person.client.get("/leave").text
    person.leave("erase")

    listed = study.invitations()
    assert list(listed.state) == ["Opted out", "Opted out", "Not used"]
    assert list(listed.link.dropna()) == [links["cy"]]
    assert study.organiser.get("/admin/invitations").text.count("?code=") == 2  # value and script
    assert "not used yet: 1." in study.organiser.get("/admin").text
    assert study.sql("SELECT * FROM offchart_participants") == []
    assert study.sql("SELECT * FROM offchart_trials") == []

    # Bob has read the names. Ann has seen nothing, and may change her mind.
    again = study.browser()
    assert "this invitation has ended" in again.get(links["bob"]).text
    assert again.post("/consent", data={"csrf": person.csrf}).status_code == 403
    study.person(links["ann"]).consent().finish(steps=1)
    assert list(study.invitations().state) == ["Started", "Opted out", "Not used"]


def test_forged_large_and_frequent_requests_are_refused(site):
    study = site()
    person = study.person()
    assert person.post("/consent", csrf=study.person().csrf).status_code == 403
    form, foreign = {"csrf": person.csrf}, {"Sec-Fetch-Site": "same-site"}
    assert person.client.post("/consent", data=form, headers=foreign).status_code == 403
    large = person.post("/consent", padding="x" * 20_000)
    assert large.status_code == 413
    assert "default-src 'none'" in large.headers["content-security-policy"]
    assert study.people().empty
    assert any(person.client.get("/left").status_code == 429 for _ in range(5000))
    assert study.browser().get("/").status_code == 200


def test_declining_after_consent_leads_to_withdrawal_and_erases_nothing(site):
    study = site()
    person = study.person().join("Maker00").finish()
    before = study.answers()
    assert "Withdraw from the study?" in person.leave("decline").text
    assert study.answers().equals(before)


def test_a_second_go_from_one_browser_is_admitted_marked_and_counted(site):
    study = site()
    shared = study.browser()
    Person(shared).join("Maker00").finish().leave("forget")
    Person(shared).join("Maker00").finish()
    study.person().join("Maker00").finish()
    table = study.answers()
    assert sorted(table.groupby("participant").second_go.all()) == [False, False, True]
    for source in (study.folder, table):
        said = " ".join(oc.study_results(source).warnings)
        assert "Kept 6 rows of 1 participant on a second go" in said


def test_at_every_step_a_participant_can_leave_a_device_and_go_on_from_another(site):
    study = site()
    people = [study.person().join("Maker00").finish(steps=steps) for steps in (0, 1, 5)]
    for person in study.person().consent(), *people:
        page, link = person.client.get("/").text, person.private_link()
        assert 'href="forget"' in page
        assert 'value="forget"' not in page
        asking = person.client.get("/forget").text
        assert link in asking
        assert 'value="forget"' in asking
        person.leave("forget")
        assert "I agree" in person.client.get("/").text
        assert study.browser().get(link).text == page


def test_anothers_link_asks_before_it_takes_the_browser(site):
    study = site()
    one, other = (study.person().join("Maker00") for _ in range(2))
    key, asking = one.key(), one.client.get(other.private_link())
    assert "Switch to another participant?" in asking.text
    assert one.key() == key
    one.post("/switch", code=field(asking, "code"))
    assert one.key() == other.key()


def test_a_closed_study_admits_nobody_new_and_lets_people_finish_and_withdraw(site, cli):
    study = site()
    halfway, leaving = (study.person().join("Maker00").finish(steps=2) for _ in range(2))
    consented, reading = study.person().consent(), study.person()
    cli("study", "close", study.folder)
    assert "This study is closed" in study.browser().get("/").text
    assert reading.post("/consent").status_code == 403
    halfway.finish()
    consented.join("Maker01").finish()
    leaving.leave("erase")
    assert list(study.people().reached) == ["Finished"] * 2
    cli("study", "reopen", study.folder)
    assert reading.post("/consent").status_code == 303
    assert "not a study" in cli("study", "close", ".", status=2).stderr


def test_the_first_arm_rotates_whoever_drops_out_before_starting(site):
    study = site({"A": ring([1, 2]), "B": ring([3, 4])}, per_arm=2, seed=1)
    firsts = ""
    for _ in range(6):
        study.person().consent()
        card = re.search(r"Card number (\d)", study.person().join("Maker00").client.get("/").text)
        firsts += "A" if card[1] in "12" else "B"
    assert firsts == "AB" * 3


def test_both_answers_of_a_check_count_and_a_failure_has_its_own_link(site):
    links = {"completion_url": "https://x.test/passed", "failed_check_url": "https://x.test/failed"}
    study = site(attention_checks=1, **links)
    checks = [({}, "passed"), ({"rating": 3}, "failed"), ({"familiarity": "song"}, "failed")]
    for check, link in checks:
        page = study.person().join("Maker00").finish(check=check).client.get("/").text
        assert re.findall(r"https://x.test/(\w+)", page) == [link]
    assert sorted(study.answers().groupby("participant").attentive.all()) == [False, False, True]


def test_a_prolific_id_is_kept_and_gets_one_go(site):
    study = site(prolific=True)
    assert "come through Prolific" in study.browser().get("/").text
    assert study.browser().get(FROM_PROLIFIC.format("{{%PROLIFIC_PID%}}")).status_code == 400
    first, second = (study.person(FROM_PROLIFIC.format("abc")) for _ in range(2))
    assert "We keep your Prolific id" in first.client.get("/").text
    assert study.sql("SELECT * FROM offchart_used_ids") == []
    first.join("Maker00").finish(steps=1)
    assert second.post("/consent").status_code == 403
    assert "already taken part" in study.browser().get(FROM_PROLIFIC.format("ABC")).text
    assert field(first.client.get(FROM_PROLIFIC.format("abc")), "key") == first.key()
    assert set(study.answers().prolific_id) == {"abc"}


def test_withdrawal_erases_a_prolific_id_but_gives_no_second_go(site):
    study = site(prolific=True)
    link = FROM_PROLIFIC.format("5f0c1d2e3a4b5c6d7e8f9a0b")
    person = study.person(link).join("Maker00")
    assert "You cannot start again" in person.client.get("/leave").text
    person.leave("erase")
    assert b"5f0c1d2e3a4b" not in (study.folder / "answers.sqlite").read_bytes()
    assert "already taken part" in person.client.get(link).text


def test_after_being_forgotten_a_prolific_id_carries_on_in_that_browser_only(site):
    study, link = site(prolific=True), FROM_PROLIFIC.format("abc")
    person = study.person(link).join("Maker00").finish(steps=2)
    key, code = person.key(), person.private_link().partition("=")[2]
    assert "open the study from Prolific in this browser" in person.leave("forget").text
    assert person.key() is None
    assert code not in person.client.cookies.values()
    assert field(study.browser().get(link), "key") is None
    assert field(person.client.get(link), "key") == key


def test_a_second_prolific_id_asks_first_and_both_can_finish_in_one_browser(site):
    study = site(prolific=True)
    first = study.person(FROM_PROLIFIC.format("abc")).join("Maker00").finish(steps=2)
    key, shared = first.key(), first.client
    assert "Switch to another participant?" in shared.get(FROM_PROLIFIC.format("def")).text
    assert first.key() == key
    first.post("/switch", prolific_id="def")
    Person(shared).join("Maker00").finish()
    assert field(shared.get(FROM_PROLIFIC.format("abc")), "key") == key
    Person(shared).finish()
    people = study.people().set_index("prolific_id")
    assert dict(people.second_go) == {"abc": False, "def": True}
    assert set(people.reached) == {"Finished"}


def test_the_organiser_finds_a_prolific_id_and_gives_it_a_way_back(site, url):
    study = site(prolific=True, database=url)
    lost, _ = (study.person(FROM_PROLIFIC.format(each)).join("Maker00") for each in ("xy1", "xz2"))
    key, old_link = lost.key(), lost.private_link()
    page = study.organiser.get("/admin/participants", params={"q": " XY1 "})
    assert re.findall(r"Prolific id (x\w+)", page.text) == ["xy1"]
    assert "No participant matches" in study.organiser.get("/admin/participants?q=zzz").text
    form = {"csrf": field(page, "csrf"), "prolific_id": "xy1"}
    link = re.search(r'value="(http[^"]*)"', study.organiser.post("/admin/link", data=form).text)[1]
    assert field(study.browser().get(link), "key") == key
    assert study.browser().get(old_link).status_code == 404
    assert study.organiser.post("/admin/link", data=form | {"prolific_id": "q"}).status_code == 404


def test_without_the_option_no_prolific_id_is_kept(site):
    study = site()
    person = study.person(FROM_PROLIFIC.format("abc"))
    assert "Prolific" not in words(person.client.get("/").text)
    person.join("Maker00")
    assert study.sql("SELECT prolific_id FROM offchart_participants") == [(None,)]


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
