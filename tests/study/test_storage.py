import csv
import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

import offchart as oc
from offchart._study.database import VERSION_TABLE, metadata
from tests.study.making import make_study, ring

SAMPLE = Path(__file__).parents[1] / "samples" / "study"


def at_once(job, arguments):
    with ThreadPoolExecutor(5) as pool:
        return list(pool.map(job, arguments))


def test_the_migrations_give_the_schema(site, url):
    file = site(database=url).folder / "answers.sqlite"
    address = url.replace("postgresql:", "postgresql+psycopg:") if url else f"sqlite:///{file}"
    with sa.create_engine(address, poolclass=sa.NullPool).connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_racing_requests_store_everything_once(site, url):
    study = site(database=url)
    person = study.person()
    at_once(lambda _: person.consent(), range(5))
    at_once(lambda _: person.post("/start", favorite=0), range(5))
    key = person.key()
    at_once(lambda rating: person.answer(key, rating=rating, replays=rating), range(1, 6))
    stored = study.answers()
    assert list(stored.rating) == list(stored.replays)
    assert list(study.people().reached) == ["Answered 1 of 5"]


def test_each_turn_is_given_once_and_a_failed_draw_takes_none(site, url):
    loop = ring([1])
    loop.loc[6, "target"] = "item05"
    study = site({"A": loop, "B": ring([2])}, per_arm=1, database=url)

    def take_part(_):
        person = study.person().consent()
        # In arm A these two lead only to each other.
        assert person.post("/start", favorite=[5, 6]).status_code == 422
        return "Card number 1<" in person.join("Maker00").client.get("/").text

    assert sum(at_once(take_part, range(8))) == 4
    assert study.sql("SELECT turns FROM offchart_study") == [(8,)]


def test_racing_consents_give_a_prolific_id_one_go(site, url):
    study = site(prolific=True, database=url)
    at_once(lambda each: each.post("/consent"), [study.person("/?PROLIFIC_PID=a") for _ in "wxyz"])
    assert list(study.people().prolific_id) == ["a"]


def test_erasure_leaves_nothing(site, url):
    study = site(database=url)
    study.person().join("Maker00").finish(steps=1)
    before = study.answers()
    person = study.person().join("Maker15").finish(steps=4)
    person.leave("erase")
    assert study.answers().equals(before)
    assert study.sql("SELECT count(*) FROM offchart_trials") == [(5,)]
    assert not any(b"item25" in file.read_bytes() for file in study.folder.glob("answers*"))


def test_a_foreign_or_newer_database_is_refused(site, tmp_path, url):
    study = site(database=url)
    (tmp_path / "other").mkdir()
    database = url or f"sqlite:///{study.folder / 'answers.sqlite'}"
    with pytest.raises(oc.InputError, match="another study"):
        oc.study_serve(make_study(tmp_path / "other"), port=0, database=database)
    study.sql(f"UPDATE {VERSION_TABLE} SET version_num = '99'")
    with pytest.raises(oc.InputError, match="from a newer offchart"):
        oc.study_results(study.folder, database=url)


def test_reading_does_not_make_a_database(tmp_path, url):
    folder = make_study(tmp_path)
    with pytest.raises(oc.InputError, match="has not been served"):
        oc.study_results(folder, database=url)
    assert not list(folder.glob("answers*"))


@pytest.mark.parametrize(
    "address", ["mysql://me:hunter2@x/y", "postgresql://me:hunter2@/y?host={}"]
)
def test_a_bad_url_is_refused_without_its_password(tmp_path, address):
    with pytest.raises(oc.InputError) as refusal:
        oc.study_results(SAMPLE, database=address.format(tmp_path))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "address",
    [
        "sqlite://folder/answers.sqlite",
        "sqlite:///{}/answers.sqlite?timeout=long",
        "postgresql://me@/y?host={}&port=x",
        "postgresql://me:a@hunter2@/y?host={}",
    ],
)
def test_a_malformed_url_is_explained(tmp_path, address):
    with pytest.raises(oc.InputError, match="must be like") as refusal:
        oc.study_results(SAMPLE, database=address.format(tmp_path))
    assert "hunter2" not in str(refusal.value)


@pytest.fixture
def sample(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "sample")
    with closing(sqlite3.connect(folder / "answers.sqlite")) as database:
        database.executescript((folder / "answers.sql").read_text())
    return folder


def test_the_stored_sample_opens_and_its_export_gives_the_same_results(cli, sample):
    result = oc.study_results(sample)
    assert (result.participants, result.answers) == (3, 18)
    assert "Left out 1 participant who failed an attention check." in result.notes
    cli("study", "export", sample, "-o", "answers.csv")
    rows = list(csv.DictReader(Path("answers.csv").read_text().splitlines()))
    assert {row["arm"] for row in rows} == {"'=near", "far"}
    assert oc.study_results("answers.csv").tests.unknown_rating.f == result.tests.unknown_rating.f


def test_a_newer_study_is_refused(cli, sample):
    (sample / "study.json").write_text(json.dumps({"version": 4}))
    assert "newer offchart" in cli("study", "results", sample, status=2).stderr


@pytest.mark.parametrize("name", ["study.json", "catalog.json", "invitations.csv", "media/a.csv"])
def test_the_export_never_replaces_a_file_of_the_study(cli, sample, name):
    (sample / "invitations.csv").write_text("user,link\n")
    Path("elsewhere").symlink_to(sample)
    before = {file: file.read_bytes() for file in sample.iterdir()}
    assert "own files" in cli("study", "export", sample, "-o", sample / name, status=2).stderr
    with pytest.raises(oc.InputError, match="own files"):
        oc.study_export(sample, f"elsewhere/{name}")
    assert {file: file.read_bytes() for file in sample.iterdir()} == before
    assert oc.study_export(sample, sample / "answers.csv") == 24


def test_the_results_never_replace_a_file_of_the_study(cli, sample):
    run = cli("study", "results", sample, "-o", sample / "study.json", status=2)
    assert "would be lost" in run.stderr
    assert json.loads((sample / "study.json").read_text())["version"] == 1


def test_reading_an_older_study_leaves_its_database_as_it_is(sample):
    before = (sample / "answers.sqlite").read_bytes()
    assert oc.study_results(sample).answers == 18
    assert (sample / "answers.sqlite").read_bytes() == before
    (sample / "answers.sqlite").write_text("not a database" * 20)
    with pytest.raises(oc.InputError, match="Cannot open the database"):
        oc.study_results(sample)
