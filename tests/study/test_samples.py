"""Studies and results as earlier versions stored them. Their participants are simulated."""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest
from fastapi.testclient import TestClient

import offchart as oc
from offchart._study.folder import read_study
from offchart._study.plan import draw
from offchart._study.web.app import create_app, open_service
from tests.study.making import Person, sign_in

SAMPLES = Path(__file__).parents[1] / "samples"
HALFWAY_LINK = f"/?code={'c' * 32}"


@contextmanager
def restored(name, tmp_path, url):
    """Restore a sample's folder and database, and yield its service and a maker of browsers."""
    folder = shutil.copytree(SAMPLES / name, tmp_path / name)
    (folder / "admin-token.txt").write_text("t" * 20)
    if url:
        with psycopg.connect(url) as database:
            database.execute((folder / "postgresql.sql").read_text())
    else:
        with closing(sqlite3.connect(folder / "answers.sqlite")) as database:
            database.executescript((folder / "sqlite.sql").read_text())
    service = open_service(folder, url)
    with closing(service.storage):
        app = create_app(service)
        yield service, lambda: TestClient(app)


def holds(found, stored):
    """Return whether every stored value is among those found."""
    if isinstance(stored, dict):
        return all(holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == pytest.approx(stored)


@pytest.mark.slow
def test_a_study_of_version_1_opens_whole_and_can_be_finished(tmp_path, url):
    with restored("study-1-halfway", tmp_path, url) as (service, browser):
        # One participant had said "Yes, by name" on the check, which passed then and still does.
        then = json.loads((SAMPLES / "study-v1.json").read_text())
        now = json.loads(oc.study_results(service.folder, database=url).to_json())
        assert holds(now, {key: then[key] for key in ("participants", "answers", "cases", "tests")})

        order = [trial.key for trial in service.storage.find("c" * 32).trials]
        person = Person(browser(), HALFWAY_LINK)
        for key in order[3:]:
            assert person.key() == key
            person.finish(steps=1)
        assert "All of your answers are saved" in person.client.get("/").text
        Person(browser()).join("Maker07").finish()
        assert "4 of 15 usable" in sign_in(browser(), service.token).get("/admin").text


def test_a_study_of_version_1_draws_the_orders_that_it_did():
    study = read_study(SAMPLES / "study-1-halfway")
    assert [[each.item for each in draw(study, n, 0, favorites=[30])] for n in (4, 5, 6)] == [
        ["item10", "item01", "item02", "item03", "item11", None],
        ["item03", "item01", None, "item02", "item11", "item10"],
        ["item01", None, "item10", "item11", "item02", "item03"],
    ]


def test_a_study_of_version_2_opens_whole_and_can_be_finished(tmp_path, url):
    with restored("study-2", tmp_path, url) as (service, browser):
        assert "closed" in browser().get("/").text
        oc.study_reopen(service.folder)
        assert "already taken part" in browser().get("/?PROLIFIC_PID=simulated0").text
        Person(browser(), HALFWAY_LINK).finish()
        people = {
            each.prolific_id: (each.finished, each.failed_checks, each.second_go)
            for each in service.storage.standings()
        }
    assert people == {
        "simulated0": (True, 0, False),
        "simulated1": (True, 1, True),
        "simulated2": (True, 0, False),
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", ["study-v1.json", "study-v1-lead.json"])
def test_stored_results_open_whole_and_render(tmp_path, name):
    stored, result = json.loads((SAMPLES / name).read_text()), oc.read_results(SAMPLES / name)
    assert holds(json.loads(result.to_json()), stored)
    oc.report(result).write(tmp_path / "report.html")
    assert stored["verdict"][:20] in (tmp_path / "report.html").read_text()
