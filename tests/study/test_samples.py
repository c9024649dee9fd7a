"""Studies and results as earlier versions stored them. Their participants are simulated."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

import offchart as oc

SAMPLES = Path(__file__).parents[1] / "samples"
HALFWAY_LINK = f"/?code={'c' * 32}"


@pytest.fixture
def restore(tmp_path, url, serve):
    """Restore a sample's folder and database, and serve them."""

    def restored(name):
        folder = shutil.copytree(SAMPLES / name, tmp_path / name)
        (folder / "admin-token.txt").write_text("t" * 20)
        if url:
            with psycopg.connect(url) as database:
                database.execute((folder / "postgresql.sql").read_text())
        else:
            with closing(sqlite3.connect(folder / "answers.sqlite")) as database:
                database.executescript((folder / "sqlite.sql").read_text())
        return serve(folder, url)

    return restored


def holds(found, stored):
    """Return whether every stored value is among those found."""
    if isinstance(stored, dict):
        return all(holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == pytest.approx(stored)


@pytest.mark.slow
def test_a_study_of_version_1_opens_whole_and_can_be_finished(restore, url):
    study = restore("study-1-halfway")
    # One participant had said "Yes, by name" on the check, which passed then and still does.
    then = json.loads((SAMPLES / "study-v1.json").read_text())
    # Its intervals, of three people, passed the ends of the scale.
    ratings = then["tests"]["unknown_rating"]
    for rows, (least, most) in (ratings["means"], (1, 5)), (ratings["pairs"], (-4, 4)):
        for row in rows:
            row |= {"low": max(row["low"], least), "high": min(row["high"], most)}
    now = json.loads(oc.study_results(study.folder, database=url).to_json())
    assert holds(now, {key: then[key] for key in ("participants", "answers", "cases", "tests")})

    person = study.person(HALFWAY_LINK)
    for (key,) in study.sql(
        "SELECT key FROM offchart_trials WHERE rating IS NULL ORDER BY position"
    ):
        assert person.key() == key
        person.finish(steps=1)
    assert "All of your answers are saved" in person.client.get("/").text

    # Newcomers get the orders that release 1.0 drew for them. None stands for the check.
    for order in [10, 1, 2, 3, 11, None], [3, 1, None, 2, 11, 10], [1, None, 10, 11, 2, 3]:
        person = study.person().join("Maker00")
        for card in order:
            shown = re.search(r"Card number (\d+)", person.client.get("/").text)
            assert (shown and int(shown[1])) == card
            person.finish(steps=1)
    assert "6 of 15 usable" in study.organiser.get("/admin").text


def test_a_study_of_version_2_opens_whole_and_can_be_finished(restore):
    study = restore("study-2")
    assert "closed" in study.browser().get("/").text
    oc.study_reopen(study.folder)
    assert "already taken part" in study.browser().get("/?PROLIFIC_PID=simulated0").text
    study.person(HALFWAY_LINK).finish()
    people = study.people().sort_values("prolific_id")
    assert people[["prolific_id", "reached", "failed_checks", "second_go"]].to_numpy().tolist() == [
        ["simulated0", "Finished", 0, False],
        ["simulated1", "Finished", 1, True],
        ["simulated2", "Finished", 0, False],
    ]


@pytest.mark.slow
@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
def test_a_plan_for_one_look_says_how_many_the_verdict_needs(restore):
    study = restore("study-2")
    oc.study_reopen(study.folder)
    for number in range(14):
        study.person(f"/?PROLIFIC_PID=new{number}").join("Maker00").finish()
    page = study.organiser.get("/admin").text
    assert 25 < int(re.search(r"planned for one look.*needs about (\d+)", page)[1]) < 32


def test_a_study_of_version_3_opens_whole_and_can_be_finished(restore):
    study = restore("study-3")
    assert sorted(study.invitations().state) == ["Finished", "Opted out", "Opted out", "Started"]
    listed = study.invitations()
    study.person(listed.link[listed.state == "Started"].item()).finish()
    assert list(study.people().reached) == ["Finished"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["study-v1.json", "study-v1-lead.json"])
def test_stored_results_keep_their_verdict_and_say_that_it_was_for_one_look(tmp_path, name):
    stored, result = json.loads((SAMPLES / name).read_text()), oc.read_results(SAMPLES / name)
    assert (result.verdict, result.warnings[:-1]) == (
        stored["verdict"],
        (*stored.get("warnings", ()),),
    )
    oc.report(result).write(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert stored["verdict"][:20] in page
    assert "only if the answers were read once" in page
    assert "every look" not in page
